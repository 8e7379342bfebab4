//! Three lifetimes, which a delivery's record has to keep apart:
//!
//! - how long the API shows the delivery: [`Delivery::is_visible`];
//! - how long the table keeps its row, which is longer: [`Delivery::row_expiry`];
//! - how long its event must be kept for it: [`Delivery::pin`].

use std::time::Duration;

use super::{Delivery, DeliveryStatus, State};
use crate::event::{Expiry, QUEUE_LIFETIME};
use crate::time::HOUR;
use crate::{ReplayId, Time};

/// An attempt that is due this close to the end of its event's retention may well run after that end.
const USUAL_LATENESS: Duration = HOUR.saturating_mul(12);

impl Delivery {
    /// When the policy's retention of the delivery ends. `None` once the delivery is pruned.
    pub fn retained_until(&self) -> Option<Expiry> {
        (!self.pruned).then_some(match self.state {
            State::Waiting { .. } => Expiry::Never,
            State::Delivered { expires_at, .. } => Expiry::At(expires_at),
            State::Failed { expiry, .. } => expiry,
        })
    }

    /// When the last of the attempts still to be made is due. A ticket is due when it is issued.
    fn last_attempt_due(&self) -> Option<Time> {
        self.tickets.open().map(ReplayId::time).chain(self.next_attempt_at()).max()
    }

    /// Invariant: a delivery never expires while it has an attempt to make.
    fn visible_until(&self) -> Expiry {
        match self.last_attempt_due() {
            Some(_) => Expiry::Never,
            None => self.retained_until().unwrap_or(Expiry::At(Time::EPOCH)),
        }
    }

    pub fn is_visible(&self, now: Time) -> bool {
        !self.visible_until().has_passed(now)
    }

    /// Invariant: the row outlasts the event's row and the delivery's last job. A recipient with no
    /// row counts as not yet attempted, so an expired delivery would otherwise be sent again, and a
    /// repeated job needs the row to queue what follows.
    pub fn row_expiry(&self) -> Expiry {
        let last_change = self.settled_at().max(self.attempts.last().map(|last| last.time()));
        let job_gone_at = last_change.map_or(Time::EPOCH, |at| at + QUEUE_LIFETIME);
        let event_gone_at = self.event_gone_at();
        self.visible_until().max(Expiry::At(event_gone_at.max(job_gone_at)))
    }

    fn event_gone_at(&self) -> Time {
        self.event_retention.row_kept_until(self.first_due(), self.streamed.is_some())
    }

    /// Until when the event has to be kept for this delivery, if the event's own retention may not
    /// be enough. A pin is written into the event's row, so an ordinary delivery has none.
    pub fn pin(&self) -> Option<Expiry> {
        // What joins its stream again may wait there for a whole retention more.
        let has_rejoined = self.streamed.is_some()
            && (self.generation > 0 || self.tickets.open().next().is_some());
        if self.last_attempt_due().is_some_and(|due| has_rejoined || self.may_outlast_event(due)) {
            return Some(Expiry::Never);
        }
        let settled_until = self.settled_at().and(self.retained_until());
        settled_until.filter(|expiry| *expiry > Expiry::At(self.event_retention.0))
    }

    /// Whether an attempt that is due then may find its event hidden, or its event's row gone.
    fn may_outlast_event(&self, due: Time) -> bool {
        due + USUAL_LATENESS > self.event_retention.0 || due + QUEUE_LIFETIME > self.event_gone_at()
    }

    /// Removes a dead letter, unless it awaits a replay attempt. Says whether it was removed.
    pub fn prune(&mut self) -> bool {
        let is_dead_letter = self.status() == DeliveryStatus::Failed && !self.pruned;
        let prunable = is_dead_letter && self.last_attempt_due().is_none();
        if prunable {
            self.pruned = true;
            self.last_response = None;
        }
        prunable
    }
}
