//! Every accepted event ends delivered, or failed and recoverable.

use hookferry_domain::delivery::{Delivery, FailureReason, Work};
use hookferry_domain::time::{DAY, MINUTE};
use hookferry_domain::{EventId, Time};
use serde_json::Value;

use super::requests::CACHE_TIME;
use super::{Audit, Checked, Sent, ensure};
use crate::simulation::ledger::{AskKind, Endpoint, Policy, Publication};
use crate::simulation::trace::decode;
use crate::world::Client;

const NOT_LOST: &str = "every accepted event ends delivered or failed";
const RECOVERABLE: &str = "what failed can be recovered";

/// A delivery that has to exist: its endpoint wanted the event throughout the publish.
struct Owed<'a> {
    publication: &'a Publication,
    event: EventId,
    endpoint: &'a Endpoint,
    requests: Vec<&'a Sent>,
    /// As it was last written, if it ever was.
    record: Option<&'a Delivery>,
}

impl Owed<'_> {
    fn has_arrived(&self) -> bool {
        self.requests.iter().any(|sent| sent.received.succeeded())
    }

    /// A person has given it up.
    fn is_waived(&self) -> bool {
        self.publication.erasure.is_some()
            || self.record.is_some_and(|it| it.retained_until().is_none())
    }
}

impl std::fmt::Display for Owed<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} to {} is stored as {:?}", self.event, self.endpoint.id, self.record)
    }
}

impl Audit<'_> {
    /// Those of the endpoints that still exist.
    pub(super) fn delivery_records(&self) -> Vec<Delivery> {
        let all = self.trace.deliveries.values().map(decode::<Delivery>);
        all.filter(|it| self.ledger.endpoint(it.endpoint).current().is_some()).collect()
    }

    fn owed<'a>(&'a self, records: &'a [Delivery]) -> Vec<Owed<'a>> {
        let mut owed = Vec::new();
        for publication in &self.ledger.publications {
            let Some((event, accepted_at)) = publication.accepted else { continue };
            for endpoint in
                self.ledger.live_endpoints().filter(|it| it.tenant == publication.tenant)
            {
                let record =
                    records.iter().find(|it| (it.event, it.endpoint) == (event, endpoint.id));
                let mut settings = endpoint.possible(publication.asked, accepted_at);
                if record.is_some() || settings.all(|it| it.is_some_and(|it| it.wants(publication)))
                {
                    let requests = self.sent_to(endpoint).filter(|it| it.event == event).collect();
                    owed.push(Owed { publication, event, endpoint, requests, record });
                }
            }
        }
        owed
    }

    pub(super) async fn check_outcomes(&self) -> Checked {
        let records = self.delivery_records();
        let mut dead_letters = Vec::new();
        for tenant in self.ledger.tenants.iter().filter(|tenant| !tenant.is_deleted) {
            dead_letters.extend(list(&tenant.client, "/v1/dead-letters?limit=100").await);
        }
        for owed in self.owed(&records) {
            self.check_redeliveries(&owed)?;
            let tenant = self.tenant(owed.endpoint);
            let path = format!("/v1/webhooks/{}/deliveries/{}", owed.endpoint.id, owed.event);
            let shown = tenant.client.get(&path).await.json;
            match shown["status"].as_str() {
                Some("delivered") => ensure!(NOT_LOST, owed.has_arrived(), "never arrived: {owed}"),
                Some("failed") => {
                    self.check_failure(&owed, &shown)?;
                    let is_same = |letter: &Value| {
                        ["event_id", "webhook_id"].iter().all(|id| letter[id] == shown[id])
                    };
                    ensure!(
                        RECOVERABLE,
                        dead_letters.iter().any(is_same),
                        "no dead letter: {owed}"
                    );
                }
                Some(waiting) => ensure!("nothing waits for ever", false, "{waiting}: {owed}"),
                None => {
                    let (now, successes) = (
                        self.world.now(),
                        owed.requests.iter().filter(|it| it.received.succeeded()),
                    );
                    let mut policies = successes.flat_map(|it| self.settling_policies(it, now));
                    let expired = policies.any(|it| self.has_expired(owed.event, it));
                    let pruned = tenant.has_pruned
                        && owed.record.is_some_and(|it| it.retained_until().is_none());
                    ensure!(NOT_LOST, expired || pruned, "it has vanished: {owed}");
                }
            }
        }
        self.check_tags().await
    }

    fn has_expired(&self, event: EventId, policy: &Policy) -> bool {
        event.time() + DAY * policy.delivered_retention_days <= self.world.now() + self.world.skew
    }

    fn check_failure(&self, owed: &Owed, shown: &Value) -> Checked {
        let known_success =
            |sent: &&Sent| sent.received.succeeded() && sent.logged_in_time().is_some();
        ensure!("a success always counts", !owed.requests.iter().any(known_success), "{owed}");
        let reason = serde_json::from_value(shown["failure_reason"].clone());
        let is_true = match reason.expect("a failed delivery has a reason") {
            FailureReason::PayloadErased => owed.publication.erasure.is_some(),
            FailureReason::EndpointInactive => {
                self.was_paused_since(owed.endpoint, owed.publication.asked)
            }
            // This story has no stream modes, holds or cancellations.
            FailureReason::Skipped
            | FailureReason::Expired
            | FailureReason::Cancelled
            | FailureReason::EndpointUnavailable => false,
            FailureReason::RetriesExhausted => {
                let generation = owed.record.map_or(0, |record| record.generation);
                owed.requests.iter().any(|sent| {
                    let Some(Work::Scheduled { generation: own, attempt }) = sent.work else {
                        return false;
                    };
                    let (tenant, now) = (self.tenant(owed.endpoint), self.world.now());
                    let last_attempt = |policy: &Policy| policy.retry_delays_seconds.len() as u32;
                    // An attempt is past the last only if the policy was shortened while it waited.
                    let mut since_publish = tenant.policies(owed.publication.asked, now);
                    own == generation
                        && since_publish.any(|policy| attempt <= last_attempt(policy))
                        && self.settling_policies(sent, now).any(|it| last_attempt(it) <= attempt)
                })
            }
        };
        ensure!("a delivery fails only for the reason it gives", is_true, "{owed}");
        Ok(())
    }

    fn check_redeliveries(&self, owed: &Owed) -> Checked {
        let delivery = (Some(owed.endpoint.id), Some(owed.event));
        for ask in self.ledger.asks.iter().filter(|it| (it.endpoint, it.event) == delivery) {
            let sent = owed.requests.iter().any(|sent| sent.received.at >= ask.at);
            // Force adds nothing for a delivery that did not yet read as delivered.
            let was_delivered = owed.requests.iter().any(|it| {
                it.received.succeeded() && !it.troubled && it.received.ends_at + MINUTE < ask.at
            });
            let forced = ask.kind == AskKind::ForcedRedelivery && was_delivered;
            let needless = !forced && owed.has_arrived();
            let barred = owed.is_waived() || self.was_paused_since(owed.endpoint, ask.at);
            let holds = sent || needless || barred || !ask.accepted;
            ensure!("an accepted redelivery is sent", holds, "asked at {}: {owed}", ask.at);
        }
        Ok(())
    }

    fn was_paused_since(&self, endpoint: &Endpoint, since: Time) -> bool {
        self.pause_states(endpoint, since - CACHE_TIME, self.world.now()).any(|paused| paused)
    }

    async fn check_tags(&self) -> Checked {
        for publication in &self.ledger.publications {
            let tenant = &self.ledger.tenants[publication.tenant];
            if let (Some(tag), Some((event, accepted_at))) =
                (&publication.tag, publication.accepted)
                && !tenant.is_deleted
                && !tenant
                    .policies(publication.asked, accepted_at)
                    .any(|it| self.has_expired(event, it))
            {
                let found = list(&tenant.client, &format!("/v1/events?tag={tag}")).await;
                let only_it = found.len() == 1 && found[0]["id"] == event.to_string();
                ensure!("a tag finds its event", only_it, "{tag} of {event} finds {found:?}");
            }
        }
        Ok(())
    }

    /// What a pause kept from a receiver lies after the endpoint's `missed_since` until it is sent.
    pub(super) async fn check_missed_since(&self) -> Checked {
        for owed in self.owed(&self.delivery_records()) {
            let ended = owed
                .record
                .filter(|it| it.failure_reason() == Some(FailureReason::EndpointInactive));
            let Some(missed_at) = ended.and_then(Delivery::settled_at) else { continue };
            // A replay skips what already awaits a replay attempt, which may have begun before the pause.
            let was_tried_since = |it: &&Sent| match (&it.work, &it.logged) {
                (Some(Work::Extra(_)), Some((logged_at, _))) => *logged_at >= missed_at,
                _ => it.received.at >= missed_at,
            };
            if owed.is_waived() || owed.has_arrived() || owed.requests.iter().any(was_tried_since) {
                continue;
            }
            let path = format!("/v1/webhooks/{}", owed.endpoint.id);
            let shown = self.tenant(owed.endpoint).client.get(&path).await.expect(200);
            let since =
                shown["missed_since"].as_str().map(|time| time.parse::<Time>().expect("a time"));
            let is_covered = since.is_some_and(|since| since <= missed_at);
            ensure!("missed_since covers what was missed", is_covered, "{since:?}: {owed}");
        }
        Ok(())
    }

    /// Not even an event whose publish died before it was queued, once a person has asked for it.
    pub(super) async fn check_nothing_pending(&self) -> Checked {
        for (client, path) in &self.ledger.unqueued {
            let shown = client.get(path).await.json;
            ensure!("a stored event can be sent", shown["status"] != "pending", "{shown}");
        }
        Ok(())
    }

    /// After replays over all time, begun at `began`, to receivers that work.
    pub fn check_replayed(&self, began: Time) -> Checked {
        for owed in self.owed(&self.delivery_records()) {
            let mut attempts = owed.requests.iter().filter_map(|sent| sent.logged.as_ref());
            let selected = attempts.any(|(at, it)| *at < began && self.world.now() < it.expires_at)
                || owed.record.and_then(Delivery::failure_reason).is_some();
            let holds = !selected || owed.has_arrived() || owed.is_waived();
            ensure!("a replay brings back what was missed", holds, "{owed}");
        }
        Ok(())
    }

    pub(super) fn check_recovered(&self) -> Checked {
        for owed in self.owed(&self.delivery_records()) {
            ensure!(RECOVERABLE, owed.has_arrived() || owed.is_waived(), "{owed}");
        }
        Ok(())
    }
}

/// All pages of a list whose path has a query.
async fn list(client: &Client, path: &str) -> Vec<Value> {
    let (mut rows, mut after) = (Vec::new(), String::new());
    loop {
        let mut page = client.get(&format!("{path}{after}")).await.expect(200);
        rows.append(page["data"].as_array_mut().expect("a page has data"));
        match page["next_cursor"].as_str() {
            Some(cursor) => after = format!("&starting_after={cursor}"),
            None => return rows,
        }
    }
}
