//! Rotating an endpoint's secret.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use hookferry_domain::endpoint::Secret;
use hookferry_domain::policy::MAX_ROTATION_OVERLAP_SECONDS;
use hookferry_domain::{EndpointId, check_range};
use hookferry_web::{ApiError, Body, ErrorName, Path};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Answer, Writer};
use crate::Api;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    /// How long the present secret goes on signing. By default, as the policy says. 0 revokes all
    /// old secrets at once.
    #[schema(maximum = 604800)]
    overlap_seconds: Option<u32>,
    /// The new secret. By default one is generated.
    secret: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct NewSecret {
    secret: String,
    /// With `ed25519`.
    #[serde(skip_serializing_if = "Option::is_none")]
    public_key: Option<String>,
}

/// Rotate an endpoint's secret
#[utoipa::path(post, path = "/v1/webhooks/{webhook_id}/rotate-secret", tag = "webhooks",
    params(("webhook_id" = EndpointId, Path)), request_body = Option<Rotation>,
    responses((status = 200, description = "The new secret, shown only here", body = NewSecret)))]
pub async fn rotate_secret(
    State(api): State<Api>,
    writer: Writer,
    Path(id): Path<EndpointId>,
    Body(rotation): Body<Rotation>,
) -> Answer<NewSecret> {
    let (core, target) = (&api.core, writer.target(id)?);
    let overlap = rotation.overlap_seconds.unwrap_or(target.policy.rotation_overlap_seconds);
    let overlap = check_range("overlap_seconds", overlap, 0..=MAX_ROTATION_OVERLAP_SECONDS)?;
    let signing = target.endpoint.secrets.signing();
    let secret = Secret::new(signing, rotation.secret.as_deref(), core.random.key_material())?;

    let rotated = core.edit_endpoint(&target.org, id, |endpoint, _| {
        let rotated = endpoint.secrets.rotated(
            secret.clone(),
            Duration::from_secs(overlap.into()),
            core.now(),
        );
        endpoint.secrets =
            rotated.map_err(|error| ApiError::new(ErrorName::WebhookTooManySecrets, error))?;
        endpoint.updated_at = core.now();
        Ok::<_, ApiError>(())
    });
    let secrets = rotated.await?.ok_or_else(|| ApiError::not_found("webhook"))?.secrets;
    Ok(Json(NewSecret { secret: secrets.current.reveal(), public_key: secrets.public_key() }))
}
