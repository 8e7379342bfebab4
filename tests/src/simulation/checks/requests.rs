//! Each request by itself: where it went, what it said, and whether it was allowed to go.

use std::collections::BTreeMap;
use std::time::{Duration, UNIX_EPOCH};

use axum::http::HeaderMap;
use hookferry_domain::Time;
use hookferry_domain::time::SECOND;
use hookferry_receiver::Verifier;

use super::{Audit, Checked, Sent, ensure};
use crate::simulation::ledger::{Endpoint, Exchange, Settings};

/// How long after it is written a change is acknowledged.
pub(super) const CACHE_TIME: Duration = Duration::from_millis(250);

impl Audit<'_> {
    pub(super) fn check_requests(&self) -> Checked {
        let mut per_second = BTreeMap::new();
        let (mut bodies, mut ids) = (BTreeMap::new(), BTreeMap::new());
        for sent in &self.sent {
            let (endpoint, body) = (&self.ledger.endpoints[sent.endpoint], &sent.received.body);
            self.check_settings(sent, endpoint)?;
            self.check_payload(sent, endpoint)?;

            let same_body = *bodies.entry(sent.event).or_insert(body) == body;
            ensure!("the body never changes", same_body, "{sent}");
            if let Some(publication) = self.ledger.publication_in(body) {
                let first = publication.accepted.map_or(sent.event, |(id, _)| id);
                let first = *ids.entry(&publication.mark).or_insert(first);
                ensure!("one key makes one event", first == sent.event, "{sent} and {first}");
            }
            let count = per_second.entry((endpoint.id, self.second_of(sent))).or_insert(0);
            *count += 1;
            ensure!(
                "rate limits hold",
                endpoint.rate_limit.is_none_or(|most| *count <= most),
                "{sent}"
            );
        }
        Ok(())
    }

    /// The second in which a request arrived. Within the skew of its edge, the sender's stamp decides.
    fn second_of(&self, sent: &Sent) -> i64 {
        let (at, skew) = (sent.received.at, self.world.skew);
        let stamp = sent.received.header("webhook-timestamp").and_then(|it| it.parse().ok());
        stamp.unwrap_or(0).clamp((at - skew).seconds(), (at + skew).seconds())
    }

    fn check_settings(&self, sent: &Sent, endpoint: &Endpoint) -> Checked {
        let (from, to) = (sent.run.started_at, sent.received.at);
        let current =
            endpoint.possible(from, to).flatten().any(|it| follows(sent, it, self.world.skew));
        ensure!("acknowledged changes apply at once", current, "{sent}");

        let open = self.pause_states(endpoint, from - CACHE_TIME, to).any(|paused| !paused);
        ensure!("nothing reaches a paused endpoint", open || sent.work.is_none(), "{sent}");

        let svix_id = sent.received.header("svix-id");
        let mut policies = self.tenant(endpoint).policies(from, to);
        let is_wanted = policies.any(|it| svix_id == it.svix_headers.then(|| sent.received.id()));
        ensure!("Svix's headers follow the policy", is_wanted, "{sent}");
        Ok(())
    }

    /// Whether it was paused, for each state that it was in from `from` to `to`.
    pub(super) fn pause_states(
        &self,
        endpoint: &Endpoint,
        from: Time,
        to: Time,
    ) -> impl Iterator<Item = bool> {
        let writes = &self.trace.endpoints[&endpoint.id];
        let first = writes.iter().rposition(|(at, _)| *at < from).unwrap_or(0);
        writes[first..].iter().take_while(move |(at, _)| *at <= to).map(|(_, it)| it.is_paused())
    }

    fn check_payload(&self, sent: &Sent, endpoint: &Endpoint) -> Checked {
        const APART: &str = "nothing crosses organizations";
        let body = &sent.received.body;
        let Some(publication) = self.ledger.publication_in(body) else {
            let is_report = self.tenant(endpoint).receives_operations;
            ensure!(
                APART,
                is_report || body.ends_with(r#""data":{"test":true}}"#),
                "{sent}: {body}"
            );
            return Ok(());
        };
        ensure!(APART, publication.tenant == endpoint.tenant, "{sent}");
        ensure!("schemas are enforced", !publication.breaks_schema, "{sent}");

        let intact = match publication.envelope {
            true => body.ends_with(&format!(r#","data":{}}}"#, publication.data)),
            false => *body == publication.data,
        };
        ensure!("data is the publisher's own bytes", intact, "{sent}: {body}");

        let routed_by = publication.accepted.map_or(sent.received.at, |(_, at)| at);
        let mut settings = endpoint.possible(publication.asked, routed_by).flatten();
        ensure!(
            "only subscribers get an event",
            settings.any(|it| it.wants(publication)),
            "{sent}"
        );

        let erased = publication.erasure.is_some_and(|it| it.answered < sent.run.started_at);
        ensure!("an erased payload is gone", !erased, "{sent}");
        Ok(())
    }
}

fn follows(sent: &Sent, settings: &Settings, skew: Duration) -> bool {
    let at = sent.received.at;
    let old_key_is_right = |(key, rotation, overlap): &(String, Exchange, Duration)| {
        if is_signed_by(sent, key, skew) {
            !overlap.is_zero() && at < rotation.answered + *overlap + skew
        } else {
            at + skew >= rotation.asked + *overlap
        }
    };
    sent.received.url == settings.url
        && sent.received.header("x-token") == Some(&settings.token)
        && is_signed_by(sent, &settings.key, skew)
        && settings.retired.as_ref().is_none_or(old_key_is_right)
}

fn is_signed_by(sent: &Sent, key: &str, skew: Duration) -> bool {
    let header = |(name, value): &(String, String)| Some((name.parse().ok()?, value.parse().ok()?));
    let headers: HeaderMap = sent.received.headers.iter().filter_map(header).collect();
    let arrival = UNIX_EPOCH + sent.received.at.since(Time::EPOCH);
    let verifier = Verifier::new(key).expect("a key").with_tolerance(SECOND + skew);
    verifier.verify_at(&headers, sent.received.body.as_bytes(), arrival).is_ok()
}
