//! Traffic to meter: 1 KB events to one endpoint, under the `standard` policy.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use hookferry_ports::Clock;
use serde_json::{Value, json};

use super::Usage;
use crate::fakes::Answer;
use crate::world::{Call, Client, Fate, Options};
use crate::{World, lock};

const URL: &str = "https://receiver.example.com/webhooks/orders";
const DATA_BYTES: usize = 1_024;

/// How long each call is assumed to take, in milliseconds.
fn latency(call: Call) -> u64 {
    match call {
        Call::Request(_) => 100,
        Call::Mail(_) | Call::SetTimer(..) => 50,
        Call::Enqueue(_) => 15,
        _ => 5,
    }
}

#[derive(Clone)]
pub struct Workload {
    pub events: usize,
    pub events_per_second: u32,
    pub events_per_request: usize,
    /// How many jobs Lambda is assumed to hand to one invocation.
    pub jobs_per_invocation: usize,
    /// Of each function, each with caches of its own.
    pub instances: usize,
    pub idempotency_keys: bool,
    pub receiver_status: u16,
    /// Further settings of a second endpoint, which subscribes to nothing that is published.
    pub neighbour: Option<Value>,
}

/// Steady single publishes, with no help from batching on the queue.
pub const SINGLY: Workload = Workload {
    events: 1_000,
    events_per_second: 100,
    events_per_request: 1,
    jobs_per_invocation: 1,
    instances: 4,
    idempotency_keys: false,
    receiver_status: 200,
    neighbour: None,
};

/// So slow that every cache is cold.
pub const TRICKLE: Workload = Workload { events: 100, events_per_second: 1, ..SINGLY };

pub const IN_BATCHES: Workload =
    Workload { events_per_request: 100, jobs_per_invocation: 10, ..SINGLY };

/// All eight attempts fail, so far apart that nearly each has a look at health to itself.
pub const DEAD_ENDPOINT: Workload = Workload { receiver_status: 503, ..TRICKLE };

impl Workload {
    /// With as many instances as the template lets the attempt function have by default.
    pub fn two_thousand_a_second() -> Self {
        Self {
            events: 4_000,
            events_per_second: 2_000,
            instances: 200,
            idempotency_keys: true,
            ..SINGLY
        }
    }

    /// Runs it on the virtual clock until nothing is left to do.
    pub async fn meter(&self) -> Usage {
        let world = World::with(Options { instances: self.instances, ..Options::default() }).await;
        let producer = self.prepare(&world).await;
        let (usage, start) = (Arc::new(Mutex::new(Usage::default())), world.now());
        let (meter, clock) = (usage.clone(), world.clock.clone());
        world.observe(move |effect| lock(&meter).count(effect, clock.now()));
        world.intercept(|_, call| Fate::Lag(Duration::from_millis(latency(call)), Duration::ZERO));

        let publish = async |first: usize| {
            world.clock.sleep(Duration::from_secs(first as u64) / self.events_per_second).await;
            self.publish(&producer, first).await;
        };
        join_all((0..self.events).step_by(self.events_per_request).map(publish)).await;
        world.drain().await;

        assert_eq!(world.refusals(), []);
        let mut usage = Usage { events: self.events, ..lock(&usage).clone() };
        usage.count_storage(&world.table.rows(), start);
        usage
    }

    async fn prepare(&self, world: &World) -> Client {
        let answer = Answer::status(self.receiver_status).body(Some("text/plain"), "x".repeat(200));
        world.receivers.script(URL, [answer]);
        world.post("/v1/webhooks", json!({"url": URL, "events": ["order.*"]})).await.expect(201);
        if let Some(mut neighbour) = self.neighbour.clone() {
            neighbour["url"] = json!("https://neighbour.example.com/");
            neighbour["events"] = json!(["refund.*"]);
            world.post("/v1/webhooks", neighbour).await.expect(201);
        }
        let key = json!({"scopes": ["events:publish"], "all_organizations": true});
        let key = world.post("/v1/api-keys", key).await.expect(201);
        world.with_key(key["key"].as_str().expect("a new key is shown"))
    }

    async fn publish(&self, producer: &Client, first: usize) {
        let event = json!({"type": "order.created", "data": "x".repeat(DATA_BYTES - 2)});
        let producer = match self.idempotency_keys {
            true => producer.with_idempotency_key(&format!("outbox-row-{first}")),
            false => producer.clone(),
        };
        match self.events_per_request {
            1 => producer.post("/v1/events", event).await,
            count => producer.post("/v1/events/batch", json!({"events": vec![event; count]})).await,
        }
        .expect(202);
    }
}
