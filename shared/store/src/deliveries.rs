//! Deliveries, and the ranges that find the undelivered ones without reading the rest.

use hookferry_domain::delivery::{Delivery, FailureReason};
use hookferry_domain::event::{EventType, Expiry};
use hookferry_domain::json::is_default;
use hookferry_domain::room::Place;
use hookferry_domain::{Day, EndpointId, EventId, OrgRef, Position, Span};
use hookferry_ports::{Class, Key};
use serde::{Deserialize, Serialize};

use crate::keys::Collection;
use crate::record::Row;
use crate::room::place_row;
use crate::streams::delayed_row;
use crate::{FollowedDelivery, Listing, Record};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DeliveryKey {
    pub endpoint: EndpointId,
    pub event: EventId,
}

impl From<&Delivery> for DeliveryKey {
    fn from(delivery: &Delivery) -> Self {
        Self { endpoint: delivery.endpoint, event: delivery.event }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DeadLetter {
    #[serde(rename = "place")]
    pub position: Position,
    pub delivery: DeliveryKey,
    pub reason: FailureReason,
    /// The rows of earlier releases do not say.
    #[serde(rename = "type", default)]
    pub event_type: Option<EventType>,
    /// It was written after its hour was closed, and is counted by a note.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub counted: bool,
}

impl DeadLetter {
    /// `None` unless the delivery is one.
    pub fn of(delivery: &Delivery) -> Option<Self> {
        Some(Self {
            position: delivery.dead_letter_position()?,
            delivery: delivery.into(),
            reason: delivery.failure_reason()?,
            event_type: Some(delivery.event_type.clone()),
            counted: delivery.counted_by.is_some(),
        })
    }

    pub(crate) fn kept_for_count(&self) -> Expiry {
        Expiry::At(Day::of(self.position.time()).rows_kept_until())
    }
}

/// A row of the list of [troubled deliveries](troubled_deliveries).
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Troubled {
    pub endpoint: EndpointId,
    pub event: EventId,
    /// `false` for a dead letter. The rows of format 2 do not say.
    pub is_waiting: Option<bool>,
    /// The delivery's. A later pause may have ended its wait before any task has rewritten this row.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry_epoch: u32,
}

impl Troubled {
    pub fn key(&self) -> DeliveryKey {
        DeliveryKey { endpoint: self.endpoint, event: self.event }
    }
}

impl Record for Delivery {
    type Owner = OrgRef;
    type Id = DeliveryKey;

    const CLASS: Class = Class::Payload;

    fn class(&self) -> Class {
        if self.may_quote_event() { Self::CLASS } else { Class::Plain }
    }

    fn key(org: &OrgRef, id: &DeliveryKey) -> Key {
        Collection::Deliveries(id.endpoint).key(org, id.event.0, id.event)
    }

    fn row_expiry(&self) -> Expiry {
        Delivery::row_expiry(self)
    }

    fn index(&self, org: &OrgRef) -> Vec<Row> {
        let mut rows = FollowedDelivery::rows(org, self);
        rows.extend(Place::of_delivery(self).map(|place| place_row(org, self.endpoint, place)));
        rows.extend(
            self.delayed_entry().map(|(key, entry)| delayed_row(org, self.endpoint, key, &entry)),
        );
        // The backlog learns from this list that an entry has ended, so there a row lasts as long as the entry may.
        let in_stream = self.streamed.as_ref().map(|_| self.row_expiry());
        let Some(listed_until) = in_stream.or(self.retained_until()).filter(|_| self.is_troubled())
        else {
            return rows;
        };
        let troubled = Collection::Troubled(self.endpoint).key(org, self.event.0, self.event);
        let is_waiting = Some(self.next_attempt_at().is_some());
        let Self { endpoint, event, retry_epoch, .. } = *self;
        let row = Troubled { endpoint, event, is_waiting, retry_epoch };
        rows.push(Row::new(troubled, &row, listed_until));
        if let (Some(letter), Some(expiry)) = (DeadLetter::of(self), self.retained_until()) {
            let (position, expiry) = (letter.position, expiry.max(letter.kept_for_count()));
            for list in [None, Some(self.endpoint)].map(Collection::DeadLetters) {
                rows.push(Row::new(list.key(org, position.0, position), &letter, expiry));
            }
        }
        rows
    }
}

/// By when their events were accepted.
pub fn deliveries(org: &OrgRef, endpoint: EndpointId, span: Span) -> Listing<Delivery> {
    Collection::Deliveries(endpoint).listing(org).during(span, EventId)
}

/// The retrying, failed, restarted and delayed ones among [`deliveries`], in the same order.
pub fn troubled_deliveries(org: &OrgRef, endpoint: EndpointId, span: Span) -> Listing<Troubled> {
    Collection::Troubled(endpoint).listing(org).during(span, EventId)
}

/// Of one endpoint or of all, by when they failed.
pub fn dead_letters(org: &OrgRef, endpoint: Option<EndpointId>, span: Span) -> Listing<DeadLetter> {
    Collection::DeadLetters(endpoint).listing(org).during(span, Position)
}
