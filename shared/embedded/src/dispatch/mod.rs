//! Feeds the handlers from the queues, fairly between groups.

mod lanes;
mod run;

use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hookferry_domain::Time;
use hookferry_ports::{Fault, Handler, Metrics, QueueName};
use tokio::task::JoinSet;

use self::lanes::{Lanes, Verdict};
use self::run::{Finished, Worker};
use crate::Database;

/// Waits are short so that a change of the system's clock, or a disk with room again, is noticed.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

pub struct Handlers {
    pub attempts: Arc<dyn Handler>,
    pub retries: Arc<dyn Handler>,
    pub health: Arc<dyn Handler>,
    pub replays: Arc<dyn Handler>,
}

impl Handlers {
    fn of(&self, queue: QueueName) -> &dyn Handler {
        match queue {
            QueueName::Attempts => &*self.attempts,
            QueueName::Retries => &*self.retries,
            QueueName::Health | QueueName::Notices => &*self.health,
            QueueName::Replays => &*self.replays,
        }
    }
}

/// A database takes one dispatcher at a time.
pub struct Dispatcher {
    database: Arc<Database>,
    worker: Arc<Worker>,
    lanes: Lanes,
    jobs: JoinSet<Finished>,
}

impl Dispatcher {
    pub fn new(database: Arc<Database>, handlers: Handlers, metrics: Arc<Metrics>) -> Self {
        let worker = Arc::new(Worker { database: database.clone(), handlers, metrics });
        Self { database, worker, lanes: Lanes::default(), jobs: JoinSet::new() }
    }

    /// Starts jobs until `stop`, then waits for those that are running. It fails only if it cannot
    /// read the queues at the start. Dropping it abandons the jobs, as a crash would.
    pub async fn run(mut self, stop: impl Future<Output = ()>) -> Result<(), Fault> {
        let mut arrivals = self.database.arrivals.listen();
        match self.database.wake_parked().await {
            Ok(0) => {}
            Ok(messages) => tracing::warn!(messages, "trying parked messages again"),
            Err(fault) => tracing::warn!(%fault, "parked messages wait for their hour"),
        }
        for (lane, head) in self.database.lanes().await? {
            self.lanes.offer(&lane, head);
        }

        let (mut stop, mut arrived) = (pin!(stop), Vec::new());
        let clock = self.database.clock.clone();
        loop {
            let now = clock.now();
            self.start_jobs(now);
            let wait = self.lanes.next_turn(now).map_or(LONGEST_WAIT, |turn| turn.since(now));
            tokio::select! {
                () = &mut stop => break,
                _ = arrivals.recv_many(&mut arrived, usize::MAX) => {}
                Some(joined) = self.jobs.join_next() => self.finish(joined),
                () = clock.sleep(wait.min(LONGEST_WAIT)) => {}
            }
            // Taking in all the news first lets one read of a lane start many jobs.
            arrived.drain(..).for_each(|(lane, place)| self.lanes.offer(&lane, place));
            while let Some(joined) = self.jobs.try_join_next() {
                self.finish(joined);
            }
        }
        while self.database.is_writable() && !self.jobs.is_empty() {
            tokio::select! {
                _ = self.jobs.join_next() => {}
                () = clock.sleep(LONGEST_WAIT) => {}
            }
        }
        self.jobs.shutdown().await;
        Ok(())
    }

    fn start_jobs(&mut self, now: Time) {
        if !self.database.is_writable() {
            return;
        }
        for id in self.lanes.ready(now) {
            // The lanes before this one may have taken its slots.
            let Some(head) = self.lanes.startable(&id, now) else { continue };
            let read = self.database.read_lane(&id, head, |message| {
                match self.lanes.consider(&id, message.place, now) {
                    Verdict::Start => {
                        drop(self.jobs.spawn(self.worker.clone().run(id.clone(), message)))
                    }
                    Verdict::IsRunning => {}
                    Verdict::Wait => return ControlFlow::Break(()),
                }
                ControlFlow::Continue(())
            });
            match read {
                Ok(ControlFlow::Continue(())) => self.lanes.exhaust(&id),
                Ok(ControlFlow::Break(())) => {}
                Err(fault) => tracing::error!(%fault, group = &*id.group, "cannot read a queue"),
            }
        }
    }

    fn finish(&mut self, joined: Result<Finished, tokio::task::JoinError>) {
        let Finished { lane, place, outcome } =
            joined.expect("a worker catches its handler's panic");
        self.lanes.finish(&lane, place, outcome.ok(), self.database.clock.now());
        if let Err(postponed) = outcome {
            self.lanes.offer(&lane, postponed);
        }
    }
}
