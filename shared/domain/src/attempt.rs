//! One entry of the attempt log.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::delivery::{Context, Delivery, Work};
use crate::event::EventType;
use crate::exchange::{Outcome, Reply};
use crate::health::Thresholds;
use crate::json::is_default;
use crate::policy::retry_after;
use crate::{AttemptId, EventId, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Automatic,
    Replay,
    Manual,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub id: AttemptId,
    pub event: EventId,
    #[serde(rename = "type")]
    pub event_type: EventType,
    pub trigger: Trigger,
    /// With its password masked.
    pub url: String,
    pub headers: BTreeMap<String, String>,
    pub outcome: Outcome,
    /// Of the request alone. The attempt started a little earlier, by taking its lease.
    pub duration_ms: u32,
    pub ended_at: Time,
    /// A response body is stored. It has a row of its own, which health and replays never read.
    #[serde(default, skip_serializing_if = "is_default")]
    pub has_body: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry_after: Option<Time>,
    /// For a failure that counts toward health, the thresholds that were in force.
    #[serde(default, skip_serializing_if = "is_default")]
    pub thresholds: Option<Thresholds>,
    pub expires_at: Time,
}

/// An attempt that has just ended, at the context's `now`.
pub struct Finished<'a> {
    pub id: AttemptId,
    pub work: &'a Work,
    pub logged_headers: BTreeMap<String, String>,
    pub sent_at: Time,
    pub reply: &'a Reply,
}

impl Attempt {
    /// The log entry, and the response body if one is kept.
    pub fn log(
        finished: Finished,
        delivery: &Delivery,
        context: Context,
    ) -> (Self, Option<String>) {
        let Finished { id, work, logged_headers, sent_at, reply } = finished;
        let failed = !reply.outcome().is_success();
        let body = failed.then(|| reply.text(crate::exchange::MAX_RESPONSE_BYTES)).flatten();
        let attempt = Self {
            id,
            event: delivery.event,
            event_type: delivery.event_type.clone(),
            trigger: work.trigger(),
            url: context.endpoint.url.shown(),
            headers: logged_headers,
            outcome: reply.outcome(),
            duration_ms: context.now.millis_since(sent_at),
            ended_at: context.now,
            has_body: body.is_some(),
            retry_after: match reply {
                Reply::Answered { retry_after: Some(header), .. } if failed => {
                    retry_after(header, context.now)
                }
                _ => None,
            },
            thresholds: (failed && matches!(work, Work::Scheduled { .. }))
                .then(|| Thresholds::from(context.policy)),
            expires_at: context.policy.attempt_expiry(id.time()),
        };
        (attempt, body)
    }
}
