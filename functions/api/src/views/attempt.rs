use std::collections::BTreeMap;

use hookferry_domain::attempt::Trigger;
use hookferry_domain::exchange::{MAX_RESPONSE_BYTES, NoAnswer, Outcome};
use hookferry_domain::{AttemptId, BatchId, EventId};
use hookferry_service::LoggedAttempt;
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
    /// For a batch, which the log has under its first event.
    #[serde(skip_serializing_if = "Option::is_none")]
    batch_id: Option<BatchId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    batch_size: Option<u32>,
    status: AttemptStatus,
    /// The transformation asked for no request to be made.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    cancelled: bool,
    trigger: Trigger,
    url: String,
    /// With credentials and custom values masked.
    request_headers: BTreeMap<String, String>,
    #[schema(required)]
    response_status_code: Option<u16>,
    /// The first 16 KiB, kept only for a failure whose body is text.
    #[serde(skip_serializing_if = "Option::is_none")]
    response_body: Option<String>,
    /// The body reached that limit, so the receiver's may have been longer.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    response_body_truncated: bool,
    response_duration_ms: u32,
    /// Where no status came back.
    #[serde(skip_serializing_if = "Option::is_none")]
    failure_reason: Option<NoAnswer>,
    /// Why no status came back, in words that the endpoint's owner can act on.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    attempted_at: Stamp,
}

impl From<LoggedAttempt> for AttemptView {
    fn from(LoggedAttempt { attempt, response_body }: LoggedAttempt) -> Self {
        Self {
            id: attempt.id,
            event_id: attempt.event,
            event_type: attempt.event_type.to_string(),
            batch_id: attempt.batch.map(|batch| batch.id),
            batch_size: attempt.batch.map(|batch| batch.events),
            status: attempt.outcome.into(),
            cancelled: attempt.outcome == Outcome::Cancelled,
            trigger: attempt.trigger,
            url: attempt.url,
            request_headers: attempt.headers,
            response_status_code: attempt.outcome.status(),
            // A cut falls on a character's boundary.
            response_body_truncated: response_body
                .as_ref()
                .is_some_and(|body| body.len() + 3 >= MAX_RESPONSE_BYTES),
            response_body,
            response_duration_ms: attempt.duration_ms,
            failure_reason: attempt.outcome.no_answer(),
            error: attempt.error,
            attempted_at: Stamp(attempt.id.time()),
        }
    }
}
