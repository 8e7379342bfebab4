//! Sending one delivery again because a person asked.

use super::{Context, Delivery, DeliveryStatus, Input, State, Ticket, TicketKind, Work};
use crate::policy::Redelivery;
use crate::time::WORKER_LIFETIME;
use crate::{ReplayId, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotRedeliverable {
    #[error("The endpoint is paused. Resume it first.")]
    EndpointPaused,
    #[error("The delivery is pending: its first attempt is on its way.")]
    Pending,
    #[error("The delivery was delivered. Set force to send it again all the same.")]
    Delivered,
    #[error("The event's payload was erased.")]
    PayloadErased,
    #[error("The event was cancelled, or is not yet due. Only its publisher can send it.")]
    Withheld,
    #[error("Too many redeliveries of this delivery are waiting to be sent.")]
    TooManyWaiting,
    #[error("The service's clock has stepped back to before the cancellation. Try again later.")]
    BeforeCancellation,
}

impl Delivery {
    /// The work that a redelivery comes to. Nothing changes until that work is asked for.
    pub fn plan_redelivery(
        &self,
        id: ReplayId,
        force: bool,
        context: Context,
    ) -> Result<Work, NotRedeliverable> {
        let forced = Ticket { id, kind: TicketKind::Forced, position: None, even_cancelled: true };
        let work = match (self.status(), context.policy.redelivery) {
            _ if context.endpoint.is_paused() => return Err(NotRedeliverable::EndpointPaused),
            _ if self.payload_erased => return Err(NotRedeliverable::PayloadErased),
            (DeliveryStatus::Pending, _) if self.may_lack_its_job(context.now) => Work::FIRST,
            (DeliveryStatus::Pending, _) => return Err(NotRedeliverable::Pending),
            // It is first in line, and keeps its place and its budget.
            (DeliveryStatus::Retrying, _) if self.streamed.is_some() => self.next_scheduled(),
            (DeliveryStatus::Delivered, _) if !force => return Err(NotRedeliverable::Delivered),
            (DeliveryStatus::Delivered, _) => Work::Extra(forced),
            (_, Redelivery::Single) => self.once_more(id),
            (_, Redelivery::Full) => {
                Work::Scheduled { generation: self.generation + 1, attempt: 0 }
            }
        };
        if matches!(&work, Work::Extra(ticket) if self.is_barred_by_cancellation(ticket)) {
            return Err(NotRedeliverable::BeforeCancellation);
        }
        let mut trial = self.clone();
        trial.step(Input::Asked(&work), context);
        if trial.awaits(&work) { Ok(work) } else { Err(NotRedeliverable::TooManyWaiting) }
    }

    /// A publish that dies between storing its event and queueing the jobs leaves deliveries that no
    /// worker ever touches. Their first job can be queued at no risk: a repeat sends nothing twice.
    fn may_lack_its_job(&self, now: Time) -> bool {
        let untouched = self.state == State::Waiting { due: self.first_due() };
        untouched
            && self.lease.is_none()
            && self.parked().next().is_none()
            && self.first_due() + WORKER_LIFETIME <= now
    }

    /// Makes the change that a job was queued for. If both the request and its job call it, whichever comes
    /// second changes nothing.
    pub(super) fn take_up(&mut self, work: &Work, context: Context) {
        match work {
            Work::Extra(ticket) => drop(self.claim(ticket, context.now)),
            Work::Scheduled { generation, .. } if *generation == self.generation + 1 => {
                self.restart(context)
            }
            Work::Scheduled { .. } => {}
        }
    }

    fn restart(&mut self, context: Context) {
        let settled_for_good = self.status() == DeliveryStatus::Delivered || self.payload_erased;
        if settled_for_good || !self.is_visible(context.now) {
            return;
        }
        self.state = State::Waiting { due: context.now };
        self.generation += 1;
        self.attempts_used = 0;
        self.attempts_allowed = context.policy.attempts_allowed();
        self.last_response = None;
        self.retry_epoch = context.endpoint.notes.retry_epoch;
    }
}
