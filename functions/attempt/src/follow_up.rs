//! Queueing what comes after a job's attempt, whether that was made just now or before.

use hookferry_domain::delivery::Delivery;
use hookferry_ports::{AttemptJob, Fault, Job};
use hookferry_store::Stored;

use crate::Attempts;

/// Whether the job made its attempt in this run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempted {
    JustNow,
    EarlierOrNever,
}

impl Attempts {
    pub(crate) async fn follow_up(
        &self,
        job: &AttemptJob,
        mut delivery: Stored<Delivery>,
        attempted: Attempted,
    ) -> Result<(), Fault> {
        let core = &self.core;
        // The endpoint is read anew, because it may have begun to fail while the attempt ran.
        let Some(target) = core.target(&job.org, job.endpoint).await? else { return Ok(()) };
        if delivery.next_attempt_at().is_some() {
            // A pause meanwhile may have ended all retries, before this one was there to be found.
            let catch_up = |delivery: &mut Delivery| delivery.catch_up(target.at(core.now()));
            match Box::pin(core.update_delivery(&job.org, delivery, catch_up)).await? {
                Some((current, ())) => delivery = current,
                None => return Ok(()),
            }
        }
        if let Some((retry, due)) = delivery.retry_following(&job.work) {
            core.enqueue_all([Job::Attempt(core.attempt_job(&target, job.event, retry, due))])
                .await?;
        }
        if delivery.may_affect_health(&target.endpoint) {
            // A pause may end a backlog of any size, and no look can change a paused endpoint's status.
            if attempted == Attempted::JustNow || target.endpoint.is_paused() {
                core.prompt_health_sparingly(
                    &target,
                    delivery.last_response.as_ref().map(|it| it.outcome),
                )
                .await?;
            } else {
                core.prompt_health(&job.org, job.endpoint).await?;
            }
        }
        if job.work.is_scheduled() {
            core.follow_failure(&target, delivery).await?;
        }
        Ok(())
    }
}
