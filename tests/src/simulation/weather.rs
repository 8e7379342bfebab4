//! How badly the platform behaves.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookferry_domain::time::SECOND;
use hookferry_ports::Clock;

use crate::fakes::SeededRandom;
use crate::world::{Call, Fate};
use crate::{World, lock};

/// A message is left in peace after this, so that only a bug takes one to a dead-letter queue.
const TROUBLED_RECEIVES: u32 = 5;

/// A service that has just failed is likely to fail again.
const RELAPSE_RATE: f64 = 0.4;

/// Long enough to outlast a lease.
const LONGEST_STALL: Duration = Duration::from_secs(45);

#[derive(Clone, Copy, Debug)]
pub struct Weather {
    /// The share of calls that fail, stall or kill their run.
    pub fault_rate: f64,
    /// See [`Disorder`](crate::fakes::Disorder).
    pub disorder_rate: f64,
    /// The most that any other call takes each way.
    pub latency: Duration,
}

impl Weather {
    pub(super) fn random(dice: &SeededRandom) -> Self {
        if dice.happens(0.1) {
            return Self { fault_rate: 0.0, disorder_rate: 0.0, latency: Duration::ZERO };
        }
        Self {
            fault_rate: dice.choose([0.0, 0.005, 0.02, 0.05]),
            disorder_rate: dice.choose([0.0, 0.05, 0.3]),
            latency: Duration::from_millis(dice.choose([0, 5, 40, 300])),
        }
    }

    pub(super) fn is_calm(self) -> bool {
        self.fault_rate == 0.0 && self.disorder_rate == 0.0 && self.latency.is_zero()
    }

    /// Returns the numbers of the runs that it troubles, as it does so.
    pub fn set_in(self, world: &World, seed: u64, narrate: bool) -> Arc<Mutex<BTreeSet<u64>>> {
        let (dice, clock) = (SeededRandom::new(seed.rotate_left(32) ^ 1), world.clock.clone());
        let troubled = Arc::<Mutex<BTreeSet<u64>>>::default();
        let runs = troubled.clone();
        world.disorder.set_rate(self.disorder_rate);
        world.intercept(move |run, call| {
            let rate = match lock(&runs).contains(&run.number) {
                _ if run.receives > TROUBLED_RECEIVES => 0.0,
                true => RELAPSE_RATE,
                false => self.fault_rate,
            };
            let fate = if dice.happens(rate) {
                let fate = trouble(&dice);
                lock(&runs).insert(run.number);
                if narrate {
                    println!("{} run {} meets {fate:?}", clock.now(), run.number);
                }
                fate
            } else {
                Fate::Lag(dice.duration(self.latency), dice.duration(self.latency))
            };
            match (call, fate) {
                // Promises are about when a request starts, not about the network's delay.
                (Call::Request(_), Fate::Lag(_, after)) => Fate::Lag(Duration::ZERO, after),
                _ => fate,
            }
        });
        troubled
    }

    pub fn clear(world: &World) {
        world.disorder.set_rate(0.0);
        world.stop_intercepting();
    }
}

fn trouble(dice: &SeededRandom) -> Fate {
    let stall = SECOND * dice.within(1..=LONGEST_STALL.as_secs()) as u32;
    dice.choose([
        Fate::FailBefore,
        Fate::FailPartly,
        Fate::FailAfter,
        Fate::DieBefore,
        Fate::DieAfter,
        Fate::Lag(stall, Duration::ZERO),
        Fate::Lag(Duration::ZERO, stall),
    ])
}
