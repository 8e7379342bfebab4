//! Hookferry's adapters for SQLite, SMTP and the outbox.
