//! What a replay selects and counts, and when it clears `missed_since`.

use hookferry_domain::Window;
use hookferry_domain::delivery::FailureReason::{
    EndpointInactive, PayloadErased, RetriesExhausted,
};
use hookferry_domain::delivery::{Claim, Ending, Followed};
use hookferry_domain::endpoint::{Endpoint, PauseReason};
use hookferry_domain::policy::Preset;
use hookferry_domain::replay::{REPLAY_CAP, Replay, RunStatus, StopReason, Tally};
use proptest::prelude::*;

use crate::fixtures::{START, at, endpoint, id};

fn replay(since: u64, until: u64) -> Replay {
    Replay::new(id(at(until)), id(START), Window { since: at(since), until: at(until) }, true)
}

/// It failed from second 10, was paused at 20 and resumed at 30.
fn resumed_endpoint() -> Endpoint {
    let mut endpoint = endpoint();
    endpoint.pause(PauseReason::TooManyFailures, Some(at(10)), &Preset::Brief.policy(), at(20));
    endpoint.resume(None, None, id(at(30)));
    endpoint
}

#[test]
fn these_dead_letters_select_their_events() {
    let table = [
        (EndpointInactive, false, true),
        (RetriesExhausted, false, false),
        (RetriesExhausted, true, true),
        (PayloadErased, true, false),
    ];
    let only_attempts = Replay { include_unattempted: false, ..replay(0, 9) };
    for (reason, attempt_expired, selected) in table {
        assert_eq!(
            replay(0, 9).selects_dead_letter(reason, attempt_expired, Default::default()),
            selected
        );
        assert!(!only_attempts.selects_dead_letter(reason, attempt_expired, Default::default()));
    }
}

#[test]
fn a_replay_goes_by_the_quota_that_its_request_saw() {
    let (limited, unlimited) = (Preset::Standard.policy(), Preset::Brief.policy());
    let table = [
        (None, &limited, 19, true),
        (None, &limited, 20, false),
        (None, &unlimited, 1_000_000, true),
        (Some(20), &unlimited, 20, false),
        (Some(21), &limited, 20, true),
    ];
    for (quota, policy, accepted, fits) in table {
        let replay = Replay { quota, ..replay(0, 9) };
        assert_eq!(replay.fits_quota(policy, accepted), fits, "{quota:?} after {accepted}");
    }
}

#[test]
fn the_cap_ends_the_walk_at_the_first_event_past_it() {
    let mut replay = Replay { queued: REPLAY_CAP - 1, ..replay(0, 9) };
    let claims = [Claim::Taken, Claim::Skipped, Claim::Seen, Claim::Taken];
    let went_on =
        (1..).zip(claims).map(|(second, claim)| replay.count(id(at(second)), claim, at(9)));
    assert_eq!(Vec::from_iter(went_on), [true, true, true, false]);
    assert_eq!(
        (replay.queued, replay.skipped, replay.status),
        (REPLAY_CAP, 1, RunStatus::Finished)
    );
    assert_eq!((replay.is_truncated(), replay.next_since), (true, Some(at(4))));
}

#[test]
fn only_these_replays_clear_missed_since() {
    let tallied = |delivered, failed| Replay {
        tally: Tally { delivered, failed, ..Tally::default() },
        ..replay(10, 40)
    };
    let stopped = Replay { reason: Some(StopReason::EndpointPaused), ..replay(10, 40) };
    let table = [
        (vec![replay(10, 40)], false, true),
        (vec![replay(0, 40)], false, true),
        (vec![replay(10, 40)], true, false),
        (vec![tallied(0, 3)], false, false),
        (vec![tallied(1, 2)], false, true),
        (vec![replay(11, 40)], false, false),
        (vec![replay(0, 5)], false, false),
        (vec![replay(10, 15)], false, false),
        (vec![Replay { include_unattempted: false, ..replay(10, 40) }], false, false),
        (vec![stopped.clone(), replay(25, 40)], false, false),
        (vec![Replay { next_since: Some(at(25)), ..stopped.clone() }], false, false),
        (vec![Replay { next_since: Some(at(25)), ..stopped.clone() }, replay(25, 50)], false, true),
        (vec![Replay { next_since: Some(at(25)), ..stopped }, replay(26, 50)], false, false),
    ];
    for (row, (replays, missed_later, clears)) in table.into_iter().enumerate() {
        let mut endpoint = resumed_endpoint();
        replays.iter().for_each(|replay| endpoint.close_gap(replay, missed_later));
        assert_eq!(endpoint.missed_since(None), (!clears).then_some(at(10)), "row {row}");
    }
}

#[test]
fn a_late_dead_letter_after_a_replays_window_keeps_missed_since() {
    for (letter, clears) in [(40, true), (41, false)] {
        let mut endpoint = resumed_endpoint();
        endpoint.notes.miss_late(at(letter));
        endpoint.close_gap(&replay(10, 40), false);
        assert_eq!(endpoint.missed_since(None), (!clears).then_some(at(10)), "{letter}");
    }
}

#[test]
fn an_endpoint_that_the_first_release_paused_has_missed_since_too() {
    let mut endpoint = endpoint();
    endpoint.pause(PauseReason::Manual, None, &Preset::Standard.policy(), at(20));
    endpoint.notes.gap = None;
    assert_eq!(endpoint.missed_since(Some(at(10))), Some(at(10)));
    endpoint.resume(Some(at(10)), None, id(at(30)));
    assert_eq!(endpoint.missed_since(None), Some(at(10)));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn the_tally_counts_each_ending_and_goes_on_from_the_first_that_was_stranded(
        attempts in prop::collection::vec((0..100_u64, 0..4_usize), 0..50),
    ) {
        let endings = [Some(Ending::Delivered), Some(Ending::Failed), Some(Ending::Paused), None];
        let mut replay = Replay { queued: attempts.len() as u64, ..replay(0, 100) };
        for &(second, ending) in &attempts {
            replay.tally(Followed { ending: endings[ending], position: Some(id(at(second))), taken: true }, None);
        }
        let with = |wanted| attempts.iter().filter(move |(_, ending)| *ending == wanted);
        let counts = [replay.queued, replay.tally.delivered, replay.tally.failed];
        prop_assert_eq!(counts, [attempts.len(), with(0).count(), with(1).count()].map(|it| it as u64));
        prop_assert_eq!(replay.next_since, with(2).map(|(second, _)| at(*second)).min());
        prop_assert_eq!(replay.reason.is_some(), replay.next_since.is_some());
        prop_assert!(!replay.is_truncated());
    }
}
