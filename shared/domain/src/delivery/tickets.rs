//! Attempts outside the budget: a replay's, a `single` redelivery's, a forced one.
//!
//! A delivery remembers each ticket that it was offered and what it made of it, so that a repeated
//! job or an interrupted replay neither sends twice nor counts twice.

use serde::{Deserialize, Serialize};

use super::{Delivery, DeliveryStatus};
use crate::json::is_default;
use crate::{Place, ReplayId, Time};

const MAX_OPEN: usize = 10;
const MAX_REMEMBERED: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ticket {
    /// The replay or redelivery that issued it.
    pub id: ReplayId,
    pub kind: TicketKind,
    /// Where a replay came upon the delivery. It comes upon it once for each failed attempt.
    #[serde(default, skip_serializing_if = "is_default")]
    pub place: Option<Place>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TicketKind {
    Replay,
    /// Taken wherever a replay's would be, and never sent.
    DryRun,
    Single,
    Forced,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Claim {
    Taken,
    Skipped,
    /// The same replay has dealt with the delivery at another place.
    Seen,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tickets {
    marks: Vec<Mark>,
    /// Tickets up to this one were dealt with and then forgotten.
    #[serde(default, skip_serializing_if = "is_default")]
    forgotten: Option<ReplayId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Mark {
    id: ReplayId,
    #[serde(default, skip_serializing_if = "is_default")]
    place: Option<Place>,
    fate: Fate,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Fate {
    Open,
    Closed,
    Skipped,
}

impl Tickets {
    pub fn open(&self) -> impl Iterator<Item = ReplayId> {
        self.marks.iter().filter(|mark| mark.fate == Fate::Open).map(|mark| mark.id)
    }

    pub fn is_open(&self, id: ReplayId) -> bool {
        self.open().any(|open| open == id)
    }

    pub fn close(&mut self, id: ReplayId) {
        self.close_where(|open| open == id);
    }

    pub fn close_all(&mut self) {
        self.close_where(|_| true);
    }

    fn close_where(&mut self, chosen: impl Fn(ReplayId) -> bool) {
        for mark in self.marks.iter_mut().filter(|mark| mark.fate == Fate::Open && chosen(mark.id))
        {
            mark.fate = Fate::Closed;
        }
    }

    fn recall(&self, ticket: &Ticket) -> Option<Claim> {
        match self.marks.iter().find(|mark| mark.id == ticket.id) {
            Some(mark) if mark.place != ticket.place => Some(Claim::Seen),
            Some(Mark { fate: Fate::Skipped, .. }) => Some(Claim::Skipped),
            Some(_) => Some(Claim::Taken),
            None => (Some(ticket.id) <= self.forgotten).then_some(Claim::Seen),
        }
    }

    fn remember(&mut self, ticket: &Ticket, fate: Fate) {
        if self.marks.len() >= MAX_REMEMBERED
            && let Some(oldest) = self.marks.iter().position(|mark| mark.fate != Fate::Open)
        {
            self.forgotten = self.forgotten.max(Some(self.marks.remove(oldest).id));
        }
        self.marks.push(Mark { id: ticket.id, place: ticket.place, fate });
    }
}

impl Delivery {
    /// Takes or skips a ticket. Offered the same ticket again, it gives the same answer.
    pub fn claim(&mut self, ticket: &Ticket, now: Time) -> Claim {
        if let Some(claim) = self.tickets.recall(ticket) {
            return claim;
        }
        if !self.is_visible(now) {
            return Claim::Seen;
        }
        let most_open = match ticket.kind {
            TicketKind::Replay | TicketKind::DryRun => 1,
            TicketKind::Single | TicketKind::Forced => MAX_OPEN,
        };
        if !self.allows(ticket) || self.tickets.open().count() >= most_open {
            self.skip(ticket);
            return Claim::Skipped;
        }
        let sends = ticket.kind != TicketKind::DryRun;
        self.tickets.remember(ticket, if sends { Fate::Open } else { Fate::Closed });
        Claim::Taken
    }

    /// Notes that a ticket was passed over, unless it has been dealt with.
    pub fn skip(&mut self, ticket: &Ticket) {
        if self.tickets.recall(ticket).is_none() {
            self.tickets.remember(ticket, Fate::Skipped);
        }
    }

    pub(super) fn allows(&self, ticket: &Ticket) -> bool {
        !self.payload_erased
            && (ticket.kind == TicketKind::Forced || self.status() != DeliveryStatus::Delivered)
    }
}
