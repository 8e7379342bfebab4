//! The promises, checked whenever the world has come to rest.

mod deliveries;
mod health;
mod pauses;
mod remains;
mod repeats;
mod replays;
mod requests;

use std::collections::BTreeSet;
use std::time::Duration;

use hookferry_domain::attempt::Attempt;
use hookferry_domain::delivery::{Ticket, TicketKind, Work};
use hookferry_domain::{EventId, Time};
use hookferry_ports::{Job, Metric};

use super::Tally;
use super::ledger::{Endpoint, Ledger, Tenant};
use super::trace::Trace;
use crate::World;
use crate::fakes::Received;
use crate::world::Run;

/// Enough for a request to return and its attempt to be logged, at the worst latency.
const TIME_TO_LOG: Duration = Duration::from_secs(2);

pub struct Broken {
    pub promise: &'static str,
    pub detail: String,
}

pub type Checked<T = ()> = Result<T, Broken>;

macro_rules! ensure {
    ($promise:expr, $holds:expr, $($detail:tt)+) => {
        if !$holds {
            let (promise, detail) = ($promise, format!($($detail)+));
            return Err($crate::simulation::checks::Broken { promise, detail });
        }
    };
}
pub(super) use ensure;

/// A request, as its receiver saw it and as its sender did.
struct Sent {
    received: Received,
    run: Run,
    /// Its endpoint's index in the ledger.
    endpoint: usize,
    event: EventId,
    /// `None` for a direct test.
    work: Option<Work>,
    logged: Option<(Time, Attempt)>,
    troubled: bool,
}

/// Whether a request's run failed, died or stalled, or ran out of time after sharing a read that stalled.
pub fn is_troubled(run: &Run, request: &Received, troubled: &BTreeSet<u64>) -> bool {
    troubled.contains(&run.number)
        || request.ends_at + TIME_TO_LOG >= run.started_at + run.function.time_limit()
}

pub struct Audit<'a> {
    world: &'a World,
    ledger: Ledger,
    trace: Trace,
    /// In the order they were sent.
    sent: Vec<Sent>,
    any_trouble: bool,
}

impl<'a> Audit<'a> {
    pub fn new(world: &'a World, ledger: &Ledger, trace: &Trace, troubled: &BTreeSet<u64>) -> Self {
        let join = |(received, run): (Received, &Run)| Sent {
            endpoint: (ledger.endpoints.iter().position(|it| received.url.starts_with(&it.origin)))
                .expect("every URL is some endpoint's"),
            event: received.id().parse().expect("an event's id"),
            work: match &run.job {
                Some(Job::Attempt(job)) => Some(job.work.clone()),
                _ => None,
            },
            logged: trace.logged.get(&run.number).cloned(),
            troubled: is_troubled(run, &received, troubled),
            run: run.clone(),
            received,
        };
        let sent = world.receivers.all().into_iter().zip(&trace.senders).map(join).collect();
        let any_trouble = !troubled.is_empty();
        Self { world, ledger: ledger.clone(), trace: trace.clone(), sent, any_trouble }
    }

    /// `calm` means that the platform has been prompt and faultless.
    pub async fn check_after_trouble(&self, calm: bool) -> Checked<Tally> {
        self.check_repeats()?;
        self.check_remains().await?;
        self.check_outcomes().await?;
        self.check_health().await?;
        self.check_pauses()?;
        self.check_missed_since().await?;
        self.check_replay_counts().await?;
        if calm {
            self.check_turns(Time::EPOCH)?;
            self.check_punctuality()?;
        }
        Ok(self.tally())
    }

    pub async fn check_after_recovery(&self) -> Checked {
        self.check_requests()?;
        self.check_repeats()?;
        self.check_remains().await?;
        self.check_recovered()?;
        self.check_nothing_pending().await?;
        self.check_replay_counts().await?;
        self.check_health().await
    }

    fn tally(&self) -> Tally {
        let count = |chosen: fn(&Sent) -> bool| self.sent.iter().filter(|it| chosen(it)).count();
        let metric = |metric| self.world.metric(metric) as usize;
        let publications = self.ledger.publications.iter();
        Tally::from([
            ("events accepted", publications.clone().filter(|it| it.accepted.is_some()).count()),
            ("payloads erased", publications.filter(|it| it.erasure.is_some()).count()),
            (
                "organizations deleted",
                self.ledger.tenants.iter().filter(|it| it.is_deleted).count(),
            ),
            ("policies changed", self.ledger.tenants.iter().map(|it| it.policies.len() - 1).sum()),
            ("requests", self.sent.len()),
            ("requests never logged", count(|it| it.work.is_some() && it.logged.is_none())),
            ("requests outside the schedule", count(|it| matches!(it.work, Some(Work::Extra(_))))),
            ("requests signed with Ed25519", count(|it| it.signature().starts_with("v1a,"))),
            ("requests transformed", count(|it| it.received.header("x-type").is_some())),
            ("operational events sent", count(|it| it.received.body.contains("hookferry."))),
            ("waits for a rate limit", metric(Metric::AttemptsDeferred)),
            ("dead letters", metric(Metric::DeliveriesFailed)),
            ("automatic pauses", metric(Metric::EndpointsPaused)),
            (
                "deliveries that joined a replay late",
                count(|it| {
                    matches!(
                        it.work,
                        Some(Work::Extra(Ticket { kind: TicketKind::Replay, position: None, .. }))
                    )
                }),
            ),
            ("emails", self.trace.emails.len()),
        ])
    }

    fn tenant(&self, endpoint: &Endpoint) -> &Tenant {
        &self.ledger.tenants[endpoint.tenant]
    }

    fn sent_to(&self, endpoint: &Endpoint) -> impl Iterator<Item = &Sent> + Clone {
        let id = endpoint.id;
        self.sent.iter().filter(move |sent| self.ledger.endpoints[sent.endpoint].id == id)
    }
}

impl Sent {
    fn signature(&self) -> &str {
        self.received.header("webhook-signature").unwrap_or_default()
    }
}

impl std::fmt::Display for Sent {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { received: Received { url, at, .. }, run, event, work, .. } = self;
        write!(f, "run {}'s request for {event} to {url} at {at} ({work:?})", run.number)
    }
}
