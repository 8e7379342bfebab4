//! Bugs that a seed found, each retold so that it does not depend on that seed's story.

use std::time::Duration;

use hookferry_domain::time::{DAY, MINUTE, SECOND};
use hookferry_ports::{Job, Message};
use hookferry_tests::World;
use hookferry_tests::world::{Call, Fate, Function, Options, Run};
use serde_json::json;

#[tokio::test(start_paused = true)]
async fn a_success_past_retention_clears_health_even_if_its_worker_dies() {
    let (world, url) = (World::new().await, "https://receiver.example.com/");
    let policy = json!({
        "preset": "brief",
        "retry_delays_seconds": vec![7 * DAY.as_secs(); 3],
        "delivered_retention_days": 1,
    });
    world.put("/v1/organizations/default", json!({"policy": policy})).await.expect(200);
    let new = json!({"url": url, "events": ["*"]});
    let endpoint = world.post("/v1/webhooks", new).await.expect(201);
    let path = format!("/v1/webhooks/{}", endpoint["id"].as_str().unwrap());
    world.receivers.script(url, [500, 500, 500, 200]);
    world.post("/v1/events", json!({"type": "order.paid", "data": {}})).await.expect(202);
    world.advance(20 * DAY).await;

    world.intercept_once(Fate::DieBefore, |run, call| {
        run.function == Function::Attempt && matches!(call, Call::Enqueue(_))
    });
    world.advance(DAY + MINUTE).await;
    assert_eq!(world.receivers.at(url).len(), 4);
    assert_eq!(world.get(&path).await.json["status"], "degraded");

    world.table.expire(world.now());
    world.drain().await;
    assert_eq!(world.get(&path).await.json["status"], "active");
}

#[tokio::test(start_paused = true)]
async fn a_repeated_job_that_overlaps_its_endpoints_deletion_sends_nothing() {
    let (world, url) = (World::new().await, "https://receiver.example.com/");
    let new = json!({"url": url, "events": ["*"]});
    let endpoint = world.post("/v1/webhooks", new).await.expect(201);
    let path = format!("/v1/webhooks/{}", endpoint["id"].as_str().unwrap());
    let (producer, event) = (world.with_idempotency_key("k"), json!({"type": "a.b", "data": {}}));
    producer.post("/v1/events", &event).await.expect(202);
    world.advance(MINUTE).await;
    assert_eq!(world.receivers.at(url).len(), 1);

    world.intercept_once(Fate::Lag(3 * SECOND, Duration::ZERO), |run, call| {
        run.function == Function::Attempt && matches!(call, Call::Write(_))
    });
    producer.post("/v1/events", &event).await.expect(202);
    world.advance(SECOND).await;
    world.delete(&path).await.expect(204);
    world.drain().await;

    assert_eq!(world.receivers.at(url).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_repeated_publish_that_overlaps_its_organizations_deletion_makes_no_event() {
    let world = World::new().await;
    let (producer, event) = (world.with_idempotency_key("k"), json!({"type": "a.b", "data": {}}));
    let first = producer.post("/v1/events", &event).await.expect(202);

    world.intercept_once(Fate::Lag(20 * SECOND, Duration::ZERO), |run, call| {
        run.function == Function::Ingest && matches!(call, Call::Write(_))
    });
    let deletion = async {
        world.advance(SECOND).await;
        world.delete("/v1/organizations/default").await.expect(202);
        world.drain().await;
    };
    let (repeat, ()) = tokio::join!(producer.post("/v1/events", &event), deletion);

    assert_eq!(repeat.expect(202)["id"], first["id"]);
}

async fn ordered_endpoint(world: &World, url: &str) -> String {
    let new = json!({"url": url, "events": ["*"], "delivery": {"mode": "ordered"}});
    let endpoint = world.post("/v1/webhooks", new).await.expect(201);
    format!("/v1/webhooks/{}", endpoint["id"].as_str().unwrap())
}

async fn publish(world: &World) -> String {
    let event = world.post("/v1/events", json!({"type": "a.b", "data": {}})).await.expect(202);
    event["id"].as_str().unwrap().to_owned()
}

#[tokio::test(start_paused = true)]
async fn an_append_that_a_streams_first_event_overtakes_goes_on_with_the_sequence() {
    let (world, url) = (World::new().await, "https://receiver.example.com/");
    ordered_endpoint(&world, url).await;
    world.intercept_once(Fate::Lag(5 * SECOND, Duration::ZERO), |run, call| {
        run.function == Function::Ingest
            && matches!(call, Call::Get(key) if key.partition.contains("/heads/"))
    });
    let overtaking = async {
        world.advance(SECOND).await;
        publish(&world).await
    };
    tokio::join!(publish(&world), overtaking);
    world.drain().await;

    let received = world.receivers.at(url);
    assert_eq!(
        Vec::from_iter(received.iter().filter_map(|it| it.header("webhook-sequence"))),
        ["1", "2"]
    );
}

#[tokio::test(start_paused = true)]
async fn a_replay_whose_attempt_waits_for_a_day_asks_for_no_delay_that_a_queue_refuses() {
    let (world, url) = (World::new().await, "https://receiver.example.com/");
    let path = ordered_endpoint(&world, url).await;
    world.receivers.script(url, [500]);
    let event = publish(&world).await;
    world.advance(MINUTE).await;
    world.post(&format!("{path}/deliveries/{event}/skip"), "").await.expect(200);
    world.post(&format!("{path}/replay"), "").await.expect(202);

    world.advance(DAY).await;

    assert_eq!(world.refusals(), []);
}

#[tokio::test(start_paused = true)]
async fn the_first_to_want_a_look_queues_it_even_if_another_in_its_process_has_lost_to_it() {
    let world = World::with(Options { instances: 1, ..Options::default() }).await;
    let new = json!({"url": "https://receiver.example.com/", "events": ["*"], "policy": {"retry_delays_seconds": []}});
    let endpoint = world.post("/v1/webhooks", &new).await.expect(201);
    world.receivers.script(new["url"].as_str().unwrap(), [500, 200]);
    publish(&world).await;
    world.drain().await;

    world.intercept_once(Fate::Lag(Duration::ZERO, Duration::from_millis(1)), |_, call| {
        matches!(call, Call::Write([write]) if write.key().partition.contains("/prompts/"))
    });
    tokio::join!(publish(&world), publish(&world));
    world.drain().await;

    let path = format!("/v1/webhooks/{}", endpoint["id"].as_str().unwrap());
    assert_eq!(world.get(&path).await.json["status"], "active");
}

#[tokio::test(start_paused = true)]
async fn a_repeated_publish_reaches_an_endpoint_that_only_the_first_try_knew() {
    for mode in ["parallel", "ordered"] {
        let (world, url) = (World::new().await, "https://receiver.example.com/");
        let (producer, event) =
            (world.with_idempotency_key("k"), json!({"type": "a.b", "data": {}}));
        // Fills the cache of the instance that will take the repeat.
        world.post("/v1/events", &event).await.expect(202);

        let new = json!({"url": url, "events": ["*"], "delivery": {"mode": mode}});
        let tries = async {
            world.advance(Duration::from_millis(10)).await;
            world.intercept_once(Fate::DieBefore, |run, call| {
                run.function == Function::Ingest && matches!(call, Call::Enqueue(_))
            });
            producer.post("/v1/events", &event).await.expect(502);
            producer.post("/v1/events", &event).await.expect(202)
        };
        let (_, accepted) = tokio::join!(world.post("/v1/webhooks", new), tries);
        world.drain().await;

        assert_eq!(accepted["delivery_count"], 1, "{mode}");
        assert_eq!(world.receivers.at(url).len(), 1, "{mode}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_stream_goes_on_when_its_retry_comes_before_the_reader_has_given_up_its_lease() {
    let (world, url) = (World::new().await, "https://receiver.example.com/");
    let new = json!({
        "url": url,
        "events": ["*"],
        "delivery": {"mode": "ordered"},
        "policy": {"retry_delays_seconds": [2]},
    });
    world.post("/v1/webhooks", new).await.expect(201);
    world.receivers.script(url, [500, 200]);
    world.intercept_once(Fate::Lag(Duration::ZERO, 6 * SECOND), |run, call| {
        let is_drain = |message: &Message| matches!(message.job, Job::Drain(_));
        run.function == Function::Attempt
            && matches!(call, Call::Enqueue(messages) if messages.iter().any(is_drain))
    });
    world.post("/v1/events", json!({"type": "a.b", "data": {}})).await.expect(202);
    world.drain().await;

    assert_eq!(world.receivers.at(url).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_batch_keeps_its_bytes_when_its_first_worker_logs_a_success_after_the_lease() {
    let (world, url) = (World::new().await, "https://receiver.example.com/");
    let new = json!({
        "url": url,
        "events": ["*"],
        "delivery": {"mode": "batched", "max_events": 3},
        "policy": {"timeout_seconds": 1, "retry_delays_seconds": [600]},
    });
    world.post("/v1/webhooks", new).await.expect(201);
    world.receivers.script(url, [200, 500, 200]);
    let writes_to = |collection: &'static str| move |_: &Run, call: Call| matches!(call, Call::Write(writes) if writes[0].key().partition.contains(collection));
    world.intercept_once(Fate::Lag(30 * SECOND, Duration::ZERO), writes_to("/successes/"));
    let event = json!({"type": "a.b", "data": {}});
    world.post("/v1/events/batch", json!({"events": vec![&event; 3]})).await.expect(202);
    world.advance(15 * SECOND).await;
    // Its job finds the lease run out, and repeats the batch.
    world.post("/v1/events", &event).await.expect(202);
    world.advance(10 * SECOND).await;
    world.intercept_once(Fate::FailBefore, writes_to("/deliveries/"));
    world.drain().await;

    let requests = world.receivers.at(url);
    assert_eq!([&requests[1].body, &requests[2].body], [&requests[0].body; 2]);
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_reaches_an_endpoint_that_was_added_and_backfilled_during_its_walk() {
    let world = World::new().await;
    let event = world.post("/v1/events", json!({"type": "a.b", "data": {}})).await.expect(202);
    world.intercept_once(Fate::Lag(20 * SECOND, Duration::ZERO), |run, call| {
        run.function == Function::Replay
            && matches!(call, Call::Write(writes) if writes[0].key().partition.contains("/events/"))
    });
    world.post("/v1/cancellations", json!({"event_id": event["id"]})).await.expect(202);
    world.advance(5 * SECOND).await;

    let new = json!({"events": ["*"], "delivery": {"mode": "polling"}});
    let endpoint = world.post("/v1/webhooks", new).await.expect(201);
    let path = format!("/v1/webhooks/{}", endpoint["id"].as_str().unwrap());
    let window = json!({"since": (world.now() - MINUTE).to_string()});
    world.post(&format!("{path}/backfill"), window).await.expect(202);
    world.drain().await;

    let delivery = format!("{path}/deliveries/{}", event["id"].as_str().unwrap());
    assert_eq!(world.get(&delivery).await.expect(200)["failure_reason"], "cancelled");
    assert_eq!(world.get(&format!("{path}/messages")).await.expect(200)["data"], json!([]));
}
