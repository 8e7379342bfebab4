//! An OAuth2 token server, and the gateway that checks its tokens in front of the receivers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookferry_domain::Time;
use hookferry_domain::exchange::{Peer, Reply, Request};
use hookferry_ports::Clock;
use serde_json::{Value, json};
use tokio::task::yield_now;

use super::Answer;
use crate::lock;

const ORIGIN: &str = "https://tokens.example.com/";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TokenCounts {
    pub issued: usize,
    /// Requests whose token had been revoked, which their sender could not know.
    pub revoked: usize,
    /// Requests with no token, another receiver's, or one past the end that it was issued with.
    pub unfit: usize,
}

struct Issued {
    audience: String,
    revoked_at: Time,
    expires_at: Time,
}

#[derive(Default)]
struct State {
    /// By the start of a receiver's URL: how long its tokens are said to last, and how long they do.
    guarded: HashMap<String, (Duration, Duration)>,
    tokens: HashMap<String, Issued>,
    counts: TokenCounts,
    latency: Duration,
}

pub struct TokenServer {
    clock: Arc<dyn Clock>,
    state: Mutex<State>,
}

impl TokenServer {
    pub fn new(clock: Arc<dyn Clock>) -> Self {
        Self { clock, state: Mutex::default() }
    }

    /// From now on the URLs under `audience` need a token. Returns an endpoint's `oauth2` for that.
    pub fn guard(&self, audience: &str, lifetime: Duration, revoked_after: Duration) -> Value {
        lock(&self.state).guarded.insert(audience.to_owned(), (lifetime, revoked_after));
        let token_url = audience.replace("https://", ORIGIN);
        json!({"token_url": token_url, "client_id": "hookferry", "client_secret": "open sesame"})
    }

    /// Of tokens and of refusals. At first there is none, though other tasks run meanwhile.
    pub fn set_latency(&self, latency: Duration) {
        lock(&self.state).latency = latency;
    }

    pub fn counts(&self) -> TokenCounts {
        lock(&self.state).counts
    }

    /// The answer, unless the request goes on to its receiver.
    pub async fn intercept(&self, request: &Request) -> Option<Reply> {
        let answer = match request.peer {
            Peer::TokenServer => self.issue(&request.url.replace(ORIGIN, "https://")),
            _ => self.turn_away(request),
        }?;
        let latency = lock(&self.state).latency;
        if latency.is_zero() {
            yield_now().await
        } else {
            self.clock.sleep(latency).await
        }
        Some(answer.reply)
    }

    fn issue(&self, audience: &str) -> Option<Answer> {
        let (mut state, now) = (lock(&self.state), self.clock.now());
        let (lifetime, revoked_after) = *state.guarded.get(audience)?;
        state.counts.issued += 1;
        let token = format!("bearer-token-{}", state.counts.issued);
        let (revoked_at, expires_at) = (now + revoked_after, now + lifetime);
        let issued = Issued { audience: audience.to_owned(), revoked_at, expires_at };
        state.tokens.insert(format!("Bearer {token}"), issued);
        let body = json!({"access_token": token, "expires_in": lifetime.as_secs()});
        Some(Answer::status(200).body(Some("application/json"), body.to_string()))
    }

    fn turn_away(&self, request: &Request) -> Option<Answer> {
        let State { guarded, tokens, counts, .. } = &mut *lock(&self.state);
        let audience = guarded.keys().find(|audience| request.url.starts_with(*audience))?;
        let shown = request.headers.iter().find(|(name, _)| name == "authorization");
        let now = self.clock.now();
        match shown.and_then(|(_, value)| tokens.get(value)) {
            Some(token) if token.audience == *audience && now < token.expires_at => {
                (now >= token.revoked_at).then(|| counts.revoked += 1)?;
            }
            _ => counts.unfit += 1,
        }
        Some(Answer::status(401))
    }
}
