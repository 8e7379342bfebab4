//! Sending one delivery again because a person asked.

use super::{Context, Delivery, DeliveryStatus, State, Ticket, TicketKind, Work};
use crate::ReplayId;
use crate::policy::Redelivery;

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
    #[error("Too many redeliveries of this delivery are waiting to be sent.")]
    TooManyWaiting,
}

impl Delivery {
    /// The work that a redelivery comes to. It changes nothing until [`Self::take_up`].
    pub fn plan_redelivery(
        &self,
        id: ReplayId,
        force: bool,
        context: Context,
    ) -> Result<Work, NotRedeliverable> {
        let extra = |kind| Work::Extra(Ticket { id, kind, place: None });
        let work = match (self.status(), context.policy.redelivery) {
            _ if context.endpoint.is_paused() => return Err(NotRedeliverable::EndpointPaused),
            _ if self.payload_erased => return Err(NotRedeliverable::PayloadErased),
            (DeliveryStatus::Pending, _) => return Err(NotRedeliverable::Pending),
            (DeliveryStatus::Delivered, _) if !force => return Err(NotRedeliverable::Delivered),
            (DeliveryStatus::Delivered, _) => extra(TicketKind::Forced),
            (_, Redelivery::Single) => extra(TicketKind::Single),
            (_, Redelivery::Full) => Work::Scheduled { budget: self.budget + 1, attempt: 0 },
        };
        let mut trial = self.clone();
        trial.take_up(&work, context);
        if trial.awaits(&work) { Ok(work) } else { Err(NotRedeliverable::TooManyWaiting) }
    }

    /// Makes the change that a job was queued for. The request that queued the job and the job
    /// itself both call it, and whichever comes second changes nothing.
    pub fn take_up(&mut self, work: &Work, context: Context) {
        self.catch_up(context);
        match work {
            Work::Extra(ticket) => drop(self.claim(ticket, context.now)),
            Work::Scheduled { budget, .. } if *budget == self.budget + 1 => self.restart(context),
            Work::Scheduled { .. } => {}
        }
    }

    fn restart(&mut self, context: Context) {
        let settled_for_good = self.status() == DeliveryStatus::Delivered || self.payload_erased;
        if settled_for_good || !self.is_visible(context.now) {
            return;
        }
        self.state = State::Waiting { due: context.now };
        self.budget += 1;
        self.attempts_used = 0;
        self.attempts_allowed = context.policy.attempts_allowed();
        self.last_response = None;
        self.retry_epoch = context.endpoint.retry_epoch;
    }
}
