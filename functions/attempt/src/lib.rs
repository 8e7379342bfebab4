//! Makes delivery attempts. One job goes through these steps, each in its own module:
//!
//! 1. `lease`: become the one worker that may send, or find that there is nothing to send.
//! 2. `send`: prepare the request and transport it.
//! 3. `settle`: log the attempt, and record its outcome on the delivery.
//! 4. `follow_up`: queue the retry, the look at health and whatever else the outcome calls for.
//!
//! Invariant: a job may stop between any two calls and come again. The repeat learns from the
//! delivery's record how far the job had come, and always reaches `follow_up`.
//!
//! A stream's reader, in `stream`, holds a lease of its own and shares `send` and the attempt log.

mod follow_up;
mod lease;
mod send;
mod settle;
mod spans;
mod stream;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::Time;
use hookferry_domain::attempt::Attempt;
use hookferry_domain::exchange::OutcomeClass;
use hookferry_ports::{AttemptJob, Fault, Handled, Handler, Job, Sender};
use hookferry_service::Core;

use crate::follow_up::Attempted;
use crate::send::Sent;

const LONGEST_WAIT_FOR_DUE: Duration = Duration::from_millis(100);

pub struct Attempts {
    core: Arc<Core>,
    sender: Arc<dyn Sender>,
}

#[async_trait]
impl Handler for Attempts {
    async fn handle(&self, job: Job) -> Result<Handled, Fault> {
        match job {
            Job::Attempt(job) => self.attempt(job).await,
            Job::Drain(job) => Box::pin(self.drain(&job)).await,
            _ => Err(job.misrouted()),
        }
    }
}

impl Attempts {
    pub fn new(core: Arc<Core>, sender: Arc<dyn Sender>) -> Self {
        Self { core, sender }
    }

    /// The rarer ways are boxed, here and below, since every job copies its whole future.
    async fn attempt(&self, job: AttemptJob) -> Result<Handled, Fault> {
        let Some((leased, message)) = self.lease(&job).await? else { return Ok(Handled::Done) };
        let exchange = match self.send(&leased.target, &leased.lease, message).await? {
            Sent::Made(exchange) => exchange,
            Sent::Not(put_off) => {
                return Box::pin(self.postpone(&job, leased, put_off))
                    .await
                    .map(|()| Handled::Done);
            }
        };
        let (attempt, response_body) = Attempt::log(
            &leased.lease,
            exchange,
            &leased.delivery,
            leased.target.at(self.core.now()),
        );
        if let Some(delivery) = self.settle(leased, &attempt, response_body).await? {
            self.follow_up(&job, delivery, Attempted::JustNow).await?;
        }
        Ok(handled(&attempt))
    }

    /// Whether `due` has come. A job that is early only by the skew between two clocks is waited
    /// for, since SQS would delay it by a whole second.
    async fn comes_due(&self, due: Time) -> bool {
        let early = due.since(self.core.now());
        if !early.is_zero() && early <= LONGEST_WAIT_FOR_DUE {
            self.core.clock.sleep(early).await;
        }
        early <= LONGEST_WAIT_FOR_DUE
    }

    /// Queues the job again, to be done at `due`.
    async fn queue(&self, job: &AttemptJob, due: Time) -> Result<(), Fault> {
        self.core.enqueue_all([Job::Attempt(AttemptJob { due, ..job.clone() })]).await
    }
}

fn handled(attempt: &Attempt) -> Handled {
    match attempt.outcome.class() {
        OutcomeClass::TimedOut => Handled::Stalled,
        _ => Handled::Done,
    }
}
