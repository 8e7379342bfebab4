//! Reads a stream. A `Drain` job carries no state: the stream's head says what is next.
//!
//! The job changes a copy of the head, and stores that before each request and at its end. Whatever it
//! does in between can be done again, so a job that loses the head to another simply starts over.

mod arrived;
mod format_2;
mod send;

use std::sync::Arc;
use std::time::Duration;

use hookferry_domain::Time;
use hookferry_domain::stream::{Admission, Head, Prompt};
use hookferry_ports::{DrainJob, Fault, Handled, Job, Task};
use hookferry_service::{Attending, Reader, Target};
use hookferry_store::Stored;

use crate::Attempts;

/// After this a job begins nothing more and queues another, so that other streams get workers too.
const TIME_TO_READ: Duration = Duration::from_secs(1);

/// One job's reading of its stream.
struct Reading<'a> {
    attempts: &'a Attempts,
    job: &'a DrainJob,
    target: Arc<Target>,
    reader: Reader<'a>,
    stored: Stored<Head>,
    /// The head as this job has changed it since `stored`.
    head: Head,
    /// The job's, until a request has been made. What a person has asked for is done only once.
    prompt: Prompt,
    handled: Handled,
    attending: Option<Attending>,
}

enum Step {
    Again,
    /// The first event is larger than what the job was given memory for.
    TooLarge,
    /// There is nothing to do until something is appended, or until the time if there is one.
    Rest(Option<Time>),
    /// There is nothing to do until then, whatever is appended.
    Sleep(Time),
    /// Another job has changed the head, or may have since the lease ran out.
    Lost,
    /// The endpoint has been deleted.
    Gone,
}

impl Attempts {
    pub(crate) async fn drain(&self, job: &DrainJob) -> Result<Handled, Fault> {
        self.until_committed(|| self.read_stream(job)).await
    }

    /// `None` if another job changed the head meanwhile.
    async fn read_stream(&self, job: &DrainJob) -> Result<Option<Handled>, Fault> {
        let Some(target) = self.directory.target(&job.org, job.endpoint).await? else {
            return Ok(Some(Handled::Done));
        };
        if !job.slow && self.is_sidelined(&target.endpoint) {
            return self.queue(Job::Drain(DrainJob { slow: true, ..job.clone() })).await.map(Some);
        }
        let stored = self.streams.head(&target, &job.key).await?;
        let (head, reader) = (stored.value.clone(), self.streams.reader(&target, &stored, job.due));
        let prompt = head.date(job.prompt, self.now());
        let mut reading = Reading {
            attempts: self,
            job,
            target,
            reader,
            stored,
            head,
            prompt,
            handled: Handled::Done,
            attending: None,
        };
        match reading.head.admit(job.token, prompt, reading.target.at(self.now())) {
            Admission::Leave => return reading.prompt_room().await.map(|()| Some(Handled::Done)),
            Admission::Later(due) => {
                return self
                    .queue(Job::Drain(DrainJob { due, prompt, ..job.clone() }))
                    .await
                    .map(Some);
            }
            Admission::Abandoned(lease) => reading.settle_abandoned(&lease).await?,
            Admission::Read => {}
        }
        reading.head.hear(prompt, self.now());
        reading.run().await
    }
}

impl Reading<'_> {
    async fn run(mut self) -> Result<Option<Handled>, Fault> {
        let deadline = self.attempts.now() + TIME_TO_READ;
        if self.head.unpolled_at(&self.target.endpoint).is_some_and(|at| at <= self.attempts.now())
        {
            let (org, endpoint) = (self.job.org.clone(), self.job.endpoint);
            let erase = Task::EraseEndpoint { org, endpoint, workers_ended: false, by: None };
            return self.attempts.queue(Job::Task(erase)).await.map(Some);
        }
        self.attending = self.attempts.streams.attend(&self.target.stream(self.job.key.clone()));
        loop {
            let step = match self.target.endpoint.mode.is_stream() {
                true => self.send_next().await?,
                false => self.move_to_room().await?,
            };
            return match step {
                Step::Again if self.attempts.now() < deadline => continue,
                Step::Again | Step::TooLarge => self.hand_over().await,
                Step::Rest(wake) => self.rest(wake, false).await,
                Step::Sleep(until) => self.rest(Some(until), true).await,
                Step::Lost => Ok(None),
                Step::Gone => Ok(Some(self.handled)),
            };
        }
    }

    /// `false` if another job has changed the head.
    async fn store_head(&mut self) -> Result<bool, Fault> {
        if self.head == self.stored.value {
            return Ok(true);
        }
        self.head.forget_spent_reminder(self.attempts.now());
        let saved =
            self.attempts.store.save(&self.job.org, &self.stored, self.head.clone()).await?;
        Ok(saved.map(|saved| self.stored = saved).is_some())
    }

    /// `false` if the endpoint has been deleted.
    async fn read_target(&mut self) -> Result<bool, Fault> {
        let target = self.attempts.directory.target(&self.job.org, self.job.endpoint).await?;
        Ok(target.map(|target| self.target = target).is_some())
    }

    async fn queue_next(&self, prompt: Prompt, due: Time) -> Result<(), Fault> {
        let next = self.attempts.drain_job(&self.target, self.job.key.clone(), prompt);
        self.attempts.enqueue_all([Job::Drain(DrainJob { due, ..next })]).await
    }

    async fn prompt_room(&self) -> Result<(), Fault> {
        match self.head.parked() {
            Some(parked) => {
                self.attempts
                    .streams
                    .prompt_room(&self.target, parked.look_by(self.attempts.now()))
                    .await
            }
            None => Ok(()),
        }
    }

    async fn hand_over(mut self) -> Result<Option<Handled>, Fault> {
        self.attending = None;
        if !self.store_head().await? {
            return Ok(None);
        }
        let prompt = if self.prompt == Prompt::Appended { Prompt::Continue } else { self.prompt };
        // The embedded runtime keeps the rows that have expired since a queued job was due. So after a long
        // time off, it deletes none that the entries still need for their dead letters.
        let first = self.reader.read(self.head.cursor(), 0).await?.first();
        let due =
            first.map_or(self.attempts.now(), |first| first.entry.until.min(self.attempts.now()));
        let bytes = first.map_or(0, |first| first.entry.bytes);
        let next = self.attempts.drain_job(&self.target, self.job.key.clone(), prompt);
        let next = DrainJob { due, bytes: next.bytes.max(bytes), ..next };
        self.attempts.enqueue_all([Job::Drain(next)]).await.map(|()| Some(self.handled))
    }

    async fn rest(mut self, wake: Option<Time>, sleeps: bool) -> Result<Option<Handled>, Fault> {
        if let Some(due) = self.head.rest(wake, sleeps, self.target.at(self.attempts.now())) {
            self.queue_next(Prompt::Continue, due).await?;
        }
        if let Some(parked) = self.head.parked().filter(|_| self.stored.parked().is_none()) {
            self.attempts.count_wait(parked.why);
        }
        let (is_unchanged, was_leased) =
            (self.head == self.stored.value, self.stored.lease().is_some());
        if !self.store_head().await? {
            return Ok(None);
        }
        self.prompt_room().await?;
        // A successor that came before that write found this job's lease, and left.
        let has_no_successor =
            wake.is_some() && was_leased && self.head.reminder_has_come(self.attempts.now());
        // Until that write, the job of an append left the stream to this one, and a change to the
        // endpoint could not find the stream among the stalled ones.
        let may_have_missed = self.attending.take().is_some() || !is_unchanged;
        let decided_under = self.target.clone();
        let has_changed = sleeps
            && self.read_target().await?
            && (!self.target.endpoint.is_same_write(&decided_under.endpoint)
                || self.target.stops != decided_under.stops);
        if has_no_successor
            || has_changed
            || !sleeps && may_have_missed && self.reader.has_grown().await?
        {
            self.queue_next(Prompt::Continue, self.attempts.now()).await?;
        }
        Ok(Some(self.handled))
    }
}
