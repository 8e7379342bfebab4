//! What was stopped did not go out, and all else did.

use std::time::Duration;

use hookferry_domain::Time;
use serde_json::Value;

use super::{Cancellation, Endpoint, Ledger, Publication, RETRY_DELAYS_SECONDS, Story};
use crate::simulation::Tally;
use crate::simulation::checks::{Checked, ensure};
use crate::simulation::users::text;

/// A request or a poll.
struct Sighting {
    /// By then the worker had decided to send it.
    at: Time,
    /// It had not before then.
    not_before: Time,
    body: String,
    succeeded: bool,
}

impl Cancellation {
    /// If the service took the request at `taken`.
    fn selects(&self, event: &Publication, endpoint: &Endpoint, taken: Time) -> bool {
        let time =
            |name: &str| self.asked[name].as_str().map(|it| it.parse::<Time>().expect("a time"));
        let allows =
            |name: &str, value: &str| self.asked[name].as_str().is_none_or(|own| own == value);
        let accepted = event.id.time();
        self.organization.is_none_or(|own| own == event.organization)
            && allows("event_id", &event.id.to_string())
            && allows("tag", event.tag)
            && allows("type", if event.event_type == "order.paid" { "order.*" } else { "" })
            && allows("webhook_id", &endpoint.id)
            && time("since").is_none_or(|since| since <= accepted)
            && accepted <= time("until").unwrap_or(taken).min(taken)
    }

    fn may_select(&self, event: &Publication, endpoint: &Endpoint) -> bool {
        self.selects(event, endpoint, self.exchange.answered)
    }

    /// Whether the event was published by then, and the delivery was not asked for afterwards.
    fn surely_selects(&self, event: &Publication, endpoint: &Endpoint) -> bool {
        self.selects(event, endpoint, self.exchange.asked)
            && event.published.answered <= self.exchange.asked
            && (self.asked["webhook_id"].is_null() || endpoint.subscribed_to(event))
    }
}

impl Endpoint {
    fn subscribed_to(&self, event: &Publication) -> bool {
        self.created.answered <= event.published.asked
    }

    fn must_get(&self, event: &Publication) -> bool {
        let mut backfills = self.backfills.iter();
        self.subscribed_to(event)
            || backfills.any(|(since, at)| {
                *since <= event.id.time() && event.published.answered <= at.asked
            })
    }

    fn may_get(&self, event: &Publication) -> bool {
        let mut backfills = self.backfills.iter();
        self.created.asked <= event.published.answered
            || backfills.any(|(since, at)| (*since..=at.answered).contains(&event.id.time()))
    }
}

impl Ledger {
    pub(super) fn pairs(&self) -> impl Iterator<Item = (&Endpoint, &Publication)> {
        self.endpoints.iter().flat_map(|endpoint| {
            let own =
                self.publications.iter().filter(|it| it.organization == endpoint.organization);
            own.map(move |event| (endpoint, event))
        })
    }
}

impl Story<'_> {
    fn sightings(&self, endpoint: &Endpoint, lateness: Duration) -> Vec<Sighting> {
        let requests = endpoint.url.iter().flat_map(|url| self.world.receivers.at(url));
        let requests = requests.map(|it| Sighting {
            at: it.at,
            not_before: it.at - lateness,
            succeeded: it.succeeded(),
            body: it.body,
        });
        let polls = endpoint.polls.iter().filter(|(_, page)| page.contains("mark-"));
        let polls = polls.map(|(poll, page)| Sighting {
            at: poll.answered,
            not_before: poll.asked,
            body: page.clone(),
            succeeded: true,
        });
        requests.chain(polls).collect()
    }

    pub(super) async fn delivery(&self, endpoint: &Endpoint, event: &Publication) -> Value {
        let path = format!("/v1/webhooks/{}/deliveries/{}", endpoint.id, event.id);
        self.client(endpoint.organization).get(&path).await.json
    }

    pub(super) async fn check_sending(
        &self,
        lateness: Duration,
        is_untroubled: bool,
    ) -> Checked<Tally> {
        let ledger = self.ledger.borrow().clone();
        let (mut surely_cancelled, mut cancelled, mut backfilled, mut halted) = (0, 0, 0, 0);
        for (endpoint, event) in ledger.pairs() {
            let mut carrying = self.sightings(endpoint, lateness);
            carrying.retain(|it| it.body.contains(&event.mark));
            let shown = self.delivery(endpoint, event).await;
            let about = format!("{} to {}: {shown}", event.id, endpoint.id);
            check_stops(&ledger, (endpoint, event), &carrying, &about)?;

            let successes = carrying.iter().filter(|it| it.succeeded).count();
            ensure!("a backfill sends nothing twice", successes <= 1 || !is_untroubled, "{about}");
            ensure!(
                "a backfill keeps to its window",
                carrying.is_empty() || endpoint.may_get(event),
                "{about}"
            );
            let may_be_cancelled =
                ledger.cancellations.iter().any(|it| it.may_select(event, endpoint));
            let is_true = match (shown["status"].as_str(), shown["failure_reason"].as_str()) {
                (Some("delivered"), _) => successes > 0,
                (_, Some("cancelled")) => may_be_cancelled,
                // No halt has used up an attempt.
                (_, Some("retries_exhausted")) => carrying.len() > RETRY_DELAYS_SECONDS.len(),
                (_, Some("endpoint_unavailable")) => self.has_breaker(endpoint).await,
                (None, _) => {
                    !endpoint.must_get(event) || may_be_cancelled && !endpoint.subscribed_to(event)
                }
                _ => false,
            };
            ensure!("what is not cancelled is sent", is_true, "{about}");

            let is_cancelled = shown["failure_reason"] == "cancelled";
            let is_selected =
                ledger.cancellations.iter().any(|it| it.surely_selects(event, endpoint));
            let is_over =
                is_cancelled || shown["status"] == "delivered" || shown["status"].is_null();
            ensure!(
                "a cancellation leaves nothing for a replay",
                is_over || !is_selected,
                "{about}"
            );
            // A publish or a backfill that overlaps a cancellation can add a delivery behind its walk.
            let is_countable = |it: &Cancellation| {
                it.surely_selects(event, endpoint) || !it.may_select(event, endpoint)
            };
            cancelled += u64::from(is_cancelled);
            surely_cancelled += u64::from(
                is_cancelled
                    && endpoint.subscribed_to(event)
                    && ledger.cancellations.iter().all(is_countable),
            );
            backfilled +=
                usize::from(successes > 0 && event.published.answered < endpoint.created.asked);
            let was_halted = |(from, to): &(Time, Option<Time>)| {
                *from < event.published.asked && Some(event.published.answered) < *to
            };
            halted += usize::from(successes > 0 && ledger.halts.iter().any(was_halted));
        }
        let counted = self.count_cancelled().await?;
        let is_exact = (surely_cancelled..=cancelled).contains(&counted);
        ensure!(
            "a cancellation's counts are exact",
            is_exact,
            "{counted}, not {surely_cancelled} to {cancelled}"
        );
        Ok(Tally::from([
            ("deliveries cancelled", cancelled as usize),
            ("events backfilled", backfilled),
            ("events delivered after a hold on everything", halted),
        ]))
    }

    async fn has_breaker(&self, endpoint: &Endpoint) -> bool {
        let shown =
            self.client(endpoint.organization).get(&format!("/v1/webhooks/{}", endpoint.id)).await;
        shown.json["policy"]["hold_after_failures"].is_u64()
    }

    /// By all cancellations, those whose answer was lost included.
    async fn count_cancelled(&self) -> Checked<u64> {
        let mut count = 0;
        for entry in self.read_list("/v1/operator/audit?action=cancellation.started").await {
            let id = text(&entry["target_id"]);
            let shown = match entry["organization_id"].as_str() {
                Some(own) => self.client(own).get(&format!("/v1/cancellations/{id}")).await,
                None => self.world.get(&format!("/v1/operator/cancellations/{id}")).await,
            };
            ensure!("nothing waits for ever", shown.json["status"] == "finished", "{}", shown.text);
            count += shown.json["cancelled"].as_u64().expect("a count");
        }
        Ok(count)
    }
}

fn check_stops(
    ledger: &Ledger,
    (endpoint, event): (&Endpoint, &Publication),
    carrying: &[Sighting],
    about: &str,
) -> Checked {
    for Sighting { at, not_before, .. } in carrying {
        let mut cancellations = ledger.cancellations.iter();
        let is_cancelled = cancellations
            .any(|it| it.exchange.answered < *not_before && it.surely_selects(event, endpoint));
        ensure!("nothing is sent after its cancellation", !is_cancelled, "at {at}, {about}");
        let is_halted = ledger.halts.iter().any(|(from, to)| from < not_before && Some(*at) < *to);
        ensure!("nothing is sent during a hold on everything", !is_halted, "at {at}, {about}");
    }
    Ok(())
}
