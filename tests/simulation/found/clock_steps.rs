//! Bugs that seeds found where the clock steps back.

use std::time::Duration;

use hookferry_domain::time::{HOUR, SECOND};
use hookferry_tests::World;
use hookferry_tests::fakes::Answer;
use hookferry_tests::world::{Call, Fate};
use serde_json::json;

use super::meetings::{delivery, set_policy, set_status, world_that_owes_an_email};
use super::waiting::{URL, add_endpoint, publish, writes_to};

#[tokio::test(start_paused = true)]
async fn an_owed_email_is_sent_though_the_clock_steps_back_under_its_reminder() {
    let world = world_that_owes_an_email().await;

    world.step_clock_back(HOUR);
    world.mailer.fail_with(None);
    world.drain().await;
    assert_eq!((world.emails().len(), world.refusals()), (1, Vec::new()));
}

#[tokio::test(start_paused = true)]
async fn a_later_publish_is_sent_though_the_clock_passes_a_cancellations_time_during_it() {
    let world = World::new().await;
    add_endpoint(&world, json!({})).await;
    let since = (world.now() - HOUR).to_string();
    world.post("/v1/cancellations", json!({"since": since})).await.expect(202);
    world.step_clock_back(10 * SECOND);

    world.intercept_once(Fate::Lag(20 * SECOND, Duration::ZERO), |_, call| {
        matches!(call, Call::Write(writes) if writes[0].key().partition.contains("/idempotency/"))
    });
    let event = json!({"type": "order.paid", "data": {}});
    world.with_idempotency_key("k").post("/v1/events", event).await.expect(202);
    world.drain().await;
    assert_eq!(world.receivers.all().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_redelivery_that_a_step_of_the_clock_dates_before_its_cancellation_is_told_so() {
    let world = World::new().await;
    set_policy(&world, json!({"redelivery": "single"})).await;
    let path = add_endpoint(&world, json!({})).await;
    world.receivers.script(URL, [500]);
    let event = publish(&world).await;
    world.settle().await;
    world.post("/v1/cancellations", json!({"event_id": event})).await.expect(202);
    world.drain().await;
    world.step_clock_back(HOUR);

    let redeliver = format!("{path}/deliveries/{event}/redeliver");
    let refusal = world.post(&redeliver, json!({})).await.expect(409);
    assert!(refusal["error"]["message"].to_string().contains("clock has stepped"), "{refusal}");
    world.advance(HOUR).await;
    world.post(&redeliver, json!({})).await.expect(202);
}

#[tokio::test(start_paused = true)]
async fn a_batch_is_retried_though_the_clock_steps_back_to_before_its_spent_reminder() {
    let world = World::new().await;
    set_policy(&world, json!({"retry_delays_seconds": [7_200]})).await;
    add_endpoint(&world, json!({"delivery": {"mode": "batched", "max_wait_seconds": 5}})).await;
    let slow_failure = Answer { delay: 4 * SECOND, ..Answer::status(500) };
    world.receivers.script(URL, [slow_failure, Answer::status(200)]);
    publish(&world).await;
    world.advance(7 * SECOND).await;

    world.step_clock_back(HOUR);
    world.drain().await;
    assert_eq!(world.receivers.all().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn failures_from_before_a_step_of_the_clock_do_not_pause_a_resumed_endpoint() {
    let world = World::new().await;
    set_policy(&world, json!({"pause_after_failures": 3, "retry_delays_seconds": []})).await;
    let path = add_endpoint(&world, json!({})).await;
    world.receivers.script(URL, [500]);
    for _ in 0..3 {
        publish(&world).await;
    }
    world.advance(2 * SECOND).await;
    world.step_clock_back(HOUR);
    set_status(&world, &path, "paused").await;
    world.advance(10 * SECOND).await;

    set_status(&world, &path, "active").await;
    world.drain().await;
    assert_eq!(world.get(&path).await.expect(200)["status"], "active");
}

#[tokio::test(start_paused = true)]
async fn the_backlog_leaves_out_what_a_pause_has_ended_and_not_yet_rewritten() {
    for step in [Duration::ZERO, HOUR] {
        let world = World::new().await;
        set_policy(&world, json!({"preset": "brief"})).await;
        let path = add_endpoint(&world, json!({})).await;
        world.receivers.script(URL, [500]);
        let event = publish(&world).await;
        world.advance(SECOND).await;
        world.step_clock_back(step);
        world.intercept(|_, call| match writes_to(call, "/deliveries/") {
            true => Fate::DieBefore,
            false => Fate::Proceed,
        });

        world.patch(&path, json!({"status": "paused"})).await.expect(502);
        assert_eq!(delivery(&world, &path, &event).await["status"], "failed");
        let backlog = world.get(&format!("{path}/backlog")).await.expect(200);
        assert_eq!(backlog["waiting"], 0, "after a step of {step:?}");
    }
}
