//! Hookferry's rules. Nothing here does I/O: time and randomness are passed in.

pub mod access;
pub mod attempt;
pub mod aws;
pub mod catalogue;
pub mod delivery;
pub mod endpoint;
pub mod event;
pub mod exchange;
pub mod grant;
pub mod guard;
pub mod health;
pub mod idempotency;
mod ids;
mod invalid;
pub mod json;
mod labels;
mod lenient;
pub mod links;
pub mod operations;
pub mod organization;
pub mod pacing;
pub mod policy;
pub mod recovery;
mod reminder;
pub mod replay;
pub mod request;
pub mod sealing;
pub mod stats;
pub mod stream;
pub mod time;
pub mod transformation;

pub use ids::*;
pub use invalid::{Invalid, check_count, check_length, check_range};
pub use labels::{MalformedName, Metadata, Name, check_label};
pub use reminder::Reminder;
pub use time::{Span, Time, Window};
