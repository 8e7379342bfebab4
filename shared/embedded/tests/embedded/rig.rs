//! A database in a temporary directory, a clock to move, and a handler whose jobs the test ends.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::delivery::Work;
use hookferry_domain::event::Event;
use hookferry_domain::{OrgId, OrgRef, Time, Ulid};
use hookferry_embedded::{Backlog, DATABASE_FILE, Database, Dispatcher, Handlers, back_up};
use hookferry_ports::{
    AttemptJob, Class, Clock, Condition, Fault, Handled, Handler, Item, Job, Key, Message, Metrics,
    Queue, Revision, Table, Write,
};
use hookferry_store::Record;
use rusqlite::Connection;
use tempfile::TempDir;
use tokio::sync::{mpsc, oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::timeout;

pub const START: Time = Time::from_millis(1_800_000_000_000);
const PATIENCE: Duration = Duration::from_secs(60);

pub struct MovedClock(watch::Sender<Time>);

impl MovedClock {
    pub fn new() -> Arc<Self> {
        Arc::new(Self(watch::Sender::new(START)))
    }

    pub fn advance(&self, duration: Duration) {
        self.0.send_modify(|now| *now = *now + duration);
    }
}

#[async_trait]
impl Clock for MovedClock {
    fn now(&self) -> Time {
        *self.0.borrow()
    }

    fn elapsed(&self) -> Duration {
        self.now().since(Time::EPOCH)
    }

    async fn sleep(&self, duration: Duration) {
        let until = self.now() + duration;
        self.0.subscribe().wait_for(|now| *now >= until).await.unwrap();
    }
}

/// A job that has reached its handler. Dropping it makes the handler panic.
pub struct Running {
    pub job: Job,
    result: oneshot::Sender<Result<Handled, Fault>>,
}

impl Running {
    pub fn end(self, result: Result<Handled, Fault>) {
        self.result.send(result).unwrap();
    }
}

struct Puppet(mpsc::UnboundedSender<Running>);

#[async_trait]
impl Handler for Puppet {
    async fn handle(&self, job: Job) -> Result<Handled, Fault> {
        let (result, ended) = oneshot::channel();
        self.0.send(Running { job, result }).unwrap();
        ended.await.expect("the test asks for a panic")
    }
}

pub struct Rig {
    pub database: Arc<Database>,
    pub clock: Arc<MovedClock>,
    pub directory: TempDir,
}

impl Rig {
    pub fn new() -> Self {
        let (directory, clock) = (TempDir::new().unwrap(), MovedClock::new());
        Self {
            database: Database::open(directory.path(), clock.clone()).unwrap(),
            clock,
            directory,
        }
    }

    /// What a process would find that started after a kill at this moment.
    pub fn after_a_kill(&self) -> Self {
        let (directory, clock) = (TempDir::new().unwrap(), self.clock.clone());
        back_up(self.directory.path(), &directory.path().join(DATABASE_FILE)).unwrap();
        Self {
            database: Database::open(directory.path(), clock.clone()).unwrap(),
            clock,
            directory,
        }
    }

    pub fn rows_in(&self, table: &str) -> u32 {
        let file = Connection::open(self.directory.path().join(DATABASE_FILE)).unwrap();
        file.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0)).unwrap()
    }

    pub fn dispatch(&self) -> Dispatching {
        let (started, running) = mpsc::unbounded_channel();
        let puppet = Arc::new(Puppet(started));
        let handlers = Handlers {
            attempts: puppet.clone(),
            retries: puppet.clone(),
            health: puppet.clone(),
            replays: puppet,
        };
        let (metrics, (stop, stopped)) = (Arc::<Metrics>::default(), oneshot::channel());
        let dispatcher = Dispatcher::new(self.database.clone(), handlers, metrics.clone());
        let task = tokio::spawn(dispatcher.run(async { drop(stopped.await) }));
        Dispatching { database: self.database.clone(), running, metrics, stop, task }
    }

    /// Queues the first attempts of events `0..events` for an endpoint.
    pub async fn send(&self, endpoint: u128, events: u128) {
        let messages =
            (0..events).map(|event| Message::now(Job::Attempt(attempt(endpoint, event))));
        self.database.send(messages.collect()).await.unwrap();
    }

    pub async fn put(&self, key: Key, value: Vec<u8>, expires: Option<Time>) {
        self.put_as(Class::Plain, key, value, expires).await;
    }

    pub async fn put_payload(&self, key: Key, value: Vec<u8>, expires: Option<Time>) {
        self.put_as(Class::Payload, key, value, expires).await;
    }

    async fn put_as(&self, class: Class, key: Key, value: Vec<u8>, expires: Option<Time>) {
        let item = Item {
            key,
            value,
            revision: Revision(1),
            expires_at: expires.map(Time::seconds),
            class,
        };
        assert!(self.database.write(vec![Write::Put(item, Condition::Always)]).await.unwrap());
    }

    /// Waits until the attempt queue is as described.
    pub async fn until(&self, condition: impl Fn(Backlog) -> bool) {
        let waiting = async {
            while !condition(self.database.backlogs().await.unwrap()[0]) {
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        timeout(PATIENCE, waiting).await.expect("the queue never got there");
    }
}

pub struct Dispatching {
    database: Arc<Database>,
    running: mpsc::UnboundedReceiver<Running>,
    pub metrics: Arc<Metrics>,
    pub stop: oneshot::Sender<()>,
    pub task: JoinHandle<Result<(), Fault>>,
}

impl Dispatching {
    pub async fn next(&mut self) -> Running {
        timeout(PATIENCE, self.running.recv()).await.expect("no job started").unwrap()
    }

    /// Every job that can start now. It sends a marker down a lane of another
    /// organization, twice, which also shows that a healthy lane still gets through.
    pub async fn all_started(&mut self) -> Vec<Running> {
        let marker =
            Job::Attempt(AttemptJob { org: org(u128::MAX), ..attempt(u128::MAX, u128::MAX) });
        let mut started = Vec::new();
        for _ in 0..2 {
            self.database.send(vec![Message::now(marker.clone())]).await.unwrap();
            loop {
                match self.next().await {
                    running if running.job == marker => break running.end(Ok(Handled::Done)),
                    running => started.push(running),
                }
            }
        }
        started
    }
}

pub fn org(uid: u128) -> OrgRef {
    OrgRef { id: OrgId::fallback(), uid: Ulid(uid).into(), shards: 1 }
}

pub fn attempt(endpoint: u128, event: u128) -> AttemptJob {
    AttemptJob {
        org: org(1),
        endpoint: Ulid(endpoint).into(),
        event: Ulid(event).into(),
        work: Work::FIRST,
        due: START,
        slow: false,
        stands_by: false,
        was_released: false,
    }
}

pub fn key(sort: impl ToString) -> Key {
    Key { partition: "rows".into(), sort: sort.to_string() }
}

pub fn event_key(event: usize) -> Key {
    let job = attempt(0, event as u128);
    Event::key(&job.org, &job.event)
}
