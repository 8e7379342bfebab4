//! Accepting a replay, against its organization's quota.

use hookferry_domain::replay::Replay;
use hookferry_domain::{OrgRef, Time};
use hookferry_ports::Fault;
use hookferry_store::{ReplaysToday, Stored};

use crate::{Core, Target};

pub enum Admission {
    Accepted(Box<Stored<Replay>>),
    QuotaUsedUp,
}

impl Core {
    /// The count for the UTC day of `at`.
    pub async fn replays_today(
        &self,
        org: &OrgRef,
        at: Time,
    ) -> Result<Stored<ReplaysToday>, Fault> {
        let midnight = at.next_midnight();
        let none = || Stored::unwritten(org, &midnight, ReplaysToday { accepted: 0, midnight });
        Ok(self.store.get(org, &midnight).await?.unwrap_or_else(none))
    }

    /// Stores the replay and counts it, or returns it as it is stored already. The request and its
    /// task both call this.
    pub async fn admit_replay(&self, target: &Target, replay: &Replay) -> Result<Admission, Fault> {
        let (org, id) = (&target.org, (replay.endpoint, replay.id));
        let mut contention = self.contention();
        loop {
            // The count is read first: once it includes this replay, the record is there too.
            let today = match replay.recovery {
                None => Some(self.replays_today(org, replay.id.time()).await?),
                Some(_) => None,
            };
            if let Some(stored) = self.store.get(org, &id).await? {
                return Ok(Admission::Accepted(Box::new(stored)));
            }
            let mut transaction = self.store.transaction();
            if let Some(today) = &today {
                if !target.policy.allows_replay(today.accepted) {
                    return Ok(Admission::QuotaUsedUp);
                }
                transaction.save(
                    org,
                    today,
                    ReplaysToday { accepted: today.accepted + 1, ..today.value },
                );
            }
            let created = transaction.create(org, &id, replay.clone());
            if transaction.commit().await? {
                return Ok(Admission::Accepted(Box::new(created)));
            }
            contention.lost().await?;
        }
    }
}
