//! A deterministic simulation. A seed decides what users do, how receivers answer and which calls
//! fail; then what happened is held against the promises in `docs/guarantees.md`.

mod checks;
mod grants;
mod ledger;
mod moods;
mod operating;
mod streams;
mod sweep;
mod tokens;
mod trace;
mod users;
mod weather;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

pub use grants::{Grants, changes_to_template};
use hookferry_domain::time::{DAY, HOUR};
use hookferry_ports::Random;
use hookferry_service::{Deployment, Keyring};
pub use sweep::{Failure, Sweep, sweep};
use tokio::sync::Notify;
pub use weather::Weather;

use self::checks::{Audit, Broken, Checked};
use self::trace::Trace;
use self::users::Users;
use crate::fakes::{SeededRandom, VirtualClock};
use crate::world::{ENCRYPTION_KEY, Options};
use crate::{World, lock};

/// Longer than any schedule that the users choose.
const DAYS_OF_RETRIES: u32 = 22;

/// To the ports, in one story. A usual one makes a few thousand.
const MOST_CALLS: usize = 1_000_000;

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

impl Summary {
    fn add(&mut self, story: Self) {
        self.tally.extend(story.tally);
        self.grants.extend(story.grants);
        self.digest ^= story.digest;
    }
}

/// With `narrate`, it prints every action, write, message, request and fault.
pub fn simulate(seed: u64, narrate: bool) -> Result<Summary, Failure> {
    let run = || {
        let mut summary = on_virtual_clock(play(seed, narrate))?;
        summary.add(on_virtual_clock(play_streams(seed, narrate))?);
        summary.add(on_virtual_clock(play_operating(seed, narrate))?);
        Checked::Ok(summary)
    };
    match std::panic::catch_unwind(run) {
        Ok(Ok(summary)) => Ok(summary),
        Ok(Err(broken)) => Err(Failure { seed, promise: broken.promise, detail: broken.detail }),
        Err(_) => Err(Failure { seed, promise: "nothing panics", detail: "see above".to_owned() }),
    }
}

fn on_virtual_clock<T>(story: impl Future<Output = T>) -> T {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_time().start_paused(true).build().expect("it needs no I/O").block_on(story)
}

async fn some_world(dice: &SeededRandom, keys: Keyring) -> World {
    World::with(Options {
        seed: dice.within(..),
        start: VirtualClock::START + DAY.mul_f64(dice.fraction()),
        deployment: match dice.happens(0.3) {
            true => Deployment::SingleProcess,
            false => Deployment::Distributed,
        },
        instances: dice.within(1..=3) as usize,
        skew: Duration::from_millis(dice.choose([0, 0, 2, 20, 80])),
        keys,
    })
    .await
}

async fn play_streams(seed: u64, narrate: bool) -> Checked<Summary> {
    let dice = SeededRandom::new(!seed);
    let keys = dice.happens(0.3).then(|| ENCRYPTION_KEY.parse().expect("it is a key"));
    let world = some_world(&dice, keys.unwrap_or_default()).await;
    let grants = grants::needed_in(&world);
    let tally = within_bounds(&world, streams::play(&world, dice, seed, narrate)).await?;
    tokens::check(&world)?;
    let grants = lock(&grants).clone();
    Ok(Summary { tally, grants, digest: digest(&world) })
}

async fn play_operating(seed: u64, narrate: bool) -> Checked<Summary> {
    let dice = SeededRandom::new(seed.rotate_left(21) ^ 2);
    let world = some_world(&dice, Keyring::default()).await;
    let grants = grants::needed_in(&world);
    let tally = within_bounds(&world, operating::play(&world, dice, seed, narrate)).await?;
    let grants = lock(&grants).clone();
    Ok(Summary { tally, grants, digest: digest(&world) })
}

async fn play(seed: u64, narrate: bool) -> Checked<Summary> {
    let dice = SeededRandom::new(seed);
    let world = some_world(&dice, Keyring::default()).await;
    within_bounds(&world, play_in(&world, dice, seed, narrate)).await
}

/// Messages that multiply would otherwise take all of the machine's memory.
async fn within_bounds<T>(world: &World, story: impl Future<Output = Checked<T>>) -> Checked<T> {
    let (mut calls, too_many) = (0, Arc::new(Notify::new()));
    let alarm = too_many.clone();
    world.observe(move |_| {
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

async fn play_in(world: &World, dice: SeededRandom, seed: u64, narrate: bool) -> Checked<Summary> {
    let (trace, weather) = (Trace::of(world, narrate), Weather::random(&dice));
    let grants = grants::needed_in(world);
    let users = Users::arrive(world, dice, narrate).await?;

    let troubled = weather.set_in(world, seed, narrate);
    users.go_about_their_business().await?;
    drain_while_rows_expire(world).await;
    Weather::clear(world);
    let audit = || Audit::new(world, &users.ledger.borrow(), &lock(&trace), &lock(&troubled));
    let mut tally = audit().check_after_trouble(weather.is_calm()).await?;

    // Getting everything back has to work in the same weather.
    let also_troubled = weather.set_in(world, !seed, narrate);
    users.mend_endpoints().await?;
    users.redeliver_unqueued().await?;
    let replayed_at = users.replay_everything().await?;
    world.drain().await;
    audit().check_replayed(replayed_at)?;
    users.redeliver_dead_letters().await?;
    world.drain().await;
    Weather::clear(world);
    lock(&troubled).append(&mut lock(&also_troubled));
    audit().check_after_recovery().await?;

    // Waits can be judged only in calm weather, which few stories have until here.
    world.advance(2 * HOUR).await;
    let calm_since = world.now();
    let has_line = users.pause_with_a_line().await?;
    if has_line {
        world.drain().await;
        audit().check_turns(calm_since)?;
    }
    tally.insert("pauses with deliveries in line", usize::from(has_line));

    tally.extend(tokens::check(world)?);
    tally.insert("runs that failed, died or stalled", lock(&troubled).len());
    let grants = lock(&grants).clone();
    Ok(Summary { tally, grants, digest: digest(world) })
}

async fn drain_while_rows_expire(world: &World) {
    for _ in 0..DAYS_OF_RETRIES {
        if world.queues.next_due().is_some() {
            world.advance(DAY).await;
            world.table.expire(world.now());
        }
    }
    world.drain().await;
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
