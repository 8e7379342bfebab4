//! The presets' published numbers, written out so that no test takes them from the code it checks.

use std::time::Duration;

use hookferry_domain::time::{DAY, SECOND};

pub struct Preset {
    pub name: &'static str,
    pub timeout_seconds: u32,
    pub retry_delays_seconds: &'static [u32],
    pub jitter: f64,
    pub throttle_floor_seconds: u32,
    pub pause_after: Option<Duration>,
    pub pause_after_failures: Option<usize>,
    pub pause_ends_retries: bool,
    pub redelivers_in_full: bool,
    pub rotation_overlap: Duration,
    pub replays_per_day: Option<usize>,
    pub attempt_retention_days: u32,
    pub delivered_retention_days: u32,
    pub failed_retention_days: Option<u32>,
}

pub const STANDARD: Preset = Preset {
    name: "standard",
    timeout_seconds: 5,
    retry_delays_seconds: &[5, 300, 1_800, 7_200, 18_000, 36_000, 36_000],
    jitter: 0.2,
    throttle_floor_seconds: 60,
    pause_after: Some(DAY.saturating_mul(5)),
    pause_after_failures: None,
    pause_ends_retries: false,
    redelivers_in_full: false,
    rotation_overlap: DAY,
    replays_per_day: Some(20),
    attempt_retention_days: 3,
    delivered_retention_days: 30,
    failed_retention_days: Some(30),
};

pub const PERSISTENT: Preset = Preset {
    name: "persistent",
    timeout_seconds: 30,
    retry_delays_seconds: &[60, 240, 960, 3_840, 15_360, 61_440, 245_760],
    jitter: 0.0,
    throttle_floor_seconds: 0,
    pause_after: None,
    pause_after_failures: Some(20),
    pause_ends_retries: false,
    redelivers_in_full: true,
    rotation_overlap: DAY,
    replays_per_day: None,
    attempt_retention_days: 90,
    delivered_retention_days: 90,
    failed_retention_days: None,
};

pub const BRIEF: Preset = Preset {
    name: "brief",
    timeout_seconds: 8,
    retry_delays_seconds: &[60, 300, 900, 3_600],
    jitter: 0.0,
    throttle_floor_seconds: 0,
    pause_after: None,
    pause_after_failures: None,
    pause_ends_retries: true,
    redelivers_in_full: true,
    rotation_overlap: Duration::ZERO,
    replays_per_day: None,
    attempt_retention_days: 30,
    delivered_retention_days: 30,
    failed_retention_days: Some(30),
};

/// How late a retry may be on an idle system.
pub const LATENESS: Duration = Duration::from_secs(2);

impl Preset {
    pub fn attempts_allowed(&self) -> usize {
        self.retry_delays_seconds.len() + 1
    }

    /// Checks the wait before retry number `retry`, counted from 0, where nothing else is longer
    /// than `floor`.
    #[track_caller]
    pub fn assert_wait(&self, retry: usize, floor: Duration, waited: Duration) {
        let delay = self.retry_delays_seconds[retry] * SECOND;
        let shortest = delay.mul_f64(1.0 - self.jitter).max(floor);
        let longest = delay.mul_f64(1.0 + self.jitter).max(floor) + LATENESS;
        assert!(
            (shortest..=longest).contains(&waited),
            "retry {retry} came after {waited:?}, not {shortest:?} to {longest:?}"
        );
    }
}
