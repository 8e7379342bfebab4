//! An organization and its endpoints, read as one and changed one endpoint at a time.

use std::collections::BTreeMap;
use std::sync::Arc;

use hookferry_domain::delivery::Context;
use hookferry_domain::endpoint::Endpoint;
use hookferry_domain::organization::{MAX_ENDPOINTS, Organization};
use hookferry_domain::policy::Policy;
use hookferry_domain::{EndpointId, OrgId, OrgRef, Time};
use hookferry_ports::Fault;
use hookferry_store::{Operator, Stored, Transaction, lists};

use crate::Core;

pub struct Settings {
    pub organization: Stored<Organization>,
    pub policy: Policy,
    targets: BTreeMap<EndpointId, Arc<Target>>,
}

/// An endpoint, with its owner and the policy in force for it.
pub struct Target {
    pub org: OrgRef,
    pub endpoint: Endpoint,
    pub policy: Policy,
}

impl Target {
    pub fn at(&self, now: Time) -> Context<'_> {
        Context { endpoint: &self.endpoint, policy: &self.policy, now }
    }
}

impl Settings {
    pub fn org(&self) -> &OrgRef {
        &self.organization.org
    }

    pub fn target(&self, id: EndpointId) -> Option<&Arc<Target>> {
        self.targets.get(&id)
    }

    /// Oldest first.
    pub fn endpoints(&self) -> impl ExactSizeIterator<Item = &Endpoint> {
        self.targets.values().map(|target| &target.endpoint)
    }

    /// Adds the write or deletion of an endpoint to a transaction, which then holds only if these
    /// settings are still the current ones.
    pub fn write_endpoint(
        &self,
        transaction: &mut Transaction,
        id: EndpointId,
        new: Option<&Endpoint>,
    ) {
        let old = self.target(id).map(|target| &target.endpoint);
        transaction.save(&Operator, &self.organization, self.organization.value.clone());
        transaction.overwrite(self.org(), &id, old, new);
    }
}

impl Core {
    /// The organization that has this id now.
    pub async fn settings(&self, id: &OrgId) -> Result<Option<Arc<Settings>>, Fault> {
        self.cached(&self.caches.settings, id, |known| self.load_settings(id, known)).await
    }

    /// Past the cache, to base a write on. `None` if the organization has been deleted.
    pub async fn current_settings(&self, org: &OrgRef) -> Result<Option<Arc<Settings>>, Fault> {
        let known = self.settings(&org.id).await?;
        Ok(self.load_settings(&org.id, known).await?.filter(|settings| settings.org() == org))
    }

    /// The endpoint that a job names, or `None` if it has been deleted.
    pub async fn target(&self, org: &OrgRef, id: EndpointId) -> Result<Option<Arc<Target>>, Fault> {
        let find = |settings: Option<Arc<Settings>>| {
            settings.filter(|settings| settings.org() == org)?.target(id).cloned()
        };
        match find(self.settings(&org.id).await?) {
            Some(target) => Ok(Some(target)),
            // Whoever queued the job may have seen a new endpoint before this cache has.
            None => Ok(find(self.current_settings(org).await?)),
        }
    }

    /// Reads the endpoints only if the organization's record has been written since `known`.
    async fn load_settings(
        &self,
        id: &OrgId,
        known: Option<Arc<Settings>>,
    ) -> Result<Option<Arc<Settings>>, Fault> {
        let Some(organization) = self.store.get::<Organization>(&Operator, id).await? else {
            return Ok(None);
        };
        if let Some(known) = known.filter(|known| known.organization.is_same_write(&organization)) {
            return Ok(Some(known));
        }
        let policy = organization.profile.policy.in_force();
        // Twice the limit, since a read in several pages can see a deleted endpoint and its successor.
        let endpoints =
            self.store.first(lists::endpoints(&organization.org), 2 * MAX_ENDPOINTS).await?;
        let targets = endpoints.into_iter().map(|stored| {
            let (org, endpoint) = (organization.org.clone(), stored.value);
            let policy = endpoint.policy.over(policy.clone());
            (endpoint.id, Arc::new(Target { org, endpoint, policy }))
        });
        Ok(Some(Arc::new(Settings { targets: targets.collect(), organization, policy })))
    }

    /// Makes an endpoint what `decide` says, `None` being no endpoint, and returns that once it
    /// applies everywhere. `decide` may be called again, and is not called if the organization is gone.
    pub async fn set_endpoint<E: From<Fault>>(
        &self,
        org: &OrgRef,
        id: EndpointId,
        decide: impl Fn(&Settings) -> Result<Option<Endpoint>, E>,
    ) -> Result<Option<Endpoint>, E> {
        let mut contention = self.contention();
        while let Some(settings) = self.current_settings(org).await? {
            let new = decide(&settings)?;
            let unchanged = new.as_ref() == settings.target(id).map(|target| &target.endpoint);
            let mut transaction = self.store.transaction();
            settings.write_endpoint(&mut transaction, id, new.as_ref());
            if unchanged || transaction.commit().await? {
                self.outlast_caches().await;
                return Ok(new);
            }
            contention.lost().await?;
        }
        Ok(None)
    }

    /// As [`Self::set_endpoint`], for an endpoint that exists. `None` if it does not.
    pub async fn edit_endpoint<E: From<Fault>>(
        &self,
        org: &OrgRef,
        id: EndpointId,
        edit: impl Fn(&mut Endpoint, &Policy) -> Result<(), E>,
    ) -> Result<Option<Endpoint>, E> {
        self.set_endpoint(org, id, |settings| {
            let Some(target) = settings.target(id) else { return Ok(None) };
            let mut endpoint = target.endpoint.clone();
            edit(&mut endpoint, &target.policy).map(|()| Some(endpoint))
        })
        .await
    }
}
