//! The operator's customers. Every route here is the operator's only.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use hookferry_domain::OrgId;
use hookferry_domain::organization::{Organization, Profile};
use hookferry_domain::policy::{Policy, PolicyChoice};
use hookferry_web::{AsOperator, Body, NoQuery, Path, Stamp};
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

impl From<Organization> for OrganizationView {
    fn from(Organization { org, profile, updated_at, .. }: Organization) -> Self {
        Self {
            id: org.id,
            name: profile.name,
            owner_emails: profile.owner_emails,
            policy: profile.policy.in_force(),
            receives_operations: profile.receives_operations,
            created_at: Stamp(org.uid.time()),
            updated_at: Stamp(updated_at),
        }
    }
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
    Ok(Json(api.core.put_organization(&id, profile).await?.into()))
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
    Ok(Json(api.core.organization(&id).await?.into()))
}

/// List organizations
#[utoipa::path(get, path = "/v1/organizations", tag = "organizations", params(Paging),
    responses((status = 200, description = "A page", body = Page<OrganizationView>)))]
pub async fn list_organizations(
    State(api): State<Api>,
    _: AsOperator,
    List(paging, _): List<NoQuery>,
) -> Answer<Page<OrganizationView>> {
    paging.read("organizations", |page| api.core.list_organizations(page)).await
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
    Ok((StatusCode::ACCEPTED, Json(api.core.delete_organization(&id).await?.into())))
}
