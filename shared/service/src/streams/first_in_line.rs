//! Skipping and redelivering what waits in a stream.

use hookferry_domain::EventId;
use hookferry_domain::audit::{Author, Fields};
use hookferry_domain::delivery::{Delivery, DeliveryStatus, FailureReason, NotRedeliverable, Work};
use hookferry_domain::stream::{Prompt, StreamKey};
use hookferry_ports::Fault;

use super::Member;
use crate::{Core, Error, Target};

impl Core {
    /// The first of the stream's entries that is still to be sent.
    pub(super) async fn first_in_line(
        &self,
        target: &Target,
        key: StreamKey,
    ) -> Result<Option<Member>, Fault> {
        let mut from = self.head(target, &key).await?.cursor();
        let mut reader = self.reader(target, key);
        while let Some(first) = reader.read(from, 1).await?.first() {
            from = first.number + 1;
            let member = self.members(target, std::slice::from_ref(first)).await?.pop();
            if let Some(member) = member.filter(|member| member.is_live(target.at(self.now()))) {
                return Ok(Some(member));
            }
        }
        Ok(None)
    }

    /// Gives up the first in line, so that the rest go on.
    pub async fn skip(&self, target: &Target, id: EventId, by: &Author) -> Result<Delivery, Error> {
        let (stored, current, _) = self.find_delivery(target, id).await?;
        if !target.endpoint.mode.is_stream() {
            return Err(Error::NotFirstInLine);
        }
        let key = current.stream_key(&target.endpoint);
        let first = self.first_in_line(target, key.clone()).await?.map(|first| first.waiting.entry);
        let work = first.filter(|first| first.event == id).ok_or(Error::NotFirstInLine)?.work;
        let asked = Fields::default().with("event_id", id);
        self.audit(self.entry_for(by, "delivery.skipped", target).asking(asked)).await?;
        let skip = |delivery: &mut Delivery| {
            delivery.leave_stream(&work, FailureReason::Skipped, target.at(self.now()))
        };
        let skipped = self.update_delivery(&target.org, stored, skip);
        let skipped = self.change_and_wake((target, key), Prompt::Urged, skipped).await?;
        Ok(skipped.ok_or(Error::NotFound("delivery"))?.0.value)
    }

    /// Sees to a redelivery of what is in the stream already. `false` if `work` has yet to join it.
    pub(crate) async fn redeliver_in_stream(
        &self,
        target: &Target,
        delivery: &Delivery,
        work: &Work,
    ) -> Result<bool, Error> {
        let key = delivery.stream_key(&target.endpoint);
        match delivery.status() {
            // Only the first in line is ever tried.
            DeliveryStatus::Retrying => self.wake_stream(target, key, Prompt::Redelivered).await?,
            DeliveryStatus::Pending => {
                let entry = Vec::from_iter(delivery.stream_entry(work, target.at(self.now())));
                let (_, missing) =
                    self.search_stream(target, &target.stream(key.clone()), &entry).await?;
                if !missing.is_empty() {
                    return Ok(false);
                }
                // Should the stream have lost its job, this is how a person gives it another.
                self.wake_stream(target, key, Prompt::Changed).await?;
                return Err(NotRedeliverable::Pending.into());
            }
            DeliveryStatus::Delivered | DeliveryStatus::Failed => return Ok(false),
        }
        Ok(true)
    }
}
