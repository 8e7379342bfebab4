//! Erasing one event's payload.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use hookferry_domain::audit::Author;
use hookferry_domain::delivery::Delivery;
use hookferry_domain::event::Event;
use hookferry_domain::stream::Prompt;
use hookferry_domain::time::WORKER_LIFETIME;
use hookferry_domain::{EventId, OrgRef};
use hookferry_ports::{Fault, Job, Task};
use hookferry_store::{DeliveryKey, lists};

use crate::{Core, Error};

const BODIES_PER_READ: usize = 100;

impl Core {
    /// An expired event whose row is still there can be erased too.
    pub async fn erase_payload(&self, org: &OrgRef, id: EventId, by: &Author) -> Result<(), Error> {
        self.store.get::<Event>(org, &id).await?.ok_or(Error::NotFound("event"))?;
        self.audit(self.entry(by, "event.payload_erased", Some(org)).about(id)).await?;
        // The erasure is repeated once this request has ended, and every attempt that overlapped it.
        let again = Task::ErasePayload { org: org.clone(), event: id };
        self.enqueue(Job::Task(again), 2 * WORKER_LIFETIME).await?;
        Ok(self.wipe_payload(org, id).await?)
    }

    /// Clears the payload, then the deliveries, then the response bodies. A worker that stores a
    /// body later than that finds its delivery marked, and deletes the body itself.
    pub async fn wipe_payload(&self, org: &OrgRef, id: EventId) -> Result<(), Fault> {
        let (Some(event), Some(settings)) =
            (self.clear_payload(org, id).await?, self.current_settings(org).await?)
        else {
            return Ok(());
        };
        let keys: Vec<DeliveryKey> = event
            .recipients
            .iter()
            .map(|to| DeliveryKey { endpoint: to.endpoint, event: id })
            .collect();
        let mut updates = Vec::new();
        for (key, stored) in keys.iter().zip(self.store.get_many(org, &keys).await?) {
            if let Some(target) = settings.target(key.endpoint)
                && let Some(delivery) =
                    stored.or_else(|| target.unattempted_delivery(&event, self.now()))
            {
                let erase = |delivery: &mut Delivery| delivery.erase_payload(target.at(self.now()));
                updates.push(self.end_delivery(target, delivery, erase));
            }
        }
        try_join_all(updates).await?;
        let mut quoted_under = BTreeSet::from([id]);
        for target in event
            .recipients
            .iter()
            .filter(|to| to.streamed)
            .filter_map(|to| settings.target(to.endpoint))
        {
            let delivery = self.store.get::<Delivery>(org, &target.delivery_key(id)).await?;
            quoted_under.extend(
                delivery
                    .and_then(|it| it.value.streamed)
                    .into_iter()
                    .flat_map(|it| it.quoted_under),
            );
            self.wake_stream(
                target,
                target.endpoint.mode.stream_for(event.ordering_key.as_deref()),
                Prompt::Changed,
            )
            .await?;
        }
        for event in quoted_under {
            while !self.store.wipe(lists::response_bodies(org, event), BODIES_PER_READ).await? {}
        }
        Ok(())
    }

    async fn clear_payload(&self, org: &OrgRef, id: EventId) -> Result<Option<Event>, Fault> {
        let Some(event) = self.store.get::<Event>(org, &id).await? else { return Ok(None) };
        Ok(self.update(org, event, Event::erase_payload).await?.map(|(event, ())| event.value))
    }
}
