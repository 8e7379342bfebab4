//! The signed request for an event, as Standard Webhooks 1.0 lays it down.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::endpoint::{Endpoint, MASK};
use crate::exchange::Request;
use crate::policy::Policy;
use crate::{EventId, Time};

const USER_AGENT: &str = concat!("Hookferry/", env!("CARGO_PKG_VERSION"));

/// How long a direct test send waits, whatever the policy's timeout.
pub const TEST_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Signed {
    pub request: Request,
    /// The headers as the attempt log keeps them, with credentials masked.
    pub logged_headers: BTreeMap<String, String>,
}

pub fn sign(
    endpoint: &Endpoint,
    policy: &Policy,
    event: EventId,
    body: String,
    now: Time,
) -> Signed {
    let mut headers = BTreeMap::from([
        ("content-type".to_owned(), "application/json".to_owned()),
        ("user-agent".to_owned(), USER_AGENT.to_owned()),
    ]);
    let signed = [
        ("id", event.to_string()),
        ("timestamp", now.seconds().to_string()),
        ("signature", endpoint.secrets.sign(endpoint.id, event, &body, now)),
    ];
    for (name, value) in signed {
        if policy.svix_headers {
            headers.insert(format!("svix-{name}"), value.clone());
        }
        headers.insert(format!("webhook-{name}"), value);
    }

    let mut logged_headers = headers.clone();
    let basic = endpoint.url.basic_authorization();
    let basic = basic.as_deref().map(|credentials| ("authorization", credentials));
    for (name, value) in basic.into_iter().chain(endpoint.headers.revealed()) {
        logged_headers.insert(name.to_ascii_lowercase(), MASK.to_owned());
        headers.insert(name.to_ascii_lowercase(), value.to_owned());
    }

    let headers = headers.into_iter().collect();
    let request = Request { url: endpoint.url.target(), headers, body, timeout: policy.timeout() };
    Signed { request, logged_headers }
}
