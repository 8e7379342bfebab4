//! Reading events, and erasing one's payload.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use hookferry_domain::event::{Event, EventType, check_tag};
use hookferry_domain::json::RawJson;
use hookferry_domain::{EventId, OrgRef};
use hookferry_ports::{Job, Task};
use hookferry_service::Core;
use hookferry_store::lists;
use hookferry_web::{ApiError, AsOperator, NoQuery, Path, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Answer, NoContent, Reader};
use crate::Api;
use crate::paging::{List, Page, Paging, span};
use crate::views::{DeliveryView, as_of_now, find_delivery};

/// By then every attempt that was under way has ended, and may have logged an answer to erase.
const REPEAT_ERASURE_AFTER: Duration = Duration::from_secs(120);

#[derive(Serialize, ToSchema)]
#[schema(as = Event)]
pub struct EventView {
    id: EventId,
    #[serde(rename = "type")]
    event_type: String,
    /// When it occurred.
    #[schema(format = DateTime)]
    timestamp: String,
    tags: Vec<String>,
    envelope: bool,
    delivery_count: usize,
    payload_erased: bool,
    /// When it was accepted.
    created_at: Stamp,
}

impl From<&Event> for EventView {
    fn from(event: &Event) -> Self {
        Self {
            id: event.id,
            event_type: event.event_type.to_string(),
            timestamp: event.timestamp.clone(),
            tags: event.tags.clone(),
            envelope: !event.bare,
            delivery_count: event.recipients.len(),
            payload_erased: event.erased,
            created_at: Stamp(event.id.time()),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct EventFilter {
    #[serde(rename = "type")]
    event_type: Option<String>,
    tag: Option<String>,
    /// By `created_at`, included.
    since: Option<Stamp>,
    /// By `created_at`, included.
    until: Option<Stamp>,
}

/// List events
#[utoipa::path(get, path = "/v1/events", tag = "events", params(Paging, EventFilter),
    responses((status = 200, description = "A page", body = Page<EventView>)))]
pub async fn list_events(
    State(api): State<Api>,
    reader: Reader,
    List(paging, filter): List<EventFilter>,
) -> Answer<Page<EventView>> {
    let (store, org, now) = (&api.core.store, reader.org(), api.core.now());
    let span = span(filter.since, filter.until)?;
    let event_type = filter.event_type.map(|name| EventType::parse("type", &name)).transpose()?;
    let show = |event: &Event| {
        let wanted = event_type.as_ref().is_none_or(|wanted| *wanted == event.event_type);
        (wanted && !event.expiry().has_passed(now)).then(|| EventView::from(event))
    };
    let page = if let Some(tag) = &filter.tag {
        check_tag("tag", tag)?;
        let show_tagged = |ids: Vec<EventId>| async move {
            let events = store.get_many::<Event>(org, &ids).await?;
            Ok(events.iter().map(|event| show(event.as_ref()?)).collect())
        };
        paging.read("tagged-events", store, lists::tagged_events(org, tag, span), show_tagged).await
    } else {
        let show_all = |events: Vec<Event>| async move { Ok(events.iter().map(show).collect()) };
        paging.read("events", store, lists::events(org, span), show_all).await
    };
    page.map(Json)
}

#[derive(Serialize, ToSchema)]
pub struct EventDetail {
    #[serde(flatten)]
    event: EventView,
    /// As it was published; null once erased.
    data: RawJson,
    /// Without those that have expired, or whose endpoint was deleted.
    deliveries: Vec<DeliveryView>,
}

async fn stored_event(core: &Core, org: &OrgRef, id: EventId) -> Result<Event, ApiError> {
    let event = core.store.get::<Event>(org, &id).await?;
    event.map(|event| event.value).ok_or_else(|| ApiError::not_found("event"))
}

/// Read an event
#[utoipa::path(get, path = "/v1/events/{event_id}", tag = "events", params(("event_id" = EventId, Path)),
    responses((status = 200, description = "The event", body = EventDetail)))]
pub async fn get_event(
    State(api): State<Api>,
    reader: Reader,
    Path(id): Path<EventId>,
    _: NoQuery,
) -> Answer<EventDetail> {
    let (core, org) = (&api.core, reader.org());
    let event = stored_event(core, org, id).await?;
    let targets: Vec<_> =
        event.recipients.iter().filter_map(|to| reader.settings.target(to.endpoint)).collect();
    let keys: Vec<_> = targets.iter().map(|target| target.delivery_key(id)).collect();
    let stored = core.store.get_many(org, &keys).await?;
    let now = core.now();
    let current = targets.into_iter().zip(stored).filter_map(|(target, stored)| {
        as_of_now(target, find_delivery(target, stored, Some(&event), now)?.value, now)
    });
    let deliveries: Vec<DeliveryView> = current.map(DeliveryView::from).collect();
    if event.expiry().has_passed(now) && deliveries.is_empty() {
        return Err(ApiError::not_found("event"));
    }
    Ok(Json(EventDetail { event: (&event).into(), data: event.data, deliveries }))
}

/// Erase an event's payload
///
/// Also clears its stored response bodies and fails its waiting deliveries. Operator only.
#[utoipa::path(delete, path = "/v1/events/{event_id}/payload", tag = "events", params(("event_id" = EventId, Path)),
    responses((status = 204, description = "Erased")))]
pub async fn erase_payload(
    State(api): State<Api>,
    AsOperator(caller): AsOperator,
    Path(id): Path<EventId>,
    _: NoQuery,
) -> NoContent {
    let (core, settings) = (&api.core, caller.organization().await?);
    let org = settings.org();
    // An expired event whose row is still there can be erased too.
    stored_event(core, org, id).await?;
    core.enqueue(
        Job::Task(Task::ErasePayload { org: org.clone(), event: id }),
        REPEAT_ERASURE_AFTER,
    )
    .await?;
    core.erase_payload(org, id).await?;
    Ok(axum::response::NoContent)
}
