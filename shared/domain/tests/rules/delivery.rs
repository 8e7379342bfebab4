//! A delivery's states, its lease and its retention.

use hookferry_domain::delivery::DeliveryStatus::{Delivered, Failed, Pending, Retrying};
use hookferry_domain::delivery::{FailureReason, Input, Next, NotRedeliverable, Work};
use hookferry_domain::event::Expiry;
use hookferry_domain::policy::Preset::{Brief, Persistent, Standard};
use hookferry_domain::time::{DAY, MINUTE, SECOND};
use proptest::prelude::*;

use crate::fixtures::{START, Scene, id};

const RETRY: Work = Work::Scheduled { generation: 0, attempt: 1 };

fn plan(scene: &mut Scene, force: bool) -> Result<Work, NotRedeliverable> {
    scene.act(|delivery, context| delivery.plan_redelivery(id(context.now), force, context))
}

#[test]
fn answers_lead_to_these_states() {
    let table: [(&[u16], _, _); 5] = [
        (&[], Pending, None),
        (&[204], Delivered, None),
        (&[301], Retrying, None),
        (&[500, 410, 200], Delivered, None),
        (&[500; 5], Failed, Some(FailureReason::RetriesExhausted)),
    ];
    for (answers, status, reason) in table {
        let mut scene = Scene::new(Brief);
        answers.iter().for_each(|answer| scene.attempt_when_due(*answer));
        let delivery = &scene.delivery;
        assert_eq!((delivery.status(), delivery.failure_reason()), (status, reason), "{answers:?}");
        assert_eq!(delivery.attempts_used as usize, answers.len());
    }
}

#[test]
fn a_job_waits_for_a_live_lease_and_clears_away_a_dead_one() {
    let mut scene = Scene::new(Standard);
    let lease = scene.lease(&Work::FIRST);
    assert_eq!(lease.until, lease.attempt.time() + 13 * SECOND);
    assert!(matches!(scene.start(&Work::FIRST), Next::Job(..)));
    assert_eq!(scene.start(&RETRY), Next::Nothing);
    scene.now = lease.until;
    assert_eq!(scene.start(&Work::FIRST), Next::Settle(lease));
}

#[test]
fn a_retry_is_not_early_and_a_stale_job_sends_nothing() {
    let mut scene = Scene::new(Brief);
    scene.attempt_when_due(500);
    let Next::Job(retry, due) = scene.start(&Work::FIRST) else { panic!() };
    assert_eq!((&retry, due.since(START).as_secs()), (&RETRY, 60));
    assert_eq!(scene.start(&RETRY), Next::Job(RETRY, due));
}

#[test]
fn a_pause_that_is_over_has_ended_the_retries_only_where_the_policy_says() {
    for (preset, status) in [(Standard, Retrying), (Persistent, Retrying), (Brief, Failed)] {
        let mut scene = Scene::new(preset);
        scene.attempt_when_due(500);
        scene.pause();
        let paused_at = scene.now;
        scene.resume();
        scene.act(|delivery, context| delivery.catch_up(context));
        assert_eq!(scene.delivery.status(), status);
        assert_eq!(scene.delivery.missed_at(), (status == Failed).then_some(paused_at));
    }
}

#[test]
fn a_late_success_counts_and_a_late_failure_leaves_a_fresh_budget_whole() {
    for (late, status, used) in [(200, Delivered, 0), (500, Pending, 0)] {
        let mut scene = Scene::new(Brief);
        scene.attempt_when_due(500);
        scene.now = scene.now + MINUTE;
        let lease = scene.lease(&RETRY);
        let fresh = plan(&mut scene, false).unwrap();
        scene.step(Input::Asked(&fresh));
        scene.finish(&lease, late);
        assert_eq!((scene.delivery.status(), scene.delivery.attempts_used), (status, used));
    }
}

#[test]
fn redelivery_is_refused_for_these_reasons() {
    type Setup = fn(&mut Scene);
    let table: [(Setup, _); 6] = [
        (|_| (), Some(NotRedeliverable::Pending)),
        (|scene| scene.now = START + MINUTE, None),
        (|scene| scene.attempt_when_due(200), Some(NotRedeliverable::Delivered)),
        (|scene| scene.attempt_when_due(500), None),
        (Scene::pause, Some(NotRedeliverable::EndpointPaused)),
        (|scene| _ = scene.step(Input::Erased), Some(NotRedeliverable::PayloadErased)),
    ];
    for (row, (set_up, refusal)) in table.into_iter().enumerate() {
        let mut scene = Scene::new(Standard);
        set_up(&mut scene);
        assert_eq!(plan(&mut scene, false).err(), refusal, "row {row}");
    }
}

#[test]
fn only_a_delivery_that_outlasts_its_event_pins_it() {
    for (preset, pin) in [(Standard, None), (Brief, None), (Persistent, Some(Expiry::Never))] {
        let mut scene = Scene::new(preset);
        assert_eq!(scene.delivery.pin(), None);
        scene.exhaust();
        assert_eq!(scene.delivery.pin(), pin);
        assert_eq!(scene.delivery.is_visible(START + 30 * DAY), pin.is_some());
        scene.step(Input::Pruned(scene.delivery.dead_letter_position().unwrap()));
        assert!(!scene.delivery.is_visible(scene.now));
        assert_eq!(scene.delivery.pin(), None);
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// Jobs of any generation and number come in any order, among pauses, redeliveries and an erasure.
    #[test]
    fn no_order_of_jobs_sends_an_attempt_twice_or_undoes_a_success(
        preset in prop::sample::select(vec![Standard, Persistent, Brief]),
        steps in prop::collection::vec((0..12_u8, 0..2_u32, 0..4_u32), 0..80),
    ) {
        let (mut scene, mut sent) = (Scene::new(preset), Vec::new());
        for (step, generation, attempt) in steps {
            let was_delivered = scene.delivery.status() == Delivered;
            let work = match step {
                0 => { scene.pause(); None }
                1 | 2 => { scene.resume(); None }
                3 => { scene.now = scene.now + DAY / 4; None }
                4 => plan(&mut scene, false).ok(),
                5 if attempt == 0 => { scene.step(Input::Erased); None }
                _ => Some(Work::Scheduled { generation, attempt }),
            };
            if let Some(work) = work && let Next::Send(lease) = scene.start(&work) {
                prop_assert!(!sent.contains(&work) && !was_delivered);
                prop_assert!(!scene.endpoint.is_paused() && !scene.delivery.payload_erased);
                sent.push(work);
                // Recording twice is what the repeat of a job does.
                (0..2).for_each(|_| _ = scene.finish(&lease, if step == 11 { 200 } else { 500 }));
            }
            let delivery = &scene.delivery;
            prop_assert!(!was_delivered || delivery.status() == Delivered);
            prop_assert_eq!(delivery.attempts_total as usize, sent.len());
            prop_assert!(delivery.next_attempt_at().is_none() || delivery.row_expiry() == Expiry::Never);
            let quotes = delivery.last_response.as_ref().is_some_and(|last| last.excerpt.is_some());
            prop_assert!(!(quotes && delivery.payload_erased));
        }
    }
}

#[test]
fn a_success_that_is_recorded_weeks_late_keeps_its_row_until_it_is_counted() {
    let mut scene = Scene::new(Brief);
    scene.attempt_when_due(200);
    let recorded_at = START + 46 * DAY;
    assert!(scene.delivery.row_expiry().has_passed(recorded_at));

    scene.delivery.counted_by = Some(id(recorded_at));
    assert!(!scene.delivery.row_expiry().has_passed(recorded_at + 7 * DAY));
}
