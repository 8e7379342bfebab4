//! Rotating an endpoint's secret.

use axum::Json;
use axum::extract::State;
use hookferry_domain::EndpointId;
use hookferry_web::{Body, Path};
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
    let Rotation { secret, overlap_seconds } = rotation;
    let secrets =
        api.core.rotate_secret(writer.target(id)?, secret.as_deref(), overlap_seconds).await?;
    Ok(Json(NewSecret { secret: secrets.current.reveal(), public_key: secrets.public_key() }))
}
