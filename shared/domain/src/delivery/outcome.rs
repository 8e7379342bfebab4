//! Recording how an attempt went.
//!
//! Invariant: a success always counts, however late it is recorded, because the receiver has the
//! event. A failure moves the schedule on only if the delivery still awaited that very attempt.

use super::{Context, Delivery, Ending, FailureReason, LastResponse, News, State, Work};
use crate::attempt::Attempt;
use crate::endpoint::Endpoint;
use crate::exchange::{EXCERPT_BYTES, Wish};
use crate::{AttemptId, Time};

/// How many attempts a delivery can show. Only repeated redelivery makes more.
const ATTEMPTS_KEPT: usize = 100;

impl Delivery {
    /// Records an attempt, once.
    pub(super) fn record(
        &mut self,
        work: &Work,
        attempt: &Attempt,
        body: Option<&str>,
        chance: f64,
        context: Context,
    ) -> News {
        self.release(attempt.id);
        if !self.list_attempt(attempt) {
            return News::Repeated;
        }
        self.keep_response(work, attempt, body);

        let (succeeded, awaited) = (attempt.outcome.is_success(), self.awaits(work));
        if let Work::Extra(ticket) = work {
            let ending = if succeeded { Ending::Delivered } else { Ending::Failed };
            self.tickets.close(ticket.id, Some(ending));
        } else if *work == self.next_scheduled() {
            self.attempts_used += 1;
        }
        if succeeded {
            self.deliver(attempt.ended_at, context);
        } else if awaited && work.is_scheduled() {
            self.schedule_retry(attempt, chance, context);
        }
        self.catch_up(context);
        News::Fresh
    }

    /// Ends the lease, if `attempt` still holds it.
    pub(super) fn release(&mut self, attempt: AttemptId) {
        self.lease.take_if(|lease| lease.attempt == attempt);
    }

    /// `false` if the attempt has been recorded before.
    pub(super) fn list_attempt(&mut self, attempt: &Attempt) -> bool {
        let Err(index) = self.attempts.binary_search(&attempt.id) else { return false };
        self.attempts.insert(index, attempt.id);
        self.outlast(attempt);
        if self.attempts.len() > ATTEMPTS_KEPT {
            self.attempts.remove(0);
        }
        self.attempts_total += 1;
        true
    }

    /// The last response is a success's, or else that of the latest attempt of this generation.
    pub(super) fn keep_response(&mut self, work: &Work, attempt: &Attempt, body: Option<&str>) {
        let is_void =
            matches!(work, Work::Scheduled { generation, .. } if *generation != self.generation);
        let is_latest = self.attempts.last() == Some(&attempt.id);
        if attempt.outcome.is_success() || is_latest && !is_void {
            // A response may quote the payload.
            let body = body.filter(|_| !self.payload_erased);
            self.last_response = Some(LastResponse {
                at: attempt.id.time(),
                outcome: attempt.outcome,
                duration_ms: attempt.duration_ms,
                excerpt: body
                    .map(|body| body[..body.floor_char_boundary(EXCERPT_BYTES)].to_owned()),
            });
        }
    }

    pub(super) fn forget_response_to(&mut self, attempt: AttemptId) {
        if self.last_response.as_ref().is_some_and(|last| last.at == attempt.time()) {
            self.forget_response_body();
        }
    }

    pub(super) fn deliver(&mut self, at: Time, context: Context) {
        if !matches!(self.state, State::Delivered { .. }) {
            let expires_at = context.policy.delivered_expiry(self.first_due());
            self.state = State::Delivered { at, expires_at };
        }
    }

    fn schedule_retry(&mut self, failure: &Attempt, chance: f64, context: Context) {
        match context.policy.retry_at(failure, self.attempts_used, chance) {
            _ if failure.wish == Some(Wish::Abort) => {
                self.fail(FailureReason::Aborted, failure.ended_at, context)
            }
            Some(due) => self.state = State::Waiting { due },
            None => self.fail(FailureReason::RetriesExhausted, failure.ended_at, context),
        }
    }

    /// Whether the delivery's attempts may bear on the endpoint's health. Only a success at the
    /// first try on a healthy endpoint cannot.
    pub fn may_affect_health(&self, endpoint: &Endpoint) -> bool {
        let at_first_try =
            self.attempts_total == 1 && matches!(self.state, State::Delivered { .. });
        self.attempts_total > 0 && (endpoint.notes.failing || !at_first_try)
    }

    /// The attempt that ended the retries, if one did.
    pub fn exhausting_attempt(&self) -> Option<AttemptId> {
        use FailureReason::{Aborted, RetriesExhausted};
        let State::Failed { at, reason: RetriesExhausted | Aborted, .. } = self.state else {
            return None;
        };
        // Once that attempt has dropped off the list, the oldest one that is left stands for it.
        let before_failing = self.attempts.iter().rfind(|attempt| attempt.time() <= at);
        before_failing.or(self.attempts.first()).copied()
    }
}
