//! How long a delivery lasts, and how long it needs its event.

use super::{Delivery, DeliveryStatus, State};
use crate::Time;
use crate::event::{Expiry, QUEUE_LIFETIME};
use crate::time::HOUR;

impl Delivery {
    /// When its retention ends, whatever replay attempt it may await. `None` once it is pruned.
    pub fn retained_until(&self) -> Option<Expiry> {
        (!self.pruned).then_some(match self.state {
            State::Waiting { .. } => Expiry::Never,
            State::Delivered { expires_at, .. } => Expiry::At(expires_at),
            State::Failed { expiry, .. } => expiry,
        })
    }

    /// The latest time that one of the attempts still to be made is due.
    fn latest_due(&self) -> Option<Time> {
        self.tickets.open().map(crate::ReplayId::time).chain(self.next_attempt_at()).max()
    }

    fn expiry(&self) -> Expiry {
        match self.latest_due() {
            Some(_) => Expiry::Never,
            None => self.retained_until().unwrap_or(Expiry::At(Time::EPOCH)),
        }
    }

    pub fn is_visible(&self, now: Time) -> bool {
        !self.expiry().has_passed(now)
    }

    /// The row outlasts its event's. Without it, the event's list of recipients would make an
    /// expired or pruned delivery look new. It also outlasts the job that last changed it, which
    /// needs it to queue what follows if it has to come again.
    pub fn row_expiry(&self) -> Expiry {
        let last_change = self.settled_at().max(self.attempts.last().map(|last| last.time()));
        let job_gone_at = last_change.map_or(Time::EPOCH, |at| at + QUEUE_LIFETIME);
        let event_gone_at = self.event_retention.row_kept_until(self.event);
        self.expiry().max(Expiry::At(event_gone_at.max(job_gone_at)))
    }

    /// Until when the delivery needs its event, if the event's own retention may not be enough.
    /// Taking a hold rewrites the event, so an ordinary delivery takes none.
    pub fn hold(&self) -> Option<Expiry> {
        let retained_until = self.event_retention.0;
        let row_kept_until = self.event_retention.row_kept_until(self.event);
        let outlasts =
            |due| due + 12 * HOUR > retained_until || due + QUEUE_LIFETIME > row_kept_until;
        match self.state {
            _ if self.latest_due().is_some_and(outlasts) => Some(Expiry::Never),
            State::Waiting { .. } => None,
            _ => self.retained_until().filter(|expiry| *expiry > Expiry::At(retained_until)),
        }
    }

    /// Removes a dead letter, unless it awaits a replay attempt. Says whether it did.
    pub fn prune(&mut self) -> bool {
        let prunable =
            self.status() == DeliveryStatus::Failed && !self.pruned && self.latest_due().is_none();
        if prunable {
            self.pruned = true;
            self.last_response = None;
        }
        prunable
    }
}
