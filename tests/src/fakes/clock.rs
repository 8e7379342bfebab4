use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::Time;
use hookferry_ports::Clock;
use tokio::time::Instant;

/// Follows tokio's clock. Where that is paused, it jumps ahead whenever every task is asleep.
#[derive(Clone, Copy)]
pub struct VirtualClock {
    start: Time,
    started: Instant,
}

impl VirtualClock {
    /// 2030-01-01T12:00:00Z.
    pub const START: Time = Time::from_millis(1_893_499_200_000);

    pub fn starting_at(start: Time) -> Self {
        Self { start, started: Instant::now() }
    }

    /// A clock that keeps the same pace, and reads `time` now.
    pub fn set_to(&self, time: Time) -> Self {
        Self { start: time - self.started.elapsed(), ..*self }
    }
}

impl Default for VirtualClock {
    fn default() -> Self {
        Self::starting_at(Self::START)
    }
}

#[async_trait]
impl Clock for VirtualClock {
    fn now(&self) -> Time {
        self.start + self.started.elapsed()
    }

    async fn sleep(&self, duration: Duration) {
        if !duration.is_zero() {
            tokio::time::sleep(duration).await;
        }
    }
}
