//! An endpoint's health, worked out from its attempt log.
//!
//! A *look* reads the log and folds it into a [`Streak`] of failures. `fold` says how, `breach` says
//! when a streak pauses the endpoint, and `notices` keeps the emails and events that are owed.
//! `outage` spares looks that could change little, and `sideline` keeps trouble away from others.

mod breach;
mod fold;
mod notices;
mod outage;
mod sideline;
mod streak;

pub use breach::{Breach, InFlight, SLOW_AFTER};
pub use fold::{MAX_PROVISIONAL, MAX_PROVISIONAL_SUCCESSES};
pub use notices::{Change, Channel, Notice, Notices};
pub use outage::OUTAGE_FAILURES;
use serde::{Deserialize, Serialize};
pub use sideline::SIDELINE_AFTER;
pub use streak::{Entry, Failure, Streak};
use utoipa::ToSchema;

use crate::endpoint::Endpoint;
use crate::policy::Policy;
use crate::{AttemptId, Reminder, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EndpointStatus {
    Active,
    Degraded,
    Paused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// The endpoint's `health_reset` that this record has taken in.
    reset: AttemptId,
    /// The position in the log after which the next look reads.
    #[serde(rename = "settled_through")]
    checkpoint: AttemptId,
    #[serde(rename = "settled")]
    streak_at_checkpoint: Streak,
    /// The streak at the end of the log, as the last look found it.
    current: Streak,
    pub notices: Notices,
    #[serde(rename = "next_look_at")]
    pub next_look: Reminder,
}

impl Default for Health {
    fn default() -> Self {
        let start = AttemptId::first_at(Time::EPOCH);
        Self {
            reset: start,
            checkpoint: start,
            streak_at_checkpoint: Streak::default(),
            current: Streak::default(),
            notices: Notices::default(),
            next_look: Reminder::default(),
        }
    }
}

/// The circumstances of one look.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub policy: &'a Policy,
    /// Taken before the log is read, so that the look sees all that was logged by then.
    pub now: Time,
    /// Some organization receives operational events about this one.
    pub reports_operations: bool,
}

impl Health {
    /// A reset shows at once, before any look has taken the reset in.
    pub fn streak(&self, endpoint: &Endpoint) -> Streak {
        if endpoint.notes.health_reset > self.reset { Streak::default() } else { self.current }
    }

    pub fn resume(&self, endpoint: &mut Endpoint, here: AttemptId) {
        let streak = self.streak(endpoint);
        endpoint.resume(streak.since(), streak.last, here);
    }

    pub fn status(&self, endpoint: &Endpoint) -> EndpointStatus {
        match (endpoint.is_paused(), self.streak(endpoint).degraded) {
            (true, _) => EndpointStatus::Paused,
            (false, true) => EndpointStatus::Degraded,
            (false, false) => EndpointStatus::Active,
        }
    }
}
