//! New ids, in the order they were made.

use std::sync::Mutex;

use hookferry_domain::{Ulid, ulid_at};
use hookferry_ports::Clock;

use crate::lock;

#[derive(Default)]
pub(crate) struct Ids {
    last: Mutex<Ulid>,
}

impl Ids {
    /// Within a millisecond each id is a random step above the last, so that lists keep the order
    /// of events and the low bits still pick a shard evenly.
    pub fn next(&self, clock: &dyn Clock, random: u128) -> Ulid {
        let mut last = lock(&self.last);
        // The top random bit starts clear, which leaves room for every step.
        let fresh = ulid_at(clock.now(), random >> (128 - Ulid::RAND_BITS + 1));
        let step = (1 << 16) + (random >> 80);
        *last =
            if fresh.timestamp_ms() == last.timestamp_ms() { Ulid(last.0 + step) } else { fresh };
        *last
    }
}
