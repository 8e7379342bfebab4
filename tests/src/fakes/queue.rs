//! SQS and EventBridge Scheduler.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::Time;
use hookferry_domain::time::{HOUR, MINUTE};
use hookferry_ports::{
    AttemptJob, Clock, Fault, Job, MAX_QUEUE_DELAY, Message, Queue, QueueName, Timer,
    wait_after_fault,
};
use tokio::sync::Notify;

use super::Disorder;
use crate::lock;

const MAX_MESSAGE_BYTES: usize = 256 * 1024;

/// A repeated job asks every second for its delivery's lease, and then goes on to the retry. Repeating a
/// large share of those messages too would multiply them without end, as no real queue does.
const MOST_COPIES: usize = 100;

/// The template's `maxReceiveCount`.
const MAX_RECEIVES: u32 = 10;

/// A message on a queue, or one that a timer is to put there.
#[derive(Clone, Debug, PartialEq)]
pub struct Queued {
    pub job: Job,
    pub due: Time,
    /// How often a consumer has had it.
    pub receives: u32,
    pub is_timer: bool,
}

/// All the queues, and the timers that feed one of them.
pub struct MemoryQueues {
    clock: Arc<dyn Clock>,
    disorder: Arc<Disorder>,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    /// By when they are due, and then in the order they came.
    waiting: BTreeMap<(Time, u64), Queued>,
    count: u64,
    /// Until when each schedule's name is taken. It outlasts the firing a little.
    timer_names: BTreeMap<String, Time>,
    dead_letters: Vec<Job>,
}

impl MemoryQueues {
    pub fn new(clock: Arc<dyn Clock>, disorder: Arc<Disorder>) -> Self {
        Self { clock, disorder, state: Mutex::default(), changed: Notify::new() }
    }

    /// Takes the next message of any queue, once it is due. There may be one consumer.
    pub async fn receive(&self) -> Queued {
        loop {
            let now = self.clock.now();
            let wait = match lock(&self.state).waiting.first_entry() {
                Some(first) if first.get().due <= now => {
                    let first = first.remove();
                    return Queued { receives: first.receives + 1, is_timer: false, ..first };
                }
                Some(first) => Some(first.get().due.since(now)),
                None => None,
            };
            match wait {
                Some(wait) => drop(tokio::time::timeout(wait, self.changed.notified()).await),
                None => self.changed.notified().await,
            }
        }
    }

    /// Takes back a message that was not acknowledged, unless it has come too often. If its worker
    /// `died`, it stays hidden for the whole visibility timeout that began at `received_at`.
    pub fn give_back(&self, message: Queued, received_at: Time, died: bool) {
        if message.receives >= MAX_RECEIVES {
            return lock(&self.state).dead_letters.push(message.job);
        }
        let visibility = if message.job.queue() == QueueName::Retries { 3 } else { 6 } * MINUTE;
        let due = match died {
            true => received_at + visibility,
            false => self.clock.now() + wait_after_fault(message.receives),
        };
        self.insert(Queued { due, ..message });
    }

    /// Messages and timers, soonest first.
    pub fn waiting(&self) -> Vec<Queued> {
        lock(&self.state).waiting.values().cloned().collect()
    }

    /// Drops the waiting messages and timers that `is_lost` picks, as a purged queue would.
    pub fn lose(&self, is_lost: impl Fn(&Job) -> bool) {
        let State { waiting, timer_names, .. } = &mut *lock(&self.state);
        for (_, lost) in waiting.extract_if(.., |_, message| is_lost(&message.job)) {
            timer_names.remove(&lost.job.name());
        }
    }

    /// Makes every message and timer that is not due yet wait for `longer`.
    pub fn postpone(&self, longer: Duration) {
        let waiting = &mut lock(&self.state).waiting;
        for ((due, place), message) in waiting.split_off(&(self.clock.now(), u64::MAX)) {
            waiting.insert((due + longer, place), Queued { due: due + longer, ..message });
        }
    }

    /// The earliest time that a waiting job says it is due, whenever its message is to come.
    pub fn earliest_job(&self) -> Option<Time> {
        lock(&self.state).waiting.values().filter_map(|message| message.job.due()).min()
    }

    pub fn next_due(&self) -> Option<Time> {
        lock(&self.state).waiting.first_key_value().map(|(_, first)| first.due)
    }

    /// The jobs on the queues' dead-letter queues.
    pub fn dead_letters(&self) -> Vec<Job> {
        lock(&self.state).dead_letters.clone()
    }

    fn insert(&self, message: Queued) {
        let mut state = lock(&self.state);
        state.count += 1;
        let place = (message.due, state.count);
        state.waiting.insert(place, message);
        self.changed.notify_one();
    }

    /// Of an attempt's job, whenever each is due.
    fn copies_of(&self, job: &Job) -> usize {
        let Job::Attempt(job) = job else { return 0 };
        let delivery = |job: &AttemptJob| (job.endpoint, job.event);
        let is_copy =
            |it: &&Queued| matches!(&it.job, Job::Attempt(it) if delivery(it) == delivery(job));
        lock(&self.state).waiting.values().filter(is_copy).count()
    }

    /// Adds a message that disorder may hold up or repeat.
    fn post(&self, job: Job, due: Time, is_timer: bool) {
        let lag = |longest| self.disorder.strikes().map(|dice| dice.duration(longest));
        let late = lag(10 * MINUTE).unwrap_or_default();
        let message = Queued { job, due: due + late, receives: 0, is_timer };
        if let Some(lag) = lag(12 * HOUR).filter(|_| self.copies_of(&message.job) < MOST_COPIES) {
            self.insert(Queued { due: due + lag, ..message.clone() });
        }
        self.insert(message);
    }
}

/// The job as its consumer reads it.
fn carried(service: &'static str, job: &Job) -> Result<Job, Fault> {
    let text = job.encode();
    if text.len() > MAX_MESSAGE_BYTES {
        return Err(Fault::refused(service, format!("a message of {} bytes", text.len())));
    }
    Job::decode(&text)
}

#[async_trait]
impl Queue for MemoryQueues {
    async fn send(&self, messages: Vec<Message>) -> Result<(), Fault> {
        for Message { job, delay } in messages {
            let delay = Duration::from_secs(delay.as_secs_f64().ceil() as u64);
            if delay > MAX_QUEUE_DELAY {
                return Err(Fault::refused("SQS", format!("a delay of {delay:?}")));
            }
            let group = job.group();
            if !(1..=128).contains(&group.len()) || !group.bytes().all(|b| b.is_ascii_graphic()) {
                return Err(Fault::refused("SQS", format!("the group id {group:?}")));
            }
            self.post(carried("SQS", &job)?, self.clock.now() + delay, false);
        }
        Ok(())
    }
}

#[async_trait]
impl Timer for MemoryQueues {
    async fn set(&self, at: Time, job: Job) -> Result<(), Fault> {
        let (now, job) = (self.clock.now(), carried("Scheduler", &job)?);
        if at <= now {
            return Err(Fault::refused("Scheduler", format!("{at} is in the past")));
        }
        if job.queue() != QueueName::Retries {
            return Err(job.misrouted());
        }
        let early = self.disorder.strikes().map(|dice| dice.duration(HOUR));
        let fires_at = (at - early.unwrap_or_default()).max(now);
        {
            let names = &mut lock(&self.state).timer_names;
            let taken_until = names.entry(job.name()).or_default();
            if now < *taken_until {
                return Ok(());
            }
            *taken_until = fires_at + MINUTE;
        }
        self.post(job, fires_at, true);
        Ok(())
    }
}
