//! Three lifetimes, which a delivery's record has to keep apart:
//!
//! - how long the API shows the delivery: [`Delivery::is_visible`];
//! - how long the table keeps its row, which is longer: [`Delivery::row_expiry`];
//! - how long its event must be kept for it: [`Delivery::pin`].

use std::time::Duration;

use super::{Context, Delivery, FailureReason, State};
use crate::attempt::Attempt;
use crate::event::{Expiry, QUEUE_LIFETIME};
use crate::time::{DAY, HOUR};
use crate::{Position, ReplayId, Time};

/// An attempt that is due this close to the end of its event's retention may well run after that end.
const USUAL_LATENESS: Duration = HOUR.saturating_mul(12);

/// What has waited this long is no longer something that its publisher just saw fail.
const LONG_WAIT: Duration = HOUR;

/// How long people have to notice that a long wait has ended in a dead letter, and to replay it.
const TIME_TO_NOTICE: Duration = DAY.saturating_mul(7);

impl Delivery {
    /// Retention runs from acceptance, so a long wait could use it up and leave nothing to be seen.
    pub(super) fn dead_letter_expiry(
        &self,
        reason: FailureReason,
        at: Time,
        context: Context,
    ) -> Expiry {
        let by_policy = Expiry::from(context.policy.failed_expiry(self.first_due()));
        // A pause dates its dead letters by its own time, however much later they are written.
        let written_at = at.max(context.now);
        let has_waited =
            matches!(reason, FailureReason::Expired | FailureReason::EndpointUnavailable)
                || written_at > self.first_due() + LONG_WAIT;
        let noticed_by = Expiry::At(written_at + TIME_TO_NOTICE);
        if has_waited { by_policy.max(noticed_by) } else { by_policy }
    }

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
        // An attempt can be recorded weeks after it was made, and the statistics then still need the row.
        let last_change = last_change.max(self.counted_by.map(|trail| trail.time()));
        let job_gone_at = last_change.map_or(Time::EPOCH, |at| at + QUEUE_LIFETIME);
        let needed_until = self.quoted_until.unwrap_or(Time::EPOCH).max(self.event_gone_at());
        self.visible_until().max(Expiry::At(needed_until.max(job_gone_at)))
    }

    /// An erasure finds the attempts that quote a payload through their delivery's row. Another delivery can
    /// keep the event for much longer than this one lasts, so the row has to stay as long as those attempts.
    pub(super) fn outlast(&mut self, attempt: &Attempt) {
        if attempt.may_quote_event() && attempt.expires_at > self.event_gone_at() {
            self.quoted_until = self.quoted_until.max(Some(attempt.expires_at));
        }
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
        if self
            .last_attempt_due()
            .is_some_and(|due| has_rejoined || self.renewed || due > self.last_safe_time())
        {
            return Some(Expiry::Never);
        }
        let settled_until = self.settled_at().and(self.retained_until());
        settled_until.filter(|expiry| *expiry > Expiry::At(self.event_retention.0))
    }

    /// An attempt that is due later than this may find its event hidden, or its event's row gone.
    fn last_safe_time(&self) -> Time {
        (self.event_retention.0 - USUAL_LATENESS).min(self.event_gone_at() - QUEUE_LIFETIME)
    }

    /// From when on a step would pin the event. `None` if it is pinned.
    pub(crate) fn renewal_due(&self) -> Option<Time> {
        (self.pin() != Some(Expiry::Never)).then(|| self.last_safe_time())
    }

    /// A due time says nothing of how long a delivery is parked or its server is off, so the present
    /// has to be compared with the event's retention too.
    pub(super) fn renew(&mut self, now: Time) {
        self.renewed =
            self.last_attempt_due().is_some() && (self.renewed || now > self.last_safe_time());
    }

    /// Removes the dead letter at `position`, unless it awaits a replay attempt.
    pub(super) fn prune(&mut self, position: Position) {
        if self.dead_letter_position() == Some(position) && self.last_attempt_due().is_none() {
            self.pruned = true;
            self.last_response = None;
        }
    }
}
