//! The endpoints: their settings over time, and what people did about each.

use std::time::Duration;

use hookferry_domain::{EndpointId, EventId, Time};
use serde_json::Value;

use super::{Exchange, Publication, in_force};

/// How long a batch may wait to fill, at most.
pub const BATCH_WAIT: Duration = Duration::from_secs(5);

pub const PATHS: [&str; 2] = ["/a", "/b"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Parallel,
    Ordered,
    Batched,
    Polling,
}

#[derive(Clone)]
pub struct Endpoint {
    pub id: EndpointId,
    /// Its place in the ledger.
    pub index: usize,
    pub tenant: usize,
    /// All its URLs begin with this.
    pub origin: String,
    pub mode: Mode,
    /// In a stream mode, what has used up its schedule stays first in line.
    pub blocks: bool,
    pub has_breaker: bool,
    /// In order, and never overlapping. `None` is its deletion.
    pub versions: Vec<(Exchange, Option<Settings>)>,
    pub notes: Notes,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub url: String,
    pub subscription: &'static str,
    /// The only region whose events it wants.
    pub region: Option<&'static str>,
    /// The value of its one custom header.
    pub token: String,
    /// That header comes from a transformation's variable.
    pub is_transformed: bool,
    pub rate_limit: Option<usize>,
    /// What verifies its signatures, or lets its consumer poll.
    pub key: String,
    /// The key before that, its rotation, and for how long it was to go on signing.
    pub retired: Option<(String, Exchange, Duration)>,
}

#[derive(Clone, Default)]
pub struct Notes {
    pub backfills: Vec<Backfill>,
    /// Those that were not refused.
    pub skips: Vec<(EventId, Exchange)>,
    /// When each poll was made, and the page that it got.
    pub polls: Vec<(Exchange, Value)>,
    /// When an acknowledgement was answered, and the last sequence number that it covered.
    pub acknowledged: Vec<(Time, u64)>,
    /// Whether each was accepted. The others met a fault, and may have been.
    pub queued_tests: Vec<bool>,
    /// Its streams were left with nothing in their way, so they are empty by then.
    pub emptied_by: Option<Time>,
}

#[derive(Clone, Copy)]
pub struct Backfill {
    pub since: Time,
    pub exchange: Exchange,
    /// `false` if it was refused in the end, after a try that may have taken effect.
    pub accepted: bool,
}

impl Endpoint {
    pub fn current(&self) -> Option<&Settings> {
        self.versions.last()?.1.as_ref()
    }

    pub fn is_stream(&self) -> bool {
        self.mode != Mode::Parallel
    }

    /// The key of the stream that the event joins. Tests and operational events have no publication.
    pub fn stream_of<'a>(&self, publication: Option<&'a Publication>) -> Option<&'a str> {
        publication?.ordering_key.as_deref().filter(|_| self.mode == Mode::Ordered)
    }

    /// Every state that may have been in force at some time from `from` to `to`.
    pub fn possible(&self, from: Time, to: Time) -> impl Iterator<Item = Option<&Settings>> {
        let unborn = (from <= self.versions[0].0.answered).then_some(None);
        unborn.into_iter().chain(in_force(&self.versions, from, to).map(Option::as_ref))
    }

    pub fn may_be_limited(&self, from: Time, to: Time) -> bool {
        self.possible(from, to).flatten().any(|it| it.rate_limit.is_some())
    }

    pub fn surely_wants(&self, publication: &Publication, from: Time, to: Time) -> bool {
        self.possible(from, to).all(|it| it.is_some_and(|it| it.wants(publication)))
    }

    /// Whether it wanted the event throughout a publish that was accepted.
    pub fn was_subscribed_to(&self, publication: &Publication) -> bool {
        publication
            .accepted
            .is_some_and(|it| self.surely_wants(publication, publication.asked, it.1))
    }

    /// Whether the publish or a backfill may have given it the event by the time `by`.
    pub fn may_get(&self, publication: &Publication, event: EventId, by: Time) -> bool {
        let may_want = |from, to| self.possible(from, to).flatten().any(|it| it.wants(publication));
        may_want(publication.asked, publication.accepted.map_or(by, |(_, at)| at))
            || self.notes.backfills.iter().any(|Backfill { since, exchange, .. }| {
                *since <= event.time()
                    && event.time() <= exchange.answered
                    && exchange.asked <= by
                    && may_want(exchange.asked, by)
            })
    }
}

impl Settings {
    fn wants(&self, publication: &Publication) -> bool {
        publication.event_type.starts_with(self.subscription.trim_end_matches('*'))
            && self.region.is_none_or(|region| {
                region == publication.region
                    && (publication.has_channel || !self.selects_by_channel())
            })
    }

    /// Otherwise it finds its region with a filter on the data.
    pub fn selects_by_channel(&self) -> bool {
        self.url.ends_with(PATHS[0])
    }
}
