//! What a failing receiver may cost, and how often its health may be looked at.

use std::collections::BTreeMap;

use hookferry_tests::cost::{Bill, DEAD_ENDPOINT, Usage, Workload};
use hookferry_tests::world::Function;
use serde_json::json;

/// Ten seconds of 200 events a second over 100 instances, with no retries.
async fn storm(failure_share: f64) -> Usage {
    let endpoint = json!({"policy": {"retry_delays_seconds": []}}).as_object().cloned();
    let (events, events_per_second, instances) = (2_000, 200, 100);
    let storm =
        Workload { events, events_per_second, instances, failure_share, endpoint, ..DEAD_ENDPOINT };
    storm.meter().await
}

#[tokio::test(start_paused = true)]
async fn all_instances_together_prompt_about_one_look_a_second() {
    let usage = storm(0.5).await;
    let mut per_second = BTreeMap::<i64, usize>::new();
    for started_at in usage.starts_of(Function::Health) {
        *per_second.entry(started_at.seconds()).or_default() += 1;
    }
    // Health also prompts itself after a change, and has its emails sent.
    assert!(per_second.values().all(|jobs| *jobs <= 4), "{per_second:?}");
    assert!(per_second.values().sum::<usize>() <= 30, "{per_second:?}");
}

#[tokio::test(start_paused = true)]
async fn an_outage_takes_few_looks_and_each_reads_little_twice() {
    let usage = storm(1.0).await;
    let (jobs, _) = usage.runs_of(Function::Health);
    assert!(jobs <= 12, "{jobs}");
    assert!(usage.rows_queried <= 3 * usage.requests, "{}", usage.rows_queried);
}

#[tokio::test(start_paused = true)]
async fn a_million_events_to_a_dead_endpoint_cost_at_most_eighty_dollars() {
    let bill = Bill::new(&DEAD_ENDPOINT, &DEAD_ENDPOINT.meter().await);
    assert!(bill.total() <= 80.0, "{:?}", bill.0);
}
