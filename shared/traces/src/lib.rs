//! Exports spans.
