use std::collections::BTreeMap;

use hookferry_domain::endpoint::{Endpoint, PauseReason, Signing};
use hookferry_domain::health::{EndpointStatus, Health};
use hookferry_domain::json::RawJson;
use hookferry_domain::policy::EndpointPolicy;
use hookferry_domain::{EndpointId, OrgId, OrgRef};
use hookferry_ports::Fault;
use hookferry_store::Store;
use hookferry_web::Stamp;
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Serialize, ToSchema)]
#[schema(as = Endpoint)]
pub struct EndpointView {
    id: EndpointId,
    organization_id: OrgId,
    /// With its password masked.
    url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    events: Vec<String>,
    pub status: EndpointStatus,
    /// Always null; see `match`.
    #[schema(value_type = Option<Object>, required)]
    filter: (),
    #[serde(rename = "match")]
    #[schema(value_type = Option<Object>, required)]
    conditions: Option<RawJson>,
    /// With their values masked.
    headers: BTreeMap<String, String>,
    #[schema(required)]
    rate_limit_per_second: Option<u32>,
    signing: Signing,
    /// With `ed25519`: the `whpk_` key that receivers verify with.
    #[serde(skip_serializing_if = "Option::is_none")]
    public_key: Option<String>,
    /// Where it differs from its organization's.
    policy: EndpointPolicy,
    consecutive_failures: u64,
    #[schema(required)]
    failing_since: Option<Stamp>,
    #[schema(required)]
    paused_at: Option<Stamp>,
    #[schema(required)]
    pause_reason: Option<PauseReason>,
    created_at: Stamp,
    updated_at: Stamp,
}

impl EndpointView {
    pub fn new(org: &OrgRef, endpoint: &Endpoint, health: &Health) -> Self {
        let streak = health.streak(endpoint);
        Self {
            id: endpoint.id,
            organization_id: org.id.clone(),
            url: endpoint.url.shown(),
            description: endpoint.description.clone(),
            events: endpoint.events.patterns().to_vec(),
            status: health.status(endpoint),
            filter: (),
            conditions: endpoint.filter.clone().map(RawJson::from),
            headers: endpoint.headers.shown(),
            rate_limit_per_second: endpoint.rate_limit_per_second,
            signing: endpoint.secrets.signing(),
            public_key: endpoint.secrets.public_key(),
            policy: endpoint.policy.clone(),
            consecutive_failures: streak.failures,
            failing_since: streak.since().map(Stamp),
            paused_at: endpoint.pause.map(|pause| Stamp(pause.at)),
            pause_reason: endpoint.pause.map(|pause| pause.reason),
            created_at: Stamp(endpoint.id.time()),
            updated_at: Stamp(endpoint.updated_at),
        }
    }
}

pub async fn show_endpoint(
    store: &Store,
    org: &OrgRef,
    endpoint: &Endpoint,
) -> Result<EndpointView, Fault> {
    let health = store.get::<Health>(org, &endpoint.id).await?;
    Ok(EndpointView::new(org, endpoint, &health.map(|health| health.value).unwrap_or_default()))
}
