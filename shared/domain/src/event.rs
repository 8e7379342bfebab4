//! What a producer publishes, and what is stored of it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::endpoint::{Document, Endpoint};
use crate::invalid::check_size;
use crate::json::{RawJson, is_default};
use crate::policy::Policy;
use crate::{EndpointId, EventId, Invalid, Time, check_count, check_length, fingerprint, time};

pub const MAX_BATCH: usize = 100;
const MAX_DATA_KIB: usize = 256;
const MAX_DATA_DEPTH: usize = 100;
const MAX_TAGS: usize = 5;

/// How long a job can sit in a queue, which is the longest that SQS keeps a message.
pub const QUEUE_LIFETIME: Duration = Duration::from_secs(14 * 86_400);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct EventType(String);

impl EventType {
    pub fn parse(param: &str, text: &str) -> Result<Self, Invalid> {
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.:/-".contains(&byte);
        if (1..=128).contains(&text.len()) && text.bytes().all(allowed) {
            return Ok(Self(text.to_owned()));
        }
        Err(Invalid::new(param, "must be 1 to 128 of A-Za-z0-9_.:/-"))
    }

    /// One of Hookferry's own types.
    pub(crate) fn builtin(name: &'static str) -> Self {
        Self(name.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for EventType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub fn check_tag(param: &str, tag: &str) -> Result<(), Invalid> {
    check_length(param, tag, 1..=128)
}

/// An event that is within the limits and not yet accepted.
#[derive(Clone, Debug)]
pub struct Draft {
    pub event_type: EventType,
    pub data: RawJson,
    timestamp: Option<String>,
    tags: Vec<String>,
    envelope: bool,
}

impl Draft {
    pub fn new(
        event_type: &str,
        data: RawJson,
        timestamp: Option<&str>,
        tags: Vec<String>,
        envelope: bool,
    ) -> Result<Self, Invalid> {
        check_size("data", data.text().len(), MAX_DATA_KIB)?;
        check_count("data", data.depth(), 0..=MAX_DATA_DEPTH, "levels of nesting")?;
        check_count("tags", tags.len(), 0..=MAX_TAGS, "tags")?;
        let mut distinct = Vec::new();
        for (index, tag) in tags.into_iter().enumerate() {
            check_tag(&format!("tags[{index}]"), &tag)?;
            if !distinct.contains(&tag) {
                distinct.push(tag);
            }
        }
        let timestamp = timestamp.map(time::to_utc).transpose();
        Ok(Self {
            event_type: EventType::parse("type", event_type)?,
            data,
            timestamp: timestamp.map_err(|error| Invalid::new("timestamp", error))?,
            tags: distinct,
            envelope,
        })
    }

    /// An event that Hookferry itself publishes.
    pub(crate) fn own(event_type: EventType, data: RawJson) -> Self {
        Self { event_type, data, timestamp: None, tags: Vec::new(), envelope: true }
    }

    pub fn test(event_type: EventType) -> Self {
        Self::own(event_type, RawJson::of(&serde_json::json!({"test": true})))
    }

    /// The same for the same event, whether it came singly or in a batch.
    pub fn fingerprint(&self) -> String {
        let timestamp = self.timestamp.as_deref().unwrap_or_default();
        let envelope = if self.envelope { "enveloped" } else { "bare" };
        let mut parts = vec![self.event_type.as_str(), self.data.text(), timestamp, envelope];
        parts.extend(self.tags.iter().map(String::as_str));
        fingerprint(&parts)
    }

    /// The event, as yet with no recipients.
    pub fn accept(self, id: EventId, policy: &Policy) -> Event {
        Event {
            id,
            event_type: self.event_type,
            timestamp: self.timestamp.unwrap_or_else(|| id.time().to_string()),
            data: self.data,
            tags: self.tags,
            bare: !self.envelope,
            erased: false,
            recipients: Vec::new(),
            retention: Retention(policy.delivered_expiry(id.time())),
            pins: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event<Data = RawJson> {
    pub id: EventId,
    #[serde(rename = "type")]
    pub event_type: EventType,
    pub timestamp: String,
    /// `null` once erased.
    pub data: Data,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    /// Published with `envelope: false`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bare: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub erased: bool,
    pub recipients: Vec<Recipient>,
    pub retention: Retention,
    /// Until when each delivery needs the event, where that is past the event's own retention.
    #[serde(rename = "holds", default, skip_serializing_if = "is_default")]
    pub pins: BTreeMap<EndpointId, Expiry>,
}

/// An event read without its payload, for a list.
pub type EventHeading = Event<IgnoredAny>;

/// An endpoint that an event goes to, as it was when the event was published.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recipient {
    pub endpoint: EndpointId,
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused: bool,
    /// When that pause began. The first release stored only `paused`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub paused_at: Option<Time>,
    /// See [`Endpoint::retry_epoch`].
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry_epoch: u32,
}

impl From<&Endpoint> for Recipient {
    fn from(endpoint: &Endpoint) -> Self {
        Self {
            endpoint: endpoint.id,
            paused: endpoint.is_paused(),
            paused_at: endpoint.pause.map(|pause| pause.at),
            retry_epoch: endpoint.retry_epoch,
        }
    }
}

/// When a record ends. `Never` sorts last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Expiry {
    At(Time),
    Never,
}

impl Expiry {
    pub fn has_passed(self, now: Time) -> bool {
        self <= Self::At(now)
    }
}

impl From<Option<Time>> for Expiry {
    fn from(time: Option<Time>) -> Self {
        time.map_or(Self::Never, Self::At)
    }
}

/// The end of an event's own retention, before any pins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Retention(pub Time);

impl Retention {
    /// The event's row stays until then, even once invisible. A first attempt still in its queue
    /// has no record to pin the event with, and must find the payload however late it runs.
    pub fn row_kept_until(self, event: EventId) -> Time {
        self.0.max(event.time() + QUEUE_LIFETIME + time::DAY)
    }
}

impl Event {
    /// Addresses the event to each of `endpoints` that subscribes to it.
    pub fn route<'a>(&mut self, endpoints: impl Iterator<Item = &'a Endpoint>) {
        let subscribed: Vec<&Endpoint> =
            endpoints.filter(|endpoint| endpoint.events.include(&self.event_type)).collect();
        let filtered = subscribed.iter().any(|endpoint| endpoint.filter.is_some());
        let envelope = if filtered { self.envelope() } else { String::new() };
        let document = Document::new(&envelope);
        let wanted = |endpoint: &&Endpoint| {
            endpoint.filter.as_ref().is_none_or(|filter| filter.matches(&document))
        };
        self.recipients = subscribed.into_iter().filter(wanted).map(Recipient::from).collect();
    }

    /// Neither a type nor a timestamp has a character that JSON would escape.
    fn envelope(&self) -> String {
        let Self { event_type, timestamp, data, .. } = self;
        format!(r#"{{"type":"{event_type}","timestamp":"{timestamp}","data":{}}}"#, data.text())
    }

    /// The exact body of every request for this event, unless it was erased.
    pub fn body(&self) -> Option<String> {
        (!self.erased)
            .then(|| if self.bare { self.data.text().to_owned() } else { self.envelope() })
    }

    pub fn erase_payload(&mut self) {
        self.data = RawJson::null();
        self.erased = true;
    }

    pub fn recipient(&self, endpoint: EndpointId) -> Option<&Recipient> {
        self.recipients.iter().find(|recipient| recipient.endpoint == endpoint)
    }

    /// Whether a recipient with no record is yet to be attempted. Later, its record has expired.
    pub fn may_await_first_attempts(&self, now: Time) -> bool {
        now < self.retention.row_kept_until(self.id)
    }

    /// Until when the event's row is kept.
    pub fn row_expiry(&self) -> Expiry {
        self.expiry().max(Expiry::At(self.retention.row_kept_until(self.id)))
    }
}

impl<Data> Event<Data> {
    /// Until when the API shows the event.
    pub fn expiry(&self) -> Expiry {
        self.pins.values().copied().fold(Expiry::At(self.retention.0), Expiry::max)
    }
}
