use std::collections::BTreeMap;

use hookferry_domain::attempt::{Attempt, Trigger};
use hookferry_domain::exchange::{NoAnswer, Outcome};
use hookferry_domain::{AttemptId, EventId, OrgRef};
use hookferry_ports::Fault;
use hookferry_service::Core;
use hookferry_store::ResponseBody;
use hookferry_web::Stamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Copy, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AttemptStatus {
    Delivered,
    Failed,
}

impl From<Outcome> for AttemptStatus {
    fn from(outcome: Outcome) -> Self {
        if outcome.is_success() { Self::Delivered } else { Self::Failed }
    }
}

#[derive(Serialize, ToSchema)]
#[schema(as = Attempt)]
pub struct AttemptView {
    id: AttemptId,
    event_id: EventId,
    event_type: String,
    status: AttemptStatus,
    trigger: Trigger,
    url: String,
    /// With credentials and custom values masked.
    request_headers: BTreeMap<String, String>,
    #[schema(required)]
    response_status_code: Option<u16>,
    /// The first 16 KiB, kept only for a failure whose body is text.
    #[serde(skip_serializing_if = "Option::is_none")]
    response_body: Option<String>,
    response_duration_ms: u32,
    /// Where no status came back.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_reason: Option<NoAnswer>,
    attempted_at: Stamp,
}

/// Each attempt with its response body, or `None` if it has expired.
pub async fn show_attempts(
    core: &Core,
    org: &OrgRef,
    attempts: Vec<Attempt>,
) -> Result<Vec<Option<AttemptView>>, Fault> {
    let ids: Vec<_> = attempts.iter().filter(|a| a.has_body).map(|a| (a.event, a.id)).collect();
    let mut bodies = core.store.get_many::<ResponseBody>(org, &ids).await?.into_iter();
    let now = core.now();
    let show = |attempt: Attempt| {
        let body = if attempt.has_body { bodies.next().flatten() } else { None };
        (now < attempt.expires_at).then(|| AttemptView {
            id: attempt.id,
            event_id: attempt.event,
            event_type: attempt.event_type.to_string(),
            status: attempt.outcome.into(),
            trigger: attempt.trigger,
            url: attempt.url,
            request_headers: attempt.headers,
            response_status_code: attempt.outcome.status(),
            response_body: body.map(|body| body.value.text),
            response_duration_ms: attempt.duration_ms,
            failure_reason: attempt.outcome.no_answer(),
            attempted_at: Stamp(attempt.id.time()),
        })
    };
    Ok(attempts.into_iter().map(show).collect())
}
