//! The events that were published, and the cancellations that were meant for them.

use hookferry_domain::{EndpointId, EventId, Time};

use super::{Endpoint, Exchange, Timeline};

/// The tag that cancellations select by.
pub const WRONG: &str = "wrong";

#[derive(Clone)]
pub struct Publication {
    pub tenant: usize,
    pub event_type: &'static str,
    pub region: &'static str,
    /// Whether the region is also its channel.
    pub has_channel: bool,
    /// Occurs in this payload and in no other, and holds the publication's index.
    pub mark: String,
    pub data: String,
    /// Of this event alone.
    pub tag: Option<String>,
    pub is_wrong: bool,
    pub ordering_key: Option<String>,
    /// By the service's clock.
    pub deliver_at: Option<Time>,
    pub envelope: bool,
    pub has_key: bool,
    pub breaks_schema: bool,
    /// The items of a batch that was accepted whole share this number.
    pub request: usize,
    pub asked: Time,
    /// The earliest that it may be sent.
    pub due: Time,
    /// Its id, and when that was first told.
    pub accepted: Option<(EventId, Time)>,
    pub erasure: Option<Exchange>,
    /// It has an external id and a retention of one hour. Its erasure is asked for by that, and never answered.
    pub is_brief: bool,
}

impl Publication {
    pub fn tags(&self) -> Vec<&str> {
        self.tag.as_deref().into_iter().chain(self.is_wrong.then_some(WRONG)).collect()
    }

    pub fn was_accepted_by(&self, time: Time) -> bool {
        self.accepted.is_some_and(|(_, at)| at <= time)
    }

    /// Its publisher gave up, and does not know whether it is stored.
    pub fn is_in_doubt(&self) -> bool {
        self.accepted.is_none() && !self.breaks_schema
    }
}

#[derive(Clone, Default)]
pub struct Selection {
    /// `None` for all.
    pub tenant: Option<usize>,
    pub event: Option<EventId>,
    pub since: Option<Time>,
    pub until: Option<Time>,
    pub only_orders: bool,
    pub only_wrong: bool,
    pub endpoint: Option<EndpointId>,
}

#[derive(Clone)]
pub struct Cancellation {
    pub selection: Selection,
    pub exchange: Exchange,
    /// The events that were accepted in the instant in which it was asked for, and before it.
    pub just_before: Vec<EventId>,
    /// `false` if it was refused in the end, after a try that may have taken effect.
    pub accepted: bool,
}

impl Cancellation {
    fn matches(&self, publication: &Publication, event: EventId, endpoint: &Endpoint) -> bool {
        let it = &self.selection;
        it.tenant.is_none_or(|own| own == publication.tenant)
            && it.event.is_none_or(|own| own == event)
            && it.since.is_none_or(|since| since <= event.time())
            && it.until.is_none_or(|until| event.time() <= until)
            && (!it.only_orders || publication.event_type.starts_with("order."))
            && (!it.only_wrong || publication.is_wrong)
            && it.endpoint.is_none_or(|own| own == endpoint.id)
    }

    pub fn may_select(&self, it: &Publication, event: EventId, endpoint: &Endpoint) -> bool {
        // Once the clock has stepped back, a later event can lie before an `until` that was named.
        let is_earlier = it.asked <= self.exchange.answered || self.selection.until.is_some();
        self.matches(it, event, endpoint) && is_earlier
    }

    /// Whether the event was published by then, and the delivery was not asked for afterwards.
    pub fn surely_selects(&self, it: &Publication, to: &Endpoint, timeline: &Timeline) -> bool {
        let Some((event, at)) = it.accepted else { return false };
        let Self { selection, exchange, just_before, accepted } = self;
        *accepted
            && self.matches(it, event, to)
            && (at < exchange.asked || just_before.contains(&event))
            && (selection.endpoint.is_none() || to.was_subscribed_to(it))
            // An `until` is at most the time of the request, and an erasure takes the tags away.
            && (selection.until.is_none() || event.time() <= timeline.service_time(exchange.asked))
            && (!selection.only_wrong || it.erasure.is_none())
    }
}
