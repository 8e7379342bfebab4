//! The operator's customers. A key with `organizations:manage` may do all but delete one.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use hookferry_domain::organization::{Organization, Profile};
use hookferry_domain::policy::{Policy, PolicyChoice};
use hookferry_domain::{Name, OrgId};
use hookferry_service::NewId;
use hookferry_web::{ApiError, AsManager, AsOperator, Body, NoQuery, Path, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Answer, AnswerWithStatus};
use crate::Api;
use crate::paging::{List, Page, Paging};

/// Replaces all of it: a field that is absent returns to its default. A key other than the operator's
/// leaves `policy` and `receives_operations` as they are.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct OrganizationProfile {
    #[schema(max_length = 256)]
    name: Option<String>,
    /// Your own id for it, unique among organizations. It is accepted wherever the id is.
    external_id: Option<Name>,
    /// Up to 50 pairs and 4 KiB.
    metadata: Option<BTreeMap<String, String>>,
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
    #[serde(skip_serializing_if = "Option::is_none")]
    external_id: Option<Name>,
    metadata: BTreeMap<String, String>,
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
            external_id: profile.external_id,
            metadata: profile.metadata,
            owner_emails: profile.owner_emails,
            policy: profile.policy.in_force(),
            receives_operations: profile.receives_operations,
            created_at: Stamp(org.uid.time()),
            updated_at: Stamp(updated_at),
        }
    }
}

/// Create or replace an organization
#[utoipa::path(put, path = "/v1/organizations/{id}", tag = "organizations", params(("id" = Name, Path)),
    request_body = Option<OrganizationProfile>, responses((status = 200, description = "Stored", body = OrganizationView)))]
pub async fn put_organization(
    State(api): State<Api>,
    AsManager(caller): AsManager,
    Path(id): Path<String>,
    Body(given): Body<OrganizationProfile>,
) -> Answer<OrganizationView> {
    // What names no organization is meant as a new id, so it gets the error of one.
    let name =
        Name::parse("id", &id).or_else(|_| OrgId::parse("id", &id).map(|id| Name::from(&id)))?;
    let replace = |old: Option<&Profile>| {
        let old = old.cloned().unwrap_or_default();
        let profile = Profile {
            name: given.name.clone(),
            owner_emails: given.owner_emails.clone().unwrap_or_default(),
            policy: given.policy.clone().unwrap_or_default(),
            receives_operations: given.receives_operations.unwrap_or_default(),
            // Were the id in the path dropped, a repeat would create a second organization.
            external_id: given.external_id.clone().or(old.external_id.filter(|own| *own == name)),
            metadata: given.metadata.clone().unwrap_or_default(),
        };
        if caller.is_operator() {
            return Ok(profile);
        }
        let refuse = |field| {
            ApiError::forbidden(format!("Only the operator key may set {field}.")).about(field)
        };
        if given.policy.is_some() {
            return Err(refuse("policy"));
        }
        if given.receives_operations.is_some_and(|given| given != old.receives_operations) {
            return Err(refuse("receives_operations"));
        }
        Ok(Profile { policy: old.policy, receives_operations: old.receives_operations, ..profile })
    };
    Ok(Json(api.core.save_organization(Some(&name), NewId::AsNamed, replace).await?.value.into()))
}

/// Read an organization
#[utoipa::path(get, path = "/v1/organizations/{id}", tag = "organizations", params(("id" = Name, Path)),
    responses((status = 200, description = "The organization", body = OrganizationView)))]
pub async fn get_organization(
    State(api): State<Api>,
    _: AsManager,
    Path(id): Path<Name>,
    _: NoQuery,
) -> Answer<OrganizationView> {
    Ok(Json(api.core.organization(&id).await?.into()))
}

/// List organizations
#[utoipa::path(get, path = "/v1/organizations", tag = "organizations", params(Paging),
    responses((status = 200, description = "A page", body = Page<OrganizationView>)))]
pub async fn list_organizations(
    State(api): State<Api>,
    _: AsManager,
    List(paging, _): List<NoQuery>,
) -> Answer<Page<OrganizationView>> {
    paging.read("organizations", |page| api.core.list_organizations(page)).await
}

/// Delete an organization
///
/// Operator only. Its keys stop working and its id is free at once. Its data is erased in the background.
#[utoipa::path(delete, path = "/v1/organizations/{id}", tag = "organizations", params(("id" = Name, Path)),
    responses((status = 202, description = "The organization as it was", body = OrganizationView)))]
pub async fn delete_organization(
    State(api): State<Api>,
    _: AsOperator,
    Path(id): Path<Name>,
    _: NoQuery,
) -> AnswerWithStatus<OrganizationView> {
    Ok((StatusCode::ACCEPTED, Json(api.core.delete_organization(&id).await?.into())))
}
