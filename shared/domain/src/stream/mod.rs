//! Streams: durable lists of the deliveries that wait for one endpoint.
//!
//! Publishers append [`Segment`]s under consecutive numbers. One reader at a time moves the stream's
//! [`Head`] along them. Order, batches and polling are what `head` lets that reader do next. A
//! `parallel` endpoint uses streams only as waiting rooms, which `release` empties.

mod batch;
mod head;
mod mode;
mod release;
mod segment;
mod sending;

use std::fmt;

pub use batch::{Item, batch_message, ordered_message, test_message};
pub use head::{Admission, Head, Prompt};
pub use mode::{Batching, Mode, ModeChoice, ModeName, OnExhausted};
pub use release::{Fate, RELEASE_PAGE};
pub use segment::{Entry, MAX_SEGMENT_ENTRIES, Segment, Waiting};
pub use sending::{Next, Take, Verdict};
use serde::{Deserialize, Serialize};

use crate::{EventId, fingerprint};

/// Which of an endpoint's streams. An ordering key is any text, so its hash stands for it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StreamKey(String);

const RATE_LIMITED: &str = "limit-";
const HALTED: &str = "halt-";

impl StreamKey {
    /// The stream of all that has no stream of its own.
    pub fn shared() -> Self {
        Self("-".to_owned())
    }

    pub fn of(ordering_key: Option<&str>) -> Self {
        ordering_key.map_or_else(Self::shared, |key| Self(fingerprint(&[key])))
    }

    /// Where an event waits for a rate limit. Order does not matter there, so the workers of a burst
    /// are spread over `shards` streams.
    pub fn rate_limited(event: EventId, shards: u8) -> Self {
        Self::spread(RATE_LIMITED, event, shards)
    }

    /// Where an event waits for the operator's halt to end, spread in the same way.
    pub fn halted(event: EventId, shards: u8) -> Self {
        Self::spread(HALTED, event, shards)
    }

    fn spread(prefix: &str, event: EventId, shards: u8) -> Self {
        Self(format!("{prefix}{}", event.0.0 % u128::from(shards)))
    }

    pub fn is_halted(&self) -> bool {
        self.0.starts_with(HALTED)
    }

    pub fn is_rate_limited(&self) -> bool {
        self.0.starts_with(RATE_LIMITED)
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for StreamKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
