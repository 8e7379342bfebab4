//! Creating, replacing and deleting organizations.

use hookferry_domain::organization::{Organization, Profile};
use hookferry_domain::{OrgId, OrgRef};
use hookferry_ports::Fault;
use hookferry_store::{OperationsReceiver, Operator};

use crate::{Core, Deployment};

/// 2,000 events of 1 KB a second are 4,000 write units, and a partition takes 1,000.
const DISTRIBUTED_SHARDS: u8 = 8;

pub enum PutOrganization {
    Stored(Box<Organization>),
    /// This other organization already receives operational events.
    OperationsTaken(OrgId),
}

impl Core {
    /// Does nothing if it exists.
    pub async fn create_default_organization(&self) -> Result<(), Fault> {
        let organization = self.new_organization(OrgId::fallback(), Profile::default());
        self.store.create(&Operator, &OrgId::fallback(), organization).await?;
        self.outlast_caches().await;
        Ok(())
    }

    fn new_organization(&self, id: OrgId, profile: Profile) -> Organization {
        let shards = match self.deployment {
            Deployment::SingleProcess => 1,
            Deployment::Distributed => DISTRIBUTED_SHARDS,
        };
        Organization {
            org: OrgRef { id, uid: self.new_id(), shards },
            profile,
            updated_at: self.now(),
        }
    }

    pub async fn put_organization(
        &self,
        id: &OrgId,
        profile: &Profile,
    ) -> Result<PutOrganization, Fault> {
        let mut contention = self.contention();
        loop {
            let old = self.store.get::<Organization>(&Operator, id).await?;
            let receiver = self.store.get::<OperationsReceiver>(&Operator, &()).await?;
            let mut transaction = self.store.transaction();
            let new = match &old {
                Some(old) => {
                    let (org, profile) = (old.org.clone(), profile.clone());
                    transaction.save(
                        &Operator,
                        old,
                        Organization { org, profile, updated_at: self.now() },
                    )
                }
                None => transaction.create(
                    &Operator,
                    id,
                    self.new_organization(id.clone(), profile.clone()),
                ),
            };
            match (receiver, profile.receives_operations) {
                (Some(other), true) if other.0.id != *id => {
                    return Ok(PutOrganization::OperationsTaken(other.value.0.id));
                }
                (Some(own), false) if own.0.id == *id => transaction.remove(&Operator, &own),
                (None, true) => {
                    drop(transaction.create(&Operator, &(), OperationsReceiver(new.org.clone())))
                }
                _ => {}
            }
            if transaction.commit().await? {
                self.outlast_caches().await;
                return Ok(PutOrganization::Stored(Box::new(new.value)));
            }
            contention.lost().await?;
        }
    }

    /// Frees its id, which also revokes its keys: they name a uid that no organization has any more.
    pub async fn delete_organization(&self, org: &OrgRef) -> Result<(), Fault> {
        let mut contention = self.contention();
        while let Some(old) = self.store.get::<Organization>(&Operator, &org.id).await?
            && old.org == *org
        {
            let mut transaction = self.store.transaction();
            transaction.remove(&Operator, &old);
            if old.profile.receives_operations {
                transaction.overwrite::<OperationsReceiver>(&Operator, &(), None, None);
            }
            if transaction.commit().await? {
                break;
            }
            contention.lost().await?;
        }
        self.outlast_caches().await;
        Ok(())
    }
}
