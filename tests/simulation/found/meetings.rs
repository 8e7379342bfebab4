//! Where two features meet, or a request meets a worker.

use std::time::Duration;

use hookferry_domain::time::{DAY, HOUR, MINUTE, SECOND};
use hookferry_ports::{Job, MailError};
use hookferry_tests::World;
use hookferry_tests::fakes::{Answer, plain_text};
use hookferry_tests::world::Fate;
use serde_json::{Value, json};

use super::waiting::{URL, add_endpoint, publish, writes_to};

pub async fn set_policy(world: &World, policy: Value) {
    world.put("/v1/organizations/default", json!({"policy": policy})).await.expect(200);
}

async fn ordered(world: &World) -> String {
    add_endpoint(world, json!({"delivery": {"mode": "ordered", "on_exhausted": "skip"}})).await
}

pub async fn set_status(world: &World, path: &str, status: &str) -> Value {
    world.patch(path, json!({"status": status})).await.expect(200)
}

pub async fn delivery(world: &World, path: &str, event: &str) -> Value {
    world.get(&format!("{path}/deliveries/{event}")).await.expect(200)
}

/// An endpoint has failed, and the mail service refuses the email to its owner.
pub async fn world_that_owes_an_email() -> World {
    let world = World::new().await;
    let profile =
        json!({"owner_emails": ["owner@example.com"], "policy": {"retry_delays_seconds": []}});
    world.put("/v1/organizations/default", profile).await.expect(200);
    add_endpoint(&world, json!({})).await;
    world.receivers.script(URL, [500]);
    world.mailer.fail_with(Some(MailError::Refused("not verified".to_owned())));
    publish(&world).await;
    world.advance(10 * SECOND).await;
    world
}

#[tokio::test(start_paused = true)]
async fn days_of_downtime_do_not_count_as_days_of_refused_mail() {
    let world = world_that_owes_an_email().await;

    world.be_off_for(5 * DAY).await;
    world.advance(HOUR).await;
    world.mailer.fail_with(None);
    world.drain().await;
    assert_eq!(world.emails().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_event_that_is_published_as_a_cancellation_is_withdrawn_is_sent() {
    let world = World::new().await;
    add_endpoint(&world, json!({})).await;
    world.post("/v1/cancellations", json!({"since": world.now().to_string()})).await.expect(202);
    world.advance(59 * SECOND).await;
    // The publishers' caches and the workers' run out at different times.
    for _ in 0..60 {
        publish(&world).await;
        world.advance(Duration::from_millis(37)).await;
        world.with_idempotency_key("k").post("/v1/events", "{}").await.expect(422);
        world.advance(Duration::from_millis(13)).await;
    }
    world.drain().await;
    assert_eq!(world.receivers.all().len(), 60);
}

#[tokio::test(start_paused = true)]
async fn a_redelivery_during_a_streams_last_attempt_is_made() {
    // What joins its stream again is retried there. With an attempt left, that one is the redelivery.
    for (delays, requests) in [(json!([1]), 4), (json!([1, 3_600]), 3)] {
        let world = World::new().await;
        set_policy(&world, json!({"retry_delays_seconds": delays, "jitter": 0})).await;
        let path = ordered(&world).await;
        world.receivers.script(URL, [Answer::status(500).after(2 * SECOND)]);
        let event = publish(&world).await;
        world.advance(4 * SECOND).await;
        assert_eq!(world.receivers.all().len(), 2);

        world.post(&format!("{path}/deliveries/{event}/redeliver"), "").await.expect(202);
        world.advance(10 * MINUTE).await;
        assert_eq!(world.receivers.all().len(), requests, "{delays}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_skip_during_a_pause_gives_up_only_the_event_that_spoils_the_batch() {
    let world = World::new().await;
    let batched = json!({"mode": "batched", "max_events": 2, "max_wait_seconds": 5});
    let path = add_endpoint(&world, json!({"delivery": batched})).await;
    world
        .receivers
        .respond(URL, |request| if request.body.contains("spoilt") { 400 } else { 200 }.into());
    let good = publish(&world).await;
    let bad = world
        .post("/v1/events", json!({"type": "a.b", "data": {"is": "spoilt"}}))
        .await
        .expect(202);
    world.advance(SECOND).await;

    set_status(&world, &path, "paused").await;
    world.post(&format!("{path}/deliveries/{good}/skip"), "").await.expect(202);
    world.advance(MINUTE).await;
    set_status(&world, &path, "active").await;
    world.advance(MINUTE).await;
    assert_eq!(delivery(&world, &path, &good).await["status"], "delivered");
    assert_eq!(
        delivery(&world, &path, bad["id"].as_str().unwrap()).await["failure_reason"],
        "skipped"
    );
}

#[tokio::test(start_paused = true)]
async fn a_delayed_event_joins_its_stream_though_no_query_shows_it_yet() {
    let world = World::new().await;
    ordered(&world).await;
    let event =
        json!({"type": "a.b", "data": {}, "deliver_at": (world.now() + 2 * SECOND).to_string()});
    world.post("/v1/events", event).await.expect(202);
    let rows = world.table.rows();
    let index = rows.iter().map(|row| &row.key).filter(|key| key.partition.contains("/delayed/"));
    world.table.hide_from_queries(index, &[], MINUTE);
    world.drain().await;
    assert_eq!(world.receivers.all().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn overlapping_tries_of_a_batch_keep_the_order_of_its_delayed_events() {
    let world = World::new().await;
    ordered(&world).await;
    let due = (world.now() + MINUTE).to_string();
    let item = |n: u32| json!({"type": "a.b", "data": {"n": n}, "deliver_at": due, "idempotency_key": n.to_string()});
    let batch = json!({"events": [item(1), item(2)]});
    world.intercept_once(Fate::Lag(5 * SECOND, Duration::ZERO), |_, call| {
        writes_to(call, "/idempotency/")
    });
    let second_try = async {
        world.advance(SECOND).await;
        world.post("/v1/events/batch", &batch).await.expect(202)
    };
    tokio::join!(world.post("/v1/events/batch", &batch), second_try);
    world.drain().await;

    let numbers = world.receivers.all().into_iter().map(|it| it.body.contains(r#""n":1"#));
    assert_eq!(Vec::from_iter(numbers), [true, false]);
}

#[tokio::test(start_paused = true)]
async fn the_daily_task_revives_a_stream_that_has_lost_its_message() {
    let world = World::new().await;
    ordered(&world).await;
    world.prompt_count().await;
    world.receivers.script(URL, [500, 200]);
    publish(&world).await;
    world.advance(SECOND).await;
    world.queues.lose(|job| matches!(job, Job::Drain(_)));
    world.advance(DAY).await;
    assert_eq!(world.receivers.all().len(), 1);

    world.prompt_count().await;
    world.drain().await;
    assert_eq!(world.receivers.all().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_resumption_hurries_a_retry_that_a_dead_worker_had_yet_to_plan() {
    let world = World::new().await;
    set_policy(&world, json!({"retry_delays_seconds": [86_400]})).await;
    let path = ordered(&world).await;
    world.receivers.script(URL, [500, 200]);
    world.intercept_once(Fate::DieBefore, |_, call| writes_to(call, "/deliveries/"));
    world
        .post("/v1/events", json!({"type": "a.b", "data": {}, "ordering_key": "k"}))
        .await
        .expect(202);
    world.advance(SECOND).await;

    set_status(&world, &path, "paused").await;
    set_status(&world, &path, "active").await;
    world.advance(10 * MINUTE).await;
    assert_eq!(world.receivers.all().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_dead_letter_that_a_pause_made_during_a_long_hold_stays_for_a_week() {
    let world = World::new().await;
    set_policy(&world, json!({"preset": "brief", "failed_retention_days": 1})).await;
    let path = add_endpoint(&world, json!({})).await;
    world.put("/v1/operator/hold", json!({})).await.expect(200);
    let event = publish(&world).await;
    world.advance(SECOND).await;
    set_status(&world, &path, "paused").await;
    world.advance(3 * DAY).await;

    world.delete("/v1/operator/hold").await.expect(200);
    world.advance(6 * DAY).await;
    assert_eq!(delivery(&world, &path, &event).await["failure_reason"], "endpoint_inactive");
}

#[tokio::test(start_paused = true)]
async fn a_poll_that_holds_one_delivery_twice_leaves_nothing_waiting() {
    let world = World::new().await;
    let new = json!({"events": ["*"], "delivery": {"mode": "polling"}});
    let id = world.post("/v1/webhooks", new).await.expect(201)["id"].take();
    let (path, event) = (format!("/v1/webhooks/{}", id.as_str().unwrap()), publish(&world).await);
    for action in ["skip", "redeliver", "redeliver"] {
        assert!(world.post(&format!("{path}/deliveries/{event}/{action}"), "").await.status < 300);
    }
    let page = world.get(&format!("{path}/messages")).await.expect(200);
    world
        .post(&format!("{path}/messages/acknowledge"), json!({"cursor": page["cursor"]}))
        .await
        .expect(200);

    let shown = delivery(&world, &path, &event).await;
    assert_eq!(
        (&shown["status"], &shown["redelivery_queued"]),
        (&json!("delivered"), &Value::Null)
    );
}

#[tokio::test(start_paused = true)]
async fn an_answer_to_a_batch_whose_attempt_was_never_logged_outlives_no_erasure() {
    let world = World::new().await;
    add_endpoint(
        &world,
        json!({"delivery": {"mode": "batched", "max_events": 2, "max_wait_seconds": 5}}),
    )
    .await;
    world.receivers.script(URL, [Answer::status(400).body(None, "no such person"), 200.into()]);
    world.intercept_once(Fate::DieAfter, |_, call| writes_to(call, "/bodies/"));
    publish(&world).await;
    let second = publish(&world).await;
    world.drain().await;

    world.delete(&format!("/v1/events/{second}/payload")).await.expect(204);
    world.drain().await;
    assert_eq!(world.receivers.all().len(), 2);
    assert!(world.table.rows().iter().all(|row| !plain_text(row).contains("no such person")));
}
