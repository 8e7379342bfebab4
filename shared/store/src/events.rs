//! Events, their tags, and idempotency records.

use hookferry_domain::event::{Event, Expiry};
use hookferry_domain::idempotency::{IdempotencyKey, Remembered};
use hookferry_domain::{EventId, OrgRef, Time, derived_ulid, fingerprint};
use hookferry_ports::Key;

use crate::keys::Collection;
use crate::record::Row;
use crate::{Listing, Record, Span};

impl Record for Event {
    type Owner = OrgRef;
    type Id = EventId;

    fn key(org: &OrgRef, id: &EventId) -> Key {
        Collection::Events.key(org, id.0, id)
    }

    fn row_expiry(&self) -> Expiry {
        Event::row_expiry(self)
    }

    fn index(&self, org: &OrgRef) -> Vec<Row> {
        let key = |tag| Collection::Tags.key(org, self.id.0, tagged(tag, self.id));
        self.tags.iter().map(|tag| Row::new(key(tag), &self.id, self.expiry())).collect()
    }
}

/// A tag is any text, so its hash stands for it in a key.
fn tagged(tag: &str, event: EventId) -> String {
    format!("{}/{event}", fingerprint(&[tag]))
}

pub fn events(org: &OrgRef, span: Span) -> Listing<Event> {
    span.narrow(Collection::Events.listing(org), EventId)
}

pub fn tagged_events(org: &OrgRef, tag: &str, span: Span) -> Listing<EventId> {
    span.narrow(Collection::Tags.listing(org), |id| tagged(tag, EventId(id)))
}

/// Without an organization, it is the operator's own.
impl Record for Remembered {
    type Owner = Option<OrgRef>;
    type Id = IdempotencyKey;

    fn key(org: &Option<OrgRef>, key: &IdempotencyKey) -> Key {
        let hash = fingerprint(&[key.as_str()]);
        match org {
            Some(org) => {
                Collection::Idempotency.key(org, derived_ulid(Time::EPOCH, &[&hash]), hash)
            }
            None => crate::keys::key("idempotency", hash),
        }
    }

    fn row_expiry(&self) -> Expiry {
        Expiry::At(self.expires_at)
    }
}
