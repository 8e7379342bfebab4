//! A dead letter that is written after a replay has looked for later ones keeps `missed_since` set.

use std::time::Duration;

use hookferry_domain::time::SECOND;
use hookferry_tests::World;
use hookferry_tests::world::{Call, Fate, Function, Run};
use serde_json::{Value, json};

use super::publish;

async fn set_status(world: &World, path: &str, status: &str) -> Value {
    world.patch(path, json!({"status": status})).await.expect(200)
}

async fn new_endpoint(world: &World) -> String {
    let new = json!({"url": "https://receiver.example.com/", "events": ["*"]});
    let endpoint = world.post("/v1/webhooks", new).await.expect(201);
    format!("/v1/webhooks/{}", endpoint["id"].as_str().unwrap())
}

/// Only that search has no upper bound. Its answer is 20 s old when it comes.
fn search_for_later_letters_lags(run: &Run, call: Call) -> Fate {
    match call {
        Call::Query(query)
            if run.function == Function::Replay
                && query.partition.contains("/dead/")
                && query.highest.starts_with("7zzz") =>
        {
            Fate::Lag(Duration::ZERO, 20 * SECOND)
        }
        _ => Fate::Proceed,
    }
}

#[tokio::test(start_paused = true)]
async fn a_pause_comes_and_goes_meanwhile() {
    let world = World::new().await;
    let path = new_endpoint(&world).await;
    set_status(&world, &path, "paused").await;
    let since = set_status(&world, &path, "active").await["missed_since"].take();
    world.intercept(search_for_later_letters_lags);
    world.post(&format!("{path}/replay"), json!({"since": since})).await.expect(202);
    world.advance(5 * SECOND).await;

    set_status(&world, &path, "paused").await;
    publish(&world).await;
    set_status(&world, &path, "active").await;
    world.drain().await;

    assert_eq!(world.get(&path).await.json["missed_since"], since);
}

#[tokio::test(start_paused = true)]
async fn a_worker_writes_down_an_earlier_pause_meanwhile() {
    let world = World::new().await;
    let path = new_endpoint(&world).await;
    let mut is_first = true;
    world.intercept(move |run, call| match (run.function, call) {
        // The job starts during the pause, and its write lands after the search.
        (Function::Attempt, Call::Get(_)) if std::mem::take(&mut is_first) => {
            Fate::Lag(3 * SECOND, Duration::ZERO)
        }
        (Function::Attempt, Call::Write(_)) => Fate::Lag(10 * SECOND, Duration::ZERO),
        (_, call) => search_for_later_letters_lags(run, call),
    });
    publish(&world).await;
    let since = set_status(&world, &path, "paused").await["missed_since"].take();
    let window = json!({"since": since, "until": world.now().to_string()});
    world.advance(5 * SECOND).await;
    set_status(&world, &path, "active").await;
    world.post(&format!("{path}/replay"), window).await.expect(202);
    world.drain().await;

    assert_eq!(world.get("/v1/dead-letters").await.json["data"].as_array().unwrap().len(), 1);
    assert_eq!(world.get(&path).await.json["missed_since"], since);
}
