//! A seed's third story: an operator who cancels, halts and backfills, among endpoints of every mode and
//! in the same weather, and who then reads the audit log and the usage.

mod accounts;
mod sending;
mod users;

use std::cell::RefCell;
use std::time::Duration;

use hookferry_domain::time::{DAY, HOUR, SECOND};
use hookferry_domain::{EventId, Time};
use serde_json::Value;

use super::checks::{Checked, ensure};
use super::ledger::Exchange;
use super::trace::Trace;
use super::{Tally, Weather};
use crate::fakes::SeededRandom;
use crate::world::Client;
use crate::{World, lock};

const ORGANIZATIONS: [&str; 2] = ["default", "acme"];
const RETRY_DELAYS_SECONDS: [u32; 2] = [2, 1_200];

/// Stands in the value of every header, which is a credential.
const CREDENTIAL: &str = "a-credential";

#[derive(Clone)]
struct Endpoint {
    organization: &'static str,
    id: String,
    /// `None` if it is polled.
    url: Option<String>,
    created: Exchange,
    /// The stored events that were asked for, and when.
    backfills: Vec<(Time, Exchange)>,
    /// When each poll was made, and what it got.
    polls: Vec<(Exchange, String)>,
}

#[derive(Clone)]
struct Publication {
    organization: &'static str,
    id: EventId,
    event_type: &'static str,
    tag: &'static str,
    /// The event's `data`, by which a request or a poll shows that it carries the event.
    mark: String,
    published: Exchange,
}

#[derive(Clone)]
struct Cancellation {
    /// `None` for all.
    organization: Option<&'static str>,
    asked: Value,
    exchange: Exchange,
}

/// What the users did, and were told had been done.
#[derive(Clone, Default)]
struct Ledger {
    endpoints: Vec<Endpoint>,
    publications: Vec<Publication>,
    cancellations: Vec<Cancellation>,
    /// From when each halt was acknowledged to when its release was first asked for.
    halts: Vec<(Time, Option<Time>)>,
    /// The audit log's actions, each with a text that only its entry has.
    changes: Vec<(&'static str, String)>,
    serial: usize,
}

struct Story<'a> {
    world: &'a World,
    dice: SeededRandom,
    narrate: bool,
    ledger: RefCell<Ledger>,
}

impl Story<'_> {
    fn client(&self, organization: &str) -> Client {
        self.world.with_organization(organization)
    }
}

pub async fn play(world: &World, dice: SeededRandom, seed: u64, narrate: bool) -> Checked<Tally> {
    let (trace, weather) = (Trace::of(world, narrate), Weather::random(&dice));
    let story = Story::begin(world, dice, narrate).await?;

    let troubled = weather.set_in(world, seed, narrate);
    story.go_about_business().await?;
    story.release().await?;
    // Longer than a message is held up.
    story.lull(DAY / 2 + HOUR).await;
    Weather::clear(world);
    story.consume_everything().await?;
    // Not to the end: a polled stream's last job comes when its events expire.
    story.lull(DAY / 2 + HOUR).await;

    let is_untroubled = lock(&troubled).is_empty();
    let mut tally = story.check_sending(lateness(weather, is_untroubled), is_untroubled).await?;
    let deliveries = story.count_deliveries().await;

    let also_troubled = weather.set_in(world, !seed, narrate);
    story.delete_something().await?;
    for _ in 0..2 {
        story.lull(DAY).await;
    }
    world.drain().await;
    Weather::clear(world);
    lock(&troubled).append(&mut lock(&also_troubled));

    let (trace, troubled) = (lock(&trace).clone(), lock(&troubled).clone());
    tally.extend(story.check_audit_log().await?);
    story.check_usage(deliveries, &trace, &troubled).await?;
    let (refusals, dead) = (world.refusals(), world.queues.dead_letters());
    ensure!("no call is one that AWS refuses", refusals.is_empty(), "{refusals:?}");
    ensure!("no message is dead-lettered", dead.is_empty(), "{dead:?}");
    Ok(tally)
}

/// How long after a worker last asked whether it may send its request can leave: as long as the answer
/// takes, which is up to four reads. A lease bounds that, however they stall.
fn lateness(weather: Weather, is_untroubled: bool) -> Duration {
    if is_untroubled { 8 * weather.latency } else { 8 * SECOND }
}
