//! Preparing a message for its destination: the request, signed as Standard Webhooks 1.0 lays down.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use crate::endpoint::{Destination, Endpoint, MASK};
use crate::event::Event;
use crate::exchange::Request;
use crate::policy::Policy;
use crate::transformation::{Reshaping, Subject, Variables};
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
    pub subject: Subject,
    pub reshaping: Reshaping,
}

impl Outgoing {
    pub fn of_event(event: &Event) -> Self {
        let (event_type, params) = (event.event_type.clone(), event.transformation_params.clone());
        Self::new(event.id, event.body().unwrap_or_default(), Subject::Event { event_type, params })
    }

    pub(crate) fn new(id: impl Into<MessageId>, body: String, subject: Subject) -> Self {
        Self { id: id.into(), body, headers: Vec::new(), subject, reshaping: Reshaping::default() }
    }
}

pub struct Prepared {
    pub request: Request,
    pub logged: LoggedRequest,
    /// What is to be masked in the reply.
    pub variables: Variables,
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
    let Some(Destination::Url(own_url)) = endpoint.destination() else {
        return Err(Invalid::new("webhook_id", "is a polling endpoint, to which nothing is sent"));
    };
    let reshaping = &message.reshaping;
    let (url, is_elsewhere) =
        (reshaping.url.as_ref().unwrap_or(own_url), reshaping.leaves(own_url));
    let mut headers = open_headers(endpoint, policy, &message, now);
    let mut logged = LoggedRequest { url: url.shown(), headers: headers.clone() };

    let own_basic = || own_url.basic_authorization().filter(|_| !is_elsewhere);
    let basic = url.basic_authorization().or_else(own_basic);
    let basic = basic.as_deref().map(|credentials| ("authorization", credentials));
    for (name, value) in
        basic.into_iter().chain(endpoint.headers.revealed().filter(|_| !is_elsewhere))
    {
        logged.headers.insert(name.to_ascii_lowercase(), MASK.to_owned());
        headers.insert(name.to_ascii_lowercase(), value.to_owned());
    }
    reshaping.apply(&mut headers, &mut logged);

    let (headers, timeout) = (headers.into_iter().collect(), policy.timeout());
    Ok(Prepared {
        request: Request {
            method: reshaping.method,
            url: url.target(),
            headers,
            body: message.body,
            timeout,
        },
        logged,
        variables: message.reshaping.variables,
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
