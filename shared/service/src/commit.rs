//! Storing a delivery's step and carrying out its plan. Nothing else writes a delivery that exists, and
//! nothing else decides in which order such a write and its messages are made.
//!
//! | runtime | order |
//! |---|---|
//! | SQLite | the log entry, the row and the job are one commit |
//! | AWS, where the input comes again after a crash | the log entry, the row, the job |
//! | AWS, for any other input | a job to stand by, the row, the job |

use std::time::Duration;

use futures::future::{BoxFuture, try_join_all};
use futures::{StreamExt, TryStreamExt, stream};
use hookferry_domain::delivery::{Delivery, Input, News, Next, Plan, Why, Work};
use hookferry_domain::event::{Event, Expiry};
use hookferry_domain::operations::Report;
use hookferry_domain::time::WORKER_LIFETIME;
use hookferry_domain::{EventId, OrgRef, Position, Time};
use hookferry_ports::{AttemptJob, Effect, Fault, Job, Message, Metric};
use hookferry_store::Stored;

use crate::{Deliveries, Departure, Platform, Target};

/// A request whose attempt is not logged will be sent again, so that write is worth insisting on.
const WAITS_BETWEEN_TRIES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_millis(2_000)];

const WRITES_AT_ONCE: usize = 250;

/// An input for one delivery, which is as the caller last saw it.
pub struct Change<'a> {
    pub target: &'a Target,
    pub delivery: Stored<Delivery>,
    pub input: Input<'a>,
    /// What the statistics count the delivery by, if this delivers it.
    pub(crate) trail: Option<Position>,
}

pub struct Committed {
    pub delivery: Stored<Delivery>,
    /// It has been carried out, unless it is to send or to settle.
    pub plan: Plan,
}

impl Target {
    pub fn change<'a>(&'a self, delivery: Stored<Delivery>, input: Input<'a>) -> Change<'a> {
        Change { target: self, delivery, input, trail: None }
    }
}

impl Deliveries {
    /// `None` if the delivery's row has been erased meanwhile.
    pub async fn commit(&self, change: Change<'_>) -> Result<Option<Committed>, Fault> {
        self.commit_after(Vec::new(), change).await
    }

    /// As [`Self::commit`], for what carries out a plan. A future cannot hold itself.
    pub(crate) fn commit_again<'a>(
        &'a self,
        change: Change<'a>,
    ) -> BoxFuture<'a, Result<Option<Committed>, Fault>> {
        Box::pin(self.commit(change))
    }

    /// As [`Self::commit`], once the writes of an attempt's `log` entry are made.
    pub async fn commit_after(
        &self,
        mut log: Vec<Effect>,
        mut change: Change<'_>,
    ) -> Result<Option<Committed>, Fault> {
        let target = change.target;
        self.stand_by(std::slice::from_ref(&change)).await?;
        log.extend(self.meter.lay_trails(std::slice::from_mut(&mut change)).await?);
        let Some(committed) = self.store_step(log, change).await? else { return Ok(None) };
        if matches!(committed.plan.next, Next::Append(_) | Next::Join | Next::Look(_)) {
            Box::pin(self.line_up(&[(target, &committed)])).await?;
        }
        self.notify(target, &committed).await?;
        Ok(Some(committed))
    }

    /// Returns the deliveries as they then are. Those that join one stream do so in the order given.
    pub async fn commit_all(
        &self,
        mut changes: Vec<Change<'_>>,
    ) -> Result<Vec<Option<Stored<Delivery>>>, Fault> {
        self.stand_by(&changes).await?;
        let notes = self.meter.lay_trails(&mut changes).await?;
        if !notes.is_empty() {
            self.apply(notes).await?;
        }
        let targets = Vec::from_iter(changes.iter().map(|change| change.target));
        // Boxed, because joining moves each of these large futures several times.
        let steps = changes.into_iter().map(|it| Box::pin(self.store_step(Vec::new(), it)));
        let stored: Vec<_> =
            stream::iter(Vec::from_iter(steps)).buffered(WRITES_AT_ONCE).try_collect().await?;
        let done = targets.into_iter().zip(&stored).filter_map(|(to, it)| Some((to, it.as_ref()?)));
        let done = Vec::from_iter(done);
        self.line_up(&done).await?;
        let has_news = |plan: &Plan| plan.dead_letter || plan.alarm || plan.health.is_some();
        let noticed = done.iter().filter(|(_, it)| has_news(&it.plan));
        try_join_all(Vec::from_iter(noticed.map(|(target, it)| self.notify(target, it)))).await?;
        Ok(stored.into_iter().map(|it| Some(it?.delivery)).collect())
    }

    /// Queues a job for each plan that nothing would finish if this worker died after the write. The job
    /// comes once this worker has ended, and usually finds nothing to do.
    async fn stand_by(&self, changes: &[Change<'_>]) -> Result<(), Fault> {
        let (mut until_committed, mut beyond_commit) = (Vec::new(), Vec::new());
        for Change { target, delivery, input, .. } in
            changes.iter().filter(|it| !it.input.comes_again())
        {
            let (mut trial, now) = (delivery.value.clone(), self.now());
            let plan = trial.step(*input, target.at(now));
            let Some(work) = trial.work_behind(&plan) else { continue };
            if trial.is_only_to_be_reported(&plan)
                && !self.directory.is_reported_on(&target.org).await?
            {
                continue;
            }
            // A pause dates a dead letter by its own time, and the job must not pass for one that outlived that.
            let due = now + WORKER_LIFETIME;
            let due = trial.settled_at().filter(|_| trial.has_outlived(&work, due)).unwrap_or(due);
            let job = self.attempt_job(target, trial.event, work, due);
            let job = Job::Attempt(AttemptJob { stands_by: true, ..job });
            let is_one_commit = matches!(plan.next, Next::Job(..)) && !plan.dead_letter;
            if is_one_commit { &mut until_committed } else { &mut beyond_commit }
                .push(Message { job, delay: WORKER_LIFETIME });
        }
        if until_committed.is_empty() && beyond_commit.is_empty() {
            return Ok(());
        }
        let jobs = vec![Effect::StandBy(until_committed), Effect::Send(beyond_commit)];
        self.apply(jobs).await.map(drop)
    }

    /// Takes the step on the delivery's latest version, and stores the result with the plan's job.
    async fn store_step(
        &self,
        mut log: Vec<Effect>,
        Change { target, delivery: mut old, input, trail }: Change<'_>,
    ) -> Result<Option<Committed>, Fault> {
        let mut losses = 0;
        loop {
            let mut new = old.value.clone();
            let plan = new.step(input, target.at(self.now()));
            let (is_logging, mut effects) = (!log.is_empty(), std::mem::take(&mut log));
            let mut saved = None;
            if !old.is_written() || new != old.value {
                let mut transaction = self.store.transaction();
                if let Some(event) = self.event_to_repin(&target.org, &old, new.pin()).await? {
                    transaction.edit(&target.org, &event, |event| match new.pin() {
                        Some(pin) => event.pins.insert(new.endpoint, pin),
                        None => event.pins.remove(&new.endpoint),
                    });
                }
                self.meter.book_step(&mut transaction, target, (&old, &mut new), trail).await?;
                saved = Some(transaction.save(&target.org, &old, new));
                // A lease guards against the other workers, and a crash may end all of those. What it
                // leaves then is a delivery with no row, whose job is still to be done.
                let is_only_a_lease = !old.is_written() && matches!(plan.next, Next::Send(_));
                effects.push(match is_only_a_lease {
                    true => transaction.into_fleeting_effect(),
                    false => transaction.into_effect(),
                });
            }
            if let Next::Job(work, due) = &plan.next {
                let job = self.attempt_job(target, old.event, work.clone(), *due);
                effects.push(self.sending([Job::Attempt(job)]));
            }
            let is_stored = match is_logging {
                true => self.insist_on(effects).await?,
                false => effects.is_empty() || self.apply(effects).await?,
            };
            if is_stored {
                saved.iter().for_each(|saved| self.count(&old, saved));
                return Ok(Some(Committed { delivery: saved.unwrap_or(old), plan }));
            }
            let Some(latest) = self.after_loss(old, &mut losses).await? else { return Ok(None) };
            old = latest;
        }
    }

    fn count(&self, old: &Stored<Delivery>, new: &Delivery) {
        if let Some((_, parked)) =
            new.parked().find(|(work, _)| old.parked().all(|(before, _)| before != *work))
        {
            self.count_wait(parked.why);
        }
        if let (None, Some(delay)) = (old.delay(), new.delay()) {
            self.metrics.observe_delay(delay);
        }
        let was_dead = old.is_written() && old.failure_reason().is_some();
        match new.failure_reason().filter(|_| !was_dead) {
            Some(_) if new.is_cancelled() => self.metrics.count(Metric::DeliveriesCancelled),
            Some(_) => self.metrics.count(Metric::DeliveriesFailed),
            None => {}
        }
    }

    /// Hands the deliveries to their streams and their waiting rooms.
    async fn line_up(&self, committed: &[(&Target, &Committed)]) -> Result<(), Fault> {
        let (mut departures, mut looks) = (Vec::new(), Vec::<(&Target, Time)>::new());
        for &(target, Committed { delivery, plan }) in committed {
            match &plan.next {
                Next::Append(entry) => {
                    let key = delivery.stream_key(&target.endpoint);
                    departures.push(Departure::Stream(target, key, entry.clone()));
                }
                Next::Join => Box::pin(self.join_when_due(target, delivery)).await?,
                Next::Look(by) => {
                    let is_covered = |(other, sooner): &(&Target, Time)| {
                        other.endpoint.id == target.endpoint.id && sooner <= by
                    };
                    if !looks.iter().any(is_covered) {
                        looks.push((target, *by));
                    }
                }
                Next::Nothing | Next::Send(_) | Next::Settle(_) | Next::Job(..) => {}
            }
        }
        self.streams.dispatch(departures).await?;
        for (target, by) in looks {
            self.streams.prompt_room(target, by).await?;
        }
        Ok(())
    }

    async fn notify(&self, target: &Target, committed: &Committed) -> Result<(), Fault> {
        let Committed { delivery, plan } = committed;
        // The endpoint is read anew, because it may have begun to fail while the attempt ran.
        if let Some(news) = plan.health
            && let Some(latest) = self.directory.target(&target.org, delivery.endpoint).await?
            && delivery.may_affect_health(&latest.endpoint)
        {
            // A pause may end a backlog of any size, and no look can change a paused endpoint's status.
            let news = if latest.endpoint.is_paused() { News::Fresh } else { news };
            let outcome = delivery.last_response.as_ref().map(|last| last.outcome);
            Box::pin(self.monitor.tell_health(&latest, news, outcome)).await?;
        }
        let org = &target.org;
        if plan.alarm {
            Box::pin(self.publisher.report(Some(org), Report::of_alarm(org, delivery))).await?;
        }
        if plan.dead_letter {
            let reports = Report::of_dead_letter(org, delivery);
            Box::pin(self.publisher.report(Some(org), reports)).await?;
            Box::pin(self.join_passed_replay(target, delivery.clone())).await?;
        }
        Ok(())
    }

    /// Deletes a delivery's record, unless it has changed, and lets go of its event.
    pub async fn remove_delivery(
        &self,
        org: &OrgRef,
        delivery: &Stored<Delivery>,
    ) -> Result<bool, Fault> {
        let mut transaction = self.store.transaction();
        // A pin moves the review of a large payload to another key, which the erasure of a deleted
        // organization could miss. That erasure takes the event anyway.
        if let Some(event) = self.event_to_repin(org, delivery, None).await?
            && (event.parts.is_none() || self.directory.current_settings(org).await?.is_some())
        {
            transaction.edit(org, &event, |event| event.pins.remove(&delivery.endpoint));
        }
        transaction.remove(org, delivery);
        transaction.commit().await
    }

    /// The delivery's event, unless that has `pin` for it already.
    async fn event_to_repin(
        &self,
        org: &OrgRef,
        delivery: &Stored<Delivery>,
        pin: Option<Expiry>,
    ) -> Result<Option<Stored<Event>>, Fault> {
        // What a paused endpoint missed has its pin from the start, before the delivery has a row.
        let may_be_pinned_already = !delivery.is_written() && delivery.missed;
        if pin == delivery.pin().filter(|_| delivery.is_written()) && !may_be_pinned_already {
            return Ok(None);
        }
        let event = self.store.get::<Event>(org, &delivery.event).await?;
        Ok(event.filter(|event| event.pins.get(&delivery.endpoint) != pin.as_ref()))
    }
}

impl Platform {
    /// As [`Self::apply`], and tries again after a fault.
    pub async fn insist_on(&self, effects: Vec<Effect>) -> Result<bool, Fault> {
        let mut waits = WAITS_BETWEEN_TRIES.into_iter();
        loop {
            match self.apply(effects.clone()).await {
                Ok(applied) => return Ok(applied),
                Err(fault) => self.clock.sleep(waits.next().ok_or(fault)?).await,
            }
        }
    }

    pub fn count_wait(&self, why: Why) {
        match why {
            Why::RateLimit => self.metrics.count(Metric::AttemptsDeferred),
            Why::Hold => self.metrics.count(Metric::AttemptsHeld),
            Why::Pause | Why::Shortage | Why::Breaker => {}
        }
    }

    pub fn attempt_job(
        &self,
        target: &Target,
        event: EventId,
        work: Work,
        due: Time,
    ) -> AttemptJob {
        let (org, endpoint, slow) =
            (target.org.clone(), target.endpoint.id, self.is_sidelined(&target.endpoint));
        AttemptJob { org, endpoint, event, work, due, slow, stands_by: false, was_released: false }
    }
}
