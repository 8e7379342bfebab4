//! Bugs that a seed found, each retold so that it does not depend on that seed's story.

use hookferry_domain::time::{DAY, MINUTE};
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
