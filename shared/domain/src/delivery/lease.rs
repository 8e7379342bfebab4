//! Starting an attempt.
//!
//! Invariant: a delivery has at most one request under way, made by the worker that holds its lease.
//! Without that, a repeated message would send twice.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Context, Delivery, Ending, FailureReason, State, Work};
use crate::policy::Policy;
use crate::stream::Entry;
use crate::time::SECOND;
use crate::{AttemptId, Time};

/// What a lease allows beyond the timeout: half for the writes before the request, half for those after.
const LEASE_MARGIN: Duration = Duration::from_secs(8);

/// One worker's sole right to send. A lease names its attempt, so that whoever finds the lease
/// expired can look in the log for an outcome that the holder did not live to record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub attempt: AttemptId,
    pub work: Work,
    pub until: Time,
}

impl Lease {
    /// By then an attempt is in the log, or its worker counts as dead.
    pub fn end(attempt: AttemptId, policy: &Policy) -> Time {
        attempt.time() + policy.timeout() + LEASE_MARGIN
    }

    /// Whether a request that starts now still ends, and is logged, within the lease.
    pub fn leaves_time_to_send(&self, now: Time) -> bool {
        now.since(self.attempt.time()) <= LEASE_MARGIN / 2
    }
}

/// What a worker is to do about its job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    /// The worker now holds this lease: send.
    Send(Lease),
    /// The work is not due, or another attempt is under way: come back then.
    Later(Time),
    /// A hold keeps the work back. Append this entry, and come back when its wait ends.
    Held(Entry),
    /// The operator's halt keeps the work back. Append this entry, which stands for the job from then on.
    Halted(Entry),
    /// Another worker died with this lease. Record its attempt or release the lease, and start again.
    Abandoned(Lease),
    /// The attempt was made already, or is not to be made.
    Nothing,
}

impl Delivery {
    /// Takes the lease for `work` under the id `attempt`, unless something stands in the way.
    pub fn start(&mut self, work: &Work, attempt: AttemptId, context: Context) -> Start {
        self.take_up(work, context);
        if let Some(start) = self.yield_to_lease(work, context.now) {
            return start;
        }
        if !self.awaits(work) {
            return Start::Nothing;
        }
        if let Some(due) =
            self.next_attempt_at().filter(|due| work.is_scheduled() && context.now < *due)
        {
            return Start::Later(due);
        }
        if self.end_if_barred(work, attempt, context) {
            return Start::Nothing;
        }
        let lease =
            Lease { attempt, work: work.clone(), until: Lease::end(attempt, context.policy) };
        self.lease = Some(lease.clone());
        Start::Send(lease)
    }

    fn yield_to_lease(&self, work: &Work, now: Time) -> Option<Start> {
        let lease = self.lease.as_ref()?;
        if lease.until <= now {
            return Some(Start::Abandoned(lease.clone()));
        }
        // A job for the leased work waits too: its message may be the only one left if the holder dies.
        // It asks again every second, since most attempts end long before their lease does.
        let waits = lease.work == *work || self.awaits(work);
        waits.then(|| Start::Later(lease.until.min(now + SECOND)))
    }

    /// Gives `work` up if the endpoint is paused or the work has become needless. Says whether it did.
    fn end_if_barred(&mut self, work: &Work, attempt: AttemptId, context: Context) -> bool {
        match (work, context.endpoint.pause) {
            (Work::Extra(ticket), _) if !self.allows(ticket) => self.tickets.close(ticket.id, None),
            (Work::Extra(ticket), Some(_)) => self.tickets.close(ticket.id, Some(Ending::Paused)),
            (Work::Scheduled { .. }, Some(pause)) => {
                // The endpoint was read just after the attempt's start. A later time might lie past
                // the resumption, and so outside the window of the replay that follows.
                let at = attempt.time().max(pause.at);
                self.fail(FailureReason::EndpointInactive, at, context.policy);
            }
            (_, None) => return false,
        }
        true
    }

    /// Ends the lease, if `attempt` still holds it.
    pub fn release(&mut self, attempt: AttemptId) -> Option<Lease> {
        self.lease.take_if(|lease| lease.attempt == attempt)
    }

    /// Gives the lease back with nothing sent. The work is to be done at `due` instead.
    pub fn postpone(&mut self, attempt: AttemptId, due: Time, policy: &Policy) {
        let Some(lease) = self.release(attempt) else { return };
        if lease.work.is_scheduled() && self.awaits(&lease.work) {
            self.state = State::Waiting { due };
            self.put_off = policy.pause_ends_retries;
        }
    }
}
