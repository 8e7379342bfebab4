//! The operator's customers. Every route here is the operator's only.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use hookferry_domain::organization::{Organization, Profile};
use hookferry_domain::policy::{Policy, PolicyChoice};
use hookferry_domain::{OrgId, OrgRef};
use hookferry_ports::{Job, Task};
use hookferry_service::{Core, PutOrganization, Settings};
use hookferry_store::{Operator, lists};
use hookferry_web::{ApiError, AsOperator, Body, ErrorName, NoQuery, Path, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Answer, AnswerWithStatus};
use crate::Api;
use crate::paging::{List, Page, Paging};

/// Replaces all of it: a field that is absent returns to its default.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OrganizationProfile {
    #[schema(max_length = 256)]
    name: Option<String>,
    /// Who is told when an endpoint is degraded or paused.
    #[schema(max_items = 50)]
    owner_emails: Option<Vec<String>>,
    policy: Option<PolicyChoice>,
    /// Gets the `hookferry.*` events about all other organizations. Only one can.
    receives_operations: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Organization)]
pub struct OrganizationView {
    id: OrgId,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    owner_emails: Vec<String>,
    policy: Policy,
    receives_operations: bool,
    created_at: Stamp,
    updated_at: Stamp,
}

impl From<&Organization> for OrganizationView {
    fn from(Organization { org, profile, updated_at }: &Organization) -> Self {
        Self {
            id: org.id.clone(),
            name: profile.name.clone(),
            owner_emails: profile.owner_emails.clone(),
            policy: profile.policy.in_force(),
            receives_operations: profile.receives_operations,
            created_at: Stamp(org.uid.time()),
            updated_at: Stamp(*updated_at),
        }
    }
}

async fn find(core: &Core, id: &str) -> Result<Arc<Settings>, ApiError> {
    let not_found = || ApiError::not_found("organization");
    core.settings(&OrgId::parse("id", id).map_err(|_| not_found())?).await?.ok_or_else(not_found)
}

/// Create or replace an organization
#[utoipa::path(put, path = "/v1/organizations/{id}", tag = "organizations", params(("id" = OrgId, Path)),
    request_body = Option<OrganizationProfile>, responses((status = 200, description = "Stored", body = OrganizationView)))]
pub async fn put_organization(
    State(api): State<Api>,
    _: AsOperator,
    Path(id): Path<String>,
    Body(given): Body<OrganizationProfile>,
) -> Answer<OrganizationView> {
    let id = OrgId::parse("id", &id)?;
    let profile = Profile {
        name: given.name,
        owner_emails: given.owner_emails.unwrap_or_default(),
        policy: given.policy.unwrap_or_default(),
        receives_operations: given.receives_operations.unwrap_or_default(),
    };
    match api.core.put_organization(&id, &profile.checked()?).await? {
        PutOrganization::Stored(organization) => Ok(Json((&*organization).into())),
        PutOrganization::OperationsTaken(other) => {
            let message =
                format!("The organization {other} receives operational events. Unmark it first.");
            Err(ApiError::new(ErrorName::OperationsAlreadyReceived, message)
                .about("receives_operations"))
        }
    }
}

/// Read an organization
#[utoipa::path(get, path = "/v1/organizations/{id}", tag = "organizations", params(("id" = OrgId, Path)),
    responses((status = 200, description = "The organization", body = OrganizationView)))]
pub async fn get_organization(
    State(api): State<Api>,
    _: AsOperator,
    Path(id): Path<String>,
    _: NoQuery,
) -> Answer<OrganizationView> {
    Ok(Json((&find(&api.core, &id).await?.organization.value).into()))
}

/// List organizations
#[utoipa::path(get, path = "/v1/organizations", tag = "organizations", params(Paging),
    responses((status = 200, description = "A page", body = Page<OrganizationView>)))]
pub async fn list_organizations(
    State(api): State<Api>,
    _: AsOperator,
    List(paging, _): List<NoQuery>,
) -> Answer<Page<OrganizationView>> {
    let store = &api.core.store;
    let show = |listed: Vec<OrgRef>| async move {
        let ids: Vec<OrgId> = listed.iter().map(|org| org.id.clone()).collect();
        let found = store.get_many::<Organization>(&Operator, &ids).await?;
        let same =
            listed.iter().zip(found).map(|(org, found)| found.filter(|found| found.org == *org));
        Ok(same.map(|found| found.map(|found| (&found.value).into())).collect())
    };
    paging.read("organizations", store, lists::organizations(), show).await.map(Json)
}

/// Delete an organization
///
/// Its keys stop working and its id is free at once. Its data is erased in the background.
#[utoipa::path(delete, path = "/v1/organizations/{id}", tag = "organizations", params(("id" = OrgId, Path)),
    responses((status = 202, description = "The organization as it was", body = OrganizationView)))]
pub async fn delete_organization(
    State(api): State<Api>,
    _: AsOperator,
    Path(id): Path<String>,
    _: NoQuery,
) -> AnswerWithStatus<OrganizationView> {
    let settings = find(&api.core, &id).await?;
    let erase = Task::EraseOrganization { org: settings.org().clone(), workers_ended: false };
    api.core.enqueue_all([Job::Task(erase)]).await?;
    api.core.delete_organization(settings.org()).await?;
    Ok((StatusCode::ACCEPTED, Json((&settings.organization.value).into())))
}
