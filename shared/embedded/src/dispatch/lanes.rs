//! Decides whose job starts next. It does no I/O, and of a lane's backlog it knows only the head.
//!
//! Two bounds apply to a lane. Its own limit follows how its receiver does. And the more of the
//! process's slots it holds, the more it must leave free, so that however the lanes before it
//! hang, a newcomer still finds room.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use hookferry_domain::Time;
use hookferry_ports::{Handled, QueueName};

use crate::queue::{LaneId, Place};

/// Bounds the connections and the memory of all running jobs together.
const SLOTS: usize = 1024;
/// A job takes one slot, and one more for each so many bytes of payload.
const PAYLOAD_BYTES_PER_SLOT: usize = 16 * 1024;
const FIRST_LIMIT: usize = 16;
/// Requests that start together time out together, and recording hundreds of timeouts at once holds
/// up everyone. So once this many slots are in use, jobs that may hang start one [`PACE`] apart.
const PACED_FROM: usize = 64;
const PACE: Duration = Duration::from_millis(2);

/// How many of a lane's jobs may run at once.
fn limits(queue: QueueName) -> RangeInclusive<usize> {
    match queue {
        QueueName::Attempts => 4..=192,
        QueueName::Retries => 32..=32,
        // Two looks at one endpoint would only race.
        QueueName::Health | QueueName::Notices => 1..=1,
        QueueName::Replays => 2..=2,
    }
}

/// How many of a queue's jobs may run at once, in all its lanes.
fn queue_limit(queue: QueueName) -> usize {
    match queue {
        QueueName::Attempts | QueueName::Retries => SLOTS,
        // Each holds pages of records, and an outage prompts one for every endpoint.
        QueueName::Health | QueueName::Replays | QueueName::Notices => 16,
    }
}

fn slots(place: Place) -> usize {
    1 + place.payload_bytes / PAYLOAD_BYTES_PER_SLOT
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    Start,
    IsRunning,
    /// And so must all that follow it.
    Wait,
}

/// What all lanes share.
#[derive(Clone, Copy, Default)]
struct Load {
    slots: usize,
    /// By queue.
    jobs: [usize; QueueName::ALL.len()],
    /// When a job that may hang last started.
    paced_at: Time,
}

impl Load {
    fn is_pacing(self, now: Time) -> bool {
        self.slots >= PACED_FROM && (self.paced_at..self.paced_at + PACE).contains(&now)
    }
}

struct Lane {
    queue: QueueName,
    /// No message that is waiting comes before this.
    head: Option<Place>,
    running: HashSet<i64>,
    limit: usize,
    slots: usize,
    served_at: Time,
    last_handled: Option<Handled>,
}

impl Lane {
    fn has_room(&self) -> bool {
        self.running.len() < self.limit
    }

    /// Serving a lane sends it to the back, however old its messages are.
    fn turn(&self) -> Option<Time> {
        self.head.filter(|_| self.has_room()).map(|head| head.due.max(self.served_at))
    }

    /// Its receiver last timed out, or has yet to answer its first request.
    fn may_hang(&self) -> bool {
        self.last_handled.map_or(!self.running.is_empty(), |last| last == Handled::Stalled)
    }

    /// Each doubling of what a lane holds keeps it from another tenth of the slots. A large payload
    /// counts as two until it has started: at its full weight, small ones could keep it out for ever.
    fn fits(&self, place: Place, load: Load, now: Time) -> bool {
        let doublings = (self.slots + slots(place).min(2)).ilog2() as usize;
        self.has_room()
            && load.jobs[self.queue as usize] < queue_limit(self.queue)
            && load.slots + doublings * SLOTS / 10 < SLOTS
            && !(self.may_hang() && load.is_pacing(now))
    }

    fn adapt(&mut self, handled: Handled) {
        let (least, most) = limits(self.queue).into_inner();
        self.limit = match handled {
            Handled::Done => (self.limit + 1).min(most),
            Handled::Stalled => (self.limit - 1).max(least),
        };
    }
}

/// A lane is known for as long as it has messages.
#[derive(Default)]
pub(super) struct Lanes {
    lanes: HashMap<LaneId, Lane>,
    turns: BTreeSet<(Time, LaneId)>,
    load: Load,
}

impl Lanes {
    /// Notes that a message is waiting.
    pub fn offer(&mut self, id: &LaneId, place: Place) {
        self.change(id, |lane| {
            lane.head = Some(lane.head.map_or(place, |head| head.min(place)));
            // Or a clock that is set back would hold up the lane until it had caught up again.
            lane.served_at = lane.served_at.min(place.due);
        });
    }

    /// The lanes that can start a job now, the longest waiting first.
    pub fn ready(&self, now: Time) -> Vec<LaneId> {
        let due = self.turns.iter().take_while(|(turn, _)| *turn <= now).map(|(_, id)| id);
        let free = SLOTS.saturating_sub(self.load.slots);
        due.filter(|id| self.startable(id, now).is_some()).take(free).cloned().collect()
    }

    /// The lane's head, if it may start.
    pub fn startable(&self, id: &LaneId, now: Time) -> Option<Place> {
        let lane = self.lanes.get(id)?;
        lane.head.filter(|head| lane.fits(*head, self.load, now))
    }

    /// When time alone may next make a lane ready.
    pub fn next_turn(&self, now: Time) -> Option<Time> {
        let lowest_id = LaneId { queue: QueueName::ALL[0], group: "".into() };
        let later = Time::from_millis(now.millis() + 1);
        let next_due = self.turns.range((later, lowest_id)..).next().map(|(turn, _)| *turn);
        let next_paced = self.load.is_pacing(now).then(|| self.load.paced_at + PACE);
        next_due.into_iter().chain(next_paced).min()
    }

    /// Decides on the lane's next message. They are shown in order from its head on.
    pub fn consider(&mut self, id: &LaneId, place: Place, now: Time) -> Verdict {
        let mut load = self.load;
        let verdict = self.change(id, |lane| {
            lane.head = Some(place);
            if lane.running.contains(&place.id) {
                return Verdict::IsRunning;
            }
            if place.due > now || !lane.fits(place, load, now) {
                return Verdict::Wait;
            }
            if lane.may_hang() {
                load.paced_at = now;
            }
            lane.served_at = now;
            lane.running.insert(place.id);
            lane.slots += slots(place);
            load.slots += slots(place);
            load.jobs[id.queue as usize] += 1;
            Verdict::Start
        });
        self.load = load;
        verdict
    }

    /// Notes that the lane has no further message.
    pub fn exhaust(&mut self, id: &LaneId) {
        self.change(id, |lane| lane.head = None);
    }

    pub fn finish(&mut self, id: &LaneId, place: Place, handled: Option<Handled>, now: Time) {
        self.load.slots -= slots(place);
        self.load.jobs[id.queue as usize] -= 1;
        self.change(id, |lane| {
            lane.running.remove(&place.id);
            lane.slots -= slots(place);
            lane.last_handled = handled.or(lane.last_handled);
            // Without a backlog the limit holds nothing back, and there is nothing to learn of it.
            if let Some(handled) = handled
                && lane.head.is_some_and(|head| head.due <= now)
            {
                lane.adapt(handled);
            }
        });
    }

    /// Keeps `turns` in step with the change.
    fn change<T>(&mut self, id: &LaneId, change: impl FnOnce(&mut Lane) -> T) -> T {
        let lane = self.lanes.entry(id.clone()).or_insert_with(|| Lane {
            queue: id.queue,
            head: None,
            running: HashSet::new(),
            limit: FIRST_LIMIT.min(*limits(id.queue).end()),
            slots: 0,
            served_at: Time::EPOCH,
            last_handled: None,
        });
        let old_turn = lane.turn();
        let result = change(lane);
        if lane.turn() != old_turn {
            if let Some(turn) = old_turn {
                self.turns.remove(&(turn, id.clone()));
            }
            self.turns.extend(lane.turn().map(|turn| (turn, id.clone())));
        }
        if lane.head.is_none() && lane.running.is_empty() {
            self.lanes.remove(id);
        }
        result
    }
}

#[cfg(test)]
mod tests;
