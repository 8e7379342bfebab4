//! Authentication, errors and idempotency for Hookferry's HTTP API.
