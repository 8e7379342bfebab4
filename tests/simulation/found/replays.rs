//! Bugs that seeds found in replays.

use std::mem::replace;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookferry_domain::time::SECOND;
use hookferry_ports::{Job, Queue, Task, Write};
use hookferry_tests::World;
use hookferry_tests::cost::is_of_marks;
use hookferry_tests::fakes::plain_text;
use hookferry_tests::world::{Call, Fate, Function, Run};
use serde_json::json;

use super::meetings::set_status;
use super::publish;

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
async fn missed_since_outlasts_a_pause_during_the_search_for_later_dead_letters() {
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
async fn missed_since_outlasts_a_dead_letter_that_is_written_after_that_search() {
    let world = World::new().await;
    let path = new_endpoint(&world).await;
    let mut is_first = true;
    world.intercept(move |run, call| match (run.function, call) {
        // The job starts during the pause, and its write lands after the search.
        (Function::Attempt, Call::Get(_)) if std::mem::take(&mut is_first) => {
            Fate::Lag(3 * SECOND, Duration::ZERO)
        }
        (Function::Attempt, Call::Write([first, ..])) if !is_of_marks(&first.key().partition) => {
            Fate::Lag(10 * SECOND, Duration::ZERO)
        }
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

#[tokio::test(start_paused = true)]
async fn a_replay_runs_though_its_task_has_seen_a_quota_that_its_request_has_not() {
    let world = World::new().await;
    let path = new_endpoint(&world).await;
    let replay = format!("{path}/replay");
    world.post(&replay, "").await.expect(202);
    world.drain().await;

    world.intercept_once(Fate::Lag(5 * SECOND, 5 * SECOND), |run, call| {
        run.function == Function::Api && matches!(call, Call::Enqueue(_))
    });
    let lowering = async {
        world.advance(SECOND).await;
        world
            .put("/v1/organizations/default", json!({"policy": {"replays_per_day": 1}}))
            .await
            .expect(200);
    };
    let (started, ()) = tokio::join!(world.post(&replay, ""), lowering);
    world.drain().await;

    let record = format!("{path}/replays/{}", started.expect(202)["id"].as_str().unwrap());
    assert_eq!(world.get(&record).await.expect(200)["status"], "finished");
}

#[tokio::test(start_paused = true)]
async fn a_refused_replay_does_not_run_once_the_quota_is_raised() {
    let world = World::new().await;
    let replay = format!("{}/replay", new_endpoint(&world).await);
    let quota = |most: u32| json!({"policy": {"replays_per_day": most}});
    world.put("/v1/organizations/default", quota(1)).await.expect(200);

    // It has passed the first check of the quota when the other request uses that up.
    world.intercept_once(Fate::Lag(5 * SECOND, Duration::ZERO), |run, call| {
        run.function == Function::Api && matches!(call, Call::Enqueue(_))
    });
    let other = async {
        world.advance(SECOND).await;
        world.post(&replay, "").await.expect(202);
    };
    tokio::join!(world.post(&replay, ""), other).0.expect(429);
    world.advance(SECOND).await;
    world.put("/v1/organizations/default", quota(2)).await.expect(200);
    world.drain().await;

    assert_eq!(world.get(&format!("{replay}s")).await.json["data"].as_array().unwrap().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_attempt_is_counted_that_only_the_losing_repeat_of_a_replay_has_queued() {
    let world = World::new().await;
    let path = new_endpoint(&world).await;
    let retries = json!({"policy": {"retry_delays_seconds": []}});
    world.patch(&path, retries).await.expect(200);
    world.receivers.script("https://receiver.example.com/", [500, 200]);
    // The failure is logged after 4 s. One run of the replay reads the log before that, and one after.
    let (mut is_logged, mut slow_run) = (false, None);
    let task = Arc::new(Mutex::new(None));
    let queued = task.clone();
    world.intercept(move |run, call| match (run.function, call) {
        (Function::Attempt, Call::Write([write]))
            if write.key().partition.contains("/failures/") && !replace(&mut is_logged, true) =>
        {
            Fate::Lag(4 * SECOND, Duration::ZERO)
        }
        (Function::Api, Call::Enqueue(messages)) => {
            *queued.lock().unwrap() = Some(messages.to_vec());
            Fate::Proceed
        }
        (Function::Replay, Call::Query(query))
            if query.partition.contains("/failures/")
                && *slow_run.get_or_insert(run.number) == run.number =>
        {
            Fate::Lag(5 * SECOND, Duration::ZERO)
        }
        _ => Fate::Proceed,
    });
    publish(&world).await;
    world.advance(SECOND / 2).await;
    let started = world.post(&format!("{path}/replay"), "").await.expect(202);
    world.advance(SECOND / 2).await;
    let repeat = task.lock().unwrap().take().unwrap();
    world.queues.send(repeat).await.unwrap();
    world.drain().await;

    let record = format!("{path}/replays/{}", started["id"].as_str().unwrap());
    assert_eq!(world.receivers.at("https://receiver.example.com/").len(), 2);
    assert_eq!(world.get(&record).await.json["delivered"], 1);
}

#[tokio::test(start_paused = true)]
async fn a_recovery_ends_though_its_reminder_loses_to_the_page_that_queued_it() {
    let world = World::new().await;
    new_endpoint(&world).await;
    let mut lags = [5, 10, 12].map(|seconds| Fate::Lag(seconds * SECOND, Duration::ZERO));
    world.intercept(move |run, call| {
        let is_reminder = |job: &Job| job.due().is_some();
        let lag = match (&run.job, call) {
            (Some(Job::Task(Task::Replay { .. })), _) => &mut lags[0],
            (Some(Job::Task(Task::Recovery(_))), Call::Write([Write::Put(row, _)]))
                if plain_text(row).contains(r#""reminder":1"#)
                    && row.key.partition == "recoveries" =>
            {
                &mut lags[1]
            }
            (Some(job @ Job::Task(Task::Recovery(_))), Call::Query(_)) if is_reminder(job) => {
                &mut lags[2]
            }
            _ => return Fate::Proceed,
        };
        replace(lag, Fate::Proceed)
    });

    let window = json!({"since": (world.now() - SECOND).to_string()});
    let started = world.post("/v1/operator/recoveries", window).await.expect(202);
    world.drain().await;

    let path = format!("/v1/operator/recoveries/{}", started["id"].as_str().unwrap());
    assert_eq!(world.get(&path).await.expect(200)["status"], "finished");
}
