//! Changing deliveries.

use std::sync::Mutex;

use futures::future::try_join_all;
use hookferry_domain::delivery::{Delivery, Work};
use hookferry_domain::event::{Event, Expiry};
use hookferry_domain::operations::Report;
use hookferry_domain::time::WORKER_LIFETIME;
use hookferry_domain::{EventId, OrgRef, Span, Time};
use hookferry_ports::{AttemptJob, Effect, Fault, Job, Metric, Task};
use hookferry_store::{DeliveryKey, Order, Stored, Transaction, lists};

use crate::{Core, Departure, Target, lock};

const ENDED_PER_STEP: usize = 100;

impl Core {
    /// As [`Self::update`], and keeps the delivery's pin on its event in step.
    pub async fn update_delivery<T>(
        &self,
        org: &OrgRef,
        known: Stored<Delivery>,
        change: impl Fn(&mut Delivery) -> T,
    ) -> Result<Option<(Stored<Delivery>, T)>, Fault> {
        self.update_delivery_after(Vec::new(), org, known, change).await
    }

    /// As [`Self::update_delivery`], once the effects `earlier` are applied, which have no conditions.
    pub async fn update_delivery_after<T>(
        &self,
        earlier: Vec<Effect>,
        org: &OrgRef,
        known: Stored<Delivery>,
        change: impl Fn(&mut Delivery) -> T,
    ) -> Result<Option<(Stored<Delivery>, T)>, Fault> {
        let earlier = Mutex::new(earlier);
        let take_earlier = || std::mem::take(&mut *lock(&earlier));
        let save = |old: Stored<Delivery>, new: Delivery| async move {
            let mut transaction = self.store.transaction();
            self.move_pin(&mut transaction, org, &old, new.pin()).await?;
            let saved = transaction.save(org, &old, new);
            let mut effects = take_earlier();
            effects.push(transaction.into_effect());
            if !self.apply(effects).await? {
                return Ok(None);
            }
            let was_dead = old.is_written() && old.failure_reason().is_some();
            if saved.failure_reason().is_some() && !was_dead {
                self.metrics.count(if saved.is_cancelled() {
                    Metric::DeliveriesCancelled
                } else {
                    Metric::DeliveriesFailed
                });
            }
            Ok(Some(saved))
        };
        let updated = self.update_by(known, change, save).await?;
        // A change that alters nothing makes no write for the effects to go with.
        let left = take_earlier();
        if !left.is_empty() {
            self.apply(left).await?;
        }
        Ok(updated)
    }

    /// Deletes a delivery's record, unless it has changed, and lets go of its event.
    pub async fn remove_delivery(
        &self,
        org: &OrgRef,
        delivery: &Stored<Delivery>,
    ) -> Result<bool, Fault> {
        let mut transaction = self.store.transaction();
        self.move_pin(&mut transaction, org, delivery, None).await?;
        transaction.remove(org, delivery);
        transaction.commit().await
    }

    async fn move_pin(
        &self,
        transaction: &mut Transaction<'_>,
        org: &OrgRef,
        delivery: &Stored<Delivery>,
        pin: Option<Expiry>,
    ) -> Result<(), Fault> {
        // What a paused endpoint missed has its pin from the start, before the delivery has a row.
        let may_be_pinned_already = !delivery.is_written() && delivery.missed;
        let moves = pin != delivery.pin().filter(|_| delivery.is_written());
        if (moves || may_be_pinned_already)
            && let Some(event) = self.store.get::<Event>(org, &delivery.event).await?
            && event.pins.get(&delivery.endpoint) != pin.as_ref()
        {
            let mut pinned = event.value.clone();
            pinned.pins.remove(&delivery.endpoint);
            pinned.pins.extend(pin.map(|pin| (delivery.endpoint, pin)));
            transaction.save(org, &event, pinned);
        }
        Ok(())
    }

    /// Starts work that a person asked for, and returns the deliveries as they then are. The jobs go
    /// first and make the same change, so a crash in between strands nothing.
    pub async fn start_work(
        &self,
        requests: Vec<(&Target, Stored<Delivery>, Work)>,
    ) -> Result<Vec<Option<Delivery>>, Fault> {
        let (now, mut jobs) = (self.now(), Vec::new());
        for (target, delivery, work) in requests.iter().filter(|(.., work)| work.sends()) {
            // A stream is joined below, in the order given, so its job is needed only after a crash.
            let due = if target.endpoint.mode.is_stream() { now + WORKER_LIFETIME } else { now };
            jobs.push(Job::Attempt(self.attempt_job(target, delivery.event, work.clone(), due)));
        }
        self.enqueue_all(jobs).await?;
        self.take_up(requests).await
    }

    /// Stores each delivery's taking up of its work. In a stream mode the work then joins the stream.
    pub async fn take_up(
        &self,
        requests: Vec<(&Target, Stored<Delivery>, Work)>,
    ) -> Result<Vec<Option<Delivery>>, Fault> {
        let (mut updates, mut wanted) = (Vec::new(), Vec::new());
        for (target, delivery, work) in requests {
            wanted.push((target, work.clone()));
            let take_up =
                move |delivery: &mut Delivery| delivery.take_up(&work, target.at(self.now()));
            updates.push(self.update_delivery(&target.org, delivery, take_up));
        }
        let updated = try_join_all(updates).await?;
        let updated = Vec::from_iter(updated.into_iter().map(|update| Some(update?.0.value)));
        let departures =
            wanted.into_iter().zip(&updated).filter_map(|((target, work), delivery)| {
                let delivery = delivery.as_ref().filter(|it| it.streamed.is_some())?;
                let entry = delivery.stream_entry(&work, target.at(self.now()))?;
                Some(Departure::Stream(target, delivery.stream_key(&target.endpoint), entry))
            });
        self.dispatch(departures.collect()).await.map(|()| updated)
    }

    pub fn attempt_job(
        &self,
        target: &Target,
        event: EventId,
        work: Work,
        due: Time,
    ) -> AttemptJob {
        let (org, endpoint, slow) =
            (target.org.clone(), target.endpoint.id, self.is_sidelined(&target.endpoint));
        AttemptJob { org, endpoint, event, work, due, slow, released: false }
    }

    /// Does what a dead letter calls for, and nothing for any other delivery. Safe to repeat.
    pub async fn follow_failure(
        &self,
        target: &Target,
        delivery: Stored<Delivery>,
    ) -> Result<(), Fault> {
        if delivery.failure_reason().is_none() && delivery.late_followers().next().is_none() {
            return Ok(());
        }
        if let Some(report) = Report::delivery_failed(&target.org, &delivery) {
            Box::pin(self.report(&target.org, report)).await?;
        }
        Box::pin(self.join_passed_replay(target, delivery)).await
    }

    /// Stores a change that may fail a waiting delivery, and follows the failure if so. After a crash
    /// in between, the delivery's own job does that when it comes due.
    pub(crate) async fn end_delivery(
        &self,
        target: &Target,
        delivery: Stored<Delivery>,
        change: impl Fn(&mut Delivery),
    ) -> Result<(), Fault> {
        let was_waiting = delivery.next_attempt_at().is_some();
        match self.update_delivery(&target.org, delivery, change).await? {
            Some((delivery, ())) if was_waiting => self.follow_failure(target, delivery).await,
            _ => Ok(()),
        }
    }

    /// After a pause that ends retries, writes down one page of the deliveries that the pause ended,
    /// and queues a task for the rest. They read as failed anyway, but only a row is a dead letter.
    pub async fn end_retries(&self, target: &Target, after: Option<&str>) -> Result<(), Fault> {
        let (org, endpoint) = (&target.org, target.endpoint.id);
        let troubled = lists::troubled_deliveries(org, endpoint, Span::default());
        let page =
            self.store.scan(troubled, Order::NewestFirst, after).take(ENDED_PER_STEP).await?;
        let keys: Vec<DeliveryKey> = page.iter().map(|entry| entry.value).collect();
        let catch_up = |delivery: &mut Delivery| delivery.catch_up(target.at(self.now()));
        let mut updates = Vec::new();
        for delivery in self.store.get_many(org, &keys).await?.into_iter().flatten() {
            updates.push(self.end_delivery(target, delivery, catch_up));
        }
        try_join_all(updates).await?;
        let after = page.get(ENDED_PER_STEP - 1).map(|last| last.position().to_owned());
        let rest = after.is_some().then(|| Task::EndRetries { org: org.clone(), endpoint, after });
        self.enqueue_all(rest.map(Job::Task)).await
    }
}
