//! `hookferry listen --events`: fetching webhooks through a temporary polling endpoint, for a machine
//! that Hookferry cannot reach.

use std::time::Duration;

use axum::body::Bytes;
use axum::http::Request;
use axum::http::request::Parts;
use hookferry_domain::endpoint::{Secret, Secrets, Signing};
use hookferry_domain::{EndpointId, EventId};
use hookferry_receiver::Message;
use serde_json::json;

use super::Listen;
use super::arrival::Arrival;
use super::forward::Forwarder;
use crate::api::{Call, Client, Record};
use crate::commands::streams::acknowledgement;
use crate::failure::{Failure, Result};
use crate::input::time::now;
use crate::output;
use crate::server::Signals;

const WAIT_SECONDS: u32 = 20;
const WAIT_FOR_APPLICATION: Duration = Duration::from_secs(1);

struct Relay<'a> {
    options: &'a Listen,
    api: &'a Client,
    endpoint: EndpointId,
    secrets: Secrets,
    forwarder: Option<Forwarder>,
}

pub async fn run(options: &Listen, api: &Client) -> Result {
    let forwarder = options.forward.clone().map(Forwarder::new).transpose()?;
    let mut signals = Signals::listen().map_err(Failure::unsuccessful)?;
    let create = Call::post("webhooks")
        .field("events", &options.events)
        .field("description", "Made by hookferry listen")
        .field("delivery", json!({"mode": "polling", "temporary": true}))
        .optional("secret", options.secrets.first());
    let created = api.fetch(create).await?;
    let (endpoint, secret): (EndpointId, String) = (created.get("id")?, created.get("secret")?);
    output::note(format_args!("Signing with {secret}. To use your own secret, add --secret."));
    output::note(format_args!("Listening for {} through {endpoint}", options.events.join(", ")));

    let secret =
        Secret::new(Signing::Hmac, Some(&secret), [0; 32]).map_err(Failure::unsuccessful)?;
    let relay = Relay { options, api, endpoint, secrets: Secrets::new(secret), forwarder };
    let ended = tokio::select! {
        failed = relay.pass_pages_on() => failed,
        () = signals.next() => Ok(()),
    };
    // A second Ctrl-C does not wait for a server that is down. The endpoint then goes by itself.
    tokio::select! {
        deleted = api.send(Call::delete(format!("webhooks/{endpoint}"))) => ended.and(deleted.map(drop)),
        () = signals.next() => ended,
    }
}

impl Relay<'_> {
    async fn pass_pages_on(&self) -> Result {
        let poll = Call::get(format!("webhooks/{}/messages", self.endpoint))
            .query("wait_seconds", Some(WAIT_SECONDS));
        loop {
            let page = self.api.fetch(poll.clone()).await?;
            let messages: Vec<Record> = page.get("data")?;
            for message in &messages {
                self.pass_on(message).await?;
            }
            if !messages.is_empty() {
                self.api.send(acknowledgement(self.endpoint, &page.text("cursor"))).await?;
            }
        }
    }

    /// Waits while the application is down, as during its restart. Any answer of its own is final.
    async fn pass_on(&self, message: &Record) -> Result {
        let Message { id, data, .. }: Message = serde_json::from_str(message.json())?;
        let [event_type, timestamp] = ["type", "timestamp"].map(|name| json!(message.text(name)));
        let body = format!(r#"{{"type":{event_type},"timestamp":{timestamp},"data":{data}}}"#);
        let (id, mut has_complained): (EventId, _) =
            (id.parse().map_err(Failure::unsuccessful)?, false);
        loop {
            let request = self.signed_request(id, &body)?;
            let answer = match &self.forwarder {
                Some(forwarder) => forwarder
                    .forward(&request, Bytes::from(body.clone()))
                    .await
                    .map(|it| it.status()),
                None => Ok(Default::default()),
            };
            match answer {
                Ok(status) => {
                    let remark = self.forwarder.as_ref().map(|_| "forwarded".to_owned());
                    let (received_at, body) = (now(), body.as_bytes());
                    let arrival = Arrival {
                        received_at,
                        request: &request,
                        body,
                        verified: Some(true),
                        status,
                        remark,
                    };
                    return self.options.print(&arrival);
                }
                Err(_) if has_complained => {}
                Err(cause) => {
                    output::note(format_args!("Could not forward {id}: {cause}; still trying"))
                }
            }
            has_complained = true;
            tokio::time::sleep(WAIT_FOR_APPLICATION).await;
        }
    }

    fn signed_request(&self, id: EventId, body: &str) -> Result<Parts> {
        let now = now();
        let request = Request::post("/")
            .header("content-type", "application/json")
            .header("webhook-id", id.to_string())
            .header("webhook-timestamp", now.seconds())
            .header("webhook-signature", self.secrets.sign(self.endpoint, &id.into(), body, now));
        Ok(request.body(()).map_err(Failure::unsuccessful)?.into_parts().0)
    }
}
