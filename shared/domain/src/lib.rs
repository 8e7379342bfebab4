//! Hookferry's rules, free of I/O.
pub mod exchange;
pub mod guard;
mod ids;
mod invalid;
pub mod time;
pub use ids::*;
pub use invalid::Invalid;
pub use time::{Time, Window};
