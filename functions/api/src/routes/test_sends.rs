//! Test sends: direct ones, which wait for the outcome, and queued ones, which are deliveries.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use hookferry_domain::event::{Draft, Event, EventType};
use hookferry_domain::exchange::{EXCERPT_BYTES, Reply, Request};
use hookferry_domain::time::SECOND;
use hookferry_domain::{AttemptId, EndpointId, request};
use hookferry_service::{Core, Target};
use hookferry_web::publishing::AcceptedEvent;
use hookferry_web::{ApiError, Body, ErrorName, Path};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Writer;
use crate::Api;
use crate::views::AttemptStatus;

const TRIES_AT_THE_GATE: usize = 3;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TestSend {
    /// By default the first exact subscription, or else `webhook.test`.
    event_type: Option<String>,
    /// Makes it an ordinary delivery to this endpoint alone, with logs, retries and effects on health.
    queued: Option<bool>,
}

#[derive(Serialize, ToSchema)]
pub struct TestResult {
    status: AttemptStatus,
    #[schema(required)]
    response_status_code: Option<u16>,
    /// The first 1,024 bytes, if it is text.
    #[serde(skip_serializing_if = "Option::is_none")]
    response_body: Option<String>,
    response_duration_ms: u32,
    /// Where no status came back.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
}

/// Send a test
///
/// A direct test waits up to 10 seconds, reaches a paused endpoint too, and is not logged. If it
/// succeeds, it clears `degraded`.
#[utoipa::path(post, path = "/v1/webhooks/{webhook_id}/test", tag = "webhooks",
    params(("webhook_id" = EndpointId, Path)), request_body = Option<TestSend>, responses(
    (status = 200, description = "The outcome, whether it succeeded or not", body = TestResult),
    (status = 202, description = "Queued", body = AcceptedEvent)))]
pub async fn test_webhook(
    State(api): State<Api>,
    writer: Writer,
    Path(id): Path<EndpointId>,
    Body(test): Body<TestSend>,
) -> Result<Response, ApiError> {
    let (core, target) = (&api.core, writer.target(id)?);
    let event_type = match &test.event_type {
        Some(event_type) => EventType::parse("event_type", event_type)?,
        None => target.endpoint.events.test_type(),
    };
    let mut event = Draft::test(event_type).accept(core.new_id(), &target.policy);
    if test.queued != Some(true) {
        return Ok(Json(send_directly(&api, target, &event).await?).into_response());
    }
    event.recipients.push((&target.endpoint).into());
    let published = core.store_event(&writer.settings, event).await?;
    core.enqueue_all(published.jobs).await?;
    Ok((StatusCode::ACCEPTED, Json(AcceptedEvent::from(&published.event))).into_response())
}

async fn send_directly(api: &Api, target: &Target, event: &Event) -> Result<TestResult, ApiError> {
    let core = &api.core;
    wait_for_slot(core, target).await?;
    let start: AttemptId = core.new_id();
    let body = event.body().unwrap_or_default();
    let signed = request::sign(&target.endpoint, &target.policy, event.id, body, start.time());
    let reply =
        api.sender.send(Request { timeout: request::TEST_TIMEOUT, ..signed.request }).await?;
    let (outcome, duration_ms) = (reply.outcome(), core.now().millis_since(start.time()));

    if outcome.is_success() {
        let cleared = core.edit_endpoint(&target.org, target.endpoint.id, |endpoint, _| {
            endpoint.health_reset = endpoint.health_reset.max(start);
            Ok::<_, ApiError>(())
        });
        if cleared.await?.is_some_and(|endpoint| endpoint.failing) {
            core.prompt_health(&target.org, target.endpoint.id).await?;
        }
    }
    Ok(TestResult {
        status: outcome.into(),
        response_status_code: outcome.status(),
        response_body: reply.text(EXCERPT_BYTES),
        response_duration_ms: duration_ms,
        error: match reply {
            Reply::Answered { .. } => None,
            Reply::Unanswered { detail, .. } => Some(format!("{outcome} ({detail})")),
        },
    })
}

/// A test counts against the rate limit like any request.
async fn wait_for_slot(core: &Core, target: &Target) -> Result<(), ApiError> {
    core.wait_for_gate(target).await;
    for _ in 0..TRIES_AT_THE_GATE {
        if core.may_send(target, core.now()).await? {
            return Ok(());
        }
        core.clock.sleep(core.now().next_second().since(core.now())).await;
    }
    let message =
        "The endpoint's rate limit is used up by its deliveries. Try again, or queue the test.";
    Err(ApiError::new(ErrorName::WebhookRateLimited, message).retry_after(SECOND))
}
