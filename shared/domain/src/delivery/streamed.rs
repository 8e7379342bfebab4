//! A delivery's part in a stream.
//!
//! In a stream mode the stream's head decides when a delivery is sent, and the delivery's record only
//! follows. On a `parallel` endpoint a delivery enters a stream just to wait, for a hold or a rate limit.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Context, Delivery, Ending, FailureReason, State, Work};
use crate::attempt::Attempt;
use crate::endpoint::Endpoint;
use crate::event::Event;
use crate::json::is_default;
use crate::stream::{Entry, Item, StreamKey, Verdict};
use crate::time::SECOND;
use crate::{EventId, Time};

/// A turn further off than this is noted in a stream, so that a changed limit can void the turn.
const LONG_WAIT_FOR_TURN: Duration = Duration::from_secs(30);

/// What a delivery to a stream-mode endpoint keeps, so that it can join its stream again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Streamed {
    #[serde(default, skip_serializing_if = "is_default")]
    pub ordering_key: Option<String>,
    bytes: u32,
    /// The first events of the batches in which it failed. Their response bodies may quote it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quoted_under: Vec<EventId>,
}

impl From<&Event> for Streamed {
    fn from(event: &Event) -> Self {
        Self {
            ordering_key: event.ordering_key.clone(),
            bytes: Item::most_bytes(event),
            quoted_under: Vec::new(),
        }
    }
}

impl Delivery {
    pub fn stream_key(&self, endpoint: &Endpoint) -> StreamKey {
        endpoint.mode.stream_for(self.streamed.as_ref().and_then(|it| it.ordering_key.as_deref()))
    }

    pub(super) fn entry(&self, work: &Work, joined_at: Option<Time>, until: Time) -> Entry {
        let bytes = self.streamed.as_ref().map_or(0, |streamed| streamed.bytes);
        Entry {
            event: self.event,
            work: work.clone(),
            joined_at,
            until,
            bytes,
            limit_epoch: 0,
            visit: 0,
        }
    }

    /// The entry by which `work` joins the delivery's stream, if that work has yet to be tried.
    pub fn stream_entry(&self, work: &Work, context: Context) -> Option<Entry> {
        let joined_at = match work {
            _ if !self.awaits(work) => return None,
            Work::Scheduled { generation: 0, .. } => {
                let joined_at = self.deliver_at.max(self.backfilled.map(|it| it.at));
                return Some(self.entry(work, joined_at, self.event_retention.0));
            }
            Work::Scheduled { .. } => self.next_attempt_at()?,
            Work::Extra(ticket) => ticket.id.time(),
        };
        Some(self.entry(work, Some(joined_at), context.policy.delivered_expiry(joined_at)))
    }

    /// Whether the delivery still waits in its stream for the entry with this work.
    pub fn waits_in_stream(&self, work: &Work) -> bool {
        match *work {
            Work::Scheduled { generation, .. } => {
                generation == self.generation && self.next_attempt_at().is_some()
            }
            Work::Extra(_) => self.awaits(work),
        }
    }

    /// Ends the wait for the entry with this work, with nothing more sent.
    pub fn leave_stream(&mut self, work: &Work, reason: FailureReason, context: Context) {
        match work {
            Work::Extra(ticket) => self.tickets.close(ticket.id, None),
            Work::Scheduled { .. } if self.waits_in_stream(work) => {
                self.fail(reason, context.now, context.policy)
            }
            Work::Scheduled { .. } => {}
        }
    }

    /// Records an attempt that carried the entry with this work. Safe to repeat.
    pub fn record_in_stream(
        &mut self,
        work: &Work,
        attempt: &Attempt,
        body: Option<&str>,
        verdict: Verdict,
        context: Context,
    ) {
        let was_waiting = self.waits_in_stream(work);
        let is_new = self.list_attempt(attempt.id);
        if is_new {
            self.keep_stream_response(work, attempt, body);
            self.attempts_used += u32::from(was_waiting && work.is_scheduled());
        }
        match (verdict, work) {
            (Verdict::Delivered, _) => self.acknowledge(work, attempt.ended_at, context),
            (Verdict::GiveUp, Work::Extra(ticket)) => {
                self.tickets.close(ticket.id, Some(Ending::Failed))
            }
            (Verdict::GiveUp, _) if was_waiting => {
                self.fail(FailureReason::RetriesExhausted, attempt.ended_at, context.policy)
            }
            (Verdict::RetryAt(due), Work::Scheduled { .. }) if was_waiting && is_new => {
                self.state = State::Waiting { due }
            }
            _ => {}
        }
        self.catch_up(context);
    }

    /// A batch's response may quote any of its events, so only the log keeps it, where erasing any of
    /// them finds it.
    fn keep_stream_response(&mut self, work: &Work, attempt: &Attempt, body: Option<&str>) {
        let is_shared = attempt.batch.is_some_and(|batch| batch.events > 1);
        self.keep_response(work, attempt, body.filter(|_| !is_shared));
        if let Some(streamed) = self.streamed.as_mut().filter(|_| attempt.has_body)
            && attempt.event != self.event
            && !streamed.quoted_under.contains(&attempt.event)
        {
            streamed.quoted_under.push(attempt.event);
        }
    }

    /// The receiver has taken the entry with this work.
    pub fn acknowledge(&mut self, work: &Work, at: Time, context: Context) {
        if let Work::Extra(ticket) = work {
            self.tickets.close(ticket.id, Some(Ending::Delivered));
        }
        self.deliver(at, context);
    }

    /// When the retry schedule would end, were the next attempt and all after it to fail at once.
    fn end_of_schedule(&self, from: Time, context: Context) -> Time {
        let delays = context.policy.retry_delays_seconds.iter().skip(self.attempts_used as usize);
        from + SECOND * delays.sum::<u32>()
    }

    /// The entry of a delivery that was published during a hold. It has no row to pin its event with.
    pub fn held_entry(&self, context: Context) -> Entry {
        let until = self.end_of_schedule(self.event.time(), context).min(self.event_retention.0);
        self.entry(&Work::FIRST, None, until)
    }

    /// Holds back work that has come due while the endpoint is holding, and returns its entry. The job
    /// is to come again when that entry's wait ends. What a person asked for is never held back.
    pub fn hold_back(&mut self, work: &Work, context: Context) -> Option<Entry> {
        let Context { endpoint, policy, now, .. } = context;
        let is_asked_for = !matches!(
            work,
            Work::Scheduled { generation: 0, .. } | Work::Scheduled { attempt: 1.., .. }
        );
        self.catch_up(context);
        let due = self
            .next_attempt_at()
            .filter(|_| !is_asked_for && self.awaits(work) && self.lease.is_none())?;
        if now < due {
            // A repeated job appends again even if the hold is over, since its first run may have failed to.
            return self.held.then(|| self.entry(work, Some(now), due));
        }
        if endpoint.holding_since(policy).is_none() || endpoint.is_paused() {
            self.held = false;
            return None;
        }
        let until = if self.held { due } else { self.end_of_schedule(now, context) };
        if until <= now {
            self.leave_stream(work, FailureReason::EndpointUnavailable, context);
            return None;
        }
        (self.state, self.held, self.put_off) =
            (State::Waiting { due: until }, true, policy.pause_ends_retries);
        Some(self.entry(work, Some(now), until))
    }

    /// The entry of work whose turn under the rate limit is far off.
    pub fn turn_entry(&self, work: &Work, turn: Time, context: Context) -> Option<Entry> {
        let entry = Entry {
            limit_epoch: context.endpoint.limit_epoch,
            ..self.entry(work, Some(context.now), turn)
        };
        (turn > context.now + LONG_WAIT_FOR_TURN).then_some(entry)
    }

    /// Makes work due at once, because a stream has released it.
    pub fn let_through(&mut self, work: &Work, now: Time) {
        if let Some(due) =
            self.next_attempt_at().filter(|_| work.is_scheduled() && self.awaits(work))
        {
            (self.state, self.held) = (State::Waiting { due: due.min(now) }, false);
        }
    }
}
