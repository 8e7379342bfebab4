//! API keys.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use hookferry_domain::access::{ApiKey, Scope, generate_key};
use hookferry_domain::{KeyId, OrgId};
use hookferry_service::Core;
use hookferry_store::{Listing, Operator, lists};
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
    /// By default `webhooks:read` and `webhooks:write`. `portal:create` needs `all_organizations`.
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

impl From<&ApiKey> for ApiKeyView {
    fn from(key: &ApiKey) -> Self {
        Self {
            id: key.id,
            key: None,
            name: key.name.clone(),
            scopes: key.scopes.clone(),
            all_organizations: key.org.is_none(),
            organization_id: key.org.as_ref().map(|org| org.id.clone()),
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
    let core = &api.core;
    let org = match new.all_organizations {
        Some(true) => None,
        _ => Some(caller.organization().await?.org().clone()),
    };
    let secret = generate_key(core.random.key_material());
    let key = ApiKey::new(core.new_id(), &secret, org, new.name, new.scopes)?;
    core.store.put(&Operator, &key.hash, &key).await?;
    Ok(shown_once(
        StatusCode::CREATED,
        &ApiKeyView { key: Some(secret), ..(&key).into() },
        &(&key).into(),
    ))
}

/// Every key, or with an organization named, the keys that can act for it.
async fn keys_in_view(caller: &Caller) -> Result<Listing<ApiKey>, ApiError> {
    if caller.named.is_none() {
        return Ok(lists::all_api_keys());
    }
    Ok(lists::api_keys(Some(caller.organization().await?.org())).and(lists::api_keys(None)))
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
    let show =
        |keys: Vec<ApiKey>| async move { Ok(keys.iter().map(|key| Some(key.into())).collect()) };
    paging.read("api-keys", &api.core.store, keys_in_view(&caller).await?, show).await.map(Json)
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
    revoke(&api.core, keys_in_view(&caller).await?.only(id), "API key").await
}

pub(super) async fn revoke(core: &Core, only: Listing<ApiKey>, what: &str) -> NoContent {
    let key = core.store.first(only, 1).await?.pop().filter(|key| key.is_valid(core.now()));
    core.revoke_key(&key.ok_or_else(|| ApiError::not_found(what))?.value).await?;
    core.outlast_caches().await;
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
