//! One endpoint's replay: walks the window's failed attempts and dead letters, oldest first.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::try_join_all;
use hookferry_domain::delivery::{Claim, Delivery, Work};
use hookferry_domain::operations::Report;
use hookferry_domain::replay::{Replay, RunStatus};
use hookferry_domain::{EventId, OrgRef, Place};
use hookferry_ports::Fault;
use hookferry_service::{Admission, Core, Target};
use hookferry_store::{Log, Order, Stored, lists};

use crate::Next;

const PAGE: usize = 100;

/// Lets publishes that still saw the endpoint paused write down what it missed.
const WAIT_AFTER_RESUMING: Duration = Duration::from_secs(2);

pub async fn step(core: &Core, org: &OrgRef, requested: &Replay) -> Result<Next, Fault> {
    let Some(target) = core.target(org, requested.endpoint).await? else { return Ok(Next::Done) };
    let Admission::Accepted(stored) = core.admit_replay(&target, requested).await? else {
        return Ok(Next::Done);
    };
    let mut replay = stored.value.clone();
    let mut next = Next::STEP;
    match replay.status {
        // Noted before it is done, so that a crash in between cannot leave it uncounted.
        RunStatus::Queued if !replay.resumed && replay.resumes(&target.endpoint) => {
            replay.resumed = true
        }
        RunStatus::Queued if replay.resumed && !replay.is_dry_run() => {
            resume(core, org, &replay).await?;
            replay.begin(core.now());
            next = Next::StepAfter(WAIT_AFTER_RESUMING);
        }
        RunStatus::Queued => {
            replay.begin(core.now());
            walk_page(core, &target, &mut replay).await?;
        }
        RunStatus::Running => walk_page(core, &target, &mut replay).await?,
        RunStatus::Finished => {}
    }
    if replay != stored.value && core.store.save(org, &stored, replay.clone()).await?.is_none() {
        return Ok(Next::Done);
    }
    if replay.status != RunStatus::Finished {
        return Ok(next);
    }
    let Replay { id, endpoint, queued, skipped, .. } = replay;
    tracing::info!(organization_id = %org.id, webhook_id = %endpoint, replay_id = %id, queued, skipped, "replay finished");
    if let Some(report) = Report::replay_finished(org, &replay) {
        core.report(org, report).await?;
    }
    Ok(Next::Done)
}

async fn resume(core: &Core, org: &OrgRef, replay: &Replay) -> Result<(), Fault> {
    core.edit_endpoint(org, replay.endpoint, |endpoint, _| {
        if replay.resumes(endpoint) {
            endpoint.resume(core.new_id());
        }
        Ok::<_, Fault>(())
    })
    .await?;
    core.prompt_health(org, replay.endpoint).await
}

/// Offers a ticket to each delivery of the next page. A page that is walked again after a crash gets
/// the same answers, so it counts the same and sends nothing twice.
async fn walk_page(core: &Core, target: &Target, replay: &mut Replay) -> Result<(), Fault> {
    replay.stop_if_paused(&target.endpoint, core.now());
    if replay.status == RunStatus::Finished {
        return Ok(());
    }
    let page = read_page(core, target, replay).await?;
    let keys: Vec<_> = page.values().flatten().map(|event| target.delivery_key(*event)).collect();
    let found = core.store.get_many::<Delivery>(&target.org, &keys).await?.into_iter().flatten();
    let mut deliveries: BTreeMap<EventId, Stored<Delivery>> = found.map(|d| (d.event, d)).collect();

    let (mut taken, mut skipped) = (Vec::new(), Vec::new());
    for (&place, event) in &page {
        // A delivery leaves the map at its first place, and is passed over at its later ones.
        if let Some(delivery) = event.and_then(|event| deliveries.remove(&event)) {
            let ticket = replay.ticket(place);
            let claim = delivery.value.clone().claim(&ticket, core.now());
            match claim {
                _ if !replay.count(place, claim, core.now()) => break,
                Claim::Taken => taken.push((target, delivery, Work::Extra(ticket))),
                Claim::Skipped => {
                    let skip = move |delivery: &mut Delivery| delivery.skip(&ticket);
                    skipped.push(core.update_delivery(&target.org, delivery, skip));
                }
                Claim::Seen => {}
            }
        }
        replay.place = Some(place);
    }
    core.start_work(taken).await?;
    try_join_all(skipped).await?;
    if page.len() < PAGE {
        replay.finish(core.now());
    }
    Ok(())
}

/// The next places in the window, each with the event that it selects, if it selects one.
async fn read_page(
    core: &Core,
    target: &Target,
    replay: &Replay,
) -> Result<BTreeMap<Place, Option<EventId>>, Fault> {
    let (org, window) = (&target.org, replay.window.into());
    let after = replay.place.map(|place| place.to_string());
    let failures = lists::attempts(org, replay.endpoint, Log::Failures, window);
    let failures =
        core.store.scan(failures, Order::OldestFirst, after.as_deref()).take(PAGE).await?;
    let letters = lists::dead_letters(org, Some(replay.endpoint), window);
    let letters = core.store.scan(letters, Order::OldestFirst, after.as_deref()).take(PAGE).await?;

    let now = core.now();
    let failures = failures
        .iter()
        .map(|attempt| (Place(attempt.id.0), (now < attempt.expires_at).then_some(attempt.event)));
    let letters = letters.iter().map(|letter| {
        let selected = replay.selects_dead_letter(letter.reason, letter.attempted);
        (letter.place, selected.then_some(letter.delivery.event))
    });
    let both: BTreeMap<_, _> = failures.chain(letters).collect();
    Ok(both.into_iter().take(PAGE).collect())
}
