//! A seed's second story: one organization whose endpoints are ordered, batched, polled, holding or
//! rate-limited, in the same weather. It is judged by what receivers and consumers saw.

mod checks;
mod order;
mod users;

use std::cell::RefCell;

use hookferry_domain::time::{DAY, HOUR};
use hookferry_domain::{EventId, Time};
use serde_json::Value;

use super::checks::Checked;
use super::ledger::Exchange;
use super::trace::Trace;
use super::{Tally, Weather};
use crate::fakes::SeededRandom;
use crate::world::Client;
use crate::{World, lock};

const RETENTION_DAYS: u32 = 2;
const KEYS: [Option<&str>; 3] = [None, Some("a"), Some("b ü")];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Ordered,
    Batched,
    Polling,
    Holding,
    Limited,
}

struct Endpoint {
    kind: Kind,
    blocks: bool,
    path: String,
    url: String,
    /// With the endpoint's secret as its key.
    consumer: Client,
    notes: RefCell<Notes>,
}

/// What people did about an endpoint, and what its consumer was told.
#[derive(Default)]
struct Notes {
    /// Asked for, whatever the answer.
    skipped: Vec<EventId>,
    sent_again_at: Vec<Time>,
    /// When each poll was made, and the page that it got.
    polls: Vec<(Exchange, Value)>,
    /// When an acknowledgement was answered, and the last sequence number that it covered.
    acknowledged: Vec<(Time, u64)>,
}

struct Publication {
    key: Option<&'static str>,
    /// When it was published, or for a delayed event when it is due.
    asked: Time,
    is_delayed: bool,
    /// Counts the requests. The items of one batch share a number.
    request: usize,
    accepted: Option<(EventId, Time)>,
    erased_at: Option<Time>,
}

struct Story<'a> {
    world: &'a World,
    dice: SeededRandom,
    narrate: bool,
    attempts_allowed: usize,
    endpoints: Vec<Endpoint>,
    /// Each one's index is its event's `data`.
    publications: RefCell<Vec<Publication>>,
    /// When a lull ended that was long enough for all to expire and for sequences to start again.
    new_era_at: RefCell<Option<Time>>,
}

pub async fn play(world: &World, dice: SeededRandom, seed: u64, narrate: bool) -> Checked<Tally> {
    let (trace, weather) = (Trace::of(world, narrate), Weather::random(&dice));
    let loses_messages = !weather.is_calm() && dice.happens(0.2);
    let story = Story::begin(world, dice, narrate).await?;

    weather.set_in(world, seed, narrate);
    story.go_about_business(loses_messages).await?;
    story.mend().await?;
    if loses_messages {
        // Until the retries that were scheduled are due, nothing is overdue.
        world.advance(3 * HOUR).await;
        story.nudge().await?;
    }
    // Longer than a message is held up.
    world.advance(DAY / 2 + HOUR).await;
    Weather::clear(world);
    story.consume_everything().await?;
    world.drain().await;

    let trace = lock(&trace).clone();
    story.check(&trace, weather.is_calm()).await
}
