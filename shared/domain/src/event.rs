//! What a producer publishes, and what is stored of it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use crate::endpoint::{Document, Endpoint};
use crate::invalid::check_size;
use crate::json::{RawJson, is_default};
use crate::labels::{check_label, distinct_labels};
use crate::policy::Policy;
use crate::{EndpointId, EventId, Invalid, Name, Time, check_count, fingerprint, time};

pub const MAX_BATCH: usize = 100;
pub(crate) const MAX_DATA_KIB: usize = 256;
const MAX_DATA_DEPTH: usize = 100;
const MAX_PARAMS_KIB: usize = 4;
const MAX_TAGS: usize = 5;
const MAX_CHANNELS: usize = 5;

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

/// An event that is within the limits and not yet accepted.
#[derive(Clone, Debug)]
pub struct Draft {
    pub event_type: EventType,
    pub data: RawJson,
    /// The publisher's own id for it.
    pub external_id: Option<Name>,
    timestamp: Option<String>,
    tags: Vec<String>,
    channels: Vec<String>,
    ordering_key: Option<String>,
    transformation_params: Option<RawJson>,
    /// `None` leaves it to the policy.
    envelope: Option<bool>,
}

impl Draft {
    pub fn new(
        event_type: &str,
        data: RawJson,
        timestamp: Option<&str>,
        tags: Vec<String>,
        envelope: Option<bool>,
    ) -> Result<Self, Invalid> {
        check_size("data", data.text().len(), MAX_DATA_KIB)?;
        check_count("data", data.depth(), 0..=MAX_DATA_DEPTH, "levels of nesting")?;
        let tags = distinct_labels("tags", &tags, MAX_TAGS)?;
        let timestamp = timestamp.map(time::to_utc).transpose();
        Ok(Self {
            timestamp: timestamp.map_err(|error| Invalid::new("timestamp", error))?,
            tags,
            envelope,
            ..Self::own(EventType::parse("type", event_type)?, data)
        })
    }

    pub fn in_channels(self, channels: &[String]) -> Result<Self, Invalid> {
        Ok(Self { channels: distinct_labels("channels", channels, MAX_CHANNELS)?, ..self })
    }

    pub fn ordered_by(self, ordering_key: Option<String>) -> Result<Self, Invalid> {
        ordering_key.as_deref().map(|key| check_label("ordering_key", key)).transpose()?;
        Ok(Self { ordering_key, ..self })
    }

    pub fn with_transformation_params(self, params: Option<RawJson>) -> Result<Self, Invalid> {
        if let Some(params) = &params {
            check_size("transformation_params", params.text().len(), MAX_PARAMS_KIB)?;
            if !params.text().starts_with('{') {
                return Err(Invalid::new("transformation_params", "must be an object"));
            }
        }
        Ok(Self { transformation_params: params, ..self })
    }

    /// An event that Hookferry itself publishes.
    pub(crate) fn own(event_type: EventType, data: RawJson) -> Self {
        Self {
            event_type,
            data,
            external_id: None,
            timestamp: None,
            tags: Vec::new(),
            channels: Vec::new(),
            ordering_key: None,
            transformation_params: None,
            envelope: Some(true),
        }
    }

    /// Without `data`, it says only that it is a test.
    pub fn test(event_type: EventType, data: Option<RawJson>, envelope: Option<bool>) -> Self {
        let data = data.unwrap_or_else(|| RawJson::of(&serde_json::json!({"test": true})));
        Self { envelope, ..Self::own(event_type, data) }
    }

    /// The same for the same event, whether it came singly or in a batch.
    pub fn fingerprint(&self) -> String {
        let timestamp = self.timestamp.as_deref().unwrap_or_default();
        let envelope = if self.envelope == Some(false) { "bare" } else { "enveloped" };
        let mut parts = vec![self.event_type.as_str(), self.data.text(), timestamp, envelope];
        parts.extend(self.tags.iter().map(String::as_str));
        // No tag or channel is empty, so an empty part ends each list.
        if !self.channels.is_empty() || self.external_id.is_some() || self.ordering_key.is_some() {
            parts.push("");
            parts.extend(self.channels.iter().map(String::as_str));
            parts.extend(["", self.external_id.as_ref().map_or("", Name::as_str)]);
            parts.extend(self.ordering_key.as_deref());
        }
        if let Some(params) = &self.transformation_params {
            parts.extend(["", "", "", params.text()]);
        }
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
            channels: self.channels,
            ordering_key: self.ordering_key,
            transformation_params: self.transformation_params,
            external_id: self.external_id,
            bare: !self.envelope.unwrap_or(policy.envelope),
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
    #[serde(default, skip_serializing_if = "is_default")]
    pub channels: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub ordering_key: Option<String>,
    /// The publisher's own id for it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub external_id: Option<Name>,
    /// For transformations. It is erased with the payload.
    #[serde(default, skip_serializing_if = "is_default")]
    pub transformation_params: Option<RawJson>,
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

/// Ties a publisher's own id to an event, for as long as the event's own retention.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExternalEventId {
    pub event: EventId,
    pub expires_at: Time,
}

impl ExternalEventId {
    pub fn new(event: EventId, policy: &Policy) -> Self {
        Self { event, expires_at: policy.delivered_expiry(event.time()) }
    }

    pub fn is_valid(&self, now: Time) -> bool {
        now < self.expires_at
    }
}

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
    /// The endpoint is in a stream mode, where events wait through a pause.
    #[serde(default, skip_serializing_if = "is_default")]
    pub streamed: bool,
    /// The endpoint was holding.
    #[serde(default, skip_serializing_if = "is_default")]
    pub held: bool,
}

impl Recipient {
    /// `policy` is the organization's.
    pub fn new(endpoint: &Endpoint, policy: &Policy) -> Self {
        let streamed = endpoint.mode.is_stream();
        let pause = endpoint.pause.filter(|_| !streamed);
        let is_holding = || endpoint.holding_since(&endpoint.policy.over(policy.clone())).is_some();
        Self {
            endpoint: endpoint.id,
            paused: pause.is_some(),
            paused_at: pause.map(|pause| pause.at),
            retry_epoch: endpoint.retry_epoch,
            streamed,
            held: endpoint.hold.is_some() && pause.is_none() && is_holding(),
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
    /// In a stream it can wait for the whole retention first.
    pub fn row_kept_until(self, event: EventId, is_in_stream: bool) -> Time {
        let last_due = if is_in_stream { self.0 } else { event.time() };
        self.0.max(last_due + QUEUE_LIFETIME + time::DAY)
    }
}

impl Event {
    /// Addresses the event to each of `endpoints` that subscribes to it.
    pub fn route<'a>(&mut self, endpoints: impl Iterator<Item = &'a Endpoint>, policy: &Policy) {
        let subscribes = |endpoint: &&Endpoint| {
            endpoint.events.include(&self.event_type) && endpoint.listens_to(&self.channels)
        };
        let subscribed: Vec<&Endpoint> = endpoints.filter(subscribes).collect();
        let filtered = subscribed.iter().any(|endpoint| endpoint.filter.is_some());
        let envelope = if filtered { self.envelope() } else { String::new() };
        let document = Document::new(&envelope);
        let wanted = |endpoint: &&Endpoint| {
            endpoint.filter.as_ref().is_none_or(|filter| filter.matches(&document))
        };
        self.recipients =
            subscribed.into_iter().filter(wanted).map(|it| Recipient::new(it, policy)).collect();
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
        self.transformation_params = None;
        self.erased = true;
    }

    pub fn recipient(&self, endpoint: EndpointId) -> Option<&Recipient> {
        self.recipients.iter().find(|recipient| recipient.endpoint == endpoint)
    }

    /// Whether a recipient with no record is yet to be attempted. Later, its record has expired.
    pub fn may_await_first_attempt(&self, recipient: &Recipient, now: Time) -> bool {
        now < self.retention.row_kept_until(self.id, recipient.streamed)
    }

    /// Until when the event's row is kept.
    pub fn row_expiry(&self) -> Expiry {
        let is_in_stream = self.recipients.iter().any(|to| to.streamed || to.held);
        self.expiry().max(Expiry::At(self.retention.row_kept_until(self.id, is_in_stream)))
    }
}

impl<Data> Event<Data> {
    /// Until when the API shows the event.
    pub fn expiry(&self) -> Expiry {
        self.pins.values().copied().fold(Expiry::At(self.retention.0), Expiry::max)
    }
}
