//! An endpoint's health, folded from its attempt log.
//!
//! The log is ordered by when attempts started but written when they end, so its newest part can
//! still gain entries. The fold therefore keeps a checkpoint behind that part and works the rest out
//! again at each look. The result depends on the log alone, not on when or how often it is read.

mod notices;
mod streak;

use std::time::Duration;

pub use notices::{Change, Channel, Notice, Notices};
use serde::{Deserialize, Serialize};
pub use streak::{Entry, Streak, Thresholds};
use utoipa::ToSchema;

use crate::endpoint::Endpoint;
use crate::policy::Policy;
use crate::{AttemptId, Time};

/// An attempt is in the log within this long of its start: the longest lease, and some to spare.
pub const SETTLING_TIME: Duration = Duration::from_secs(60);

/// The most entries that are worked out again. In a storm of failures, far past any threshold, a
/// slow one may so go uncounted; a slow success never does.
pub const MAX_UNSETTLED: usize = 500;

/// The most recoveries that are worked out again. What is logged late behind them belongs to an
/// episode that is over, and finding each success costs a read.
pub const MAX_UNSETTLED_SUCCESSES: usize = 8;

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
    /// The checkpoint: a place in the log, and the streak as it stood there.
    settled_through: AttemptId,
    settled: Streak,
    current: Streak,
    pub notices: Notices,
    /// A prompt is on its way for about then, so no other need be sent.
    pub next_look_at: Time,
}

impl Default for Health {
    fn default() -> Self {
        let start = AttemptId::first_at(Time::EPOCH);
        Self {
            reset: start,
            settled_through: start,
            settled: Streak::default(),
            current: Streak::default(),
            notices: Notices::default(),
            next_look_at: Time::EPOCH,
        }
    }
}

/// The circumstances of one look.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub policy: &'a Policy,
    pub now: Time,
    /// Some organization receives operational events about this one.
    pub reports_operations: bool,
}

impl Health {
    /// A reset shows at once, before any look has taken it in.
    pub fn streak(&self, endpoint: &Endpoint) -> Streak {
        if endpoint.health_reset > self.reset { Streak::default() } else { self.current }
    }

    pub fn status(&self, endpoint: &Endpoint) -> EndpointStatus {
        match (endpoint.is_paused(), self.streak(endpoint).degraded) {
            (true, _) => EndpointStatus::Paused,
            (false, true) => EndpointStatus::Degraded,
            (false, false) => EndpointStatus::Active,
        }
    }

    /// Takes in a reset, or a success that was logged behind the checkpoint. Returns the place
    /// after which [`Self::fold`] needs the log.
    pub fn rewind(
        &mut self,
        endpoint: &Endpoint,
        last_success: Option<AttemptId>,
        look: Look,
    ) -> AttemptId {
        let reset = (endpoint.health_reset > self.reset).then_some(endpoint.health_reset);
        let overlooked = last_success.filter(|success| {
            *success < self.settled_through
                && self.settled.first.is_some_and(|first| first < *success)
        });
        if let Some(place) = reset.max(overlooked) {
            self.reset = self.reset.max(endpoint.health_reset);
            self.settled_through = place;
            self.settled = Streak::default();
            if !endpoint.is_paused() {
                self.notices.announce(self.settled, look);
            }
        }
        self.settled_through
    }

    /// Folds the log from the checkpoint on. `entries` are in order, and of a run of successes any
    /// one will do. It may pause `endpoint`. Says whether part of the log is still unsettled.
    pub fn fold(&mut self, endpoint: &mut Endpoint, entries: &[Entry], look: Look) -> bool {
        let mut streak = self.settled;
        let mut unsettled = false;
        let is_success = |entry: &Entry| matches!(entry, Entry::Success(_));
        let mut successes_ahead = entries.iter().filter(|entry| is_success(entry)).count();
        for (index, entry) in entries.iter().enumerate() {
            let pause = streak.add(entry);
            if !endpoint.is_paused() {
                match pause {
                    Some(reason) => {
                        endpoint.pause(reason, look.policy, look.now);
                        self.notices.announce_pause(reason, streak, look);
                    }
                    None => self.notices.announce_at(entry.place(), streak, look),
                }
            }
            unsettled = entry.place().time() + SETTLING_TIME > look.now
                && entries.len() - index <= MAX_UNSETTLED
                && successes_ahead <= MAX_UNSETTLED_SUCCESSES;
            successes_ahead -= usize::from(is_success(entry));
            if !unsettled {
                (self.settled_through, self.settled) = (entry.place(), streak);
            }
        }
        self.current = streak;
        if !endpoint.is_paused() {
            self.notices.announce(streak, look);
        }
        endpoint.failing = streak.failures > 0;
        unsettled
    }
}
