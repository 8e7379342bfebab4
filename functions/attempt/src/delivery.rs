//! One job of one delivery: take the step, send if it says so, and take the step for the outcome.
//!
//! Invariant: a job may stop between any two calls and come again. The repeat learns from the
//! delivery's record how far the job had come, and is given the same plan for what follows.

use hookferry_domain::attempt::Attempt;
use hookferry_domain::delivery::{Delivery, Input, Lease, Next, Wait, Why, Work};
use hookferry_domain::event::Event;
use hookferry_domain::request::Outgoing;
use hookferry_ports::{AttemptJob, Effect, Fault, Handled, Job};
use hookferry_service::{Committed, Pass, Target};
use hookferry_store::{ResponseBody, Stored};

use crate::Attempts;
use crate::send::Sent;

impl Attempts {
    /// The longer ways are boxed, here and below, since every job copies its whole future.
    pub(crate) async fn attempt(&self, job: AttemptJob) -> Result<Handled, Fault> {
        let Some(target) = self.directory.target(&job.org, job.endpoint).await? else {
            return Ok(Handled::Done);
        };
        if !job.slow && self.is_sidelined(&target.endpoint) {
            return self.queue(Job::Attempt(AttemptJob { slow: true, ..job })).await;
        }
        let (mut known, event) = self.load(&job, &target).await?;
        let (work, event) = (&job.work, event.as_ref());

        // A second round follows only once a dead worker's lease has been settled.
        while let Some(delivery) = known {
            match delivery.wait(work) {
                Some(Wait::Called(turn)) => self.transport.wait_for_gate(&target, Some(turn)).await,
                Some(Wait::Until(_)) => self.transport.wait_for_gate(&target, None).await,
                Some(Wait::Parked(_) | Wait::InLine) | None => {}
            }
            // The endpoint is read after the attempt's start, so that the attempt follows every
            // change that was acknowledged by then.
            let attempt = self.new_id();
            let Some(target) = self.directory.target(&job.org, job.endpoint).await? else { break };
            let due = |has_turn| match job.was_released {
                true => Input::PutOff { work, attempt, why: Some(Why::Breaker) },
                false => Input::Due { work, event, attempt, has_turn, stands_by: job.stands_by },
            };
            let would_send = || {
                let plan = delivery.value.clone().step(due(true), target.at(self.now()));
                matches!(plan.next, Next::Send(_))
            };
            let pass = self.pass_if(&target, would_send).await?;
            let change = target.change(delivery, due(pass.is_some()));
            let Some(Committed { delivery, plan }) =
                Box::pin(self.deliveries.commit(change)).await?
            else {
                break;
            };
            known = match (plan.next, event.zip(pass)) {
                (Next::Send(lease), Some((event, pass))) => {
                    return self.send_one(&target, delivery, lease, event, pass).await;
                }
                (Next::Settle(lease), _) => Box::pin(self.settle(&target, delivery, lease)).await?,
                _ => None,
            };
        }
        Ok(Handled::Done)
    }

    /// The job's delivery, and its event unless the payload is gone.
    async fn load(
        &self,
        job: &AttemptJob,
        target: &Target,
    ) -> Result<(Option<Stored<Delivery>>, Option<Event>), Fault> {
        let event = self.store.get::<Event>(&job.org, &job.event).await?.map(|event| event.value);
        let new = event.as_ref().filter(|_| job.work == Work::FIRST);
        // A publisher's job saves a read by assuming that the delivery has no row yet. Under a rate limit
        // a wrong guess would use up a turn.
        let is_fresh = new.is_some_and(|it| it.deliver_at.is_none() && it.due() == job.due)
            && target.rate_limit().is_none();
        let stored = match is_fresh {
            true => None,
            false => self.store.get(&job.org, &target.delivery_key(job.event)).await?,
        };
        let delivery = stored.or_else(|| target.new_delivery(new?));
        let delivery = delivery.filter(|it| !it.has_outlived(&job.work, job.due));
        Ok((delivery, event.filter(|event| !event.erased)))
    }

    async fn send_one(
        &self,
        target: &Target,
        delivery: Stored<Delivery>,
        lease: Lease,
        event: &Event,
        pass: Pass,
    ) -> Result<Handled, Fault> {
        let sent = match self.message(target, event).await? {
            Some(message) => self.send(target, &lease, message, pass).await?,
            None => Sent::Not(None),
        };
        let exchange = match sent {
            Sent::Made(exchange) => exchange,
            Sent::Not(why) => {
                let put_off = Input::PutOff { work: &lease.work, attempt: lease.attempt, why };
                Box::pin(self.deliveries.commit(target.change(delivery, put_off))).await?;
                return Ok(Handled::Done);
            }
        };
        let (attempt, body) = Attempt::log(&lease, exchange, &delivery, target.at(self.now()));
        let body = ResponseBody::of(&attempt, body);
        let log = self.log(target, &attempt, body.as_ref());
        Box::pin(self.record(log, target, delivery, &lease.work, &attempt, body)).await?;
        self.note(target, &attempt).await?;
        Ok(crate::handled(&attempt))
    }

    /// A large payload is loaded only now, and held once. `None` if it has been erased meanwhile.
    async fn message(&self, target: &Target, event: &Event) -> Result<Option<Outgoing>, Fault> {
        if event.parts.is_none() {
            return Ok(Some(Outgoing::of_event(event)));
        }
        let mut event = Box::new(event.clone());
        Box::pin(self.store.load_payload(&target.org, &mut event)).await?;
        Ok((!event.erased).then(|| Outgoing::of_event(&event)))
    }

    /// Finishes for a worker that died. If that worker logged its attempt, the request is not repeated.
    async fn settle(
        &self,
        target: &Target,
        delivery: Stored<Delivery>,
        lease: Lease,
    ) -> Result<Option<Stored<Delivery>>, Fault> {
        if let Some((attempt, body)) = self.find_logged(target, &lease).await? {
            return self.record(Vec::new(), target, delivery, &lease.work, &attempt, body).await;
        }
        let released =
            self.deliveries.commit(target.change(delivery, Input::Abandoned(lease.attempt)));
        Ok(released.await?.map(|committed| committed.delivery))
    }

    /// Applies the effects of `log`, and then records the outcome.
    async fn record(
        &self,
        log: Vec<Effect>,
        target: &Target,
        delivery: Stored<Delivery>,
        work: &Work,
        attempt: &Attempt,
        body: Option<ResponseBody>,
    ) -> Result<Option<Stored<Delivery>>, Fault> {
        let (text, chance) = (body.as_ref().map(|body| body.text.as_str()), self.random.fraction());
        let attempted = Input::Attempted { work, attempt, body: text, chance };
        let recorded =
            self.deliveries.commit_after(log, target.change(delivery, attempted)).await?;
        let delivery = recorded.map(|committed| committed.delivery);
        if body.is_some() {
            self.discard_body_if_erased(target, attempt, std::slice::from_ref(&delivery)).await?;
        }
        // A pause meanwhile may have ended all retries, before this one was there to be found.
        if let Some(waiting) = delivery.as_ref().filter(|it| it.next_attempt_at().is_some())
            && let Some(latest) = self.directory.target(&target.org, target.endpoint.id).await?
            && latest.endpoint.notes.retry_epoch != target.endpoint.notes.retry_epoch
        {
            let reviewed =
                Box::pin(self.deliveries.commit(latest.change(waiting.clone(), Input::Reviewed)));
            return Ok(reviewed.await?.map(|committed| committed.delivery));
        }
        Ok(delivery)
    }
}
