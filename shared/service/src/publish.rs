//! Storing an event and queueing its deliveries. Every step can be repeated.

use futures::future::try_join_all;
use hookferry_domain::delivery::{Delivery, Work};
use hookferry_domain::event::{Draft, Event};
use hookferry_domain::idempotency::{IdempotencyKey, Remembered};
use hookferry_domain::operations::Report;
use hookferry_domain::{EventId, OrgRef};
use hookferry_ports::{AttemptJob, Fault, Job, Metric};
use hookferry_store::Stored;

use crate::{Core, Settings, TRAIL};

pub struct Published {
    pub event: Event,
    /// To be queued before the event is acknowledged.
    pub jobs: Vec<Job>,
}

/// What became of an idempotency key.
pub enum Claimed {
    First(Stored<Remembered>),
    Repeat(Remembered),
    /// The key was used for another request.
    Reused,
}

impl Core {
    /// Remembers `first` under the key, unless something is remembered there already.
    pub async fn claim_key(
        &self,
        org: &Option<OrgRef>,
        key: &IdempotencyKey,
        first: Remembered,
    ) -> Result<Claimed, Fault> {
        let mut contention = self.contention();
        let mut old = Stored::unwritten(org, key, first.clone());
        loop {
            if let Some(claimed) = self.store.save(org, &old, first.clone()).await? {
                return Ok(Claimed::First(claimed));
            }
            contention.lost().await?;
            old = match self.store.get::<Remembered>(org, key).await? {
                Some(expired) if expired.expires_at <= self.now() => expired,
                Some(other) if other.fingerprint != first.fingerprint => {
                    return Ok(Claimed::Reused);
                }
                Some(same) => return Ok(Claimed::Repeat(same.value)),
                None => Stored::unwritten(org, key, first.clone()),
            };
        }
    }

    /// Stores an event for the endpoints that subscribe to it.
    pub async fn store_draft(
        &self,
        settings: &Settings,
        id: EventId,
        draft: Draft,
    ) -> Result<Published, Fault> {
        let mut event = draft.accept(id, &settings.policy);
        event.route(settings.endpoints());
        self.store_event(settings, event).await
    }

    /// If an event with this id is stored already, that one stands, with the recipients it had.
    pub async fn store_event(&self, settings: &Settings, event: Event) -> Result<Published, Fault> {
        let (org, id) = (settings.org(), event.id);
        let event = match self.store.create(org, &id, event).await? {
            Some(event) => {
                self.metrics.count(Metric::EventsAccepted);
                tracing::info!(
                    target: TRAIL,
                    organization_id = %org.id,
                    event_id = %id,
                    deliveries = event.recipients.len(),
                    "accepted"
                );
                event.value
            }
            None => {
                let stored = self.store.get::<Event>(org, &id).await?;
                stored
                    .ok_or_else(|| Fault::unavailable("the table", "the event was being erased"))?
                    .value
            }
        };

        // What a paused endpoint misses is recorded here and not by its job, so that a replay finds
        // it however soon the endpoint is resumed.
        let missed =
            event.recipients.iter().filter(|recipient| recipient.paused).filter_map(|recipient| {
                let delivery =
                    Delivery::new(&event, recipient, &settings.target(recipient.endpoint)?.policy);
                Some(self.update_delivery(
                    org,
                    Stored::unwritten(org, &(&delivery).into(), delivery),
                    |_| (),
                ))
            });
        try_join_all(missed).await?;

        let first_attempt = |endpoint| {
            Job::Attempt(AttemptJob {
                org: org.clone(),
                endpoint,
                event: id,
                work: Work::FIRST,
                due: id.time(),
            })
        };
        let jobs =
            event.recipients.iter().map(|recipient| first_attempt(recipient.endpoint)).collect();
        Ok(Published { event, jobs })
    }

    /// Publishes an operational event about `subject`, if some organization receives them.
    pub async fn report(&self, subject: &OrgRef, report: Report) -> Result<(), Fault> {
        let Some(receiver) = self.operations_receiver(subject).await? else { return Ok(()) };
        let Some(settings) = self.settings(&receiver.id).await?.filter(|s| *s.org() == receiver)
        else {
            return Ok(());
        };
        let published = self.store_draft(&settings, report.id, report.draft).await?;
        self.enqueue_all(published.jobs).await
    }
}
