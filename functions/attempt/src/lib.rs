//! Makes Hookferry's delivery attempts.
