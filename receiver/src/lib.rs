//! Verify and merge the webhooks that Hookferry sends.
