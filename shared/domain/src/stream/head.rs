//! Where a stream's reader stands, and which job may be that reader.
//!
//! Invariant: while a stream has entries to deal with, some job will come for them. That is the job
//! which holds the lease, the reminder's, the one that the waiting room queues, or the one that follows a
//! change to the endpoint. Every other job may therefore leave, and whoever ends a lease or a sleep looks once more afterwards.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::sending::Front;
use super::{Mode, Prompt, StreamKey, Waiting};
use crate::delivery::{Context, Lease, Parked, Why};
use crate::endpoint::Endpoint;
use crate::event::{Expiry, QUEUE_LIFETIME};
use crate::json::is_default;
use crate::time::{DAY, HOUR, doubling_wait};
use crate::{EndpointId, Reminder, Time, pacing};

/// A poll is noted no more often than this, to keep polling free of writes.
const POLLS_NOTED_EVERY: Duration = HOUR;

/// A reader may then sleep for a week more, and an event's row outlasts its entry by two.
const REVIEWED_EVERY: Duration = DAY.saturating_mul(3);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub endpoint: EndpointId,
    pub key: StreamKey,
    /// Every entry below this number has been dealt with.
    cursor: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) front: Option<Front>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) holder: Option<Holder>,
    #[serde(default, skip_serializing_if = "is_default")]
    sleep: Option<Sleep>,
    reminder: Reminder,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(super) parked: Option<Parked>,
    #[serde(default, skip_serializing_if = "is_default")]
    polled_at: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    reviewed_at: Option<Time>,
    /// The row outlasts the segments behind its cursor, which would otherwise be read again.
    kept_until: Time,
}

/// The job that is sending the front.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Holder {
    pub token: u64,
    pub lease: Lease,
    /// The numbers within the front that the request does not carry.
    #[serde(default, skip_serializing_if = "is_default")]
    pub left_out: Vec<u64>,
}

/// Nothing that is appended can change what the reader does before `until`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Sleep {
    until: Time,
}

/// What a job is to do about a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Admission {
    Read,
    /// Another job sees to the stream.
    Leave,
    Later(Time),
    /// A worker died with this lease. Settle its attempt or release the lease, and then read.
    Abandoned(Lease),
}

impl Head {
    pub fn new(endpoint: EndpointId, key: StreamKey) -> Self {
        Self {
            endpoint,
            key,
            cursor: 1,
            front: None,
            holder: None,
            sleep: None,
            reminder: Reminder::default(),
            parked: None,
            polled_at: None,
            reviewed_at: None,
            kept_until: Time::EPOCH,
        }
    }

    pub fn cursor(&self) -> u64 {
        self.cursor
    }

    /// `token` tells a job from the stream's other jobs, and is the same in its repeats.
    pub fn admit(&self, token: u64, prompt: Prompt, context: Context) -> Admission {
        let now = context.now;
        let Some(Holder { lease, token: holders, .. }) = &self.holder else {
            let is_asleep = self.sleep.is_some_and(|sleep| now < sleep.until);
            // Entries may have expired, and a job that waited for the turn would no longer keep their rows.
            let is_overdue = self.reminder.has_come(now);
            let early_for = self.turn().filter(|turn| !pacing::is_near(*turn, now) && !is_overdue);
            return match early_for {
                _ if prompt == Prompt::Appended && (is_asleep || early_for.is_some()) => {
                    Admission::Leave
                }
                Some(turn) => Admission::Later(pacing::arrival_for(turn)),
                None => Admission::Read,
            };
        };
        let began = lease.attempt.time();
        if lease.has_run_out(now) {
            Admission::Abandoned(lease.clone())
        } else if prompt.changed_at() >= Some(began) || self.doubts_reminder(prompt, now) {
            // The holder cannot have had this news.
            Admission::Later(lease.until.min(now + doubling_wait(began, now)))
        } else if *holders == token {
            // The holder's own message has to stay, in case the holder is dead.
            Admission::Later(lease.until)
        } else {
            Admission::Leave
        }
    }

    fn doubts_reminder(&self, prompt: Prompt, now: Time) -> bool {
        matches!(prompt, Prompt::Requeued(_)) && self.reminder.is_pending(now)
    }

    /// For a job that has been admitted. After a requeue, [`Self::rest`] asks for a new reminder.
    pub fn hear(&mut self, prompt: Prompt, now: Time) {
        if self.doubts_reminder(prompt, now) {
            self.reminder = Reminder::default();
        }
    }

    /// Moves the cursor past `last`. It never moves back.
    pub fn pass(&mut self, last: &Waiting) {
        self.kept_until = self.kept_until.max(last.kept_until);
        self.move_to(last.number + 1);
    }

    /// Moves the cursor over the entries before `number`, which have expired or ended.
    pub fn move_to(&mut self, number: u64) {
        self.cursor = self.cursor.max(number);
        self.front = self.front.and_then(|front| front.rest_from(self.cursor));
    }

    /// Whether the entries are to be reviewed now. One that was published under a shorter retention than
    /// the `first` can expire behind it, and then has to pin its event before that row is gone.
    pub fn begin_review(&mut self, first: &Waiting, now: Time) -> bool {
        let is_due = first.entry.since() + QUEUE_LIFETIME / 2 <= now
            && self.reviewed_at.is_none_or(|at| at + REVIEWED_EVERY <= now);
        if is_due {
            self.reviewed_at = Some(now);
        }
        is_due
    }

    /// Its stay in the waiting room, unless it has been called.
    pub fn parked(&self) -> Option<Parked> {
        self.parked.filter(|parked| parked.turn.is_none())
    }

    pub fn turn(&self) -> Option<Time> {
        self.parked?.turn
    }

    pub(super) fn park(&mut self, why: Why, context: Context) {
        self.parked = Some(Parked::new(self.parked, why, Some(0), context));
    }

    /// The waiting room lets the stream go at `turn`. Returns when its job is due.
    pub fn call(&mut self, turn: Time) -> Option<Time> {
        self.parked.as_mut().filter(|parked| parked.turn.is_none())?.turn = Some(turn);
        self.wake_up();
        Some(pacing::arrival_for(turn))
    }

    /// Ends a reader's work. The stream is read again at `wake`, if there is one, and with `sleeps`
    /// not sooner for an append. Returns when a job has to be queued for, before the head is stored.
    pub fn rest(&mut self, wake: Option<Time>, sleeps: bool, context: Context) -> Option<Time> {
        self.holder = None;
        self.sleep = wake.filter(|_| sleeps).map(|until| Sleep { until });
        self.parked.take_if(|_| !sleeps);
        let wake = wake.into_iter().chain(self.unpolled_at(context.endpoint)).min()?;
        self.reminder.set(wake, context.now).then_some(())?;
        self.kept_until = self.kept_until.max(wake + DAY);
        Some(wake)
    }

    /// Whether the job that [`Self::rest`] counted on may have been here already.
    pub fn reminder_has_come(&self, now: Time) -> bool {
        self.reminder.has_come(now)
    }

    /// After a step of the clock, a reminder that has come would pass for one that is still to come.
    pub fn forget_spent_reminder(&mut self, now: Time) {
        if self.reminder.has_come(now) {
            self.reminder = Reminder::default();
        }
    }

    pub fn lease(&self) -> Option<&Lease> {
        self.holder.as_ref().map(|holder| &holder.lease)
    }

    pub(super) fn wake_up(&mut self) {
        self.sleep = None;
    }

    /// Such a stream is listed, so that a change to its endpoint can find it.
    pub fn is_stalled(&self) -> bool {
        self.sleep.is_some() || self.is_blocked() || self.parked().is_some()
    }

    /// Whether no job is known to be coming. With entries waiting, one is on its queue or was lost.
    pub fn is_unattended(&self, now: Time) -> bool {
        match &self.holder {
            Some(holder) => holder.lease.has_run_out(now),
            None => {
                self.sleep.is_none_or(|sleep| sleep.until <= now) || !self.reminder.is_pending(now)
            }
        }
    }

    pub fn row_expiry(&self) -> Expiry {
        if self.is_stalled() || self.front.is_some() {
            Expiry::Never
        } else {
            Expiry::At(self.kept_until)
        }
    }

    pub fn note_poll(&mut self, endpoint: &Endpoint, now: Time) {
        if self.unpolled_at(endpoint).is_some_and(|at| at <= now + DAY) {
            self.polled_at = Some(now);
            self.kept_until = self.kept_until.max(now + 3 * DAY);
        }
    }

    /// When a temporary endpoint has surely gone a day without a poll.
    pub fn unpolled_at(&self, endpoint: &Endpoint) -> Option<Time> {
        let last_noted = self.polled_at.unwrap_or(endpoint.id.time());
        (endpoint.mode == Mode::Polling { temporary: true })
            .then_some(last_noted + POLLS_NOTED_EVERY + DAY)
    }
}
