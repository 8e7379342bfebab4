//! One step of a stream in which a `parallel` endpoint's deliveries wait.

use futures::{StreamExt, TryStreamExt, stream};
use hookferry_domain::delivery::{Delivery, FailureReason};
use hookferry_domain::event::Event;
use hookferry_domain::stream::{Entry, Fate, RELEASE_PAGE};
use hookferry_ports::{AttemptJob, Fault, Job};
use hookferry_service::{Core, Target};
use hookferry_store::Stored;

use super::{Reading, Step};

/// Each reads its event, payload and all.
const GIVEN_UP_AT_ONCE: usize = 16;

impl Reading<'_> {
    pub(super) async fn release_next(&mut self) -> Result<Step, Fault> {
        // Made before the endpoint is read, so that the reading follows every change from before the lease.
        let lease = self.core.new_id();
        if !self.read_target().await? {
            return Ok(Step::Gone);
        }
        let (core, target) = (self.core, &*self.target);
        let is_holding = self.head.is_held(target.at(core.now()));
        let waiting =
            self.reader.read(self.head.cursor(), if is_holding { 1 } else { RELEASE_PAGE }).await?;
        let waiting = &waiting[..self.head.to_look_at(waiting, target.at(core.now()))];
        if waiting.is_empty() {
            return Ok(Step::Rest(None));
        }
        if self.head.lease_for_release(self.job.token, lease, &target.policy) {
            return Ok(if self.store_head().await? { Step::Again } else { Step::Lost });
        }
        // A delivery with no row has had no attempt, so it awaits its first.
        let ids = waiting.iter().map(|it| it.entry.event).chain(self.head.probe());
        let keys: Vec<_> = ids.map(|event| target.delivery_key(event)).collect();
        let mut rows = core.store.get_many::<Delivery>(&target.org, &keys).await?;
        let now = core.now();
        let probe = self.head.probe().and_then(|_| rows.pop().flatten());
        let is_probing =
            probe.is_some_and(|it| it.lease.as_ref().is_some_and(|lease| now < lease.until));
        let awaited = waiting
            .iter()
            .zip(&rows)
            .map(|(it, row)| (it, row.as_ref().is_none_or(|row| row.awaits(&it.entry.work))));

        let (fates, wake) = self.head.release(&Vec::from_iter(awaited), is_probing, target.at(now));
        let (mut released, mut unavailable) = (Vec::new(), Vec::new());
        for ((fate, waiting), row) in fates.into_iter().zip(waiting).zip(rows) {
            let Entry { event, ref work, .. } = waiting.entry;
            match fate {
                Fate::Release => {
                    let job = core.attempt_job(target, event, work.clone(), now);
                    released.push(Job::Attempt(AttemptJob {
                        released: !self.job.key.is_halted(),
                        ..job
                    }));
                }
                Fate::Unavailable => unavailable.push(give_up(core, target, &waiting.entry, row)),
                Fate::Pass => {}
            }
        }
        core.enqueue_all(released).await?;
        stream::iter(unavailable).buffer_unordered(GIVEN_UP_AT_ONCE).try_collect::<()>().await?;
        // Stored at each step, so that a repeat of this job releases little twice.
        Ok(match wake {
            Some(wake) => Step::Sleep(wake),
            None if self.store_head().await? => Step::Again,
            None => Step::Lost,
        })
    }
}

async fn give_up(
    core: &Core,
    target: &Target,
    entry: &Entry,
    row: Option<Stored<Delivery>>,
) -> Result<(), Fault> {
    let delivery = match row {
        Some(row) => Some(row),
        None => core
            .store
            .get::<Event>(&target.org, &entry.event)
            .await?
            .and_then(|it| target.new_delivery(&it)),
    };
    let leave = |delivery: &mut Delivery| {
        let context = target.at(core.now());
        delivery.catch_up(context);
        if delivery.awaits(&entry.work) {
            delivery.leave_stream(&entry.work, FailureReason::EndpointUnavailable, context);
        }
    };
    core.change_member(target, delivery, leave).await
}
