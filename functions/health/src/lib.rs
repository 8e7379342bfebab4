//! Watches the health of Hookferry's endpoints.
