//! One page of one endpoint's replay. A replay resumes the endpoint if it is to, walks its window a
//! page at a time, and then tallies its attempts.

use hookferry_domain::OrgRef;
use hookferry_domain::replay::{Replay, RunStatus, record_expiry};
use hookferry_ports::Fault;
use hookferry_service::Target;

use crate::{Next, Progress, TaskRecord, Tasks, backfill, resend, tally, window};

impl TaskRecord for Replay {
    /// The loser may have issued tickets that the winner did not, after their tally had ended.
    fn needs_loser(&self, winner: &Self) -> bool {
        winner.status == RunStatus::Finished
    }
}

pub async fn page(tasks: &Tasks, org: &OrgRef, requested: &Replay) -> Result<Next, Fault> {
    let target = tasks.directory.target(org, requested.endpoint).await?;
    let Some(target) = target.filter(|_| tasks.now() < record_expiry(requested.id)) else {
        return Ok(Next::Done);
    };
    let Some(stored) = tasks.remedies.admit_replay(&target, requested).await? else {
        return Ok(Next::Done);
    };
    let mut progress = Progress::new(tasks, org, stored);
    let next = match (progress.record.status, &requested.resend) {
        (RunStatus::Finished, _) => tally::page(tasks, &target, &mut progress).await?,
        (_, Some(resend)) => resend::page(tasks, &target, &mut progress.record, resend).await?,
        _ if progress.record.backfill.is_some() => {
            backfill::page(tasks, &target, &mut progress).await?
        }
        _ => go_on(tasks, &target, &mut progress.record).await?,
    };
    progress.store(next).await
}

async fn go_on(tasks: &Tasks, target: &Target, replay: &mut Replay) -> Result<Next, Fault> {
    match replay.status {
        // Noted before it is done, so that a crash in between cannot leave the resumption uncounted.
        RunStatus::Queued if !replay.resumed && replay.resumes(&target.endpoint) => {
            replay.note_resumption(&target.endpoint)
        }
        RunStatus::Queued if replay.resumed && !replay.is_dry_run() => {
            resume(tasks, target, replay).await?;
            replay.begin(tasks.now());
        }
        RunStatus::Queued => {
            replay.begin(tasks.now());
            window::page(tasks, target, replay).await?;
        }
        RunStatus::Running | RunStatus::Finished => window::page(tasks, target, replay).await?,
    }
    Ok(Next::PAGE)
}

async fn resume(tasks: &Tasks, target: &Target, replay: &Replay) -> Result<(), Fault> {
    let health = tasks.monitor.health(&target.org, replay.endpoint).await?;
    let resumed = tasks.directory.edit_endpoint(&target.org, replay.endpoint, |endpoint, _| {
        if replay.resumes(endpoint) {
            health.resume(endpoint, tasks.new_id());
        }
        Ok::<_, Fault>(())
    });
    resumed.await?;
    tasks.monitor.prompt_health(&target.org, replay.endpoint).await
}
