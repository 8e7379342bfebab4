//! What the reader of an `ordered`, `batched` or `polling` stream may send next, and what an outcome does.
//!
//! Invariant: a request carries the first entries that still wait, and the cursor passes an entry only
//! once that is delivered or given up. With one lease to a stream, that is the whole of order.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::head::Holder;
use super::{Head, Mode, Prompt, Waiting};
use crate::attempt::{Attempt, Trigger};
use crate::controls::HALT_CHECK_INTERVAL;
use crate::delivery::{Context, Lease};
use crate::exchange::Outcome;
use crate::json::is_default;
use crate::time::{HOUR, MINUTE, SECOND};
use crate::{AttemptId, Time};

/// How many entries that have waited too long are given up in one step.
const EXPIRED_PER_STEP: usize = 100;

/// The bytes of `{"events":[]}`.
const BATCH_FRAME_BYTES: u32 = 13;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Front {
    /// The number after the front's last entry.
    pub end: u64,
    failures: u32,
    due: Time,
    /// When the last failed attempt began.
    failed_at: Time,
    #[serde(default, skip_serializing_if = "is_default")]
    manual: bool,
}

/// Which of the waiting entries the reader is to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Take {
    Nothing,
    /// A batch is filling, and leaves at this time at the latest.
    NothingUntil(Time),
    First(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Next {
    /// The reader now holds this lease: store the head, and send.
    Send(Lease),
    /// Nothing can be sent before then, whatever is appended.
    SleepUntil(Time),
    /// The front waits for its turn under a rate limit.
    WaitUntil(Time),
}

/// What an attempt means for each delivery that it carried.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Delivered,
    RetryAt(Time),
    GiveUp,
    /// The batch was too large, which is no failure. Its first half goes at once.
    Halved,
}

impl Head {
    /// How many waiting entries [`Self::take`] has to be shown, if the stream has that many.
    pub fn wants(&self, mode: Mode) -> usize {
        match (self.front, mode) {
            (Some(front), _) => (front.end - self.cursor()) as usize,
            (None, Mode::Batched(batching)) => batching.max_events as usize,
            (None, _) => 1,
        }
    }

    /// `waiting` are the entries from the cursor on.
    pub fn take(&self, waiting: &[Waiting], context: Context) -> Take {
        let Some(first) = waiting.first() else { return Take::Nothing };
        let expired =
            waiting.iter().take(EXPIRED_PER_STEP).take_while(|it| it.entry.has_expired(context));
        match (expired.count(), self.front, context.endpoint.mode) {
            (count @ 1.., ..) => Take::First(count),
            (_, Some(front), _) => {
                Take::First(waiting.partition_point(|it| it.number < front.end).max(1))
            }
            (_, None, Mode::Batched(batching)) if !context.endpoint.is_paused() => {
                let mut bytes = BATCH_FRAME_BYTES;
                let fitting = waiting.iter().take(batching.max_events as usize).take_while(|it| {
                    bytes += it.entry.bytes;
                    bytes <= batching.max_bytes
                });
                let count = fitting.count();
                let is_full = count < waiting.len() || count == batching.max_events as usize;
                let leaves_at = first.entry.since() + SECOND * batching.max_wait_seconds;
                if is_full || leaves_at <= context.now {
                    Take::First(count)
                } else {
                    Take::NothingUntil(leaves_at)
                }
            }
            _ => Take::First(1),
        }
    }

    /// Decides on the entries that were taken. `live` are those whose deliveries still wait, of which
    /// the first is one.
    pub fn next(
        &mut self,
        (taken, live): (&[Waiting], &[&Waiting]),
        (token, prompt): (u64, Prompt),
        attempt: AttemptId,
        context: Context,
    ) -> Next {
        let (first, now) = (&live[0].entry, context.now);
        if context.stops.is_halted {
            return Next::SleepUntil(now + HALT_CHECK_INTERVAL);
        }
        if context.endpoint.is_paused() || context.endpoint.mode.is_polling() {
            return Next::SleepUntil(first.until);
        }
        let end = taken.last().map_or(self.cursor(), |last| last.number + 1);
        let front = self.front.get_or_insert(Front {
            end,
            failures: 0,
            due: now,
            failed_at: Time::EPOCH,
            manual: false,
        });
        if let Prompt::Urged(at) | Prompt::Redelivered(at) = prompt
            && front.failures > 0
            && front.failed_at < at
        {
            (front.due, front.manual) = (now, matches!(prompt, Prompt::Redelivered(_)));
        }
        if now < front.due {
            let wake = front.due.min(first.until);
            return if front.failures > 0 { Next::SleepUntil(wake) } else { Next::WaitUntil(wake) };
        }
        let lease =
            Lease { attempt, work: first.work.clone(), until: Lease::end(attempt, context.policy) };
        let is_live = |number: &u64| live.binary_search_by_key(number, |it| it.number).is_ok();
        let left_out = taken.iter().map(|it| it.number).filter(|number| !is_live(number)).collect();
        self.holder = Some(Holder { token, lease: lease.clone(), left_out });
        self.wake_up();
        Next::Send(lease)
    }

    /// Whether the leased request carries the entry.
    pub fn is_sending(&self, waiting: &Waiting) -> bool {
        self.front.zip(self.holder.as_ref()).is_some_and(|(front, holder)| {
            waiting.number < front.end && !holder.left_out.contains(&waiting.number)
        })
    }

    /// Gives the lease back with nothing sent, or nothing known to be. The front goes at `due`.
    pub fn postpone(&mut self, due: Time) {
        self.holder = None;
        if let Some(front) = &mut self.front {
            front.due = due;
        }
    }

    /// Makes the log entry of a lone delivery's attempt into that of the leased request.
    pub fn describe(&self, attempt: &mut Attempt, carried: usize, context: Context) {
        let counts = !attempt.outcome.is_success() && !is_too_large(attempt, carried);
        attempt.thresholds = counts.then(|| context.into());
        if self.front.is_some_and(|front| front.manual) {
            attempt.trigger = Trigger::Manual;
        }
    }

    /// Ends the lease with its attempt's outcome. `carried` are the entries of the request. The
    /// verdict depends on nothing but the attempt, so a worker that settles for a dead one agrees with it.
    pub fn settle(&mut self, attempt: &Attempt, carried: &[&Waiting], context: Context) -> Verdict {
        self.holder = None;
        let (Some(front), Some(last)) = (&mut self.front, carried.last()) else {
            return Verdict::Halved;
        };
        if is_too_large(attempt, carried.len()) {
            (front.end, front.due) = (carried[carried.len() / 2].number, attempt.ended_at);
            return Verdict::Halved;
        }
        let verdict = if attempt.outcome.is_success() {
            Verdict::Delivered
        } else {
            (front.failures, front.failed_at, front.manual) =
                (front.failures + 1, attempt.id.time(), false);
            retry_at(attempt, front.failures, context).map_or(Verdict::GiveUp, Verdict::RetryAt)
        };
        match verdict {
            Verdict::RetryAt(due) => front.due = due,
            _ => {
                self.front = None;
                self.pass(last);
            }
        }
        verdict
    }

    /// Whether the first in line has failed.
    pub fn is_blocked(&self) -> bool {
        self.front.is_some_and(|front| front.failures > 0)
    }
}

fn is_too_large(attempt: &Attempt, carried: usize) -> bool {
    attempt.outcome == Outcome::Status(413) && carried > 1
}

/// Past its schedule, a stream that blocks goes on at the last delay, but at 1 to 60 minutes.
fn retry_at(failed: &Attempt, failures: u32, context: Context) -> Option<Time> {
    let policy = context.policy;
    // The id's low bits are random.
    let chance = f64::from(failed.id.0.0 as u16) / 65_536.0;
    policy.retry_at(failed, failures, chance).or_else(|| {
        let last_delay =
            policy.retry_delays_seconds.last().map_or(Duration::ZERO, |delay| SECOND * *delay);
        let floor =
            if failed.outcome.suggests_overload() { policy.throttle_floor_seconds } else { 0 };
        let due = failed.ended_at + last_delay.clamp(MINUTE, HOUR).max(SECOND * floor);
        context.endpoint.mode.blocks().then(|| due.max(failed.retry_after.unwrap_or(due)))
    })
}
