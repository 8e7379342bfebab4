//! Sparing looks during an outage: a streak so long that one more failure only raises its count.
//!
//! Invariant: a failure goes without a prompt only if it cannot change the endpoint's status, and a
//! look that will count it is already queued.

use std::time::Duration;

use super::{Entry, Failure, Health, Streak};
use crate::delivery::Context;
use crate::exchange::Outcome;

use crate::time::{MINUTE, WORKER_LIFETIME};
use crate::{AttemptId, Time};

/// No threshold that counts failures can be higher.
pub const OUTAGE_FAILURES: u64 = 100;

/// As long as a queue can delay a message.
const LONGEST_BETWEEN_LOOKS: Duration = MINUTE.saturating_mul(15);

/// This share of failures prompts a look all the same, so that a busy endpoint's recovery never has
/// to wait for a long log to be read.
const PROMPTING_SHARE: f64 = 0.001;

impl Streak {
    pub fn is_outage(&self) -> bool {
        self.degraded && self.failures >= OUTAGE_FAILURES
    }

    /// The count of an outage lags by at most a quarter of the outage's age.
    pub(super) fn time_between_looks(&self, now: Time) -> Duration {
        (now.since(self.since().unwrap_or(now)) / 4).clamp(WORKER_LIFETIME, LONGEST_BETWEEN_LOOKS)
    }
}

impl Health {
    /// Whether an attempt that has been logged can wait for the look that is queued. `chance` is
    /// uniform in `[0, 1)`.
    pub fn can_wait_for_look(&self, outcome: Outcome, context: Context, chance: f64) -> bool {
        let Context { endpoint, now, .. } = context;
        let mut streak = self.streak(endpoint);
        let (id, thresholds) = (AttemptId::first_at(now), context.into());
        !outcome.is_success()
            && chance >= PROMPTING_SHARE
            && self.next_look.is_pending(now)
            && streak.is_outage()
            && streak
                .add(&Entry::Failure(Failure { id, outcome, ended_at: now, thresholds }))
                .is_none()
    }
}
