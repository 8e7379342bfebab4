//! The one way in which a delivery changes: it takes an [`Input`], and answers with a [`Plan`].
//!
//! Invariant: a step that is taken again with the same input changes nothing more, and plans again
//! whatever may have been left undone. So whoever takes a step may die at any point and start over.

use super::entry::{Entry, Verdict};
use super::{Context, Delivery, Ending, FailureReason, Lease, State, Ticket, Wait, Why, Work};
use crate::attempt::{Attempt, Trigger};
use crate::event::{Event, QUEUE_LIFETIME};
use crate::time::SECOND;
use crate::{AttemptId, CancellationId, Position, Time, pacing};

/// What can happen to a delivery. An `event` is `None` once its payload is gone.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// A job for `work` has come. A lease would be taken under the id `attempt`. `has_turn` says that
    /// the rate limit, if there is one, has room for a request. `stands_by` says that the job was queued
    /// in case a worker died.
    Due {
        work: &'a Work,
        event: Option<&'a Event>,
        attempt: AttemptId,
        has_turn: bool,
        stands_by: bool,
    },
    /// Nothing was sent under the lease of `attempt`. Without `why`, the work can go on at once.
    PutOff {
        work: &'a Work,
        attempt: AttemptId,
        why: Option<Why>,
    },
    /// The lease of this attempt has run out, and the attempt is not in the log.
    Abandoned(AttemptId),
    /// An attempt is in the log. `chance`, uniform in `[0, 1)`, is for the retry's jitter.
    Attempted {
        work: &'a Work,
        attempt: &'a Attempt,
        body: Option<&'a str>,
        chance: f64,
    },

    /// A person or a replay wants this work done.
    Asked(&'a Work),
    /// A backfill has made the delivery.
    Backfilled,
    /// A replay has come upon the delivery and wants nothing of it.
    PassedOver(&'a Ticket),
    Cancelled(CancellationId),
    Erased,
    /// A person erases the body of the response to this attempt.
    ResponseErased(AttemptId),
    /// A person removes the dead letter at this position.
    Pruned(Position),

    /// The waiting room lets the work go at `turn`.
    Called {
        work: &'a Work,
        turn: Time,
    },
    /// Time has passed or the endpoint has changed, which may end a wait or call for a pin.
    Reviewed,
    /// The work is to wait no longer, in the waiting room or in its stream, and is not sent.
    GivenUp {
        work: &'a Work,
        reason: FailureReason,
    },

    /// The delayed delivery's entry is in its stream.
    Joined,
    /// A stream's request carried the entry with this work, and is in the log.
    Carried {
        work: &'a Work,
        attempt: &'a Attempt,
        body: Option<&'a str>,
        verdict: Verdict,
    },
    /// A polling consumer has taken the entry with this work.
    Acknowledged(&'a Work),
    /// A stream's reader is about to pass this entry without sending it.
    Dismissed {
        entry: &'a Entry,
        event: Option<&'a Event>,
    },
}

impl Input<'_> {
    /// Whether the message or the request that brought the input comes again if its worker dies. If not,
    /// a job has to stand by to finish the plan. A backfill does not come again once its record has expired.
    pub fn comes_again(self) -> bool {
        !matches!(
            self,
            Self::Asked(_)
                | Self::Backfilled
                | Self::PassedOver(_)
                | Self::Erased
                | Self::Called { .. }
                | Self::Reviewed
                | Self::GivenUp { .. }
        )
    }
}

/// What is to be done once the delivery has been stored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub next: Next,
    /// The delivery has made attempts, which the endpoint's health may have to hear of.
    pub health: Option<News>,
    /// The delivery is a dead letter: report it, and see that no replay has missed it.
    pub dead_letter: bool,
    /// Report the delivery's [`Alarm`](super::Alarm).
    pub alarm: bool,
}

/// What keeps the delivery going.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Next {
    /// It has ended, or something else sees to it.
    #[default]
    Nothing,
    /// The worker now holds this lease: send.
    Send(Lease),
    /// Another worker died with this lease: settle it, and then take the step again.
    Settle(Lease),
    /// Queue a job for the work, to come then.
    Job(Work, Time),
    /// Append this entry to the delivery's stream.
    Append(Entry),
    /// Append the delayed delivery's entry, after those of its stream that are due before it.
    Join,
    /// The work is parked. The waiting room has to be looked at by then.
    Look(Time),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// The attempt was recorded by this step.
    Fresh,
    /// A worker that died may have owed the news.
    Repeated,
}

impl Delivery {
    pub fn step(&mut self, input: Input, context: Context) -> Plan {
        let was_waiting = self.next_attempt_at().is_some();
        let mut plan = self.react(input, context);
        self.leave_room_if_done();
        if !self.awaits(&Work::FIRST) {
            self.join_stream();
        }
        self.renew(context.now);
        let has_failed = was_waiting && self.failure_reason().is_some();
        plan.dead_letter |= has_failed && !self.is_cancelled();
        plan.alarm = self.review_alarm(input, &plan, context.now);
        plan
    }

    fn react(&mut self, input: Input, context: Context) -> Plan {
        match input {
            Input::Due { work, event, attempt, has_turn, stands_by } => {
                self.obey_stops(event, context);
                self.catch_up(context);
                // A replay that died before storing its ticket decides anew, and would not count this attempt.
                if !(stands_by && work.trigger() == Trigger::Replay) {
                    self.take_up(work, context);
                }
                return match self.start(work, attempt, has_turn, context) {
                    Next::Nothing => self.follow(work, News::Repeated),
                    next => next.into(),
                };
            }
            Input::PutOff { work, attempt, why } => {
                self.release(attempt);
                return self.put_off(work, why, context).into();
            }
            Input::Attempted { work, attempt, body, chance } => {
                let news = self.record(work, attempt, body, chance, context);
                return self.follow(work, news);
            }
            Input::Asked(work) => {
                self.catch_up(context);
                self.take_up(work, context);
                return self.set_out(work, context).into();
            }
            Input::Backfilled => return self.set_out(&Work::FIRST, context).into(),
            Input::Called { work, turn } => return self.call(work, turn).into(),
            Input::Abandoned(attempt) => self.release(attempt),
            Input::PassedOver(ticket) => self.skip(ticket),
            Input::Cancelled(id) => self.cancel(id, context),
            Input::Erased => self.erase_payload(context),
            Input::ResponseErased(attempt) => self.forget_response_to(attempt),
            Input::Pruned(position) => self.prune(position),
            Input::Reviewed => self.review(context),
            Input::GivenUp { work, reason } => {
                if self.streamed.is_some() || matches!(self.wait(work), Some(Wait::Parked(_))) {
                    self.catch_up(context);
                    self.give_up(work, reason, context);
                }
                return self.follow_in_stream(work, context);
            }
            Input::Joined => self.join_stream(),
            Input::Carried { work, attempt, body, verdict } => {
                self.record_in_stream(work, attempt, body, verdict, context);
                return self.follow_in_stream(work, context);
            }
            Input::Acknowledged(work) => {
                // A cancellation may have ended the wait since the poll, and counted the delivery.
                if self.waits_in_stream(work) {
                    self.acknowledge(work, context.now, context);
                }
                // One page can hold a delivery twice.
                self.close_if_needless(work);
                return self.follow_in_stream(work, context);
            }
            Input::Dismissed { entry, event } => {
                let next = self.dismiss(entry, event, context);
                return Plan { next, ..self.follow_in_stream(&entry.work, context) };
            }
        }
        Plan::default()
    }

    /// The order of these tests is the precedence of everything that can stand in an attempt's way. A
    /// cancellation and an erasure come before them all, and have been obeyed.
    fn start(&mut self, work: &Work, attempt: AttemptId, has_turn: bool, context: Context) -> Next {
        let now = context.now;
        if let Some(lease) = &self.lease {
            if lease.has_run_out(now) {
                return Next::Settle(lease.clone());
            }
            // A job for the leased work waits too: its message may be the only one left if the holder
            // dies. It asks again every second, since most attempts end long before their lease does.
            let waits = lease.work == *work || self.awaits(work);
            // If the clock has stepped back to before the lease, that would go on until it had caught up.
            let again = now.max(lease.attempt.time()) + SECOND;
            let again = Next::Job(work.clone(), lease.until.min(again));
            return if waits { again } else { Next::Nothing };
        }
        let is_called = match self.wait(work) {
            None => return Next::Nothing,
            Some(Wait::Until(due)) if due <= now => false,
            Some(Wait::Called(turn)) if pacing::is_near(turn, now) => true,
            Some(_) => return self.set_out(work, context),
        };
        if context.stops.is_held() {
            return self.park(work, Why::Hold, context);
        }
        // The endpoint was read just after the attempt's start. A later time might lie past the
        // resumption, and so outside the window of the replay that follows.
        if self.end_if_barred(work, attempt.time(), context) {
            return Next::Nothing;
        }
        if let Some(why) = context.obstacle(work.is_asked_for(), is_called, has_turn) {
            return self.park(work, why, context);
        }
        Next::Send(self.lease.insert(Lease::new(attempt, work.clone(), context.policy)).clone())
    }

    /// What has to come for `work` to go on from where it waits. It is never wrong to do that twice.
    fn set_out(&self, work: &Work, context: Context) -> Next {
        match self.wait(work) {
            None => Next::Nothing,
            Some(Wait::Until(due)) => Next::Job(work.clone(), due.max(context.now)),
            Some(Wait::Called(turn)) => Next::Job(work.clone(), pacing::arrival_for(turn)),
            Some(Wait::Parked(parked)) => Next::Look(parked.look_by(context.now)),
            Some(Wait::InLine) => self.line_up(work, context),
        }
    }

    fn put_off(&mut self, work: &Work, why: Option<Why>, context: Context) -> Next {
        match why.filter(|_| self.awaits(work) && self.lease.is_none()) {
            Some(why) => self.park(work, why, context),
            None => Next::Job(work.clone(), context.now),
        }
    }

    /// Gives `work` up if the endpoint is paused or the work has become needless. Says whether it did.
    pub(super) fn end_if_barred(&mut self, work: &Work, at: Time, context: Context) -> bool {
        match (work, context.endpoint.pause) {
            (Work::Extra(ticket), _) if !self.allows(ticket) => self.tickets.close(ticket.id, None),
            (Work::Extra(ticket), Some(_)) => self.tickets.close(ticket.id, Some(Ending::Paused)),
            (Work::Scheduled { .. }, Some(pause)) => {
                self.fail(FailureReason::EndpointInactive, at.max(pause.at), context)
            }
            (_, None) => return false,
        }
        true
    }

    fn obey_stops(&mut self, event: Option<&Event>, context: Context) {
        match event {
            Some(event) => self.obey_cancellations(event, context),
            None => self.erase_payload(context),
        }
    }

    /// What follows the attempt for `work`, whether that was made just now, earlier or never. The
    /// answer stays the same until the retry has come due, so a repeated job can queue it again.
    fn follow(&self, work: &Work, news: News) -> Plan {
        let retry = work.retry().filter(|_| self.streamed.is_none());
        let next = match (retry.as_ref().and_then(|retry| self.wait(retry)), retry) {
            (Some(Wait::Until(due)), Some(retry)) => Next::Job(retry, due),
            _ => Next::Nothing,
        };
        Plan {
            next,
            health: (self.attempts_total > 0 && self.streamed.is_none()).then_some(news),
            dead_letter: work.is_scheduled() && self.concerns_replays(),
            ..Plan::default()
        }
    }

    /// A stream's reader sees to retries and to health, once for all that a request carried.
    fn follow_in_stream(&self, work: &Work, context: Context) -> Plan {
        let has_ended_otherwise = !work.is_scheduled()
            || matches!(
                self.failure_reason(),
                Some(FailureReason::PayloadErased | FailureReason::Skipped)
            );
        let is_reported = has_ended_otherwise
            && self.is_old_news(context.now)
            && self.late_followers().next().is_none();
        Plan { dead_letter: self.concerns_replays() && !is_reported, ..Plan::default() }
    }

    /// Whether the job for `work` was planned before something else ended the delivery, long before it is `due`.
    pub fn has_outlived(&self, work: &Work, due: Time) -> bool {
        *work == self.next_scheduled() && self.is_old_news(due)
    }

    /// So long after a failure its report has expired, and to plan that again would send it again.
    fn is_old_news(&self, time: Time) -> bool {
        matches!(self.state, State::Failed { at, .. } if at + QUEUE_LIFETIME < time)
    }

    fn concerns_replays(&self) -> bool {
        matches!(self.state, State::Failed { .. }) || self.late_followers().next().is_some()
    }

    /// Whether nothing comes of `plan` but an operational event, if somebody receives those.
    pub fn is_only_to_be_reported(&self, plan: &Plan) -> bool {
        plan.next == Next::Nothing
            && self.missed_at().is_none()
            && self.late_followers().next().is_none()
    }

    /// The work whose job would carry out `plan` if whoever stored it died.
    pub fn work_behind(&self, plan: &Plan) -> Option<Work> {
        match &plan.next {
            Next::Job(work, _) => Some(work.clone()),
            Next::Append(entry) => Some(entry.work.clone()),
            Next::Join => Some(Work::FIRST),
            _ => plan.dead_letter.then(|| self.next_scheduled()),
        }
    }
}

impl From<Next> for Plan {
    fn from(next: Next) -> Self {
        Self { next, ..Self::default() }
    }
}
