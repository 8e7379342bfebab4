//! Which events a cancellation means.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::endpoint::Subscriptions;
use crate::event::Event;
use crate::json::is_default;
use crate::time::{MINUTE, WORKER_LIFETIME};
use crate::{CancellationId, EndpointId, EventId, Invalid, Span, Time, Window, check_label};

/// Of one organization, and of the operator. Every attempt is checked against each.
const MAX_IN_FORCE: usize = 100;

/// An hour, and what the instances' clocks may differ by.
const LONGEST_STEP_BACK: Duration = MINUTE.saturating_mul(61);

/// What a person says to cancel.
#[derive(Clone, Default)]
pub struct Choice {
    pub event: Option<EventId>,
    pub span: Span,
    pub event_type: Option<String>,
    pub tag: Option<String>,
    pub channel: Option<String>,
    pub endpoint: Option<EndpointId>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    pub id: CancellationId,
    /// Bounds when the events were accepted.
    pub window: Window,
    /// No `until` was given, so it means all that was accepted before it, whatever the clock said then.
    #[serde(default, skip_serializing_if = "is_default")]
    pub open_ended: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub event: Option<EventId>,
    /// One pattern.
    #[serde(default, skip_serializing_if = "is_default")]
    pub types: Option<Subscriptions>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub tag: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub channel: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub endpoint: Option<EndpointId>,
}

/// The open-ended selections that have been withdrawn within the last minute, each with the time.
///
/// A worker may still go by one, and would take a new event for one from before a step of the clock. So
/// new events go on saying that they came later.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Withdrawn(Vec<(CancellationId, Time)>);

impl Withdrawn {
    pub fn take_from(&mut self, in_force: &mut Vec<Selection>, id: CancellationId, now: Time) {
        self.0.retain(|(_, at)| now < *at + WORKER_LIFETIME);
        let taken = in_force.extract_if(.., |selection| selection.id == id);
        self.0.extend(taken.filter(|selection| selection.open_ended).map(|_| (id, now)));
    }

    pub fn lately(&self, now: Time) -> impl Iterator<Item = CancellationId> {
        self.0.iter().filter(move |(_, at)| now < *at + WORKER_LIFETIME).map(|(id, _)| *id)
    }
}

impl Selection {
    pub fn new(id: CancellationId, choice: Choice) -> Result<Self, Invalid> {
        let Choice { event, span, event_type, tag, channel, endpoint } = choice;
        let narrows = span.since.or(span.until).is_some()
            || [&event_type, &tag, &channel].iter().any(|it| it.is_some());
        let window = match (event, span.since) {
            (Some(_), _) if narrows => {
                return Err(Invalid::new(
                    "event_id",
                    "cannot be given with since, until, type, tag or channel",
                ));
            }
            (Some(event), _) => Window { since: event.time(), until: event.time() },
            (None, Some(_)) => Window::for_recovery(span.since, span.until, id.time())?,
            (None, None) => return Err(Invalid::new("since", "or event_id is required")),
        };
        tag.as_deref().map(|tag| check_label("tag", tag)).transpose()?;
        channel.as_deref().map(|channel| check_label("channel", channel)).transpose()?;
        let types = event_type.map(Subscriptions::of_type_field).transpose()?;
        let open_ended = event.is_none() && span.until.is_none();
        Ok(Self { id, window, open_ended, event, types, tag, channel, endpoint })
    }

    /// The times that the selected events' ids can have. After the clock has stepped back, the ids of
    /// earlier events lie in the future.
    pub fn reach(&self) -> Window {
        let beyond = if self.open_ended { LONGEST_STEP_BACK } else { Duration::ZERO };
        Window { until: self.window.until + beyond, ..self.window }
    }

    /// Whether an event that is stored while this is in force has to say that it came later. After a step
    /// of the clock, its id would not show that.
    pub fn must_spare(&self, event: &Event) -> bool {
        self.open_ended && self.selects_event(event)
    }

    pub fn selects_event<Data>(&self, event: &Event<Data>) -> bool {
        self.reach().contains(event.id.time())
            && !event.published_after.contains(&self.id)
            && self.event.is_none_or(|id| id == event.id)
            && self.types.as_ref().is_none_or(|types| types.include(&event.event_type))
            && self.tag.as_ref().is_none_or(|tag| event.tags.contains(tag))
            && self.channel.as_ref().is_none_or(|channel| event.channels.contains(channel))
    }

    pub fn selects_endpoint(&self, endpoint: EndpointId) -> bool {
        self.endpoint.is_none_or(|own| own == endpoint)
    }

    /// Whether it cancels the event for all endpoints, or for one that the event goes to.
    pub fn cancels<Data>(&self, event: &Event<Data>) -> bool {
        self.selects_event(event) && self.endpoint.is_none_or(|own| event.recipient(own).is_some())
    }

    pub fn put_in_force(&self, in_force: &mut Vec<Self>) -> Result<(), Invalid> {
        if in_force.len() >= MAX_IN_FORCE {
            let param = if self.event.is_some() { "event_id" } else { "since" };
            let problem = format!(
                "cannot be cancelled yet: {MAX_IN_FORCE} cancellations are in force. Try again in a minute"
            );
            return Err(Invalid::new(param, problem));
        }
        in_force.push(self.clone());
        Ok(())
    }

    /// A publish that overlapped the request may store its event after the walk has passed.
    pub fn needed_until(&self) -> Time {
        if self.event.is_some() { self.id.time() } else { self.window.until + WORKER_LIFETIME }
    }
}
