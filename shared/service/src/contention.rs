//! Pacing for loops that read, decide, and write only if nothing has changed.

use std::time::Duration;

use hookferry_ports::Fault;

use crate::Core;

/// Together about eight seconds of waiting.
const MAX_LOSSES: u32 = 48;
const LONGEST_WAIT: Duration = Duration::from_millis(400);

pub struct Contention<'a> {
    core: &'a Core,
    losses: u32,
}

impl Core {
    pub fn contention(&self) -> Contention<'_> {
        Contention { core: self, losses: 0 }
    }
}

impl Contention<'_> {
    /// Call it when another writer came first. It waits a random, growing time, or gives up.
    pub async fn lost(&mut self) -> Result<(), Fault> {
        self.losses += 1;
        if self.losses > MAX_LOSSES {
            return Err(Fault::unavailable("the table", "too many writers at once for one record"));
        }
        if self.losses > 1 {
            let longest = Duration::from_millis(1 << self.losses).min(LONGEST_WAIT);
            self.core.clock.sleep(longest.mul_f64(self.core.random.fraction())).await;
        }
        Ok(())
    }
}
