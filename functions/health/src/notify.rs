//! Sends the emails and operational events that a health record owes.
//!
//! A notice is taken before it is sent and crossed off after, so two workers do not both send it,
//! and a crash can repeat it but not lose it.

use std::time::Duration;

use hookferry_domain::health::{Channel, Health as Record, Notice, Notices};
use hookferry_domain::operations::Report;
use hookferry_ports::{Fault, MailError, Metric};
use hookferry_service::{Settings, Target};
use hookferry_store::Stored;

use crate::{Health, email};

/// No notice is begun after this, so that a slow mail service cannot run a look out of time.
const TIME_FOR_NOTICES: Duration = Duration::from_secs(8);

impl Health {
    pub(crate) async fn send_notices(
        &self,
        settings: &Settings,
        target: &Target,
        mut record: Stored<Record>,
    ) -> Result<(), Fault> {
        let deadline = self.core.now() + TIME_FOR_NOTICES;
        while self.core.now() < deadline
            && let Some(notice) =
                self.update(target, &mut record, |owed| owed.take(self.core.now())).await?.flatten()
        {
            let sent = match notice.channel {
                Channel::Email { .. } => self.mail(settings, target, &notice).await,
                Channel::Operations => {
                    let report = Report::health_changed(&target.org, &target.endpoint, &notice);
                    self.core.report(&target.org, report).await.map(Ok)?
                }
            };
            let cross_off = |owed: &mut Notices| match sent {
                Ok(()) => owed.mark_sent(notice.number),
                Err(MailError::Refused(_)) => owed.mark_refused(notice.number, self.core.now()),
                // It stays taken for a minute, and the look after that tries again.
                Err(MailError::Unavailable(_)) => {}
            };
            self.update(target, &mut record, cross_off).await?;
        }
        Ok(())
    }

    async fn mail(
        &self,
        settings: &Settings,
        target: &Target,
        notice: &Notice,
    ) -> Result<(), MailError> {
        let Some(email) =
            email::write(&settings.organization, &target.endpoint, notice, &self.public_url)
        else {
            return Ok(());
        };
        let (organization_id, webhook_id) = (&target.org.id, target.endpoint.id);
        let sent = self.mailer.send(&email).await;
        match &sent {
            Ok(()) => {
                self.core.metrics.count(Metric::EmailsSent);
                tracing::info!(%organization_id, %webhook_id, change = ?notice.change, "email sent");
            }
            Err(error) => {
                self.core.metrics.count(Metric::EmailsRefused);
                tracing::error!(%organization_id, %webhook_id, %error, "email not sent");
            }
        }
        sent
    }

    /// Applies `change` to the latest notices and stores them. `None` if the record has been erased.
    async fn update<T>(
        &self,
        target: &Target,
        record: &mut Stored<Record>,
        change: impl Fn(&mut Notices) -> T,
    ) -> Result<Option<T>, Fault> {
        let (store, org) = (&self.core.store, &target.org);
        let mut contention = self.core.contention();
        loop {
            let mut changed = record.value.clone();
            let result = change(&mut changed.notices);
            if changed == record.value {
                return Ok(Some(result));
            }
            if let Some(saved) = store.save(org, record, changed).await? {
                *record = saved;
                return Ok(Some(result));
            }
            contention.lost().await?;
            let Some(latest) = store.get(org, &target.endpoint.id).await? else { return Ok(None) };
            *record = latest;
        }
    }
}
