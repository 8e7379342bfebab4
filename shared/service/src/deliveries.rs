//! Reading and changing deliveries.

use futures::future::try_join_all;
use hookferry_domain::delivery::{Delivery, Work};
use hookferry_domain::event::{Event, Expiry};
use hookferry_domain::operations::Report;
use hookferry_domain::{EventId, OrgRef};
use hookferry_ports::{AttemptJob, Fault, Job, Metric, Task};
use hookferry_store::{DeliveryKey, Order, Span, Stored, Transaction, lists};

use crate::{Core, Target};

const ENDED_PER_STEP: usize = 100;

impl Target {
    pub fn delivery_key(&self, event: EventId) -> DeliveryKey {
        DeliveryKey { endpoint: self.endpoint.id, event }
    }

    /// The delivery of `event` as it is until a worker writes it. `None` if it is not a recipient.
    pub fn new_delivery(&self, event: &Event) -> Option<Stored<Delivery>> {
        let delivery = Delivery::new(event, event.recipient(self.endpoint.id)?, &self.policy);
        Some(Stored::unwritten(&self.org, &self.delivery_key(event.id), delivery))
    }
}

impl Core {
    /// Applies `change` to the latest version of a delivery, starting from `known`, and stores the
    /// result. `change` may be called again. `None` if the record has been erased meanwhile.
    pub async fn update_delivery<T>(
        &self,
        org: &OrgRef,
        mut known: Stored<Delivery>,
        change: impl Fn(&mut Delivery) -> T,
    ) -> Result<Option<(Stored<Delivery>, T)>, Fault> {
        let mut contention = self.contention();
        loop {
            let mut changed = known.value.clone();
            let result = change(&mut changed);
            if known.is_written() && changed == known.value {
                return Ok(Some((known, result)));
            }
            let mut transaction = self.store.transaction();
            self.move_hold(&mut transaction, org, &known, changed.hold()).await?;
            let saved = transaction.save(org, &known, changed);
            if transaction.commit().await? {
                let was_dead = known.is_written() && known.failure_reason().is_some();
                if saved.failure_reason().is_some() && !was_dead {
                    self.metrics.count(Metric::DeliveriesFailed);
                }
                return Ok(Some((saved, result)));
            }
            contention.lost().await?;
            match self.store.get(org, &DeliveryKey::from(&known.value)).await? {
                Some(latest) => known = latest,
                None if known.is_written() => return Ok(None),
                None => {}
            }
        }
    }

    /// Deletes a delivery's record, unless it has changed, and lets go of its event.
    pub async fn remove_delivery(
        &self,
        org: &OrgRef,
        delivery: &Stored<Delivery>,
    ) -> Result<bool, Fault> {
        let mut transaction = self.store.transaction();
        self.move_hold(&mut transaction, org, delivery, None).await?;
        transaction.remove(org, delivery);
        transaction.commit().await
    }

    async fn move_hold(
        &self,
        transaction: &mut Transaction<'_>,
        org: &OrgRef,
        delivery: &Stored<Delivery>,
        hold: Option<Expiry>,
    ) -> Result<(), Fault> {
        if hold != delivery.hold().filter(|_| delivery.is_written())
            && let Some(event) = self.store.get::<Event>(org, &delivery.event).await?
        {
            let mut held = event.value.clone();
            held.holds.remove(&delivery.endpoint);
            held.holds.extend(hold.map(|hold| (delivery.endpoint, hold)));
            transaction.save(org, &event, held);
        }
        Ok(())
    }

    /// Starts work that a person asked for, and returns the deliveries as they then are. The jobs go
    /// first and make the same change, so a crash in between strands nothing.
    pub async fn start_work(
        &self,
        requests: Vec<(&Target, Stored<Delivery>, Work)>,
    ) -> Result<Vec<Option<Delivery>>, Fault> {
        let due = self.now();
        let mut jobs = Vec::new();
        for (target, delivery, work) in &requests {
            let DeliveryKey { endpoint, event } = target.delivery_key(delivery.event);
            if work.sends() {
                let (org, work) = (target.org.clone(), work.clone());
                jobs.push(Job::Attempt(AttemptJob { org, endpoint, event, work, due }));
            }
        }
        self.enqueue_all(jobs).await?;
        let mut updates = Vec::new();
        for (target, delivery, work) in requests {
            let take_up =
                move |delivery: &mut Delivery| delivery.take_up(&work, target.at(self.now()));
            updates.push(self.update_delivery(&target.org, delivery, take_up));
        }
        let updated = try_join_all(updates).await?;
        Ok(updated.into_iter().map(|update| update.map(|(delivery, ())| delivery.value)).collect())
    }

    /// Tells the operator about a dead letter. Does nothing for any other delivery.
    pub async fn report_if_failed(&self, org: &OrgRef, delivery: &Delivery) -> Result<(), Fault> {
        match Report::delivery_failed(org, delivery) {
            Some(report) => self.report(org, report).await,
            None => Ok(()),
        }
    }

    /// Stores a change that may fail a waiting delivery, and reports it if it does. After a crash in
    /// between, the delivery's own job reports it when it comes due.
    pub(crate) async fn end_delivery(
        &self,
        org: &OrgRef,
        delivery: Stored<Delivery>,
        change: impl Fn(&mut Delivery),
    ) -> Result<(), Fault> {
        let was_waiting = delivery.next_attempt_at().is_some();
        match self.update_delivery(org, delivery, change).await? {
            Some((delivery, ())) if was_waiting => self.report_if_failed(org, &delivery).await,
            _ => Ok(()),
        }
    }

    /// After a pause that ends retries, writes down one page of the deliveries that it ended and
    /// queues a task for the rest. They read as failed without this; it puts them among the dead letters.
    pub async fn end_retries(&self, target: &Target, after: Option<&str>) -> Result<(), Fault> {
        let (org, endpoint) = (&target.org, target.endpoint.id);
        let troubled = lists::troubled_deliveries(org, endpoint, Span::default());
        let page =
            self.store.scan(troubled, Order::NewestFirst, after).take(ENDED_PER_STEP).await?;
        let keys: Vec<DeliveryKey> = page.iter().map(|entry| entry.value).collect();
        let catch_up = |delivery: &mut Delivery| delivery.catch_up(target.at(self.now()));
        let mut updates = Vec::new();
        for delivery in self.store.get_many(org, &keys).await?.into_iter().flatten() {
            updates.push(self.end_delivery(org, delivery, catch_up));
        }
        try_join_all(updates).await?;
        let after = page.get(ENDED_PER_STEP - 1).map(|last| last.position().to_owned());
        let rest = after.is_some().then(|| Task::EndRetries { org: org.clone(), endpoint, after });
        self.enqueue_all(rest.map(Job::Task)).await
    }
}
