//! Watches endpoints' health, pauses those that keep failing, and tells their owners.
//!
//! A message only prompts a look at the attempt log, so the order and repetition of messages cannot
//! change the result.

mod email;
mod log;
mod notify;

use std::sync::Arc;

use async_trait::async_trait;
use hookferry_domain::endpoint::Endpoint;
use hookferry_domain::health::{Health as Record, Look, SETTLING_TIME};
use hookferry_domain::links::PublicUrl;
use hookferry_domain::time::SECOND;
use hookferry_ports::{Fault, Handled, Handler, HealthJob, Job, Mailer, Metric, Task};
use hookferry_service::{Core, Settings, Target};
use hookferry_store::Stored;

pub struct Health {
    core: Arc<Core>,
    mailer: Arc<dyn Mailer>,
    public_url: PublicUrl,
}

#[async_trait]
impl Handler for Health {
    async fn handle(&self, job: Job) -> Result<Handled, Fault> {
        let Job::Health(job) = job else { return Err(job.misrouted()) };
        let mut contention = self.core.contention();
        while let Some(settings) = self.core.current_settings(&job.org).await?
            && let Some(target) = settings.target(job.endpoint)
        {
            if let Some(record) = self.look(&job, &settings, target).await? {
                self.send_notices(&settings, target, record).await?;
                break;
            }
            contention.lost().await?;
        }
        Ok(Handled::Done)
    }
}

impl Health {
    pub fn new(core: Arc<Core>, mailer: Arc<dyn Mailer>, public_url: PublicUrl) -> Self {
        Self { core, mailer, public_url }
    }

    /// Folds the log into the endpoint's record. `None` if another writer came first.
    async fn look(
        &self,
        job: &HealthJob,
        settings: &Settings,
        target: &Target,
    ) -> Result<Option<Stored<Record>>, Fault> {
        let (core, org) = (&self.core, &job.org);
        let stored = core.store.get(org, &job.endpoint).await?;
        let stored =
            stored.unwrap_or_else(|| Stored::unwritten(org, &job.endpoint, Record::default()));
        let reports_operations = core.operations_receiver(org).await?.is_some();
        let look = Look { policy: &target.policy, now: core.now(), reports_operations };

        let (mut record, mut endpoint) = (stored.value.clone(), target.endpoint.clone());
        let log = log::AttemptLog::open(&core.store, job).await?;
        let excerpt = log.after(record.rewind(&endpoint, log.last_success, look)).await?;
        let unsettled = record.fold(&mut endpoint, &excerpt.entries, look);

        if (unsettled || !record.notices.owed().is_empty()) && record.next_look_at <= look.now {
            core.enqueue(Job::Health(job.clone()), SETTLING_TIME + SECOND).await?;
            record.next_look_at = look.now + SETTLING_TIME;
        }

        let endpoint_changed = endpoint != target.endpoint;
        let mut saved = stored;
        if endpoint_changed || record != saved.value {
            let mut transaction = core.store.transaction();
            saved = transaction.save(org, &saved, record);
            if endpoint_changed {
                settings.write_endpoint(&mut transaction, job.endpoint, Some(&endpoint));
            }
            if !transaction.commit().await? {
                return Ok(None);
            }
        }
        if endpoint_changed {
            self.follow_change(job, &target.endpoint, &endpoint).await?;
        }
        if excerpt.has_more {
            core.enqueue_all([Job::Health(job.clone())]).await?;
        }
        Ok(Some(saved))
    }

    async fn follow_change(
        &self,
        job: &HealthJob,
        old: &Endpoint,
        new: &Endpoint,
    ) -> Result<(), Fault> {
        let HealthJob { org, endpoint } = job.clone();
        self.core.outlast_caches().await;
        if let (None, Some(pause)) = (old.pause, new.pause) {
            self.core.metrics.count(Metric::EndpointsPaused);
            tracing::warn!(organization_id = %org.id, webhook_id = %endpoint, reason = ?pause.reason, "paused");
        }
        if new.failing && !old.failing {
            // A success that ended before workers knew of the failure has prompted nothing.
            self.core.prompt_health(&org, endpoint).await?;
        }
        let ended = (new.retry_epoch > old.retry_epoch).then_some(Task::EndRetries {
            org,
            endpoint,
            after: None,
        });
        self.core.enqueue_all(ended.map(Job::Task)).await
    }
}
