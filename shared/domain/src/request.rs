//! Preparing a message for its destination: the request, signed as Standard Webhooks 1.0 lays down.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::endpoint::{Destination, Endpoint, MASK};
use crate::exchange::Request;
use crate::policy::Policy;
use crate::{BatchId, EventId, Invalid, Time};

const USER_AGENT: &str = concat!("Hookferry/", env!("CARGO_PKG_VERSION"));

/// How long a direct test send waits, whatever the policy's timeout.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(10);

/// The `webhook-id`, by which a receiver drops repeats. Every request for one message has the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageId(String);

impl From<EventId> for MessageId {
    fn from(event: EventId) -> Self {
        Self(event.to_string())
    }
}

impl From<BatchId> for MessageId {
    fn from(batch: BatchId) -> Self {
        Self(batch.to_string())
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What one request carries to a receiver. Not `Debug`: the body is a payload.
pub struct Outgoing {
    pub id: MessageId,
    pub body: String,
    /// What the mode adds, such as the sequence number.
    pub headers: Vec<(&'static str, String)>,
}

impl Outgoing {
    pub fn new(id: impl Into<MessageId>, body: String) -> Self {
        Self { id: id.into(), body, headers: Vec::new() }
    }
}

pub struct Prepared {
    pub request: Request,
    pub logged: LoggedRequest,
}

/// A request as the attempt log keeps it, with credentials masked.
pub struct LoggedRequest {
    pub url: String,
    pub headers: BTreeMap<String, String>,
}

pub fn prepare(
    endpoint: &Endpoint,
    policy: &Policy,
    message: Outgoing,
    now: Time,
) -> Result<Prepared, Invalid> {
    let Some(Destination::Url(url)) = endpoint.destination() else {
        return Err(Invalid::new("webhook_id", "is a polling endpoint, to which nothing is sent"));
    };
    let mut headers = open_headers(endpoint, policy, &message, now);
    let mut logged = LoggedRequest { url: url.shown(), headers: headers.clone() };

    let basic = url.basic_authorization();
    let basic = basic.as_deref().map(|credentials| ("authorization", credentials));
    for (name, value) in basic.into_iter().chain(endpoint.headers.revealed()) {
        logged.headers.insert(name.to_ascii_lowercase(), MASK.to_owned());
        headers.insert(name.to_ascii_lowercase(), value.to_owned());
    }

    let (headers, timeout) = (headers.into_iter().collect(), policy.timeout());
    Ok(Prepared {
        request: Request { url: url.target(), headers, body: message.body, timeout },
        logged,
    })
}

/// The headers that hold no credential.
fn open_headers(
    endpoint: &Endpoint,
    policy: &Policy,
    message: &Outgoing,
    now: Time,
) -> BTreeMap<String, String> {
    let mut headers = BTreeMap::from([
        ("content-type".to_owned(), "application/json".to_owned()),
        ("user-agent".to_owned(), USER_AGENT.to_owned()),
    ]);
    headers.extend(message.headers.iter().map(|(name, value)| (name.to_string(), value.clone())));
    let signed = [
        ("id", message.id.to_string()),
        ("timestamp", now.seconds().to_string()),
        ("signature", endpoint.secrets.sign(endpoint.id, &message.id, &message.body, now)),
    ];
    for (name, value) in signed {
        if policy.svix_headers {
            headers.insert(format!("svix-{name}"), value.clone());
        }
        headers.insert(format!("webhook-{name}"), value);
    }
    headers
}
