//! Hookferry's records and their keys.
