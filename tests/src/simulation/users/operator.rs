//! What the operator does in a round: holding everything, cancelling, requeueing, freezing and resealing.

use std::time::Duration;

use hookferry_domain::Time;
use hookferry_domain::time::SECOND;
use serde_json::{Value, json};

use super::conversation::GONE;
use super::{Users, text};
use crate::simulation::checks::Checked;
use crate::simulation::features::Feature;
use crate::simulation::ledger::{Cancellation, Hold, Selection, Spell, WRONG};
use crate::world::Client;

/// How long a job that finds the deployment frozen waits before it asks again.
const WAIT_IN_BRIEF_FREEZE: Duration = Duration::from_secs(5);

impl Users<'_> {
    pub(super) async fn operate(&self) -> Checked {
        let is_held = self.ledger.borrow().timeline.is_held();
        if self.uses(Feature::Cancellations, 0.5) {
            self.cancel_something().await
        } else if self.uses(Feature::Holds, 0.6) {
            if is_held { self.release().await } else { self.hold().await }
        } else if self.uses(Feature::Requeues, 0.5) {
            self.requeue().await
        } else if self.uses(Feature::Sealing, 0.2) {
            self.insist(self.world, "POST /v1/operator/reseal", Value::Null, &[202]).await.map(drop)
        } else {
            Ok(())
        }
    }

    pub(super) async fn requeue(&self) -> Checked {
        self.insist(self.world, "POST /v1/operator/requeue", Value::Null, &[202]).await.map(drop)
    }

    /// A dump that is given up: the deployment is frozen for a moment, and then released.
    pub(super) async fn freeze_briefly(&self) -> Checked {
        if !self.ledger.borrow().timeline.is_held() {
            self.hold().await?;
        }
        let from = self.world.now();
        self.insist(self.world, "POST /v1/operator/dumps", Value::Null, &[200]).await?;
        self.world.advance(self.dice.duration(10 * SECOND)).await;
        self.release().await?;
        let to = self.world.now() + WAIT_IN_BRIEF_FREEZE;
        self.ledger.borrow_mut().timeline.freezes.push(Spell { from, to });
        Ok(())
    }

    pub(super) async fn hold(&self) -> Checked {
        let reason = self.unique("reason");
        let body = json!({"reason": reason});
        let start = self.insist(self.world, "PUT /v1/operator/hold", body, &[200]).await?.exchange;
        self.ledger.borrow_mut().timeline.holds.push(Hold { start, release: None });
        self.note_change("hold.started", reason);
        Ok(())
    }

    pub(super) async fn release(&self) -> Checked {
        if self.ledger.borrow().timeline.is_held() {
            let done =
                self.insist(self.world, "DELETE /v1/operator/hold", Value::Null, &[200]).await?;
            let holds = &mut self.ledger.borrow_mut().timeline.holds;
            holds.last_mut().expect("one is on").release = Some(done.exchange);
        }
        Ok(())
    }

    async fn cancel_something(&self) -> Checked {
        let Some(tenant) = self.dice.pick(self.customers()) else { return Ok(()) };
        let Some((_, event)) = self.some_event(tenant) else { return Ok(()) };
        // A window that begins in what the service takes for the future is refused.
        let since = Some(event.time().min(self.world.service_time()));
        let (all, ever) = (Selection::default(), Some(Time::EPOCH));
        let mut selection = match self.dice.within(0..5) {
            0 => Selection { event: Some(event), ..all },
            1 => Selection { since, only_wrong: true, ..all },
            2 => Selection { since, only_orders: true, ..all },
            3 => Selection { since: ever, until: Some(event.time()), ..all },
            _ => Selection { since, ..all },
        };
        selection.tenant = self.dice.happens(0.7).then_some(tenant);
        selection.endpoint =
            self.some_endpoint(tenant).filter(|_| self.dice.happens(0.2)).map(|it| it.id);
        // The operational events are all to arrive.
        selection.only_orders |= self.has(Feature::OperationalEvents)
            && selection.tenant.is_none()
            && selection.event.is_none();
        self.cancel(selection, self.dice.happens(0.15)).await
    }

    pub(super) async fn cancel(&self, selection: Selection, dry_run: bool) -> Checked {
        let body = json!({
            "event_id": selection.event,
            "since": selection.since.map(|it| it.to_string()),
            "until": selection.until.map(|it| it.to_string()),
            "type": selection.only_orders.then_some("order.*"),
            "tag": selection.only_wrong.then_some(WRONG),
            "webhook_id": selection.endpoint,
            "dry_run": dry_run,
        });
        let (client, route) = match selection.tenant {
            Some(tenant) => (self.client(tenant), "POST /v1/cancellations"),
            None => (Client::clone(self.world), "POST /v1/operator/cancellations"),
        };
        let just_before = {
            let ledger = self.ledger.borrow();
            let accepted = ledger.publications.iter().filter_map(|it| it.accepted);
            accepted.filter(|(_, at)| *at == self.world.now()).map(|(event, _)| event).collect()
        };
        let done = self.insist(&client, route, body, &[&[202][..], &GONE].concat()).await?;
        let accepted = done.response.status == 202;
        if accepted && !dry_run {
            self.note_change("cancellation.started", text(&done.response.json["id"]));
        }
        if done.possible_effects() > 0 && !dry_run {
            let (ledger, exchange) = (&mut *self.ledger.borrow_mut(), done.exchange);
            ledger.cancellations.push(Cancellation { selection, exchange, just_before, accepted });
        }
        Ok(())
    }
}
