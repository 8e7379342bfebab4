//! The operator's customers.

use hookferry_domain::organization::{Organization, Profile};
use hookferry_domain::{OrgId, OrgRef};
use hookferry_ports::{Fault, Job, Task};
use hookferry_store::{OperationsReceiver, Operator, Stored, lists};

use crate::{Core, Deployment, Error, Listed, PageRequest};

/// 2,000 events of 1 KB a second are 4,000 write units, and a partition takes 1,000.
const DISTRIBUTED_SHARDS: u8 = 8;

const NOT_FOUND: Error = Error::NotFound("organization");

impl Core {
    /// Does nothing if the organization exists.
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
            last_changed: None,
        }
    }

    /// Creates the organization, or replaces its profile.
    pub async fn put_organization(
        &self,
        id: &OrgId,
        profile: Profile,
    ) -> Result<Organization, Error> {
        let profile = profile.checked()?;
        let stored = self.until_committed(|| self.try_put_organization(id, &profile)).await?;
        self.outlast_caches().await;
        Ok(stored)
    }

    async fn try_put_organization(
        &self,
        id: &OrgId,
        profile: &Profile,
    ) -> Result<Option<Organization>, Error> {
        let old = self.store.get::<Organization>(&Operator, id).await?.unwrap_or_else(|| {
            Stored::unwritten(&Operator, id, self.new_organization(id.clone(), Profile::default()))
        });
        let receiver = self.store.get::<OperationsReceiver>(&Operator, &()).await?;
        let new =
            Organization { profile: profile.clone(), updated_at: self.now(), ..old.value.clone() };
        let mut transaction = self.store.transaction();
        let new = transaction.save(&Operator, &old, new).value;
        match (receiver, profile.receives_operations) {
            (Some(other), true) if other.0.id != *id => {
                return Err(Error::OperationsTaken(other.value.0.id));
            }
            (Some(own), false) if own.0.id == *id => transaction.remove(&Operator, &own),
            (None, true) => {
                drop(transaction.create(&Operator, &(), OperationsReceiver(new.org.clone())))
            }
            _ => {}
        }
        Ok(transaction.commit().await?.then_some(new))
    }

    pub async fn organization(&self, id: &str) -> Result<Organization, Error> {
        let settings = self.settings(&OrgId::parse("id", id).map_err(|_| NOT_FOUND)?).await?;
        Ok(settings.ok_or(NOT_FOUND)?.organization.value.clone())
    }

    pub async fn list_organizations(
        &self,
        request: PageRequest,
    ) -> Result<Listed<Organization>, Fault> {
        let load = |listed: Vec<OrgRef>| async move {
            let ids: Vec<OrgId> = listed.iter().map(|org| org.id.clone()).collect();
            let found = self.store.get_many::<Organization>(&Operator, &ids).await?;
            let found = found.into_iter().map(|found| found.map(|found| found.value));
            Ok(found.zip(listed).map(|(found, org)| found.filter(|it| it.org == org)).collect())
        };
        self.page(lists::organizations(), request, load).await
    }

    /// Returns the organization as it was. Its data is erased in the background.
    pub async fn delete_organization(&self, id: &str) -> Result<Organization, Error> {
        let organization = self.organization(id).await?;
        let erase = Task::EraseOrganization { org: organization.org.clone(), workers_ended: false };
        self.enqueue_all([Job::Task(erase)]).await?;
        self.remove_organization(&organization.org).await?;
        Ok(organization)
    }

    /// Frees the organization's id. That revokes its keys too, which name a uid that none has any more.
    pub async fn remove_organization(&self, org: &OrgRef) -> Result<(), Fault> {
        let removed = self.until_committed(|| async {
            let old = self.store.get::<Organization>(&Operator, &org.id).await?;
            let Some(old) = old.filter(|old| old.org == *org) else { return Ok(Some(())) };
            let mut transaction = self.store.transaction();
            transaction.remove(&Operator, &old);
            if old.profile.receives_operations {
                transaction.delete(&Operator, &(), &OperationsReceiver(org.clone()));
            }
            Ok::<_, Fault>(transaction.commit().await?.then_some(()))
        });
        removed.await?;
        self.outlast_caches().await;
        Ok(())
    }
}
