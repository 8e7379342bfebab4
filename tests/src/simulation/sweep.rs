//! Many seeds, on all cores.

use std::fmt;
use std::ops::Range;
use std::sync::Mutex;

use super::{Grants, Tally, simulate};
use crate::lock;

#[derive(Debug, PartialEq, Eq)]
pub struct Failure {
    pub seed: u64,
    pub promise: &'static str,
    pub detail: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { seed, promise, detail } = self;
        writeln!(f, "seed {seed} broke \"{promise}\": {detail}")?;
        write!(
            f,
            "  to reproduce it: cargo run -p hookferry-tests --bin simulate -- --explain {seed}"
        )
    }
}

#[derive(Default)]
pub struct Sweep {
    pub passed: u64,
    /// Lowest seed first.
    pub failures: Vec<Failure>,
    pub tally: Tally,
    pub grants: Grants,
}

/// Begins no more seeds once `most_failures` have failed.
pub fn sweep(seeds: Range<u64>, most_failures: usize) -> Sweep {
    let (seeds, total) = (Mutex::new(seeds), Mutex::new(Sweep::default()));
    let next = || lock(&seeds).next().filter(|_| lock(&total).failures.len() < most_failures);
    let work = || {
        while let Some(seed) = next() {
            let (result, mut total) = (simulate(seed, false), lock(&total));
            match result {
                Ok(summary) => {
                    total.passed += 1;
                    total.grants.extend(summary.grants);
                    for (what, count) in summary.tally {
                        *total.tally.entry(what).or_default() += count;
                    }
                }
                Err(failure) => {
                    // A long sweep's failures are worth having before its end.
                    eprintln!("seed {seed} failed: {}", failure.promise);
                    total.failures.push(failure);
                }
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(work);
        }
    });
    let mut total = std::mem::take(&mut *lock(&total));
    total.failures.sort_by_key(|failure| failure.seed);
    total
}
