//! Bugs that a seed found, each retold so that it does not depend on that seed's story.

use std::time::Duration;

use hookferry_domain::time::{DAY, MINUTE, SECOND};
use hookferry_tests::World;
use hookferry_tests::world::{Call, Fate, Function};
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
