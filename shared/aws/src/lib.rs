//! Hookferry's adapters for AWS.
