//! Starting an attempt, and recording how it went.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Context, Delivery, FailureReason, LastResponse, State, Ticket, TicketKind};
use crate::attempt::{Attempt, Trigger};
use crate::endpoint::Endpoint;
use crate::exchange::EXCERPT_BYTES;
use crate::policy::Policy;
use crate::{AttemptId, Time};

/// What a lease allows beyond the timeout, for the writes before and after the request.
const LEASE_MARGIN: Duration = Duration::from_secs(8);

/// How many attempts a delivery can show. Only repeated redelivery makes more.
const ATTEMPTS_KEPT: usize = 100;

/// Which attempt a job stands for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// Attempt number `attempt` of a budget, both counted from 0.
    Scheduled { budget: u32, attempt: u32 },
    /// One attempt outside the budget.
    Extra(Ticket),
}

impl Work {
    pub const FIRST: Self = Self::Scheduled { budget: 0, attempt: 0 };

    /// Everything but a dry run needs a job.
    pub fn sends(&self) -> bool {
        !matches!(self, Self::Extra(Ticket { kind: TicketKind::DryRun, .. }))
    }

    pub fn trigger(&self) -> Trigger {
        match self {
            Self::Scheduled { budget: 0, .. } => Trigger::Automatic,
            Self::Extra(Ticket { kind: TicketKind::Replay, .. }) => Trigger::Replay,
            _ => Trigger::Manual,
        }
    }
}

/// One worker's sole right to send. It names the attempt, so that whoever finds it expired can
/// look in the log for an outcome that its holder did not live to record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Lease {
    pub attempt: AttemptId,
    pub work: Work,
    pub until: Time,
}

impl Lease {
    /// Whether a request that starts now still ends, and is logged, within the lease.
    pub fn leaves_time_to_send(attempt: AttemptId, now: Time) -> bool {
        now.since(attempt.time()) <= LEASE_MARGIN / 2
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Start {
    /// The lease is taken: send.
    Send,
    /// Not due, or another attempt is under way: come back then.
    Later(Time),
    /// A worker died with this lease. Record its attempt or release it, and start again.
    Abandoned(Lease),
    /// This attempt was made already, or is not to be made.
    Nothing,
}

impl Delivery {
    pub fn start(&mut self, work: &Work, attempt: AttemptId, context: Context) -> Start {
        self.take_up(work, context);
        match &self.lease {
            Some(lease) if lease.until <= context.now => return Start::Abandoned(lease.clone()),
            Some(lease) if lease.work == *work || self.awaits(work) => {
                // Most attempts end long before their lease does.
                return Start::Later(lease.until.min(context.now + crate::time::SECOND));
            }
            _ if !self.awaits(work) => return Start::Nothing,
            _ => {}
        }
        match (work, self.state) {
            (Work::Scheduled { .. }, State::Waiting { due }) if context.now < due => {
                return Start::Later(due);
            }
            (Work::Scheduled { .. }, _) if context.endpoint.is_paused() => {
                self.fail(FailureReason::EndpointInactive, context.now, context.policy);
                return Start::Nothing;
            }
            (Work::Extra(ticket), _) if context.endpoint.is_paused() || !self.allows(ticket) => {
                self.tickets.close(ticket.id);
                return Start::Nothing;
            }
            _ => {}
        }
        let until = attempt.time() + context.policy.timeout() + LEASE_MARGIN;
        self.lease = Some(Lease { attempt, work: work.clone(), until });
        Start::Send
    }

    /// Whether `work` is an attempt that is still to be made.
    pub fn awaits(&self, work: &Work) -> bool {
        match work {
            Work::Scheduled { .. } => self.next_attempt_at().is_some() && *work == self.next_work(),
            Work::Extra(ticket) => self.tickets.is_open(ticket.id),
        }
    }

    fn next_work(&self) -> Work {
        Work::Scheduled { budget: self.budget, attempt: self.attempts_used }
    }

    /// Ends the lease of `attempt`, if it still has it.
    pub fn release(&mut self, attempt: AttemptId) -> Option<Lease> {
        self.lease.take_if(|lease| lease.attempt == attempt)
    }

    /// Gives the lease back with nothing sent. The attempt is to be made at `due` instead.
    pub fn postpone(&mut self, attempt: AttemptId, due: Time, policy: &Policy) {
        let Some(lease) = self.release(attempt) else { return };
        if matches!(lease.work, Work::Scheduled { .. }) && self.awaits(&lease.work) {
            self.state = State::Waiting { due };
            self.put_off = policy.pause_ends_retries;
        }
    }

    /// Records an attempt, once. `chance`, uniform in `[0, 1)`, is for the retry's jitter.
    pub fn record(
        &mut self,
        work: &Work,
        attempt: &Attempt,
        body: Option<&str>,
        chance: f64,
        context: Context,
    ) {
        self.release(attempt.id);
        let Err(position) = self.attempts.binary_search(&attempt.id) else { return };
        self.attempts.insert(position, attempt.id);
        if self.attempts.len() > ATTEMPTS_KEPT {
            self.attempts.remove(0);
        }
        self.attempts_total += 1;

        let success = attempt.outcome.is_success();
        let void = matches!(work, Work::Scheduled { budget, .. } if *budget != self.budget);
        if success || !void && self.attempts.last() == Some(&attempt.id) {
            let body = body.filter(|_| !self.payload_erased);
            self.last_response = Some(LastResponse {
                at: attempt.id.time(),
                outcome: attempt.outcome,
                duration_ms: attempt.duration_ms,
                excerpt: body
                    .map(|body| body[..body.floor_char_boundary(EXCERPT_BYTES)].to_owned()),
            });
        }

        let awaited = self.awaits(work);
        match work {
            Work::Extra(ticket) => self.tickets.close(ticket.id),
            Work::Scheduled { .. } if *work == self.next_work() => self.attempts_used += 1,
            Work::Scheduled { .. } => {}
        }
        if success {
            self.deliver(attempt.ended_at, context);
        } else if awaited && matches!(work, Work::Scheduled { .. }) {
            match context.policy.retry_at(attempt, self.attempts_used, chance) {
                Some(due) => self.state = State::Waiting { due },
                None => {
                    self.fail(FailureReason::RetriesExhausted, attempt.ended_at, context.policy)
                }
            }
        }
        self.catch_up(context);
    }

    fn deliver(&mut self, at: Time, context: Context) {
        if !matches!(self.state, State::Delivered { .. }) {
            let expires_at = context.policy.delivered_expiry(self.event.time());
            self.state = State::Delivered { at, expires_at };
        }
    }

    /// Whether its attempts may bear on the endpoint's health. Only a success at the first try on a
    /// healthy endpoint cannot.
    pub fn may_affect_health(&self, endpoint: &Endpoint) -> bool {
        let at_first_try =
            self.attempts_total == 1 && matches!(self.state, State::Delivered { .. });
        self.attempts_total > 0 && (endpoint.failing || !at_first_try)
    }

    /// The retry that follows `work`, and when it is due. It is the same however often it is asked,
    /// until that retry has been made.
    pub fn retry_following(&self, work: &Work) -> Option<(Work, Time)> {
        let Work::Scheduled { budget, attempt } = *work else { return None };
        let next = Work::Scheduled { budget, attempt: attempt + 1 };
        self.next_attempt_at().filter(|_| next == self.next_work()).map(|due| (next, due))
    }
}
