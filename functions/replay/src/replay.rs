//! One step of one endpoint's replay. A replay resumes the endpoint if it is to, walks its window a
//! page at a time, and then tallies its attempts.

use hookferry_domain::OrgRef;
use hookferry_domain::replay::{Replay, RunStatus, record_expiry};
use hookferry_ports::Fault;
use hookferry_service::{Core, Target};

use crate::{Next, tally, walk};

pub async fn step(core: &Core, org: &OrgRef, requested: &Replay) -> Result<Next, Fault> {
    let target = core.target(org, requested.endpoint).await?;
    let Some(target) = target.filter(|_| core.now() < record_expiry(requested.id)) else {
        return Ok(Next::Done);
    };
    let Some(stored) = core.admit_replay(&target, requested).await? else { return Ok(Next::Done) };
    let mut replay = stored.value.clone();
    match replay.status {
        // Noted before it is done, so that a crash in between cannot leave the resumption uncounted.
        RunStatus::Queued if !replay.resumed && replay.resumes(&target.endpoint) => {
            replay.resumed = true
        }
        RunStatus::Queued if replay.resumed && !replay.is_dry_run() => {
            resume(core, &target, &replay).await?;
            replay.begin(core.now());
        }
        RunStatus::Queued => {
            replay.begin(core.now());
            walk::page(core, &target, &mut replay).await?;
        }
        RunStatus::Running => walk::page(core, &target, &mut replay).await?,
        RunStatus::Finished => return tally::step(core, &target, stored).await,
    }
    // Only a repeat of this task writes the record too, and the winner carries the replay on.
    Ok(core.store.save(org, &stored, replay).await?.map_or(Next::Done, |_| Next::STEP))
}

async fn resume(core: &Core, target: &Target, replay: &Replay) -> Result<(), Fault> {
    let health = core.health(&target.org, replay.endpoint).await?;
    let resumed = core.edit_endpoint(&target.org, replay.endpoint, |endpoint, _| {
        if replay.resumes(endpoint) {
            endpoint.resume(health.streak(endpoint).since(), core.new_id());
        }
        Ok::<_, Fault>(())
    });
    resumed.await?;
    core.prompt_health(&target.org, replay.endpoint).await
}
