//! `format-1.db` is a `hookferry backup` of a server with five events, each named for its state:
//! `delivered`, `dead`, `timer` (a retry in two hours), `delayed` (one in ten minutes) and
//! `interrupted` (its request under way).

use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use hookferry_attempt::Attempts;
use hookferry_domain::Time;
use hookferry_domain::access::hash_key;
use hookferry_domain::exchange::{Reply, Request};
use hookferry_domain::time::{DAY, MINUTE};
use hookferry_embedded::{DATABASE_FILE, Database, Dispatcher, Handlers, Outbox};
use hookferry_health::Health;
use hookferry_ports::{Clock, Fault, Metric, Sender, SystemRandom};
use hookferry_replay::Tasks;
use hookferry_retry::Retries;
use hookferry_service::{Adapters, Core, Deployment};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::time::{sleep, timeout};

const TAKEN_AT: Time = Time::from_millis(1_798_233_320_852);
const OPERATOR_KEY: &str = "operator-key-for-tests-only-0123456789";

struct StoppedClock(Time);

#[async_trait]
impl Clock for StoppedClock {
    fn now(&self) -> Time {
        self.0
    }

    async fn sleep(&self, duration: Duration) {
        sleep(duration).await;
    }
}

/// Accepts every request and keeps its body.
#[derive(Default)]
struct Receivers(Mutex<Vec<Value>>);

#[async_trait]
impl Sender for Receivers {
    async fn send(&self, request: Request) -> Result<Reply, Fault> {
        self.0.lock().unwrap().push(serde_json::from_str(&request.body).unwrap());
        Ok(Reply::Answered { status: 200, content_type: None, retry_after: None, body: Vec::new() })
    }
}

#[tokio::test]
async fn a_released_sqlite_file_delivers_what_was_waiting_even_past_its_retention() {
    for downtime in [DAY, 100 * DAY] {
        let directory = TempDir::new().unwrap();
        std::fs::write(directory.path().join(DATABASE_FILE), include_bytes!("format-1.db"))
            .unwrap();
        let clock = Arc::new(StoppedClock(TAKEN_AT + downtime));
        let database = Database::open(directory.path(), clock.clone()).unwrap();
        assert_eq!(database.setting("operator_key_hash"), Ok(Some(hash_key(OPERATOR_KEY))));
        database.sweep().await.unwrap();

        let adapters = Adapters {
            table: database.clone(),
            queue: database.clone(),
            clock: clock.clone(),
            random: Arc::new(SystemRandom),
            metrics: Arc::default(),
            transformer: None,
            tracer: None,
            keys: Default::default(),
        };
        let (core, receivers) =
            (Core::new(adapters, Deployment::SingleProcess), Arc::<Receivers>::default());
        let outbox = Outbox::new(directory.path().into(), "hooks@example.com".parse().unwrap());
        let handlers = Handlers {
            attempts: Arc::new(Attempts::new(core.clone(), receivers.clone())),
            retries: Arc::new(Retries::new(database.clone(), database.clone(), clock)),
            health: Arc::new(Health::new(
                core.clone(),
                Arc::new(outbox),
                "https://example.com".parse().unwrap(),
            )),
            replays: Arc::new(Tasks::new(core.clone())),
        };
        let nothing_is_due = async {
            while database.backlogs().await.unwrap().iter().any(|backlog| backlog.due > 0) {
                sleep(Duration::from_millis(5)).await;
            }
        };
        let dispatcher = Dispatcher::new(database.clone(), handlers, core.metrics.clone());
        timeout(MINUTE, dispatcher.run(nothing_is_due)).await.unwrap().unwrap();

        let mut bodies = receivers.0.lock().unwrap().clone();
        bodies.sort_by_key(|body| body["type"].to_string());
        let types: Vec<_> = bodies.iter().map(|body| &body["type"]).collect();
        assert_eq!(types, ["delayed", "interrupted", "timer"]);
        assert!(bodies.iter().all(|body| body["data"] == json!({ "n": 1 })));
        assert_eq!(core.metrics.get(Metric::JobFaults), 0);
    }
}
