//! Hookferry's publishing API.
