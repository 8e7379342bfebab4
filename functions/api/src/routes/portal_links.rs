//! Links that open the dashboard for one organization, for a while.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use hookferry_domain::KeyId;
use hookferry_service::IssuedKey;
use hookferry_web::idempotency::shown_once;
use hookferry_web::permission::CreatePortal;
use hookferry_web::{Acting, ApiError, Body, NoQuery, Path, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::NoContent;
use crate::Api;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewPortalLink {
    /// By default an hour; at most 30 days.
    #[schema(minimum = 1, maximum = 2592000)]
    expires_in_seconds: Option<u32>,
    read_only: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct PortalLink {
    id: KeyId,
    /// Shown once, since it holds the token.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// A key with the organization's `webhooks:` scopes. Shown once.
    #[serde(skip_serializing_if = "Option::is_none")]
    token: Option<String>,
    #[schema(value_type = Stamp, required)]
    expires_at: Option<Stamp>,
}

/// Create a portal link
#[utoipa::path(post, path = "/v1/portal-links", tag = "keys", request_body = Option<NewPortalLink>,
    responses((status = 201, description = "Created", body = PortalLink)))]
pub async fn create_portal_link(
    State(api): State<Api>,
    acting: Acting<CreatePortal>,
    Body(new): Body<NewPortalLink>,
) -> Result<Response, ApiError> {
    let (org, read_only) = (acting.org().clone(), new.read_only == Some(true));
    let IssuedKey { record: key, secret: token } =
        api.core.create_portal_link(org, new.expires_in_seconds, read_only).await?;
    let kept =
        PortalLink { id: key.id, url: None, token: None, expires_at: key.expires_at.map(Stamp) };
    let first = PortalLink { url: Some(api.public_url.portal(&token)), token: Some(token), ..kept };
    Ok(shown_once(StatusCode::CREATED, &first, &kept))
}

/// Revoke a portal link
#[utoipa::path(delete, path = "/v1/portal-links/{id}", tag = "keys", params(("id" = KeyId, Path)),
    responses((status = 204, description = "Revoked")))]
pub async fn revoke_portal_link(
    State(api): State<Api>,
    acting: Acting<CreatePortal>,
    Path(id): Path<KeyId>,
    _: NoQuery,
) -> NoContent {
    api.core.revoke_portal_link(acting.org(), id).await?;
    Ok(axum::response::NoContent)
}
