//! An endpoint's deliveries: listing, reading, redelivering, and figures over them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use hookferry_domain::delivery::{Delivery, DeliveryStatus};
use hookferry_domain::event::Event;
use hookferry_domain::stats::{SAMPLE_SIZE, Stats};
use hookferry_domain::{EndpointId, EventId};
use hookferry_service::{Core, Target};
use hookferry_store::{DeliveryKey, Order, Span, Stored, lists};
use hookferry_web::idempotency::shown_once;
use hookferry_web::{ApiError, Body, ErrorName, NoQuery, Path, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Answer, Reader, Writer};
use crate::Api;
use crate::paging::{List, Page, Paging, span};
use crate::views::{AttemptView, DeliveryView, as_of_now, find_delivery, show_attempts};

/// More could take one delivery's answer past what a Lambda function can return.
const ATTEMPTS_WITH_BODIES: usize = 25;

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeliveryFilter {
    status: Option<DeliveryStatus>,
    /// By `created_at`, included.
    since: Option<Stamp>,
    /// By `created_at`, included.
    until: Option<Stamp>,
}

/// List an endpoint's deliveries
///
/// A new delivery is listed once a worker has picked it up.
#[utoipa::path(get, path = "/v1/webhooks/{webhook_id}/deliveries", tag = "deliveries",
    params(("webhook_id" = EndpointId, Path), Paging, DeliveryFilter),
    responses((status = 200, description = "A page", body = Page<DeliveryView>)))]
pub async fn list_deliveries(
    State(api): State<Api>,
    reader: Reader,
    Path(id): Path<EndpointId>,
    List(paging, filter): List<DeliveryFilter>,
) -> Answer<Page<DeliveryView>> {
    let (core, target, span) = (&api.core, reader.target(id)?, span(filter.since, filter.until)?);
    let (store, org) = (&core.store, &target.org);
    let show = |delivery: Delivery| {
        as_of_now(target, delivery, core.now())
            .filter(|delivery| filter.status.is_none_or(|status| status == delivery.status()))
            .map(DeliveryView::from)
    };
    let page = if let Some(DeliveryStatus::Retrying | DeliveryStatus::Failed) = filter.status {
        let show_troubled = |keys: Vec<DeliveryKey>| async move {
            let found = store.get_many::<Delivery>(org, &keys).await?;
            Ok(found.into_iter().map(|delivery| show(delivery?.value)).collect())
        };
        paging
            .read("deliveries", store, lists::troubled_deliveries(org, id, span), show_troubled)
            .await
    } else {
        let show_all = |all: Vec<Delivery>| async move { Ok(all.into_iter().map(show).collect()) };
        paging.read("deliveries", store, lists::deliveries(org, id, span), show_all).await
    };
    page.map(Json)
}

struct Found {
    stored: Stored<Delivery>,
    current: Delivery,
    event: Option<Event>,
}

async fn find(core: &Core, target: &Target, id: EventId) -> Result<Found, ApiError> {
    let stored = core.store.get(&target.org, &target.delivery_key(id)).await?;
    let event = core.store.get::<Event>(&target.org, &id).await?.map(|event| event.value);
    let now = core.now();
    find_delivery(target, stored, event.as_ref(), now)
        .and_then(|stored| {
            Some(Found { current: as_of_now(target, stored.value.clone(), now)?, stored, event })
        })
        .ok_or_else(|| ApiError::not_found("delivery"))
}

#[derive(Serialize, ToSchema)]
pub struct DeliveryDetail {
    #[serde(flatten)]
    delivery: DeliveryView,
    /// The exact body of its requests; null once erased.
    #[schema(required)]
    payload: Option<String>,
    /// The latest 100 that are retained, newest first. The first 25 have their response bodies.
    attempts: Vec<AttemptView>,
}

/// Read a delivery
#[utoipa::path(get, path = "/v1/webhooks/{webhook_id}/deliveries/{event_id}", tag = "deliveries",
    params(("webhook_id" = EndpointId, Path), ("event_id" = EventId, Path)),
    responses((status = 200, description = "The delivery", body = DeliveryDetail)))]
pub async fn get_delivery(
    State(api): State<Api>,
    reader: Reader,
    Path((id, event)): Path<(EndpointId, EventId)>,
    _: NoQuery,
) -> Answer<DeliveryDetail> {
    let (core, org) = (&api.core, reader.org());
    let Found { current, event, .. } = find(core, reader.target(id)?, event).await?;
    let mut attempts = core.store.find_attempts(org, id, &current.attempts).await?;
    attempts.reverse();
    attempts.iter_mut().skip(ATTEMPTS_WITH_BODIES).for_each(|attempt| attempt.has_body = false);
    Ok(Json(DeliveryDetail {
        delivery: current.into(),
        payload: event.and_then(|event| event.body()),
        attempts: show_attempts(core, org, attempts).await?.into_iter().flatten().collect(),
    }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct RedeliveryRequest {
    /// Sends even a delivered one, once.
    force: Option<bool>,
}

/// Redeliver
///
/// One attempt, or a fresh budget, as the policy's `redelivery` says. 409 if the delivery is pending
/// or delivered, its payload is erased, or the endpoint is paused.
#[utoipa::path(post, path = "/v1/webhooks/{webhook_id}/deliveries/{event_id}/redeliver", tag = "recovery",
    params(("webhook_id" = EndpointId, Path), ("event_id" = EventId, Path)), request_body = Option<RedeliveryRequest>,
    responses((status = 202, description = "Queued", body = DeliveryView)))]
pub async fn redeliver(
    State(api): State<Api>,
    writer: Writer,
    Path((id, event)): Path<(EndpointId, EventId)>,
    Body(request): Body<RedeliveryRequest>,
) -> Result<Response, ApiError> {
    let (core, target) = (&api.core, writer.target(id)?);
    let Found { stored, current, .. } = find(core, target, event).await?;
    let work = current
        .plan_redelivery(core.new_id(), request.force == Some(true), target.at(core.now()))
        .map_err(|refusal| ApiError::new(ErrorName::NotRedeliverable, refusal))?;
    let started = core.start_work(vec![(target, stored, work)]).await?.pop().flatten();
    let delivery = started.ok_or_else(|| ApiError::not_found("delivery"))?;
    // A response may quote the payload, which an idempotency record must not hold.
    let mut kept = delivery.clone();
    kept.forget_response_body();
    Ok(shown_once(StatusCode::ACCEPTED, &DeliveryView::from(delivery), &kept.into()))
}

/// Figures over an endpoint's latest 1,000 deliveries
#[utoipa::path(get, path = "/v1/webhooks/{webhook_id}/stats", tag = "deliveries", params(("webhook_id" = EndpointId, Path)),
    responses((status = 200, description = "The figures", body = Stats)))]
pub async fn get_stats(
    State(api): State<Api>,
    reader: Reader,
    Path(id): Path<EndpointId>,
    _: NoQuery,
) -> Answer<Stats> {
    let (core, target) = (&api.core, reader.target(id)?);
    let deliveries = lists::deliveries(&target.org, id, Span::default());
    let latest = core.store.scan(deliveries, Order::NewestFirst, None).take(SAMPLE_SIZE).await?;
    let now = core.now();
    let sample: Vec<_> =
        latest.into_iter().filter_map(|delivery| as_of_now(target, delivery.value, now)).collect();
    Ok(Json(Stats::of(&sample)))
}
