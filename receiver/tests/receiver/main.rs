//! The library, through its public interface.

#[cfg(feature = "axum")]
mod extract;
mod merge;
mod stream;
mod verify;
