//! Preparing a message for its destination: the request, signed as Standard Webhooks 1.0 lays down.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::aws::{Access, Call, Parcel};
use crate::endpoint::{Destination, Endpoint, EndpointUrl, MASK, OAuth2};
use crate::event::{Event, EventType};
use crate::exchange::Request;
use crate::json::RawJson;
use crate::policy::Policy;
use crate::transformation::{Reshaping, Variables};
use crate::{BatchId, EventId, Invalid, Time, TraceParent};

pub(crate) const USER_AGENT: &str = concat!("Hookferry/", env!("CARGO_PKG_VERSION"));

/// How long a direct test send waits, whatever the policy's timeout.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(10);

/// The `webhook-id`, by which a receiver drops repeats. Every request for one message has the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MessageId(String, Time);

impl MessageId {
    /// When its event was accepted, or a batch's first.
    pub fn time(&self) -> Time {
        self.1
    }
}

impl From<EventId> for MessageId {
    fn from(event: EventId) -> Self {
        Self(event.to_string(), event.time())
    }
}

impl From<BatchId> for MessageId {
    fn from(batch: BatchId) -> Self {
        Self(batch.to_string(), batch.time())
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
    /// Those of its events, each once.
    pub traces: Vec<TraceParent>,
}

/// What scripts, queues and buses are told of a message, beside its body.
pub enum Subject {
    Event {
        event_type: EventType,
        timestamp: String,
        ordering_key: Option<String>,
        is_bare: bool,
        /// For a transformation.
        params: Option<RawJson>,
    },
    Batch,
}

impl Outgoing {
    pub fn of_event(event: &Event) -> Self {
        let subject = Subject::Event {
            event_type: event.event_type.clone(),
            timestamp: event.timestamp.clone(),
            ordering_key: event.ordering_key.clone(),
            is_bare: event.bare,
            params: event.transformation_params.clone(),
        };
        let headers =
            Vec::from_iter(event.content_type.clone().map(|media| ("content-type", media)));
        let traces = Vec::from_iter(event.trace);
        Self { headers, traces, ..Self::new(event.id, event.body().unwrap_or_default(), subject) }
    }

    pub(crate) fn new(id: impl Into<MessageId>, body: String, subject: Subject) -> Self {
        Self {
            id: id.into(),
            body,
            headers: Vec::new(),
            subject,
            reshaping: Reshaping::default(),
            traces: Vec::new(),
        }
    }
}

pub struct Prepared {
    pub route: Route,
    /// For all that is sent, together.
    pub timeout: Duration,
    pub logged: LoggedRequest,
    /// What is to be masked in the reply.
    pub variables: Variables,
}

/// What is to be sent, and what it needs first.
pub enum Route {
    Plain(Request),
    WithToken(Request, Arc<OAuth2>),
    Aws(Vec<Call>, Access),
}

/// A request as the attempt log keeps it, with credentials masked.
pub struct LoggedRequest {
    pub url: String,
    pub headers: BTreeMap<String, String>,
}

pub fn prepare(
    endpoint: &Endpoint,
    policy: &Policy,
    mut message: Outgoing,
    now: Time,
) -> Result<Prepared, Invalid> {
    let sign = |message: &Outgoing| open_headers(endpoint, policy, message, now);
    let timeout = policy.timeout();
    match endpoint.destination() {
        Some(Destination::Url(url)) => Ok(for_url(endpoint, url, sign(&message), message, timeout)),
        Some(Destination::Aws(aws)) => {
            let variables = std::mem::take(&mut message.reshaping.variables);
            let Parcel { calls, headers } = aws.pack(endpoint.id, message, sign);
            let logged = LoggedRequest { url: aws.address(), headers };
            Ok(Prepared {
                route: Route::Aws(calls, aws.access.clone()),
                timeout,
                logged,
                variables,
            })
        }
        None => Err(Invalid::new("webhook_id", "is a polling endpoint, to which nothing is sent")),
    }
}

/// At another origin than its own, a request gets none of the endpoint's credentials or trust.
fn for_url(
    endpoint: &Endpoint,
    own_url: &EndpointUrl,
    mut headers: BTreeMap<String, String>,
    message: Outgoing,
    timeout: Duration,
) -> Prepared {
    let reshaping = &message.reshaping;
    let (url, is_elsewhere) =
        (reshaping.url.as_ref().unwrap_or(own_url), reshaping.leaves(own_url));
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

    // A script's own Authorization stands, as all its headers do.
    let oauth2 = endpoint.oauth2.as_ref();
    let oauth2 = oauth2.filter(|_| !is_elsewhere && !headers.contains_key("authorization"));
    let request = Request {
        method: reshaping.method,
        tls: endpoint.tls.clone().filter(|_| !is_elsewhere),
        ..Request::post(url.target(), headers.into_iter().collect(), message.body, timeout)
    };
    let route = match oauth2 {
        Some(oauth2) => {
            logged.headers.insert("authorization".to_owned(), MASK.to_owned());
            Route::WithToken(request, oauth2.clone())
        }
        None => Route::Plain(request),
    };
    Prepared { route, timeout, logged, variables: message.reshaping.variables }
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
