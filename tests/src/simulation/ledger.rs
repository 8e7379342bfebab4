//! What the users asked for and what they were told. Nothing here comes from inside the service.

use std::time::Duration;

use hookferry_domain::{EndpointId, EventId, Time};
use serde::Deserialize;

use crate::world::Client;

#[derive(Clone, Default)]
pub struct Ledger {
    pub tenants: Vec<Tenant>,
    pub endpoints: Vec<Endpoint>,
    pub publications: Vec<Publication>,
    pub asks: Vec<Ask>,
    /// The replays and recoveries that were accepted: who may read each, and where.
    pub tasks: Vec<(Client, String)>,
    /// The deliveries that were found pending with the queues empty, likewise.
    pub unqueued: Vec<(Client, String)>,
}

/// An organization, from its creation to its deletion. Its successor has the same id.
#[derive(Clone)]
pub struct Tenant {
    pub id: String,
    pub client: Client,
    pub owner: String,
    /// In order, and never overlapping.
    pub policies: Vec<(Exchange, Policy)>,
    pub receives_operations: bool,
    pub has_pruned: bool,
    pub is_deleted: bool,
}

/// What the checks need of the policy that the API reported.
#[derive(Clone, Deserialize)]
pub struct Policy {
    pub retry_delays_seconds: Vec<u32>,
    pub jitter: f64,
    pub throttle_floor_seconds: u32,
    pub svix_headers: bool,
    pub degrade_after_failures: usize,
    pub pause_after_failures: Option<usize>,
    pub pause_after_seconds: Option<u32>,
    pub delivered_retention_days: u32,
}

/// From when a request was first made to when it was acknowledged.
#[derive(Clone, Copy, Debug)]
pub struct Exchange {
    pub asked: Time,
    pub answered: Time,
}

#[derive(Clone)]
pub struct Endpoint {
    pub id: EndpointId,
    pub tenant: usize,
    /// All its URLs begin with this.
    pub origin: String,
    pub rate_limit: Option<usize>,
    /// In order, and never overlapping. `None` is its deletion.
    pub versions: Vec<(Exchange, Option<Settings>)>,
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
    /// What verifies its signatures.
    pub key: String,
    /// The key before that, its rotation, and for how long it was to go on signing.
    pub retired: Option<(String, Exchange, Duration)>,
}

#[derive(Clone)]
pub struct Publication {
    pub tenant: usize,
    pub event_type: &'static str,
    pub region: &'static str,
    /// Occurs in this payload and in no other.
    pub mark: String,
    pub data: String,
    pub tag: Option<String>,
    pub envelope: bool,
    pub has_key: bool,
    pub breaks_schema: bool,
    pub asked: Time,
    /// Its id, and when that was first told.
    pub accepted: Option<(EventId, Time)>,
    pub erasure: Option<Exchange>,
}

/// A person's request to send again. `None` stands for all.
#[derive(Clone)]
pub struct Ask {
    pub kind: AskKind,
    pub at: Time,
    pub tenant: Option<usize>,
    pub endpoint: Option<EndpointId>,
    pub event: Option<EventId>,
    pub accepted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AskKind {
    Replay,
    DryRun,
    Redelivery,
    ForcedRedelivery,
}

impl Endpoint {
    pub fn current(&self) -> Option<&Settings> {
        self.versions.last()?.1.as_ref()
    }

    /// Every state that may have been in force at some time from `from` to `to`.
    pub fn possible(&self, from: Time, to: Time) -> impl Iterator<Item = Option<&Settings>> {
        let unborn = (from <= self.versions[0].0.answered).then_some(None);
        unborn.into_iter().chain(in_force(&self.versions, from, to).map(Option::as_ref))
    }
}

impl Tenant {
    /// Every policy that may have been in force at some time from `from` to `to`.
    pub fn policies(&self, from: Time, to: Time) -> impl Iterator<Item = &Policy> {
        in_force(&self.policies, from, to)
    }
}

/// A change may apply once it is asked for, and must once it is acknowledged.
fn in_force<T>(versions: &[(Exchange, T)], from: Time, to: Time) -> impl Iterator<Item = &T> {
    let ends = versions.iter().skip(1).map(|(change, _)| change.answered).chain([from]);
    let spans = versions.iter().zip(ends);
    spans.filter(move |((change, _), end)| change.asked <= to && from <= *end).map(|(it, _)| &it.1)
}

impl Settings {
    pub fn wants(&self, publication: &Publication) -> bool {
        publication.event_type.starts_with(self.subscription.trim_end_matches('*'))
            && self.region.is_none_or(|region| region == publication.region)
    }
}

impl Ledger {
    /// Those that have not been deleted.
    pub fn live_endpoints(&self) -> impl Iterator<Item = &Endpoint> {
        self.endpoints.iter().filter(|endpoint| endpoint.current().is_some())
    }

    pub fn endpoint(&self, id: EndpointId) -> &Endpoint {
        self.endpoints.iter().find(|endpoint| endpoint.id == id).expect("every endpoint is noted")
    }

    pub fn publication_in(&self, body: &str) -> Option<&Publication> {
        self.publications.iter().find(|publication| body.contains(&publication.mark))
    }
}
