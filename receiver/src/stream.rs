//! What `ordered`, `batched` and `polling` endpoints get.

use std::collections::HashMap;
use std::ops::Range;

use http::HeaderMap;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::OccurredAt;

/// The body of a request to a `batched` endpoint. Verify it as any other, and then read it as this.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Batch<Data = Box<RawValue>> {
    /// In order.
    pub events: Vec<Message<Data>>,
}

/// One event of a batch or of a poll.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Message<Data = Box<RawValue>> {
    /// The event's id. Drop repeats by this: a batch's own id changes if the batch does.
    pub id: String,
    /// Counts the endpoint's events from 1.
    pub sequence: u64,
    /// Such as `order.paid`.
    #[serde(rename = "type")]
    pub event_type: String,
    /// When the event occurred.
    pub timestamp: OccurredAt,
    /// What the publisher sent.
    pub data: Data,
}

/// Where a request to an `ordered` endpoint stands. The signature does not cover these headers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ordering {
    /// The event's ordering key, or empty if it has none.
    pub key: String,
    /// Counts the key's events from 1.
    pub sequence: u64,
}

impl Ordering {
    /// `None` if the request is not from an `ordered` endpoint.
    pub fn from_headers(headers: &HeaderMap) -> Option<Self> {
        let sequence = headers.get("webhook-sequence")?.to_str().ok()?.parse().ok()?;
        let key = headers.get("webhook-ordering-key").map_or(&[][..], |key| key.as_bytes());
        let key = percent_encoding::percent_decode(key).decode_utf8().ok()?.into_owned();
        Some(Self { key, sequence })
    }
}

/// How a sequence number follows the ones before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Continuity {
    /// It is the next one.
    Next,
    /// It is not above the last one: a request was repeated, or an idle key has started again at 1.
    Repeat,
    /// These numbers were left out: their events were skipped, expired or erased.
    Gap(Range<u64>),
}

/// Notices gaps and repeats, for each ordering key. It keeps one number a key, in memory.
///
/// ```
/// use hookferry_receiver::{Continuity, Sequences};
///
/// let mut sequences = Sequences::default();
/// assert_eq!(sequences.observe("order-7", 1), Continuity::Next);
/// assert_eq!(sequences.observe("order-7", 1), Continuity::Repeat);
/// assert_eq!(sequences.observe("order-7", 4), Continuity::Gap(2..4));
/// ```
#[derive(Clone, Debug, Default)]
pub struct Sequences(HashMap<String, u64>);

impl Sequences {
    /// Notes a number. Use the empty key for batches and polls.
    pub fn observe(&mut self, key: &str, sequence: u64) -> Continuity {
        // The last number is kept even if it is lower, since a whole batch repeats from its start
        // and an idle key starts again.
        let expected =
            self.0.insert(key.to_owned(), sequence).map_or(1, |last| last.saturating_add(1));
        match sequence.cmp(&expected) {
            std::cmp::Ordering::Less => Continuity::Repeat,
            std::cmp::Ordering::Equal => Continuity::Next,
            std::cmp::Ordering::Greater => Continuity::Gap(expected..sequence),
        }
    }
}

/// Takes up from the last numbers that were stored.
impl FromIterator<(String, u64)> for Sequences {
    fn from_iter<I: IntoIterator<Item = (String, u64)>>(last: I) -> Self {
        Self(last.into_iter().collect())
    }
}
