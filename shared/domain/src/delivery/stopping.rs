//! What a cancellation does to a delivery.
//!
//! Invariant: a cancellation acts on a delivery once, and voids all work that was asked for before
//! it. What a person asks for afterwards is not cancelled again.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Context, Delivery, DeliveryStatus, FailureReason, State, Ticket, TicketKind, Work};
use crate::CancellationId;
use crate::event::Event;
use crate::time::HOUR;

/// After the clock has stepped back, a new cancellation can be dated this much before an earlier one.
const LONGEST_STEP: Duration = HOUR.saturating_mul(2);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Cancelled {
    /// The latest cancellation that has selected the delivery.
    latest: CancellationId,
    /// The latest that changed the delivery's state.
    by: Option<CancellationId>,
    /// The others that have selected it, as far back as the clock may step.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    others: Vec<CancellationId>,
}

impl Cancelled {
    fn has_met(&self, id: CancellationId) -> bool {
        id == self.latest || self.others.contains(&id) || self.is_long_past(id)
    }

    fn is_long_past(&self, id: CancellationId) -> bool {
        id.time() + LONGEST_STEP < self.latest.time()
    }

    fn meet(&mut self, id: CancellationId) {
        let mut others = std::mem::take(&mut self.others);
        others.push(id.min(self.latest));
        self.latest = id.max(self.latest);
        others.retain(|other| !self.is_long_past(*other));
        self.others = others;
    }
}

impl Delivery {
    /// The cancellations in force that select the delivery and have yet to act on it, oldest first.
    pub fn due_cancellations(&self, event: &Event, context: Context) -> Vec<CancellationId> {
        context.stops.selecting(event, self.endpoint).filter(|id| !self.has_met(*id)).collect()
    }

    fn has_met(&self, id: CancellationId) -> bool {
        self.cancelled.as_ref().is_some_and(|cancelled| cancelled.has_met(id))
            || self.backfilled.is_some_and(|it| it.even_cancelled && id.time() < it.by.time())
    }

    pub(super) fn obey_cancellations(&mut self, event: &Event, context: Context) {
        for id in self.due_cancellations(event, context) {
            self.cancel(id, context);
        }
        for ticket in self.resends_of_cancelled(event, context) {
            self.tickets.close(ticket.id, None);
        }
    }

    /// Whether a cancellation has yet to stop something here.
    pub fn has_to_obey(&self, event: &Event, context: Context) -> bool {
        !self.due_cancellations(event, context).is_empty()
            || !self.resends_of_cancelled(event, context).is_empty()
    }

    /// What was delivered stays so, and a resend has to go by the event: by its mark, or until the walk
    /// has made that, by the cancellations in force.
    fn resends_of_cancelled(&self, event: &Event, context: Context) -> Vec<Ticket> {
        let is_cancelled =
            || event.cancelled || context.stops.selecting(event, self.endpoint).next().is_some();
        let leased = self.lease.as_ref().map(|lease| &lease.work);
        let is_stopped = |ticket: &Ticket| {
            let is_leased = matches!(leased, Some(Work::Extra(it)) if it.id == ticket.id);
            ticket.kind == TicketKind::Resend && !is_leased && is_cancelled()
        };
        self.tickets.open_tickets().filter(is_stopped).collect()
    }

    /// A dead letter is cancelled too, or the next replay would send it.
    pub(super) fn cancel(&mut self, id: CancellationId, context: Context) {
        if self.has_met(id) {
            return;
        }
        self.catch_up(context);
        self.tickets.close_all(self.lease.as_ref());
        let was = self.state;
        match &mut self.state {
            State::Waiting { .. } => self.fail(FailureReason::Cancelled, context.now, context),
            State::Failed { reason, .. } if !self.payload_erased => {
                *reason = FailureReason::Cancelled
            }
            State::Failed { .. } | State::Delivered { .. } => {}
        }
        if self.is_cancelled() {
            // Voids a `full` redelivery whose job is on its way.
            self.generation += 1;
        }
        let by = if self.state == was { self.cancelled_by() } else { Some(id) };
        self.cancelled.iter_mut().for_each(|cancelled| cancelled.meet(id));
        self.cancelled.get_or_insert(Cancelled { latest: id, by, others: Vec::new() }).by = by;
    }

    /// Whether a cancellation would find nothing to stop, so that a walk need not write the row.
    pub fn is_over(&self) -> bool {
        self.status() == DeliveryStatus::Delivered && !self.has_open_ticket()
    }

    /// Whether it has an attempt to make, or waits to be polled. A dead letter does neither.
    pub fn needs_payload(&self) -> bool {
        self.settled_at().is_none() || self.has_open_ticket()
    }

    pub fn is_cancelled(&self) -> bool {
        self.failure_reason() == Some(FailureReason::Cancelled)
    }

    pub fn cancelled_by(&self) -> Option<CancellationId> {
        self.cancelled.as_ref()?.by
    }

    pub(super) fn is_barred_by_cancellation(&self, ticket: &Ticket) -> bool {
        self.cancelled.as_ref().is_some_and(|cancelled| ticket.id.time() <= cancelled.latest.time())
            || self.is_cancelled() && !ticket.even_cancelled
    }
}
