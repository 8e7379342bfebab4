//! Makes delivery attempts: take the lease, send, log, record the outcome, queue what follows.
//!
//! A job may stop between any two calls and come again. It then finds out from the delivery's record
//! how far it had come, and queues what follows once more.

mod settle;

use std::sync::Arc;

use async_trait::async_trait;
use hookferry_domain::attempt::{Attempt, Finished};
use hookferry_domain::delivery::{Delivery, Lease, Start, Work};
use hookferry_domain::event::Event;
use hookferry_domain::exchange::{NoAnswer, Outcome};
use hookferry_domain::{AttemptId, Time, request};
use hookferry_ports::{AttemptJob, Fault, Handled, Handler, Job, Message, Metric, Sender};
use hookferry_service::{Core, Target};
use hookferry_store::Stored;

pub struct Attempts {
    core: Arc<Core>,
    sender: Arc<dyn Sender>,
}

/// An attempt whose lease this worker holds.
struct Leased {
    id: AttemptId,
    target: Arc<Target>,
    delivery: Stored<Delivery>,
    body: String,
}

#[async_trait]
impl Handler for Attempts {
    async fn handle(&self, job: Job) -> Result<Handled, Fault> {
        let Job::Attempt(job) = job else { return Err(job.misrouted()) };
        if self.core.now() < job.due {
            self.requeue(&job, job.work.clone(), job.due).await?;
            return Ok(Handled::Done);
        }
        let Some(leased) = self.lease(&job).await? else { return Ok(Handled::Done) };
        match self.reason_to_wait(&leased).await? {
            Some(due) => self.postpone(&job, leased, due).await.map(|()| Handled::Done),
            None => self.send(&job, leased).await,
        }
    }
}

impl Attempts {
    pub fn new(core: Arc<Core>, sender: Arc<dyn Sender>) -> Self {
        Self { core, sender }
    }

    /// Takes the lease, or does whatever else the job comes to and returns `None`.
    async fn lease(&self, job: &AttemptJob) -> Result<Option<Leased>, Fault> {
        let core = &self.core;
        let Some(target) = core.target(&job.org, job.endpoint).await? else { return Ok(None) };
        let event = core.store.get::<Event>(&job.org, &job.event).await?;
        let body = event.as_ref().and_then(|event| event.body());
        // The first attempt saves a read by assuming that there is no record yet.
        let mut known = match event.filter(|_| job.work == Work::FIRST) {
            Some(event) => target.new_delivery(&event),
            None => core.store.get(&job.org, &target.delivery_key(job.event)).await?,
        };
        core.wait_for_gate(&target).await;

        while let Some(delivery) = known {
            // Read after the attempt's start, so that it follows every change acknowledged by then.
            let id = core.new_id();
            let Some(target) = core.target(&job.org, job.endpoint).await? else { break };
            let start = |delivery: &mut Delivery| {
                let context = target.at(core.now());
                if body.is_none() {
                    delivery.erase_payload(context);
                }
                delivery.start(&job.work, id, context)
            };
            let Some((delivery, start)) = core.update_delivery(&job.org, delivery, start).await?
            else {
                break;
            };
            known = match start {
                Start::Send => return Ok(body.map(|body| Leased { id, target, delivery, body })),
                Start::Later(due) => {
                    self.requeue(job, job.work.clone(), due).await.map(|()| None)?
                }
                Start::Nothing => self.follow_up(job, delivery).await.map(|()| None)?,
                Start::Abandoned(lease) => self.settle_abandoned(&target, delivery, &lease).await?,
            };
        }
        Ok(None)
    }

    /// When to come back, if the rate limit or a slow lease forbids sending now.
    async fn reason_to_wait(&self, leased: &Leased) -> Result<Option<Time>, Fault> {
        let Leased { id, target, .. } = leased;
        if let Some(limit) = target.endpoint.rate_limit_per_second
            && !self.core.may_send(target, id.time()).await?
        {
            self.core.metrics.count(Metric::AttemptsDeferred);
            return self
                .core
                .store
                .join_line(&target.org, target.endpoint.id, limit)
                .await
                .map(Some);
        }
        let now = self.core.now();
        Ok((!Lease::leaves_time_to_send(*id, now)).then_some(now))
    }

    async fn postpone(&self, job: &AttemptJob, leased: Leased, due: Time) -> Result<(), Fault> {
        let Leased { id, target, delivery, .. } = leased;
        let postpone = |delivery: &mut Delivery| delivery.postpone(id, due, &target.policy);
        self.core.update_delivery(&job.org, delivery, postpone).await?;
        self.requeue(job, job.work.clone(), due).await
    }

    async fn send(&self, job: &AttemptJob, leased: Leased) -> Result<Handled, Fault> {
        let Leased { id, target, delivery, body } = leased;
        let sent_at = self.core.now();
        let signed = request::sign(&target.endpoint, &target.policy, job.event, body, sent_at);
        let reply = self.sender.send(signed.request).await?;

        let logged_headers = signed.logged_headers;
        let finished = Finished { id, work: &job.work, logged_headers, sent_at, reply: &reply };
        let (attempt, response_body) =
            Attempt::log(finished, &delivery, target.at(self.core.now()));
        if let Some(delivery) = self.settle(job, &target, delivery, &attempt, response_body).await?
        {
            self.follow_up(job, delivery).await?;
        }
        let stalled = attempt.outcome == Outcome::NoAnswer(NoAnswer::Timeout);
        Ok(if stalled { Handled::Stalled } else { Handled::Done })
    }

    /// Queues what comes after this job's attempt, whether it was made just now or before.
    async fn follow_up(
        &self,
        job: &AttemptJob,
        mut delivery: Stored<Delivery>,
    ) -> Result<(), Fault> {
        // Read anew, because the endpoint may have begun to fail while this attempt ran.
        let Some(target) = self.core.target(&job.org, job.endpoint).await? else { return Ok(()) };
        if delivery.next_attempt_at().is_some() {
            // A pause meanwhile may have ended its retries, too soon to find it among them.
            let catch_up = |delivery: &mut Delivery| delivery.catch_up(target.at(self.core.now()));
            match self.core.update_delivery(&job.org, delivery, catch_up).await? {
                Some((current, ())) => delivery = current,
                None => return Ok(()),
            }
        }
        if let Some((retry, due)) = delivery.retry_following(&job.work) {
            self.requeue(job, retry, due).await?;
        }
        if delivery.may_affect_health(&target.endpoint) {
            self.core.prompt_health(&job.org, job.endpoint).await?;
        }
        match job.work {
            Work::Scheduled { .. } => self.core.report_if_failed(&job.org, &delivery).await,
            Work::Extra(_) => Ok(()),
        }
    }

    async fn requeue(&self, job: &AttemptJob, work: Work, due: Time) -> Result<(), Fault> {
        let job = AttemptJob { work, due, ..job.clone() };
        self.core.queue.send(vec![Message::when_due(job, self.core.now())]).await
    }
}
