//! Attempts outside the schedule.

use hookferry_domain::delivery::TicketKind::{DryRun, Forced, Replay, Resend, Single};
use hookferry_domain::delivery::{Claim, Ending, Input, Next, Ticket, TicketKind, Work};
use hookferry_domain::policy::Preset::Brief;
use proptest::prelude::*;

use crate::fixtures::{START, Scene, at, id};

fn ticket(number: u64, kind: TicketKind) -> Ticket {
    Ticket { id: id(at(number)), kind, position: Some(id(START)), even_cancelled: false }
}

fn dead_letter() -> Scene {
    let mut scene = Scene::new(Brief);
    scene.exhaust();
    scene
}

fn claim(scene: &mut Scene, ticket: &Ticket) -> Claim {
    scene.delivery.claim(ticket, scene.now)
}

#[test]
fn each_kind_is_taken_or_skipped_by_the_deliverys_state() {
    let (taken, skipped) = (Claim::Taken, Claim::Skipped);
    // As a dead letter, awaiting another ticket, and delivered.
    let table = [
        (Replay, [taken, skipped, skipped]),
        (Resend, [taken, skipped, taken]),
        (DryRun, [taken, skipped, skipped]),
        (Single, [taken, taken, skipped]),
        (Forced, [taken, taken, taken]),
    ];
    for (kind, claims) in table {
        let mut scenes = [dead_letter(), dead_letter(), Scene::new(Brief)];
        claim(&mut scenes[1], &ticket(1, Single));
        scenes[2].attempt_when_due(200);
        assert_eq!(scenes.map(|mut scene| claim(&mut scene, &ticket(2, kind))), claims, "{kind:?}");
    }
}

#[test]
fn a_replay_that_comes_upon_a_delivery_again_has_seen_it() {
    let mut scene = dead_letter();
    let elsewhere = Ticket { position: Some(id(at(9))), ..ticket(1, Replay) };
    let claims = [ticket(1, Replay), ticket(1, Replay), elsewhere].map(|it| claim(&mut scene, &it));
    assert_eq!(claims, [Claim::Taken, Claim::Taken, Claim::Seen]);
}

#[test]
fn a_replay_learns_how_the_attempt_that_it_waited_for_ended() {
    // The ending for the replay that took the delivery, and for one that skipped it meanwhile.
    let table = [
        (Some(200), [Some(Ending::Delivered), None]),
        (Some(500), [Some(Ending::Failed), None]),
        (None, [Some(Ending::Paused), Some(Ending::Paused)]),
    ];
    for (answer, endings) in table {
        let (mut scene, tickets) = (dead_letter(), [1, 2].map(|number| ticket(number, Replay)));
        tickets.iter().for_each(|ticket| _ = claim(&mut scene, ticket));
        assert!(tickets.iter().all(|ticket| scene.delivery.followed_by(ticket.id).is_none()));
        let work = Work::Extra(tickets[0].clone());
        match answer {
            Some(status) => scene.attempt(&work, status),
            None => {
                scene.pause();
                assert_eq!(scene.start(&work), Next::Nothing);
            }
        }
        assert_eq!(tickets.map(|it| scene.delivery.followed_by(it.id).unwrap().ending), endings);
    }
}

#[test]
fn an_attempt_from_before_a_pause_does_not_stand_for_a_replay_after_it() {
    let (mut scene, earlier, later) = (Scene::new(Brief), ticket(0, Replay), ticket(2, Replay));
    scene.attempt_when_due(500);
    claim(&mut scene, &earlier);
    let lease = scene.lease(&Work::Extra(earlier.clone()));
    scene.now = at(1);
    scene.pause();
    scene.act(|delivery, context| delivery.catch_up(context));
    scene.resume();
    scene.now = at(2);
    assert_eq!(claim(&mut scene, &later), Claim::Skipped);
    scene.finish(&lease, 500);
    let endings = [earlier, later].map(|it| scene.delivery.followed_by(it.id).unwrap().ending);
    assert_eq!(endings, [Some(Ending::Failed), Some(Ending::Paused)]);
}

#[test]
fn an_attempt_that_is_under_way_at_an_erasure_is_still_counted() {
    let (mut scene, ticket) = (dead_letter(), ticket(1, Replay));
    claim(&mut scene, &ticket);
    let lease = scene.lease(&Work::Extra(ticket.clone()));
    scene.step(Input::Erased);
    assert_eq!(scene.delivery.followed_by(ticket.id), None);
    scene.finish(&lease, 200);
    assert_eq!(scene.delivery.followed_by(ticket.id).unwrap().ending, Some(Ending::Delivered));
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// There are more tickets than a delivery remembers.
    #[test]
    fn no_ticket_is_sent_twice_or_moves_the_schedule(numbers in prop::collection::vec(0..40_u64, 0..120)) {
        let (mut scene, mut sent) = (dead_letter(), Vec::new());
        let before = (scene.delivery.state, scene.delivery.attempts_used);
        for number in numbers {
            let work = Work::Extra(ticket(number, [Replay, Single, DryRun][number as usize % 3]));
            scene.step(Input::Asked(&work));
            if let Next::Send(lease) = scene.start(&work) {
                prop_assert!(!sent.contains(&number) && number % 3 != 2);
                sent.push(number);
                scene.finish(&lease, 500);
            }
        }
        prop_assert_eq!((scene.delivery.state, scene.delivery.attempts_used), before);
    }
}

#[test]
fn a_replay_is_awaited_only_at_the_position_that_took_the_delivery() {
    let (mut scene, first) = (dead_letter(), ticket(1, Replay));
    let elsewhere = Ticket { position: Some(id(at(5))), ..first.clone() };
    scene.step(Input::Asked(&Work::Extra(first.clone())));
    assert!(scene.delivery.awaits(&Work::Extra(first)));
    assert_eq!(scene.start(&Work::Extra(elsewhere)), Next::Nothing);
}

#[test]
fn a_job_that_stands_by_brings_a_persons_ticket_but_not_one_that_its_replay_never_stored() {
    for (kind, is_sent) in [(Single, true), (Forced, true), (Replay, false), (Resend, false)] {
        let next = dead_letter().job_comes(&Work::Extra(ticket(1, kind)), true).next;
        assert_eq!(matches!(next, Next::Send(_)), is_sent, "{kind:?}");
    }
}

/// A replay of format 2 queues the only job of an attempt first, and stores the ticket after it.
#[test]
fn a_job_that_overtakes_its_tickets_write_is_sent() {
    for kind in [Single, Forced, Replay, Resend] {
        let next = dead_letter().start(&Work::Extra(ticket(1, kind)));
        assert!(matches!(next, Next::Send(_)), "{kind:?}");
    }
}
