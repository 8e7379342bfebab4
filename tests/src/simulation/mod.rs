//! A deterministic simulation. A seed decides what users do, how receivers answer and which calls
//! fail; then what happened is held against the promises in `docs/guarantees.md`.

mod checks;
mod features;
mod grants;
mod ledger;
mod moods;
mod story;
mod sweep;
mod tokens;
mod trace;
mod users;
mod weather;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

pub use grants::{Grants, changes_to_template, needed_in};
use hookferry_domain::time::DAY;
use hookferry_ports::Random;
use hookferry_service::Deployment;
pub use sweep::{Failure, Sweep, sweep};
use tokio::sync::Notify;
pub use weather::{Platform, Weather};

use self::checks::{Broken, Checked};
use self::features::{Feature, Features};
use crate::fakes::{SeededRandom, VirtualClock};
use crate::world::{ENCRYPTION_KEY, Options};
use crate::{World, lock};

/// To the ports, in so long a time. A usual story makes a few thousand in all.
const MOST_CALLS: usize = 300_000;
const COUNTED_FOR: Duration = DAY.saturating_mul(7);

/// How often each thing worth testing came about.
pub type Tally = BTreeMap<&'static str, usize>;

/// A run in which every promise held.
#[derive(Debug, PartialEq, Eq)]
pub struct Summary {
    pub tally: Tally,
    /// What the functions' calls would need on AWS.
    pub grants: Grants,
    /// Of every row, request and email.
    pub digest: u64,
}

/// With `narrate`, it prints every action, write, message, request and fault.
pub fn simulate(seed: u64, narrate: bool) -> Result<Summary, Failure> {
    let run = || {
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().start_paused(true).build().expect("it needs no I/O");
        runtime.block_on(play(seed, narrate))
    };
    match std::panic::catch_unwind(run) {
        Ok(Ok(summary)) => Ok(summary),
        Ok(Err(broken)) => Err(Failure { seed, promise: broken.promise, detail: broken.detail }),
        Err(_) => Err(Failure { seed, promise: "nothing panics", detail: "see above".to_owned() }),
    }
}

async fn play(seed: u64, narrate: bool) -> Checked<Summary> {
    let dice = SeededRandom::new(seed);
    let features = Features::random(&dice);
    let is_sealed = features.has(Feature::Sealing) || features.has(Feature::Moves);
    let keys = is_sealed.then(|| ENCRYPTION_KEY.parse().expect("it is a key"));
    let world = World::with(Options {
        seed: dice.within(..),
        start: VirtualClock::START + DAY.mul_f64(dice.fraction()),
        deployment: match dice.happens(if features.has(Feature::Downtime) { 0.75 } else { 0.3 }) {
            true => Deployment::SingleProcess,
            false => Deployment::Distributed,
        },
        instances: dice.within(1..=3) as usize,
        skew: Duration::from_millis(dice.choose([0, 0, 2, 20, 80])),
        keys: keys.unwrap_or_default(),
    })
    .await;
    let grants = grants::needed_in(&world);
    let tally = within_bounds(&world, story::tell(&world, dice, features, narrate)).await?;
    let grants = lock(&grants).clone();
    Ok(Summary { tally, grants, digest: digest(&world) })
}

/// Messages that multiply would otherwise take all of the machine's memory.
async fn within_bounds<T>(world: &World, story: impl Future<Output = Checked<T>>) -> Checked<T> {
    let (mut calls, too_many) = (0, Arc::new(Notify::new()));
    let (alarm, mut since) = (too_many.clone(), world.now());
    world.observe(move |observed| {
        // Replays go on looking at their attempts for as long as a hold lasts, which can be weeks.
        if observed.run.started_at > since + COUNTED_FOR {
            (calls, since) = (0, observed.run.started_at);
        }
        calls += 1;
        if calls == MOST_CALLS {
            alarm.notify_one();
        }
    });
    tokio::select! {
        biased;
        () = too_many.notified() => Err(Broken { promise: "work stays in proportion", detail: format!("{MOST_CALLS} calls") }),
        ended = story => ended,
    }
}

fn digest(world: &World) -> u64 {
    let mut hasher = DefaultHasher::new();
    for row in world.table.rows() {
        (row.key, row.value, row.revision.0).hash(&mut hasher);
    }
    for request in world.receivers.all() {
        (request.at, request.url, request.headers, request.body).hash(&mut hasher);
    }
    for email in world.emails() {
        email.text.hash(&mut hasher);
    }
    hasher.finish()
}
