//! A backlog behind a rate limit, with many workers that share nothing but the table.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use hookferry_domain::time::SECOND;
use hookferry_ports::{MAX_QUEUE_DELAY, Metric};
use hookferry_tests::World;
use hookferry_tests::simulation::Weather;
use hookferry_tests::world::Options;
use serde_json::json;

const BUSY: Weather =
    Weather { fault_rate: 0.0, disorder_rate: 0.0, latency: Duration::from_millis(20) };

/// Checks that all arrive, with no second over the limit and no attempt used up on waiting.
/// Returns how long that took, and how many requests.
async fn deliver_backlog(events: usize, limit: usize, weather: Weather) -> (Duration, usize) {
    let world = World::with(Options { instances: 16, ..Options::default() }).await;
    let endpoint = json!({
        "url": "https://receiver.example.com/",
        "events": ["*"],
        "rate_limit_per_second": limit,
        // A single attempt, so that using one up would lose its event.
        "policy": {"retry_delays_seconds": []},
    });
    world.post("/v1/webhooks", endpoint).await.expect(201);
    weather.set_in(&world, 0, false);
    let began = world.now();
    let batch = json!({"events": vec![json!({"type": "order.paid", "data": {}}); 100]});
    for number in 0..events / 100 {
        let producer = world.with_idempotency_key(&format!("batch-{number}"));
        while producer.post("/v1/events/batch", &batch).await.json["data"]
            .as_array()
            .is_none_or(|items| items.iter().any(|item| item["id"].is_null()))
        {}
    }
    world.drain().await;

    let requests = world.receivers.all();
    assert_eq!(BTreeSet::from_iter(requests.iter().map(|request| request.id())).len(), events);
    let mut per_second = BTreeMap::<i64, usize>::new();
    for request in &requests {
        *per_second.entry(request.at.seconds()).or_default() += 1;
    }
    assert_eq!(per_second.into_values().max(), Some(limit));
    assert_eq!(world.metric(Metric::AttemptsFailed) + world.metric(Metric::DeliveriesFailed), 0);
    assert_eq!((world.refusals(), world.queues.dead_letters()), (vec![], vec![]));
    (requests[requests.len() - 1].at.since(began), requests.len())
}

#[tokio::test(start_paused = true)]
async fn a_thousand_events_at_fifty_a_second_take_about_twenty_seconds() {
    let (time, requests) = deliver_backlog(1_000, 50, BUSY).await;
    // Twenty clock seconds, of which the first and the last may be nearly over and just begun.
    assert!((18 * SECOND..23 * SECOND).contains(&time), "{time:?}");
    assert_eq!(requests, 1_000);
}

#[tokio::test(start_paused = true)]
async fn a_backlog_longer_than_a_queues_delay_drains_at_the_limit() {
    let (time, requests) = deliver_backlog(1_100, 1, BUSY).await;
    assert!((MAX_QUEUE_DELAY..1_150 * SECOND).contains(&time), "{time:?}");
    assert_eq!(requests, 1_100);
}

#[tokio::test(start_paused = true)]
async fn the_limit_holds_while_workers_die_and_messages_repeat() {
    deliver_backlog(300, 5, Weather { fault_rate: 0.002, disorder_rate: 0.2, ..BUSY }).await;
}
