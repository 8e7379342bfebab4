//! The operator's recovery. It goes through the organizations twice: to start a replay for every
//! endpoint, and then to add up those replays as they finish.

use futures::future::try_join_all;
use hookferry_domain::OrgRef;
use hookferry_domain::recovery::Recovery;
use hookferry_domain::replay::{Replay, RunStatus, record_expiry, wait_between_checks};
use hookferry_ports::{Fault, Job, Task};
use hookferry_store::Operator;

use crate::{Next, Progress, TaskRecord, Tasks};

impl TaskRecord for Recovery {
    /// A winner that has only set a reminder counts on that message, which may be the loser's own.
    fn needs_loser(&self, winner: &Self) -> bool {
        winner.reminder != self.reminder
    }
}

pub async fn page(tasks: &Tasks, requested: &Recovery) -> Result<Next, Fault> {
    let id = requested.id;
    if record_expiry(id) <= tasks.now() {
        return Ok(Next::Done);
    }
    let Some(stored) = tasks.store.get::<Recovery>(&Operator, &id).await? else {
        // The request writes this too. Losing to it must not be taken for losing to a repeat of
        // this task, which would carry the recovery on.
        return tasks.store.create(&Operator, &id, requested.clone()).await.map(|_| Next::PAGE);
    };
    if stored.status == RunStatus::Finished {
        return Ok(Next::Done);
    }
    let mut progress = Progress::new(tasks, &Operator, stored);
    let recovery = &mut progress.record;
    recovery.status = RunStatus::Running;
    let next = if recovery.collecting {
        let visit = |org| collect(tasks, org, requested);
        let walked = tasks.walk_organizations(&mut recovery.after, visit).await?;
        walked.found.iter().flatten().for_each(|replay| recovery.add(replay));
        if walked.next == Next::Done {
            recovery.status = RunStatus::Finished;
        }
        walked.next
    } else {
        let visit = |org| start(tasks, org, requested);
        let walked = tasks.walk_organizations(&mut recovery.after, visit).await?;
        recovery.unreadable += walked.unreadable.len() as u64;
        if walked.next == Next::Done {
            (recovery.collecting, recovery.after) = (true, None);
        }
        Next::PAGE
    };
    // A page that only waits loses to no other, so its repeats would each go on for as long as the wait does.
    if let Next::PageAfter(wait) = next
        && !wait.is_zero()
    {
        if recovery.reminder.set(tasks.now() + wait, tasks.now()) {
            progress.reminder =
                Some(Task::Recovery(Recovery { reminder: recovery.reminder, ..requested.clone() }));
        }
        return progress.store(Next::Done).await;
    }
    progress.store(next).await
}

/// The records are written here as well as by their tasks, so that collecting knows what to wait for.
async fn start(tasks: &Tasks, org: OrgRef, recovery: &Recovery) -> Result<((), Next), Fault> {
    let settings = tasks.directory.current_settings(&org).await?;
    let endpoints = settings.iter().flat_map(|settings| settings.endpoints());
    let replays = Vec::from_iter(endpoints.map(|endpoint| recovery.replay_for(endpoint.id)));
    let job = |replay| Job::Task(Task::Replay { org: org.clone(), replay, due: None });
    tasks.enqueue_all(Vec::from_iter(replays.iter().cloned().map(job))).await?;
    let org = &org;
    let create = |replay: Replay| async move {
        tasks.store.create(org, &(replay.endpoint, replay.id), replay).await
    };
    try_join_all(replays.into_iter().map(create)).await?;
    Ok(((), Next::Done))
}

/// An organization's replays, once all have finished.
async fn collect(
    tasks: &Tasks,
    org: OrgRef,
    recovery: &Recovery,
) -> Result<(Vec<Replay>, Next), Fault> {
    let settings = tasks.directory.current_settings(&org).await?;
    let endpoints = settings.iter().flat_map(|settings| settings.endpoints());
    let ids = Vec::from_iter(endpoints.map(|endpoint| (endpoint.id, recovery.id)));
    let rows = tasks.store.get_many::<Replay>(&org, &ids).await?;
    let replays = Vec::from_iter(rows.into_iter().flatten().map(|row| row.value));
    Ok(match replays.iter().all(|replay| replay.status == RunStatus::Finished) {
        true => (replays, Next::Done),
        false => (Vec::new(), Next::PageAfter(wait_between_checks(recovery.id, tasks.now()))),
    })
}
