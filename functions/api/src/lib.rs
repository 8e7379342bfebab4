//! Hookferry's management API and dashboard.
