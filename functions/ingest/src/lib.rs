//! The publishing API. It answers 202 only once the event is stored and its jobs are queued.

mod batch;

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Json, Router};
use hookferry_domain::access::OperatorKeys;
use hookferry_service::Core;
use hookferry_web::idempotency::{KeyHeader, REPLAYED};
use hookferry_web::publishing::{AcceptedEvent, NewEvent};
use hookferry_web::{Acting, ApiError, Body, TraceHeader, Web, permission};

pub fn router(core: Arc<Core>, operator_keys: OperatorKeys) -> Router {
    Router::new()
        .route("/v1/events", post(publish))
        .route("/v1/events/batch", post(batch::publish))
        .with_state(Web { core, operator_keys: Arc::new(operator_keys) })
}

async fn publish(
    State(Web { core, .. }): State<Web>,
    acting: Acting<permission::Publish>,
    KeyHeader(key): KeyHeader,
    TraceHeader(trace): TraceHeader,
    Body(event): Body<NewEvent>,
) -> Result<impl IntoResponse, ApiError> {
    let mut draft = event.into_draft()?;
    draft.trace = trace;
    let (event, repeated) = core.publish(&acting.settings, draft, key.as_ref()).await?;
    Ok((
        StatusCode::ACCEPTED,
        repeated.then_some(REPLAYED),
        Json(AcceptedEvent::new(acting.org(), &event)),
    ))
}
