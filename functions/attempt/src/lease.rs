//! Taking a delivery's lease, and giving it back unused.

use std::sync::Arc;

use hookferry_domain::delivery::{Delivery, Lease, Start, Work};
use hookferry_domain::event::Event;
use hookferry_domain::pacing;
use hookferry_domain::request::Outgoing;
use hookferry_domain::stream::StreamKey;
use hookferry_ports::{AttemptJob, Fault, Metric};
use hookferry_service::{Departure, Target};
use hookferry_store::Stored;

use crate::Attempts;
use crate::follow_up::Attempted;
use crate::send::PutOff;

/// A delivery whose lease this worker holds.
pub(crate) struct Leased {
    pub lease: Lease,
    pub target: Arc<Target>,
    pub delivery: Stored<Delivery>,
}

impl Attempts {
    /// The lease and what to send under it. `None` once the job has been dealt with in another way.
    pub(crate) async fn lease(
        &self,
        job: &AttemptJob,
    ) -> Result<Option<(Leased, Outgoing)>, Fault> {
        let core = &self.core;
        if !self.comes_due(job.due).await {
            return self.queue(job, job.due).await.map(|()| None);
        }
        let Some(target) = core.target(&job.org, job.endpoint).await? else { return Ok(None) };
        if !job.slow && core.is_sidelined(&target.endpoint) {
            let slow = AttemptJob { slow: true, ..job.clone() };
            return self.queue(&slow, job.due).await.map(|()| None);
        }
        let (mut known, event) = self.load(job, &target).await?;
        if target.endpoint.mode.is_stream() {
            let request = known.map(|delivery| (&*target, delivery, job.work.clone()));
            return core.take_up(Vec::from_iter(request)).await.map(|_| None);
        }
        if !pacing::is_in_turn(job.due, core.now()) {
            core.wait_for_gate(&target).await;
        }

        // A second round follows only once a dead worker's lease has been cleared away.
        while let Some(delivery) = known {
            // The endpoint is read after the attempt's start, so that the attempt follows every
            // change that was acknowledged by then.
            let attempt = core.new_id();
            let Some(target) = core.target(&job.org, job.endpoint).await? else { break };
            let start = |delivery: &mut Delivery| {
                let context = target.at(core.now());
                match &event {
                    Some(event) => delivery.obey_cancellations(event, context),
                    None => delivery.erase_payload(context),
                }
                if job.released {
                    delivery.let_through(&job.work, context.now);
                }
                if let Some(entry) = delivery.wait_for_halt(&job.work, attempt, context) {
                    return Start::Halted(entry);
                }
                if !job.released
                    && let Some(entry) = delivery.hold_back(&job.work, context)
                {
                    return Start::Held(entry);
                }
                delivery.start(&job.work, attempt, context)
            };
            let Some((delivery, start)) = core.update_delivery(&job.org, delivery, start).await?
            else {
                break;
            };
            known = match start {
                Start::Send(lease) => {
                    let message = event.as_ref().map(Outgoing::of_event);
                    return Ok(Some(Leased { lease, target, delivery }).zip(message));
                }
                Start::Later(due) => self.queue(job, due).await.map(|()| None)?,
                Start::Held(entry) => {
                    let until = entry.until;
                    core.dispatch(vec![Departure::Stream(target, StreamKey::shared(), entry)])
                        .await?;
                    self.queue(job, until).await.map(|()| None)?
                }
                Start::Halted(entry) => {
                    core.metrics.count(Metric::AttemptsHeld);
                    let key = StreamKey::halted(job.event, job.org.shards);
                    Box::pin(core.dispatch(vec![Departure::Stream(target, key, entry)]))
                        .await
                        .map(|()| None)?
                }
                Start::Nothing => {
                    Box::pin(self.follow_up(job, delivery, Attempted::EarlierOrNever))
                        .await
                        .map(|()| None)?
                }
                Start::Abandoned(lease) => {
                    Box::pin(self.settle_abandoned(Leased { lease, target, delivery })).await?
                }
            };
        }
        Ok(None)
    }

    /// The job's delivery, and its event unless the payload is gone.
    async fn load(
        &self,
        job: &AttemptJob,
        target: &Target,
    ) -> Result<(Option<Stored<Delivery>>, Option<Event>), Fault> {
        let store = &self.core.store;
        let event = store.get::<Event>(&job.org, &job.event).await?.map(|event| event.value);
        // A first attempt saves a read by assuming that the delivery has no row yet.
        let delivery = match event.as_ref().filter(|_| job.work == Work::FIRST) {
            Some(event) => target.new_delivery(event),
            None => store.get(&job.org, &target.delivery_key(job.event)).await?,
        };
        Ok((delivery, event.filter(|event| !event.erased)))
    }

    /// Gives the lease back, and has the job come again. No attempt is used up.
    pub(crate) async fn postpone(
        &self,
        job: &AttemptJob,
        leased: Leased,
        put_off: PutOff,
    ) -> Result<(), Fault> {
        let (core, Leased { lease, target, delivery }, due) = (&self.core, leased, put_off.due);
        let entry =
            delivery.turn_entry(&job.work, due, target.at(core.now())).filter(|_| put_off.is_turn);
        let postpone =
            |delivery: &mut Delivery| delivery.postpone(lease.attempt, due, &target.policy);
        core.update_delivery(&job.org, delivery, postpone).await?;
        let key = StreamKey::rate_limited(job.event, job.org.shards);
        core.dispatch(Vec::from_iter(entry.map(|entry| Departure::Stream(target, key, entry))))
            .await?;
        self.queue(&AttemptJob { released: false, ..job.clone() }, due).await
    }
}
