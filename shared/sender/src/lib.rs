//! Hookferry's guarded HTTP client.
