//! The rate limit's gate, and the turns of the jobs that it refuses.

use std::time::Duration;

use hookferry_domain::Time;
use hookferry_domain::pacing::{is_in_turn, may_start, time_of_turn, turns_gone, wait_before_gate};
use proptest::prelude::*;

use crate::seeded;

#[test]
fn late_in_a_second_a_worker_waits_for_the_next() {
    for (now, wait) in [(5_000, 0), (5_699, 0), (5_700, 300), (5_999, 1)] {
        assert_eq!(wait_before_gate(Time::from_millis(now)), Duration::from_millis(wait), "{now}");
    }
}

#[test]
fn only_a_job_in_the_second_of_its_turn_may_try_the_gate_later() {
    let turn = time_of_turn(10 * 50 + 1, 50);
    let table = [(9_750, false), (10_000, true), (10_799, true), (10_800, false), (11_750, false)];
    for (now, expected) in table {
        assert_eq!(is_in_turn(turn, Time::from_millis(now)), expected, "{now}");
    }
    assert!(!is_in_turn(Time::from_millis(9_500), Time::from_millis(10_750)));
}

#[test]
fn a_request_starts_only_while_it_can_arrive_in_the_second_of_its_gate() {
    for (now, expected) in [(10_000, true), (10_899, true), (10_900, false), (11_000, false)] {
        assert_eq!(may_start(10, Time::from_millis(now)), expected, "{now}");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn turns_fill_each_second_from_the_next_on(limit in 1..=500u32, now in 0..4_000_000_000_000i64, ahead in 0..5_000i64) {
        let now = Time::from_millis(now);
        let due = time_of_turn(turns_gone(limit, now) + 1 + ahead, limit);
        let tries_at = due + wait_before_gate(due);
        prop_assert_eq!(tries_at.millis(), (now.seconds() + 1 + ahead / i64::from(limit)) * 1_000);
    }
}
