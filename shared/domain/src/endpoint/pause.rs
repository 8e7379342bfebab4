//! Pausing and resuming an endpoint, and remembering what it has missed meanwhile.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Endpoint, Notes};
use crate::json::is_default;
use crate::policy::Policy;
use crate::{AttemptId, Time, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub at: Time,
    pub reason: PauseReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PauseReason {
    Manual,
    FailingTooLong,
    TooManyFailures,
    Gone,
    /// The receiver answered `webhook-delivery: disable`.
    Asked,
}

/// The time for which an endpoint is owed a replay.
///
/// Invariant: a replay from `replayed_until` selects every event that a pause has kept from the
/// receiver and that no replay has attempted since.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    since: Time,
    /// How far replays that stopped short have come, so that the one which goes on closes the gap.
    replayed_until: Time,
    /// The latest dead letter that was written after its pause had ended. A replay's search for later
    /// dead letters may have come too early for that one.
    #[serde(default, skip_serializing_if = "is_default")]
    last_late_letter: Time,
}

impl Gap {
    fn opening_at(since: Time) -> Self {
        Self { since, replayed_until: since, last_late_letter: Time::EPOCH }
    }
}

impl Notes {
    /// Opens the gap at `time`, or widens it to reach back that far.
    pub fn miss_from(&mut self, time: Time) {
        let gap = self.gap.get_or_insert(Gap::opening_at(time));
        gap.since = gap.since.min(time);
        gap.replayed_until = gap.replayed_until.min(time);
    }

    /// Takes in a dead letter of `time` that was written after its pause had ended.
    pub fn miss_late(&mut self, time: Time) {
        self.miss_from(time);
        self.gap.iter_mut().for_each(|gap| gap.last_late_letter = gap.last_late_letter.max(time));
    }
}

impl Endpoint {
    pub fn is_paused(&self) -> bool {
        self.pause.is_some()
    }

    /// An endpoint that is paused already keeps its time and reason.
    pub fn pause(
        &mut self,
        reason: PauseReason,
        failing_since: Option<Time>,
        policy: &Policy,
        now: Time,
    ) {
        if self.is_paused() {
            return;
        }
        self.pause = Some(Pause { at: now, reason });
        self.notes.miss_from(failing_since.map_or(now, |since| since.min(now)));
        self.updated_at = now;
        if policy.pause_ends_retries && !self.mode.is_stream() {
            self.notes.retry_epoch += 1;
            self.notes.retry_epoch_began = now;
        }
    }

    /// Does nothing to an endpoint that is not paused, so `degraded` is not cleared that way.
    pub fn resume(
        &mut self,
        failing_since: Option<Time>,
        last_failure: Option<AttemptId>,
        here: AttemptId,
    ) {
        if let (Some(pause), Some(since)) = (self.pause, self.missed_since(failing_since)) {
            self.notes.gap.get_or_insert(Gap::opening_at(since));
            self.pause = None;
            // After a step of the clock, the failures that led to the pause lie in the future.
            let reset = here.max(AttemptId::first_at(pause.at));
            self.notes.health_reset = last_failure.map_or(reset, |last| last.max(reset));
            self.notes.resumptions += u32::from(self.mode.is_stream());
            self.updated_at = here.time();
        }
    }

    /// Whether an outage of the operator's in this window may be what paused the endpoint.
    pub fn was_paused_by_failures_in(&self, window: Window) -> bool {
        self.pause.is_some_and(|pause| {
            matches!(pause.reason, PauseReason::FailingTooLong | PauseReason::TooManyFailures)
                && window.contains(pause.at)
        })
    }

    /// Whether the pause that was in force at `time` is over.
    pub fn was_resumed_after(&self, time: Time) -> bool {
        self.pause.is_none_or(|pause| time < pause.at)
    }

    /// `failing_since` stands in for the gap of an endpoint that the first release paused.
    pub fn missed_since(&self, failing_since: Option<Time>) -> Option<Time> {
        let paused_since = self.pause.map(|pause| failing_since.unwrap_or(pause.at).min(pause.at));
        self.notes.gap.map(|gap| gap.since).or(paused_since)
    }

    /// Whether a pause may have been in force at some time since the endpoint was as `earlier`.
    pub fn may_have_paused_since(&self, earlier: &Self) -> bool {
        earlier.is_paused()
            || self.is_paused()
            || self.notes.health_reset != earlier.notes.health_reset
    }

    /// Takes in a replay of `covered`, and closes the gap unless more is owed.
    pub(crate) fn narrow_gap(&mut self, covered: Window, is_more_owed: bool) {
        let Some(gap) = self.notes.gap.as_mut().filter(|gap| covered.contains(gap.replayed_until))
        else {
            return;
        };
        gap.replayed_until = covered.until;
        let paused_later = self.pause.is_some() || self.notes.retry_epoch_began > covered.until;
        if !is_more_owed && !paused_later && gap.last_late_letter <= covered.until {
            self.notes.gap = None;
        }
    }
}
