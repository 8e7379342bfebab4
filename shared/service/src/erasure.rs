//! Erasing one event's payload.

use futures::future::try_join_all;
use hookferry_domain::delivery::Delivery;
use hookferry_domain::event::Event;
use hookferry_domain::{EventId, OrgRef};
use hookferry_ports::Fault;
use hookferry_store::{DeliveryKey, lists};

use crate::Core;

const BODIES_PER_READ: usize = 100;

impl Core {
    /// Clears the payload, then the deliveries, then the response bodies. A worker that stores a
    /// body later than that finds its delivery marked, and deletes the body itself.
    pub async fn erase_payload(&self, org: &OrgRef, id: EventId) -> Result<(), Fault> {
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
        let unattempted = event.may_await_first_attempts(self.now()).then_some(&event);
        let mut updates = Vec::new();
        for (key, stored) in keys.iter().zip(self.store.get_many(org, &keys).await?) {
            if let Some(target) = settings.target(key.endpoint)
                && let Some(delivery) = stored.or_else(|| target.new_delivery(unattempted?))
            {
                let erase = |delivery: &mut Delivery| delivery.erase_payload(target.at(self.now()));
                updates.push(self.end_delivery(org, delivery, erase));
            }
        }
        try_join_all(updates).await?;
        while !self.store.wipe(lists::response_bodies(org, id), BODIES_PER_READ).await? {}
        Ok(())
    }

    async fn clear_payload(&self, org: &OrgRef, id: EventId) -> Result<Option<Event>, Fault> {
        let mut contention = self.contention();
        while let Some(event) = self.store.get::<Event>(org, &id).await? {
            let mut erased = event.value.clone();
            erased.erase_payload();
            if event.erased || self.store.save(org, &event, erased.clone()).await?.is_some() {
                return Ok(Some(erased));
            }
            contention.lost().await?;
        }
        Ok(None)
    }
}
