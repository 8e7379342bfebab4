//! Replaying a window for one endpoint, and the operator's recovery, which does so for all.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::delivery::{Claim, FailureReason, Ticket, TicketKind};
use crate::endpoint::Endpoint;
use crate::time::DAY;
use crate::{EndpointId, Place, ReplayId, Time, Window};

/// The most events that one requested replay queues.
pub const REPLAY_CAP: u64 = 10_000;

/// The most dead letters that one call redelivers or prunes.
pub const DEAD_LETTERS_PER_CALL: usize = 500;

/// When the record of a replay or a recovery expires.
pub fn record_expiry(id: ReplayId) -> Time {
    id.time() + 30 * DAY
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Queued,
    Running,
    Finished,
}

/// Why a replay stopped before the end of its window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    EndpointPaused,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replay {
    pub id: ReplayId,
    pub endpoint: EndpointId,
    pub window: Window,
    pub include_unattempted: bool,
    /// Set for a part of a recovery, which has no quota and no cap.
    pub recovery: Option<RecoveryOptions>,
    pub status: RunStatus,
    /// The last place dealt with.
    pub place: Option<Place>,
    pub queued: u64,
    pub skipped: u64,
    /// The recovery resumed the endpoint, or in a dry run would have.
    pub resumed: bool,
    /// Set when the cap left events behind: where a next replay should start.
    pub next_since: Option<Time>,
    pub reason: Option<StopReason>,
    pub finished_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RecoveryOptions {
    pub resume_auto_paused: bool,
    pub dry_run: bool,
    /// No `until` was given, so a resumed endpoint's window runs on to the moment it is resumed.
    pub open_ended: bool,
}

impl Replay {
    pub fn new(
        id: ReplayId,
        endpoint: EndpointId,
        window: Window,
        include_unattempted: bool,
    ) -> Self {
        Self {
            id,
            endpoint,
            window,
            include_unattempted,
            recovery: None,
            status: RunStatus::Queued,
            place: None,
            queued: 0,
            skipped: 0,
            resumed: false,
            next_since: None,
            reason: None,
            finished_at: None,
        }
    }

    pub fn is_dry_run(&self) -> bool {
        self.recovery.is_some_and(|options| options.dry_run)
    }

    /// Whether it is to resume the endpoint before it starts.
    pub fn resumes(&self, endpoint: &Endpoint) -> bool {
        self.recovery.is_some_and(|options| options.resume_auto_paused)
            && endpoint.was_paused_by_failures_in(self.window)
    }

    pub fn begin(&mut self, now: Time) {
        self.status = RunStatus::Running;
        if self.resumed && self.recovery.is_some_and(|options| options.open_ended) {
            self.window.until = now;
        }
    }

    /// Finishes if the endpoint is paused, since nothing would reach it.
    pub fn stop_if_paused(&mut self, endpoint: &Endpoint, now: Time) {
        let as_if_resumed = self.resumed && self.is_dry_run();
        if endpoint.is_paused() && !as_if_resumed {
            self.reason = Some(StopReason::EndpointPaused);
            self.finish(now);
        }
    }

    /// Every failed attempt in the window selects its event, and so do these dead letters.
    pub fn selects_dead_letter(&self, reason: FailureReason, attempted: bool) -> bool {
        reason == FailureReason::EndpointInactive && (attempted || self.include_unattempted)
    }

    pub fn ticket(&self, place: Place) -> Ticket {
        let kind = if self.is_dry_run() { TicketKind::DryRun } else { TicketKind::Replay };
        Ticket { id: self.id, kind, place: Some(place) }
    }

    /// Counts what a delivery made of the ticket for `place`, or finishes if that one would be past
    /// the cap. Says whether it counted.
    pub fn count(&mut self, place: Place, claim: Claim, now: Time) -> bool {
        match claim {
            Claim::Taken if self.recovery.is_none() && self.queued >= REPLAY_CAP => {
                self.next_since = Some(place.time());
                self.finish(now);
                return false;
            }
            Claim::Taken => self.queued += 1,
            Claim::Skipped => self.skipped += 1,
            Claim::Seen => {}
        }
        true
    }

    pub fn finish(&mut self, now: Time) {
        self.status = RunStatus::Finished;
        self.finished_at = Some(now);
    }
}

/// Starts a replay under its own id for every endpoint, and then adds up what they did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recovery {
    pub id: ReplayId,
    pub window: Window,
    pub options: RecoveryOptions,
    pub status: RunStatus,
    /// Every replay has been started.
    pub collecting: bool,
    /// How far it has come in the list of organizations.
    pub after: Option<String>,
    pub endpoints: u64,
    pub resumed: u64,
    pub queued: u64,
}

impl Recovery {
    pub fn new(id: ReplayId, window: Window, options: RecoveryOptions) -> Self {
        Self {
            id,
            window,
            options,
            status: RunStatus::Queued,
            collecting: false,
            after: None,
            endpoints: 0,
            resumed: 0,
            queued: 0,
        }
    }

    pub fn replay_for(&self, endpoint: EndpointId) -> Replay {
        Replay { recovery: Some(self.options), ..Replay::new(self.id, endpoint, self.window, true) }
    }

    pub fn add(&mut self, replay: &Replay) {
        self.endpoints += 1;
        self.resumed += u64::from(replay.resumed);
        self.queued += replay.queued;
    }
}
