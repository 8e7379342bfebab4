//! Creating, reading, changing and deleting endpoints.

use std::time::Duration;

use futures::future::try_join_all;
use hookferry_domain::endpoint::{
    Edit, Endpoint, PauseReason, Secret, Secrets, Signing, Subscriptions,
};
use hookferry_domain::guard::AddressGuard;
use hookferry_domain::health::{EndpointStatus, Health};
use hookferry_domain::organization::MAX_ENDPOINTS;
use hookferry_domain::policy::MAX_ROTATION_OVERLAP_SECONDS;
use hookferry_domain::stream::Mode;
use hookferry_domain::{EndpointId, Invalid, KeyId, OrgRef, Time, check_range};
use hookferry_ports::{Fault, Job, Task};
use hookferry_store::{UnhealthyEndpoint, lists};

use crate::{Core, Error, Listed, PageRequest, Settings, Target};

const NOT_FOUND: Error = Error::NotFound("webhook");

/// All that is shown of an endpoint.
pub struct EndpointState {
    pub organization: OrgRef,
    pub endpoint: Endpoint,
    pub health: Health,
    pub holding_since: Option<Time>,
}

impl EndpointState {
    fn new(target: &Target, health: Health) -> Self {
        let (organization, endpoint) = (target.org.clone(), target.endpoint.value.clone());
        Self {
            holding_since: endpoint.holding_since(&target.policy),
            organization,
            endpoint,
            health,
        }
    }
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

impl Core {
    pub async fn create_endpoint(
        &self,
        org: &OrgRef,
        new: NewEndpoint,
        guard: &AddressGuard,
    ) -> Result<EndpointState, Error> {
        let (mode, events) = (Mode::new(new.edit.mode)?, Subscriptions::parse(&new.events)?);
        let secret = Secret::new(new.signing, new.secret.as_deref(), self.random.key_material())?;
        let bare = Endpoint::new(self.new_id(), mode, events, Secrets::new(secret));
        let endpoint = Endpoint {
            updated_at: bare.updated_at,
            ..bare.edited(&new.edit, guard, self.new_id())?
        };
        self.check_transformation(org, None, &endpoint).await?;

        let created = self.set_endpoint(org, endpoint.id, |settings| {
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
            holding_since: None,
        })
    }

    pub async fn endpoint_state(&self, target: &Target) -> Result<EndpointState, Fault> {
        Ok(EndpointState::new(target, self.health(&target.org, target.endpoint.id).await?.value))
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
            EndpointState::new(target, health.map(|health| health.value).unwrap_or_default())
        });
        Ok(states.collect())
    }

    /// The endpoints of all organizations that have one of the `wanted` statuses, other than `active`.
    pub async fn list_unhealthy_endpoints(
        &self,
        wanted: &[EndpointStatus],
        request: PageRequest,
    ) -> Result<Listed<EndpointState>, Fault> {
        let load_one = |UnhealthyEndpoint { org, endpoint }| async move {
            let Some(target) = self.target(&org, endpoint).await? else { return Ok(None) };
            let state = self.endpoint_state(&target).await?;
            Ok(wanted.contains(&state.health.status(&state.endpoint)).then_some(state))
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
    ) -> Result<EndpointState, Error> {
        let Target { org, endpoint: old, .. } = target;
        if edit.transformation.is_some() {
            let new = old.edited(edit, guard, self.new_id())?;
            self.check_transformation(org, old.transformation.as_ref(), &new).await?;
        }
        let health = self.health(org, old.id).await?;
        let edited = self.set_endpoint(org, old.id, |settings| {
            let Target { endpoint, policy, .. } = &**settings.target(old.id).ok_or(NOT_FOUND)?;
            let failing_since = health.streak(endpoint).since();
            let mut endpoint = endpoint.edited(edit, guard, self.new_id())?;
            check_aliases(settings, &endpoint)?;
            match status {
                Some(WantedStatus::Active) => endpoint.resume(failing_since, self.new_id()),
                Some(WantedStatus::Paused) => {
                    endpoint.pause(PauseReason::Manual, failing_since, policy, self.now())
                }
                None => {}
            }
            Ok::<_, Error>(Some(endpoint))
        });
        let new = edited.await?.ok_or(NOT_FOUND)?;

        if new.health_reset != old.health_reset {
            self.prompt_health(org, new.id).await?;
        }
        let target = self.target(org, new.id).await?.ok_or(NOT_FOUND)?;
        if new.retry_epoch != old.retry_epoch {
            self.end_retries(&target, None).await?;
        }
        let holding_since = new.holding_since(&target.policy);
        Ok(EndpointState {
            organization: org.clone(),
            endpoint: new,
            health: health.value,
            holding_since,
        })
    }

    /// The endpoint's secrets, for showing the current one. `reader` is `None` for the operator.
    pub fn read_secret<'a>(&self, target: &'a Target, reader: Option<KeyId>) -> &'a Secrets {
        tracing::info!(
            organization_id = %target.org.id,
            webhook_id = %target.endpoint.id,
            key_id = reader.map_or_else(|| "operator".to_owned(), |key| key.to_string()),
            "an endpoint's secret was read"
        );
        &target.endpoint.secrets
    }

    /// Without `overlap_seconds`, the policy says how long the present secret goes on signing.
    pub async fn rotate_secret(
        &self,
        target: &Target,
        brought: Option<&str>,
        overlap_seconds: Option<u32>,
    ) -> Result<Secrets, Error> {
        let overlap = overlap_seconds.unwrap_or(target.policy.rotation_overlap_seconds);
        let overlap = check_range("overlap_seconds", overlap, 0..=MAX_ROTATION_OVERLAP_SECONDS)?;
        let overlap = Duration::from_secs(overlap.into());
        let signing = target.endpoint.secrets.signing();
        let secret = Secret::new(signing, brought, self.random.key_material())?;

        let rotated = self.edit_endpoint(&target.org, target.endpoint.id, |endpoint, _| {
            endpoint.secrets = endpoint.secrets.rotated(secret.clone(), overlap, self.now())?;
            endpoint.updated_at = self.now();
            Ok::<_, Error>(())
        });
        Ok(rotated.await?.ok_or(NOT_FOUND)?.secrets)
    }

    /// The endpoint's records are erased in the background.
    pub async fn delete_endpoint(&self, target: &Target) -> Result<(), Fault> {
        let (org, endpoint) = (&target.org, target.endpoint.id);
        let erase = Task::EraseEndpoint { org: org.clone(), endpoint, workers_ended: false };
        self.enqueue_all([Job::Task(erase)]).await?;
        self.remove_endpoint(org, endpoint).await
    }

    pub async fn remove_endpoint(&self, org: &OrgRef, endpoint: EndpointId) -> Result<(), Fault> {
        self.set_endpoint(org, endpoint, |_| Ok(None)).await.map(drop)
    }
}
