//! The `Queue` and `Timer` ports, and the dispatcher's side of their messages.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::event::Event;
use hookferry_domain::{OrgUid, Time};
use hookferry_ports::{
    Effect, Fault, Item, Job, MAX_QUEUE_DELAY, Message, Queue, QueueName, Random, SystemRandom,
    Timer,
};
use hookferry_store::Record;
use rusqlite::Connection;
use tokio::sync::mpsc;

use crate::Database;
use crate::effects::Prepared;

/// After this many faults a message is parked: tried hourly and at each start, and never dropped.
pub(crate) const FAULTS_TO_PARK: u32 = 10;

/// A long wait ends on a multiple of this, in time for a delay to cover the rest. Retries with jitter
/// then gather in a few pages of the file, where each would rewrite a page of its own.
const WAIT_STEP_MS: i64 = 300_000;

/// What names a lane: see [`lane_of`].
pub(crate) type Group = Arc<str>;

/// The organization that a lane's jobs are for. `None` for the operator's own jobs.
pub(crate) type Owner = Option<OrgUid>;

/// One group's messages on one queue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct LaneId {
    pub queue: QueueName,
    pub group: Group,
}

/// Where a message stands in its lane, and how heavy its job is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub due: Time,
    pub id: i64,
    pub payload_bytes: usize,
}

/// Tells the dispatcher that a lane has a message, no earlier than `position`.
pub(crate) struct Arrival {
    pub lane: LaneId,
    pub owner: Owner,
    pub position: Position,
}

pub(crate) struct NewMessage {
    arrival: Arrival,
    attempt_due: Option<Time>,
    job: String,
}

pub(crate) struct Stored {
    pub position: Position,
    pub faults: u32,
    pub job: String,
}

/// Numbers new messages, and tells the dispatcher of them.
pub(crate) struct Arrivals {
    next_id: AtomicI64,
    listener: Mutex<Option<mpsc::UnboundedSender<Arrival>>>,
}

impl Default for Arrivals {
    fn default() -> Self {
        // A random start keeps ids apart from those of earlier runs without a search for the last.
        let first_id = (SystemRandom.bits() >> 66) as i64;
        Self { next_id: first_id.into(), listener: Mutex::default() }
    }
}

impl Arrivals {
    pub(crate) fn listen(&self) -> mpsc::UnboundedReceiver<Arrival> {
        let (sender, receiver) = mpsc::unbounded_channel();
        *self.listener() = Some(sender);
        receiver
    }

    pub(crate) fn announce(&self, arrivals: Vec<Arrival>) {
        if !arrivals.is_empty()
            && let Some(listener) = &*self.listener()
        {
            let _ = arrivals.into_iter().try_for_each(|arrival| listener.send(arrival));
        }
    }

    fn listener(&self) -> MutexGuard<'_, Option<mpsc::UnboundedSender<Arrival>>> {
        self.listener.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[async_trait]
impl Queue for Database {
    async fn send(&self, messages: Vec<Message>) -> Result<(), Fault> {
        self.commit(self.prepare(vec![Effect::Send(messages)])?).await.map(drop)
    }
}

#[async_trait]
impl Timer for Database {
    async fn set(&self, at: Time, job: Job) -> Result<(), Fault> {
        self.commit(vec![Prepared::Send(vec![self.new_message(job, at, &[])?])]).await.map(drop)
    }
}

fn owner_of(job: &Job) -> Owner {
    job.organization().map(|org| org.uid)
}

/// A lane has the jobs of one [`Job::group`]. Waiting calls no receiver, so all of an organization's
/// long waits share a lane, and with that the pages of a commit.
fn lane_of(job: &Job) -> LaneId {
    let group = match (job.queue(), owner_of(job)) {
        (QueueName::Retries, Some(owner)) => owner.to_string(),
        _ => job.group(),
    };
    LaneId { queue: job.queue(), group: group.into() }
}

/// The first step from which a delay reaches `due`.
fn end_of_wait(due: Time) -> Time {
    let steps = ((due - MAX_QUEUE_DELAY).millis() + WAIT_STEP_MS - 1) / WAIT_STEP_MS;
    Time::from_millis(steps * WAIT_STEP_MS)
}

/// Adds to `arrivals` what is to be announced after the commit.
pub(crate) fn insert(
    connection: &Connection,
    messages: Vec<NewMessage>,
    arrivals: &mut Vec<Arrival>,
) -> rusqlite::Result<()> {
    let mut statement =
        connection.prepare_cached("INSERT INTO messages VALUES (?, ?, ?, ?, ?, ?, 0, ?)")?;
    for NewMessage { arrival, attempt_due, job } in messages {
        let (queue, group) = (arrival.lane.queue.as_str(), &*arrival.lane.group);
        let (Position { due, id, payload_bytes }, attempt_due) =
            (arrival.position, attempt_due.map(Time::millis));
        statement.execute((queue, group, due.millis(), id, payload_bytes, attempt_due, job))?;
        arrivals.push(arrival);
    }
    Ok(())
}

impl Database {
    /// `written` are the rows that the same commit puts, which cannot be read yet.
    fn payload_bytes(&self, job: &Job, written: &[&Item]) -> Result<usize, Fault> {
        match job {
            Job::Attempt(attempt) => {
                let key = Event::key(&attempt.org, &attempt.event);
                let row = written.iter().find(|row| row.key == key);
                row.map_or_else(|| self.value_bytes(&key), |row| Ok(row.value.len()))
            }
            Job::Drain(drain) => Ok(drain.bytes as usize),
            _ => Ok(0),
        }
    }

    /// The delay is rounded up to whole milliseconds. A message here can wait for any time, so one for
    /// the retry queue is its own timer, which saves a job and two writes.
    pub(crate) fn delayed_message(
        &self,
        Message { job, delay }: Message,
        now: Time,
        written: &[&Item],
    ) -> Result<NewMessage, Fault> {
        let delayed_to = now + (delay + Duration::from_nanos(999_999));
        let wait_ends = job.due().filter(|_| job.queue() == QueueName::Retries).map(end_of_wait);
        let due = wait_ends.map_or(delayed_to, |end| delayed_to.max(end));
        self.new_message(job, due, written)
    }

    fn new_message(&self, job: Job, due: Time, written: &[&Item]) -> Result<NewMessage, Fault> {
        let id = self.arrivals.next_id.fetch_add(1, Ordering::Relaxed);
        let position = Position { due, id, payload_bytes: self.payload_bytes(&job, written)? };
        let arrival = Arrival { lane: lane_of(&job), owner: owner_of(&job), position };
        Ok(NewMessage { arrival, attempt_due: job.due(), job: job.encode() })
    }

    /// Every lane that has messages, and a position no later than its first.
    pub(crate) async fn lanes(&self) -> Result<Vec<Arrival>, Fault> {
        let read = |connection: &Connection| {
            let mut statement = connection.prepare(
                "SELECT lane, min(due), job FROM messages WHERE queue = ? GROUP BY lane",
            )?;
            let mut lanes = Vec::new();
            for queue in QueueName::ALL {
                for row in statement.query_map([queue.as_str()], |row| row.try_into())? {
                    let (group, due, job): (_, _, String) = row?;
                    // An unreadable job is reported when it runs. Until then it has no owner.
                    let owner = Job::decode(&job).ok().as_ref().and_then(owner_of);
                    let position =
                        Position { due: Time::from_millis(due), id: 0, payload_bytes: 0 };
                    lanes.push(Arrival { lane: LaneId { queue, group }, owner, position });
                }
            }
            Ok(lanes)
        };
        self.readers.scan(read).await
    }

    /// Shows a lane's messages in order from `from` on, until `visit` breaks or there are no more.
    pub(crate) fn read_lane(
        &self,
        lane: &LaneId,
        from: Position,
        mut visit: impl FnMut(Stored) -> ControlFlow<()>,
    ) -> Result<ControlFlow<()>, Fault> {
        let sql = "SELECT due, id, payload_bytes, faults, job FROM messages
                   WHERE queue = ? AND lane = ? AND (due, id) >= (?, ?) ORDER BY due, id";
        self.readers.look_up(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let mut rows =
                statement.query((lane.queue.as_str(), &*lane.group, from.due.millis(), from.id))?;
            while let Some(row) = rows.next()? {
                let (due, id, payload_bytes, faults, job) = row.try_into()?;
                let position = Position { due: Time::from_millis(due), id, payload_bytes };
                if visit(Stored { position, faults, job }).is_break() {
                    return Ok(ControlFlow::Break(()));
                }
            }
            Ok(ControlFlow::Continue(()))
        })
    }

    pub(crate) async fn acknowledge(&self, lane: LaneId, position: Position) -> Result<(), Fault> {
        let sql = "DELETE FROM messages WHERE queue = ? AND lane = ? AND due = ? AND id = ?";
        let key = (lane.queue.as_str(), lane.group, position.due.millis(), position.id);
        self.writer
            .commit(move |connection| connection.prepare_cached(sql)?.execute(key).map(drop))
            .await
    }

    pub(crate) async fn postpone(
        &self,
        lane: LaneId,
        position: Position,
        until: Time,
        faults: u32,
    ) -> Result<(), Fault> {
        let sql = "UPDATE messages SET due = ?, faults = ?
                   WHERE queue = ? AND lane = ? AND due = ? AND id = ?";
        let values = (
            until.millis(),
            faults,
            lane.queue.as_str(),
            lane.group,
            position.due.millis(),
            position.id,
        );
        self.writer.commit(move |connection| connection.execute(sql, values).map(drop)).await
    }

    /// Makes the parked messages due, and says how many there are.
    pub(crate) async fn wake_parked(&self) -> Result<usize, Fault> {
        let sql = "UPDATE messages SET due = min(due, ?) WHERE faults >= ?";
        let values = (self.clock.now().millis(), FAULTS_TO_PARK);
        self.writer.commit(move |connection| connection.execute(sql, values)).await
    }
}
