//! Creating, reading, changing and deleting endpoints.

use std::time::Duration;

use futures::future::try_join_all;
use hookferry_domain::audit::Author;
use hookferry_domain::endpoint::{
    Edit, Endpoint, PauseReason, Secret, Secrets, Signing, Subscriptions,
};
use hookferry_domain::guard::AddressGuard;
use hookferry_domain::health::{EndpointStatus, Health};
use hookferry_domain::organization::{MAX_ENDPOINTS, Names};
use hookferry_domain::policy::MAX_ROTATION_OVERLAP_SECONDS;
use hookferry_domain::stream::Mode;
use hookferry_domain::{EndpointId, Invalid, OrgRef, Time, check_range};
use hookferry_ports::{Fault, Job, Task};
use hookferry_store::{UnhealthyEndpoint, lists};

use crate::{Endpoints, Error, Listed, PageRequest, Settings, Target};

const NOT_FOUND: Error = Error::NotFound("webhook");

/// All that is shown of an endpoint.
pub struct EndpointState {
    pub organization: OrgRef,
    pub endpoint: Endpoint,
    pub health: Health,
    pub breaker_open_since: Option<Time>,
    pub rotation_overlap_seconds: u32,
    pub transformations_allowed: bool,
    /// When each old secret that still signs will stop.
    pub overlaps: Vec<Time>,
}

pub struct NewEndpoint {
    pub events: Vec<String>,
    pub signing: Signing,
    /// A secret that the receiver already has.
    pub secret: Option<String>,
    pub paused: bool,
    /// The other settings.
    pub edit: Edit,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WantedStatus {
    Active,
    Paused,
}

/// No name may stand for two of an organization's endpoints.
fn check_aliases(settings: &Settings, endpoint: &Endpoint) -> Result<(), Error> {
    for (param, name) in endpoint.aliases() {
        if settings.target_named(name).is_some_and(|other| other.endpoint.id != endpoint.id) {
            return Err(Error::Taken { what: "endpoint", param, name: name.clone() });
        }
    }
    Ok(())
}

impl Endpoints {
    /// `endpoint` is the target's, as the caller has read or written it.
    fn state(&self, target: &Target, endpoint: Endpoint, health: Health) -> EndpointState {
        EndpointState {
            organization: target.org.clone(),
            breaker_open_since: endpoint.breaker_open_since(&target.policy),
            rotation_overlap_seconds: target.policy.rotation_overlap_seconds,
            transformations_allowed: target.policy.transformations,
            overlaps: endpoint.secrets.overlaps(self.now()).collect(),
            endpoint,
            health,
        }
    }

    pub async fn create_endpoint(
        &self,
        settings: &Settings,
        new: NewEndpoint,
        guard: &AddressGuard,
        by: &Author,
    ) -> Result<EndpointState, Error> {
        let org = settings.org();
        let (mode, events) = (Mode::new(new.edit.mode)?, Subscriptions::parse(&new.events)?);
        let secret = Secret::new(new.signing, new.secret.as_deref(), self.random.key_material())?;
        let bare = Endpoint::new(self.new_id(), mode, events, Secrets::new(secret));
        let endpoint = Endpoint {
            updated_at: bare.updated_at,
            ..bare.edited(&new.edit, guard, self.new_id())?
        };
        self.check_transformation(org, None, &endpoint).await?;

        let created = self.directory.set_endpoint(org, endpoint.id, by, |settings| {
            check_aliases(settings, &endpoint)?;
            if settings.endpoints().len() >= MAX_ENDPOINTS {
                let problem = format!(
                    "cannot be added: an organization has at most {MAX_ENDPOINTS} endpoints"
                );
                return Err(Error::from(Invalid::new("url", problem)));
            }
            let mut endpoint = endpoint.clone();
            if new.paused {
                endpoint.pause(PauseReason::Manual, None, &settings.policy, endpoint.id.time());
            }
            Ok(Some(endpoint))
        });
        let endpoint = created.await?.ok_or(Error::NotFound("organization"))?;
        Ok(EndpointState {
            organization: org.clone(),
            endpoint,
            health: Health::default(),
            breaker_open_since: None,
            rotation_overlap_seconds: settings.policy.rotation_overlap_seconds,
            transformations_allowed: settings.policy.transformations,
            overlaps: Vec::new(),
        })
    }

    pub async fn endpoint_state(&self, target: &Target) -> Result<EndpointState, Fault> {
        let health = self.monitor.health(&target.org, target.endpoint.id).await?.value;
        Ok(self.state(target, target.endpoint.value.clone(), health))
    }

    /// Oldest first. With `url`, only those that show exactly that URL.
    pub async fn list_endpoints(
        &self,
        settings: &Settings,
        url: Option<&str>,
    ) -> Result<Vec<EndpointState>, Fault> {
        let wanted = |target: &&Target| url.is_none_or(|url| url == target.endpoint.shown_url());
        let targets: Vec<_> = settings.targets().filter(wanted).collect();
        let ids: Vec<_> = targets.iter().map(|target| target.endpoint.id).collect();
        let health = self.store.get_many::<Health>(settings.org(), &ids).await?;
        let states = targets.into_iter().zip(health).map(|(target, health)| {
            self.state(
                target,
                target.endpoint.value.clone(),
                health.map(|health| health.value).unwrap_or_default(),
            )
        });
        Ok(states.collect())
    }

    /// The endpoints of all organizations that have one of the `wanted` statuses, other than `active`.
    /// `search` finds them by their organization's names, or by their own id, description or URL.
    pub async fn list_unhealthy_endpoints(
        &self,
        wanted: &[EndpointStatus],
        search: Option<&str>,
        request: PageRequest,
    ) -> Result<Listed<(EndpointState, Names)>, Fault> {
        let search = &search.unwrap_or_default().trim().to_lowercase();
        let load_one = |UnhealthyEndpoint { org, endpoint }| async move {
            let settings = self.directory.settings(&org.id).await?;
            let target = self.directory.target(&org, endpoint).await?;
            let Some((settings, target)) = settings.zip(target) else { return Ok(None) };
            if !settings.organization.is_found_by(search) && !target.endpoint.is_found_by(search) {
                return Ok(None);
            }
            let state = self.endpoint_state(&target).await?;
            let is_wanted = wanted.contains(&state.health.status(&state.endpoint));
            Ok(is_wanted.then(|| (state, settings.organization.names())))
        };
        let load = |listed: Vec<UnhealthyEndpoint>| try_join_all(listed.into_iter().map(load_one));
        self.page(lists::unhealthy_endpoints(), request, load).await
    }

    /// Edits the endpoint, and pauses or resumes it.
    pub async fn update_endpoint(
        &self,
        target: &Target,
        edit: &Edit,
        status: Option<WantedStatus>,
        guard: &AddressGuard,
        by: &Author,
    ) -> Result<EndpointState, Error> {
        let Target { org, endpoint: old, .. } = target;
        if edit.transformation.is_some() {
            // An outdated edit may keep a masked value that is gone, which is not its mistake.
            by.check_has_seen(Some(&old.value))?;
            let new = old.edited(edit, guard, self.new_id())?;
            self.check_transformation(org, old.transformation.as_ref(), &new).await?;
        }
        let health = self.monitor.health(org, old.id).await?;
        let edited = self.directory.set_endpoint(org, old.id, by, |settings| {
            let Target { endpoint, policy, .. } = &**settings.target(old.id).ok_or(NOT_FOUND)?;
            by.check_has_seen(Some(&endpoint.value))?;
            let failing_since = health.streak(endpoint).since();
            let mut endpoint = endpoint.edited(edit, guard, self.new_id())?;
            check_aliases(settings, &endpoint)?;
            match status {
                Some(WantedStatus::Active) => health.resume(&mut endpoint, self.new_id()),
                Some(WantedStatus::Paused) => {
                    endpoint.pause(PauseReason::Manual, failing_since, policy, self.now())
                }
                None => {}
            }
            Ok::<_, Error>(Some(endpoint))
        });
        let new = edited.await?.ok_or(NOT_FOUND)?;

        if new.notes.health_reset != old.notes.health_reset {
            self.monitor.prompt_health(org, new.id).await?;
        }
        let target = self.directory.target(org, new.id).await?.ok_or(NOT_FOUND)?;
        if new.notes.retry_epoch != old.notes.retry_epoch {
            let after = self.deliveries.end_retries(&target, None).await?;
            let rest = after.is_some().then(|| Task::EndRetries {
                org: org.clone(),
                endpoint: new.id,
                after,
            });
            self.enqueue_all(rest.map(Job::Task)).await?;
        }
        Ok(self.state(&target, new, health.value))
    }

    /// The endpoint's secrets, for showing the current one.
    pub async fn read_secret<'a>(
        &self,
        target: &'a Target,
        by: &Author,
    ) -> Result<&'a Secrets, Fault> {
        self.audit(self.entry_for(by, "webhook.secret_read", target)).await?;
        Ok(&target.endpoint.secrets)
    }

    /// Without `overlap_seconds`, the policy says how long the present secret goes on signing.
    pub async fn rotate_secret(
        &self,
        target: &Target,
        brought: Option<&str>,
        overlap_seconds: Option<u32>,
        by: &Author,
    ) -> Result<Secrets, Error> {
        let overlap = overlap_seconds.unwrap_or(target.policy.rotation_overlap_seconds);
        let overlap = check_range("overlap_seconds", overlap, 0..=MAX_ROTATION_OVERLAP_SECONDS)?;
        let overlap = Duration::from_secs(overlap.into());
        let signing = target.endpoint.secrets.signing();
        let secret = Secret::new(signing, brought, self.random.key_material())?;

        let rotated =
            self.directory.set_endpoint(&target.org, target.endpoint.id, by, |settings| {
                let mut endpoint =
                    settings.target(target.endpoint.id).ok_or(NOT_FOUND)?.endpoint.value.clone();
                by.check_has_seen(Some(&endpoint))?;
                endpoint.secrets = endpoint.secrets.rotated(secret.clone(), overlap, self.now())?;
                endpoint.updated_at = self.now();
                Ok::<_, Error>(Some(endpoint))
            });
        Ok(rotated.await?.ok_or(NOT_FOUND)?.secrets)
    }

    /// The endpoint's records are erased in the background.
    pub async fn delete_endpoint(&self, target: &Target, by: &Author) -> Result<(), Error> {
        by.check_has_seen(Some(&target.endpoint.value))?;
        Ok(self.retire_endpoint(target, by).await?)
    }

    /// As [`Self::delete_endpoint`], whatever `by` has seen.
    pub async fn retire_endpoint(&self, target: &Target, by: &Author) -> Result<(), Fault> {
        let (org, endpoint) = (&target.org, target.endpoint.id);
        let erase = Task::EraseEndpoint {
            org: org.clone(),
            endpoint,
            workers_ended: false,
            by: Some(by.clone()),
        };
        self.enqueue_all([Job::Task(erase)]).await?;
        self.remove_endpoint(org, endpoint, by).await
    }

    pub async fn remove_endpoint(
        &self,
        org: &OrgRef,
        endpoint: EndpointId,
        by: &Author,
    ) -> Result<(), Fault> {
        self.directory.set_endpoint(org, endpoint, by, |_| Ok(None)).await.map(drop)
    }
}
