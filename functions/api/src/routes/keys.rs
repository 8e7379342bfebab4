//! API keys.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use hookferry_domain::access::{ApiKey, Scope};
use hookferry_domain::{KeyId, OrgId, OrgRef};
use hookferry_service::IssuedKey;
use hookferry_web::idempotency::shown_once;
use hookferry_web::{ApiError, AsOperator, Body, Caller, NoQuery, Path, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Answer, NoContent};
use crate::Api;
use crate::paging::{List, Page, Paging};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewApiKey {
    #[schema(max_length = 256)]
    name: Option<String>,
    /// By default `webhooks:read` and `webhooks:write`. `portal:create` and `organizations:manage` need
    /// `all_organizations`.
    #[schema(min_items = 1)]
    scopes: Option<Vec<Scope>>,
    /// The key names its organization in each request, as the operator key does.
    all_organizations: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = ApiKey)]
pub struct ApiKeyView {
    id: KeyId,
    /// Shown once, when it is created.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    scopes: Vec<Scope>,
    all_organizations: bool,
    #[schema(required)]
    organization_id: Option<OrgId>,
    created_at: Stamp,
}

impl From<ApiKey> for ApiKeyView {
    fn from(key: ApiKey) -> Self {
        Self {
            id: key.id,
            key: None,
            name: key.name,
            scopes: key.scopes,
            all_organizations: key.org.is_none(),
            organization_id: key.org.map(|org| org.id),
            created_at: Stamp(key.id.time()),
        }
    }
}

/// Create an API key
///
/// Operator only.
#[utoipa::path(post, path = "/v1/api-keys", tag = "keys", request_body = Option<NewApiKey>,
    responses((status = 201, description = "Created", body = ApiKeyView)))]
pub async fn create_api_key(
    State(api): State<Api>,
    AsOperator(caller): AsOperator,
    Body(new): Body<NewApiKey>,
) -> Result<Response, ApiError> {
    let org = match new.all_organizations {
        Some(true) => None,
        _ => Some(caller.organization().await?.org().clone()),
    };
    let IssuedKey { record, secret } = api.core.create_api_key(org, new.name, new.scopes).await?;
    let first = ApiKeyView { key: Some(secret), ..record.clone().into() };
    Ok(shown_once(StatusCode::CREATED, &first, &record.into()))
}

/// The organization that the request names, if it names one.
async fn named_organization(caller: &Caller) -> Result<Option<OrgRef>, ApiError> {
    if caller.named.is_none() {
        return Ok(None);
    }
    Ok(Some(caller.organization().await?.org().clone()))
}

/// List API keys
///
/// Operator only. All of them, or with `X-Organization-Id` those that can act for that organization.
#[utoipa::path(get, path = "/v1/api-keys", tag = "keys", params(Paging),
    responses((status = 200, description = "A page", body = Page<ApiKeyView>)))]
pub async fn list_api_keys(
    State(api): State<Api>,
    AsOperator(caller): AsOperator,
    List(paging, _): List<NoQuery>,
) -> Answer<Page<ApiKeyView>> {
    let org = named_organization(&caller).await?;
    paging.read("api-keys", |page| api.core.list_api_keys(org.as_ref(), page)).await
}

/// Revoke an API key
///
/// Operator only.
#[utoipa::path(delete, path = "/v1/api-keys/{id}", tag = "keys", params(("id" = KeyId, Path)),
    responses((status = 204, description = "Revoked")))]
pub async fn revoke_api_key(
    State(api): State<Api>,
    AsOperator(caller): AsOperator,
    Path(id): Path<KeyId>,
    _: NoQuery,
) -> NoContent {
    api.core.revoke_api_key(named_organization(&caller).await?.as_ref(), id).await?;
    Ok(axum::response::NoContent)
}

#[derive(Serialize, ToSchema)]
pub struct OwnKey {
    operator: bool,
    all_organizations: bool,
    #[schema(required)]
    organization_id: Option<OrgId>,
    /// Whether the key's own organization gets the `hookferry.*` events.
    receives_operations: bool,
    scopes: Vec<Scope>,
    /// Only a portal link's token expires.
    #[schema(required)]
    expires_at: Option<Stamp>,
}

/// What the key of this request may do
#[utoipa::path(get, path = "/v1/me", tag = "keys", responses((status = 200, description = "The key", body = OwnKey)))]
pub async fn get_own_key(caller: Caller, _: NoQuery) -> Json<OwnKey> {
    let own = caller.own.as_ref().map(|settings| &settings.organization);
    Json(OwnKey {
        operator: caller.is_operator(),
        all_organizations: own.is_none(),
        organization_id: own.map(|own| own.org.id.clone()),
        receives_operations: own.is_some_and(|own| own.profile.receives_operations),
        scopes: caller.scopes().to_vec(),
        expires_at: caller.key.as_ref().and_then(|key| key.expires_at).map(Stamp),
    })
}
