// The README's examples are compiled as tests, and one of them needs the extractor.
#![cfg_attr(feature = "axum", doc = include_str!("../README.md"))]
#![cfg_attr(not(feature = "axum"), doc = "Verify and merge the webhooks that Hookferry sends.")]
#![warn(missing_docs)]

mod event;
#[cfg(feature = "axum")]
mod extract;
mod key;
mod merge;
#[cfg(feature = "polling")]
mod poll;
mod stream;
mod verify;

pub use event::{Event, OccurredAt, TimestampError};
#[cfg(feature = "axum")]
pub use extract::{Rejection, Webhook};
pub use key::SecretError;
pub use merge::Merged;
#[cfg(feature = "polling")]
pub use poll::{PollError, Poller};
pub use stream::{Batch, Continuity, Message, Ordering, Sequences};
pub use verify::{Verified, Verifier, VerifyError};
