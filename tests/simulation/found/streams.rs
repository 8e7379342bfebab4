//! Those among the bugs that were in streams.

use std::time::Duration;

use hookferry_domain::time::{DAY, MINUTE, SECOND};
use hookferry_ports::{Job, Message};
use hookferry_tests::World;
use hookferry_tests::world::{Call, Fate, Function, Run};
use serde_json::{Value, json};

use super::publish;

async fn endpoint(world: &World, new: Value) -> String {
    let endpoint = world.post("/v1/webhooks", new).await.expect(201);
    format!("/v1/webhooks/{}", endpoint["id"].as_str().unwrap())
}

async fn ordered_endpoint(world: &World, url: &str) -> String {
    endpoint(world, json!({"url": url, "events": ["*"], "delivery": {"mode": "ordered"}})).await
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
async fn a_query_that_misses_a_segment_skips_no_event() {
    let (world, url) = (World::new().await, "https://receiver.example.com/");
    let path = ordered_endpoint(&world, url).await;
    world.patch(&path, json!({"status": "paused"})).await.expect(200);
    let events = [publish(&world).await, publish(&world).await, publish(&world).await];
    world.advance(MINUTE).await;

    let rows = world.table.rows();
    let second = rows.iter().filter(|row| row.key.partition.contains("/segments/")).nth(1);
    world.table.hide_from_queries([&second.unwrap().key].into_iter(), &[], SECOND);
    world.intercept_once(Fate::Lag(Duration::ZERO, 2 * SECOND), |run, call| {
        run.function == Function::Attempt
            && matches!(call, Call::Query(query) if query.partition.contains("/segments/") && !query.descending)
    });
    world.patch(&path, json!({"status": "active"})).await.expect(200);
    world.drain().await;

    assert_eq!(Vec::from_iter(world.receivers.at(url).iter().map(|it| it.id().to_owned())), events);
}

#[tokio::test(start_paused = true)]
async fn an_event_that_a_poll_left_out_is_not_acknowledged_under_older_settings() {
    let world = World::new().await;
    let path = endpoint(&world, json!({"events": ["*"], "delivery": {"mode": "polling"}})).await;
    let (_, cancelled) = (publish(&world).await, publish(&world).await);
    world.advance(MINUTE).await;

    // Two instances take requests in turn: one cancels and answers the poll, and the other has a cache.
    world.get(&path).await.expect(200);
    let consumer = async {
        world.advance(Duration::from_millis(10)).await;
        world.get(&path).await.expect(200);
        let page = world.get(&format!("{path}/messages")).await.expect(200);
        assert_eq!(page["data"].as_array().unwrap().len(), 1);
        let acknowledge = format!("{path}/messages/acknowledge");
        world.post(&acknowledge, json!({"cursor": page["cursor"]})).await.expect(200)
    };
    let cancellation = world.post("/v1/cancellations", json!({"event_id": cancelled}));
    let (_, answer) = tokio::join!(cancellation, consumer);
    world.advance(MINUTE).await;

    assert_eq!(answer["acknowledged"], 1);
    let delivery = world.get(&format!("{path}/deliveries/{cancelled}")).await.expect(200);
    assert_eq!(delivery["failure_reason"], "cancelled");
}

#[tokio::test(start_paused = true)]
async fn the_backlog_leaves_out_what_has_had_its_turn_though_no_reader_came() {
    let (world, url) = (World::new().await, "https://receiver.example.com/");
    let new = json!({"url": url, "events": ["*"], "rate_limit_per_second": 1});
    let path = endpoint(&world, new).await;
    let event = json!({"type": "a.b", "data": {}});
    world.post("/v1/events/batch", json!({"events": vec![&event; 40]})).await.expect(202);
    world.advance(MINUTE).await;

    // These join the same streams, whose heads now exist.
    world.post("/v1/events/batch", json!({"events": vec![&event; 40]})).await.expect(202);
    world.intercept(|_, call| {
        let is_drain = |message: &Message| matches!(message.job, Job::Drain(_));
        match call {
            Call::Enqueue(messages) if messages.iter().any(is_drain) => Fate::FailBefore,
            _ => Fate::Proceed,
        }
    });
    world.advance(SECOND).await;
    world.stop_intercepting();
    world.drain().await;

    assert_eq!(world.receivers.at(url).len(), 80);
    assert_eq!(world.get(&format!("{path}/backlog")).await.expect(200)["waiting"], 0);
}

#[tokio::test(start_paused = true)]
async fn a_parked_retry_whose_room_was_not_prompted_goes_when_the_breaker_closes() {
    let (world, mended) = (World::new().await, "https://mended.example.com/");
    let policy =
        json!({"hold_after_failures": 2, "retry_delays_seconds": [60, 86_400], "jitter": 0});
    let new = json!({"url": "https://dead.example.com/", "events": ["*"], "policy": policy});
    let path = endpoint(&world, new).await;
    world.receivers.script("https://dead.example.com/", [500]);
    tokio::join!(publish(&world), publish(&world));
    world.intercept(|_, call| match call {
        Call::Enqueue([message]) if matches!(message.job, Job::Room(_)) => Fate::FailBefore,
        _ => Fate::Proceed,
    });
    world.advance(MINUTE + SECOND).await;

    world.patch(&path, json!({"url": mended})).await.expect(200);
    world.stop_intercepting();
    world.advance(10 * MINUTE).await;

    assert_eq!(world.receivers.at(mended).len(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_slow_acknowledgement_leaves_cancelled_what_was_counted_as_cancelled() {
    let world = World::new().await;
    let path = endpoint(&world, json!({"events": ["*"], "delivery": {"mode": "polling"}})).await;
    let event = publish(&world).await;
    let page = world.get(&format!("{path}/messages")).await.expect(200);

    world.intercept_once(Fate::Lag(20 * SECOND, Duration::ZERO), |_, call| {
        matches!(call, Call::Write(writes) if writes[0].key().partition.contains("/deliveries/"))
    });
    let cancelling = async {
        world.advance(SECOND).await;
        world.post("/v1/cancellations", json!({"event_id": event})).await.expect(202)
    };
    let acknowledge = format!("{path}/messages/acknowledge");
    let (_, started) =
        tokio::join!(world.post(&acknowledge, json!({"cursor": page["cursor"]})), cancelling);

    let record = format!("/v1/cancellations/{}", started["id"].as_str().unwrap());
    assert_eq!(world.get(&record).await.expect(200)["cancelled"], 1);
    let delivery = world.get(&format!("{path}/deliveries/{event}")).await.expect(200);
    assert_eq!(delivery["failure_reason"], "cancelled");
}

#[tokio::test(start_paused = true)]
async fn the_backlog_leaves_out_what_an_acknowledgement_delivered_before_it_died() {
    let world = World::new().await;
    let path = endpoint(&world, json!({"events": ["*"], "delivery": {"mode": "polling"}})).await;
    for _ in 0..3 {
        publish(&world).await;
    }
    let page = world.get(&format!("{path}/messages?limit=2")).await.expect(200);

    world.intercept_once(Fate::DieBefore, |_, call| {
        matches!(call, Call::Write(writes) if writes[0].key().partition.contains("/heads/"))
    });
    let acknowledge = format!("{path}/messages/acknowledge");
    world.post(&acknowledge, json!({"cursor": page["cursor"]})).await.expect(502);

    let backlog = world.get(&format!("{path}/backlog")).await.expect(200);
    assert_eq!((&backlog["waiting"], &backlog["waiting_is_exact"]), (&json!(1), &json!(true)));
}
