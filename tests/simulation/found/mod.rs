//! Bugs that a seed found, each retold so that it does not depend on that seed's story.

mod clock_steps;
mod meetings;
mod replays;
mod streams;
mod waiting;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookferry_domain::time::{DAY, MINUTE, SECOND};
use hookferry_tests::World;
use hookferry_tests::world::{Call, Fate, Function, Options};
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

async fn publish(world: &World) -> String {
    let event = world.post("/v1/events", json!({"type": "a.b", "data": {}})).await.expect(202);
    event["id"].as_str().unwrap().to_owned()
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
async fn a_backfill_leaves_out_what_a_cancellations_walk_has_yet_to_mark() {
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
    world.get(&delivery).await.expect(404);
    assert_eq!(world.get(&format!("{path}/messages")).await.expect(200)["data"], json!([]));
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_counts_a_dead_workers_success_in_a_few_steps_without_its_message() {
    for mode in ["parallel", "ordered"] {
        let world = World::new().await;
        let new = json!({"url": "https://receiver.example.com/", "events": ["*"], "delivery": {"mode": mode}});
        world.post("/v1/webhooks", new).await.expect(201);
        world.intercept_once(Fate::DieAfter, |_, call| {
            matches!(call, Call::Write(writes) if writes[0].key().partition.contains("/successes/"))
        });
        let event = json!({"type": "a.b", "data": {}, "ordering_key": "k"});
        let event = world.post("/v1/events", event).await.expect(202);
        world.advance(SECOND).await;
        world.queues.lose(|_| true);

        let steps = Arc::new(Mutex::new(BTreeSet::new()));
        let runs = steps.clone();
        world.observe(move |effect| {
            if effect.run.function == Function::Replay {
                runs.lock().unwrap().insert(effect.run.number);
            }
        });
        let started =
            world.post("/v1/cancellations", json!({"event_id": event["id"]})).await.expect(202);
        world.advance(3 * MINUTE).await;

        let path = format!("/v1/cancellations/{}", started["id"].as_str().unwrap());
        let shown = world.get(&path).await.expect(200);
        assert_eq!(
            (&shown["status"], &shown["already_delivered"]),
            (&json!("finished"), &json!(1)),
            "{mode}"
        );
        // A step each second would make over 60.
        assert!(steps.lock().unwrap().len() <= 15, "{mode}: {steps:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_job_that_skew_makes_early_loses_no_second() {
    let skew = Duration::from_millis(80);
    let world = World::with(Options { skew, instances: 3, ..Options::default() }).await;
    let url = "https://receiver.example.com/";
    world.post("/v1/webhooks", json!({"url": url, "events": ["*"]})).await.expect(201);
    for count in 1..=6 {
        publish(&world).await;
        world.advance(skew).await;
        assert_eq!(world.receivers.at(url).len(), count);
    }
}

#[tokio::test(start_paused = true)]
async fn skew_costs_the_jobs_in_line_no_second() {
    for phase in (600..700).step_by(10) {
        let skew = Duration::from_millis(80);
        let world = World::with(Options { skew, instances: 3, ..Options::default() }).await;
        let url = "https://receiver.example.com/";
        let new = json!({"url": url, "events": ["*"], "rate_limit_per_second": 1});
        world.post("/v1/webhooks", new).await.expect(201);
        world
            .advance(world.now().next_second().since(world.now()) + Duration::from_millis(phase))
            .await;
        let events = vec![json!({"type": "a.b", "data": {}}); 20];
        world.post("/v1/events/batch", json!({"events": events})).await.expect(202);
        world.advance(22 * SECOND).await;
        assert_eq!(world.receivers.at(url).len(), 20, "published at {phase} ms");
    }
}
