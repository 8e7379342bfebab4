//! Folding an attempt log into health.

use std::time::Duration;

use hookferry_domain::delivery::Context;
use hookferry_domain::endpoint::{Endpoint, Notes, PauseReason};
use hookferry_domain::exchange::Outcome;
use hookferry_domain::health::EndpointStatus::{Active, Degraded, Paused};
use hookferry_domain::health::{
    Change, Entry, Failure, Health, InFlight, Look, MAX_PROVISIONAL_SUCCESSES, SLOW_AFTER,
};
use hookferry_domain::policy::{Policy, Preset};
use hookferry_domain::time::{HOUR, SECOND};
use hookferry_domain::{AttemptId, Time};
use proptest::prelude::*;

use crate::fixtures::{START, at, endpoint, id};

/// An attempt: when it started, how long it took, and its status.
type Made = (Time, Duration, u16);

struct Watch {
    endpoint: Endpoint,
    health: Health,
    policy: Policy,
}

impl Watch {
    fn new(failures: Option<u32>, seconds: Option<u64>) -> Self {
        let policy = Policy {
            pause_after_failures: failures,
            pause_after_seconds: seconds,
            pause_on_410: true,
            ..Preset::Persistent.policy()
        };
        Self { endpoint: endpoint(), health: Health::default(), policy }
    }

    /// Looks at what is logged of `attempts` by `now`, as the health function does.
    fn look(&mut self, attempts: &[Made], now: Time) -> Option<Time> {
        let thresholds = Context {
            endpoint: &self.endpoint,
            policy: &self.policy,
            stops: &Default::default(),
            now,
        }
        .into();
        let entry = |&(start, took, status): &Made| match status {
            200 => Entry::Success(id(start)),
            _ => Entry::Failure(Failure {
                id: id(start),
                outcome: Outcome::Status(status),
                ended_at: start + took,
                thresholds,
            }),
        };
        let (logged, under_way): (Vec<Made>, Vec<Made>) =
            attempts.iter().partition(|it| it.0 + it.1 <= now);
        let log: Vec<Entry> = logged.iter().map(entry).collect();
        let slow = under_way.iter().filter(|it| it.0 + SLOW_AFTER <= now);
        let slow: Vec<_> =
            slow.map(|it| InFlight { attempt: id(it.0), until: it.0 + 38 * SECOND }).collect();

        let look = Look { policy: &self.policy, now, reports_operations: false };
        let behind =
            |entry: &&Entry| matches!(entry, Entry::Success(it) if *it <= self.health.checkpoint());
        let success: Option<AttemptId> = log.iter().rfind(behind).map(Entry::id);
        self.health.rewind(&self.endpoint, success, look);
        let rest = &log[log.partition_point(|entry| entry.id() <= self.health.checkpoint())..];
        self.health.fold(&mut self.endpoint, rest, &slow, look)
    }

    fn owed(&self) -> Vec<Change> {
        self.health.notices.owed().iter().map(|notice| notice.change).collect()
    }
}

fn each_second(statuses: &[u16]) -> Vec<Made> {
    (0..).zip(statuses).map(|(second, status)| (at(second), Duration::ZERO, *status)).collect()
}

#[test]
fn logs_lead_to_these_states() {
    use PauseReason::{FailingTooLong, Gone, TooManyFailures};
    let table: [(&[u16], _, _, _); 7] = [
        (&[500, 200], (Some(3), None), Active, None),
        (&[500, 500, 200, 500, 500], (Some(3), None), Degraded, None),
        (&[200, 500, 500, 500], (Some(3), None), Paused, Some(TooManyFailures)),
        (&[500, 500, 500, 200], (Some(3), None), Paused, Some(TooManyFailures)),
        (&[500, 500, 500], (None, Some(3)), Degraded, None),
        (&[500, 500, 500, 500], (None, Some(3)), Paused, Some(FailingTooLong)),
        (&[200, 410], (None, None), Paused, Some(Gone)),
    ];
    for (statuses, (failures, seconds), status, reason) in table {
        let mut watch = Watch::new(failures, seconds);
        assert_eq!(watch.look(&each_second(statuses), START + HOUR), None);
        let found =
            (watch.health.status(&watch.endpoint), watch.endpoint.pause.map(|it| it.reason));
        assert_eq!(found, (status, reason), "{statuses:?}");
    }
}

#[test]
fn a_pause_waits_until_no_success_can_appear_within_its_run() {
    let hanging = (START + SECOND / 2, HOUR, 200);
    let table = [
        (Watch::new(Some(2), None), None, at(4)),
        (Watch::new(Some(2), None), Some(hanging), hanging.0 + 38 * SECOND),
        (Watch::new(None, Some(1)), None, at(39)),
    ];
    for (mut watch, slow, certain_at) in table {
        let attempts = [each_second(&[500, 500]), Vec::from_iter(slow)].concat();
        assert_eq!(watch.look(&attempts, at(2)), Some(certain_at));
        assert_eq!((watch.endpoint.is_paused(), watch.owed()), (false, vec![]));
        watch.look(&attempts, certain_at);
        assert!(matches!(watch.owed()[..], [Change::Paused(_)]));
        assert_eq!(watch.endpoint.missed_since(None), Some(START));
    }
}

#[test]
fn a_410_does_not_wait_for_a_run_that_is_in_doubt() {
    let mut watch = Watch::new(Some(2), None);
    watch.look(&each_second(&[500, 500, 410]), at(2));
    assert_eq!(watch.endpoint.pause.map(|pause| pause.reason), Some(PauseReason::Gone));
}

#[test]
fn a_slow_success_in_a_storm_is_found_behind_the_checkpoint() {
    let storm = (0..2_000).map(|millis| (START + SECOND / 1_000 * millis, Duration::ZERO, 500));
    let mut attempts: Vec<Made> = storm.collect();
    attempts[100] = (attempts[100].0, 20 * SECOND, 200);
    let mut watch = Watch::new(None, None);
    for (second, failures) in [(3, 1_999), (21, 1_899)] {
        watch.look(&attempts, at(second));
        assert_eq!(watch.health.streak(&watch.endpoint).failures, failures);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn an_endpoint_is_paused_as_its_true_history_says(
        steps in prop::collection::vec((1..900_u32, prop_oneof![0..50_u32, 0..30_000_u32], any::<bool>()), 0..60),
        looks in prop::collection::btree_set(0..70_000_u32, 0..40),
        threshold in 2..7_u32,
    ) {
        let (millisecond, mut start) = (SECOND / 1_000, START);
        let attempts = Vec::from_iter(steps.iter().map(|&(gap, took, succeeds)| {
            start = start + millisecond * gap;
            (start, millisecond * took, if succeeds { 200 } else { 500 })
        }));
        let mut watch = Watch::new(Some(threshold), None);
        for now in looks.into_iter().map(|millis| START + millisecond * millis).chain([START + HOUR]) {
            watch.look(&attempts, now);
        }

        let mut runs = attempts.split(|attempt| attempt.2 == 200).map(<[_]>::len);
        let last_run = runs.clone().next_back().unwrap_or(0);
        let is_earned = runs.any(|run| run >= threshold as usize);
        prop_assert!(is_earned || !watch.endpoint.is_paused());
        // A slow failure is not gone back for once many successes have followed it.
        let successes = attempts.iter().filter(|attempt| attempt.2 == 200).count();
        if last_run >= threshold as usize || successes <= MAX_PROVISIONAL_SUCCESSES {
            prop_assert_eq!(watch.endpoint.is_paused(), is_earned);
        }
        prop_assert_eq!(watch.health.streak(&watch.endpoint).failures as usize, last_run);
    }
}

#[test]
fn only_a_failure_that_changes_nothing_but_a_long_count_waits_for_the_next_look() {
    let outage = |failures: usize| {
        let mut watch = Watch::new(None, Some(3_600));
        let again = watch.look(&each_second(&vec![503; failures]), at(100)).unwrap();
        watch.health.next_look.set(again.max(at(4_000)), at(100));
        watch
    };
    let waits = |watch: &Watch, status, second, chance| {
        let Watch { health, endpoint, policy } = watch;
        let context = Context { endpoint, policy, stops: &Default::default(), now: at(second) };
        health.can_wait_for_look(Outcome::Status(status), context, chance)
    };
    let mut long = outage(100);
    assert!(waits(&long, 503, 101, 0.5));
    assert!(!waits(&outage(99), 503, 101, 0.5), "a threshold may count this one");
    assert!(!waits(&long, 200, 101, 0.5), "it ends the outage");
    assert!(!waits(&long, 410, 101, 0.5), "it pauses");
    assert!(!waits(&long, 503, 3_600, 0.5), "it pauses, after so long");
    assert!(!waits(&long, 503, 101, 0.0), "a few prompt all the same");
    long.policy.pause_after_seconds = None;
    assert!(!waits(&long, 503, 4_000, 0.5), "no look is queued");
    long.endpoint.notes.health_reset = id(at(101));
    assert!(!waits(&long, 503, 102, 0.5), "it begins a new streak");
}

#[test]
fn looks_at_an_outage_grow_rarer_and_end_when_its_log_does() {
    let mut watch = Watch::new(None, None);
    let mut log = each_second(&[503; 100]);
    for (second, next) in [(100, 160), (1_000, 1_250), (9_000, 9_900)] {
        log.push((at(second), Duration::ZERO, 503));
        assert_eq!(watch.look(&log, at(second)), Some(at(next)));
    }
    assert_eq!(watch.look(&log, at(9_900)), Some(at(10_800)));
    assert_eq!(watch.look(&log, at(10_800)), None);
}

#[test]
fn a_slow_endpoint_is_sidelined_for_a_while_and_its_mark_is_seldom_rewritten() {
    let mut slow = endpoint();
    assert!(!slow.notes.is_sidelined(START));
    for second in [0, 299] {
        slow.notes.mark_slow(at(second));
        assert!(slow.notes.is_sidelined(at(599)) && !slow.notes.is_sidelined(at(600)));
    }
    slow.notes.mark_slow(at(300));
    assert!(slow.notes.is_sidelined(at(899)));
    assert!(Notes { failing: true, ..Notes::default() }.is_sidelined(START));
}

#[test]
fn a_resumption_clears_failures_that_lie_in_the_future_and_keeps_its_own_date() {
    let mut endpoint = endpoint();
    endpoint.pause(PauseReason::Manual, None, &Preset::Brief.policy(), at(20));
    endpoint.resume(None, Some(id(at(90))), id(at(30)));
    assert_eq!((endpoint.notes.health_reset, endpoint.updated_at), (id(at(90)), at(30)));
}
