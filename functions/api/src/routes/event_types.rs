//! The catalogue of event types. The operator writes it, and every key may read it.

use axum::Json;
use axum::extract::State;
use hookferry_domain::catalogue::CatalogueEntry;
use hookferry_domain::event::EventType;
use hookferry_domain::json::RawJson;
use hookferry_web::{AsOperator, Body, Caller, NoQuery, Path, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Answer;
use crate::Api;
use crate::paging::{List, Page, Paging};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EventTypeDefinition {
    #[schema(max_length = 2000)]
    description: Option<String>,
    /// A JSON Schema for the events' `data`, up to 64 KiB. It may refer only to itself.
    schema: Option<RawJson>,
    /// An event's `data`, up to 64 KiB. It must fit the schema.
    example: Option<RawJson>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = EventType)]
pub struct EventTypeView {
    #[serde(rename = "type")]
    event_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    schema: Option<RawJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    example: Option<RawJson>,
    created_at: Stamp,
    updated_at: Stamp,
}

impl From<CatalogueEntry> for EventTypeView {
    fn from(entry: CatalogueEntry) -> Self {
        let CatalogueEntry { event_type, description, schema, example, created_at, updated_at } =
            entry;
        let (created_at, updated_at) = (Stamp(created_at), Stamp(updated_at));
        Self {
            event_type: event_type.to_string(),
            description,
            schema,
            example,
            created_at,
            updated_at,
        }
    }
}

/// Catalogue an event type
///
/// Operator only. From then on, a publish that breaks the schema gets 422.
#[utoipa::path(put, path = "/v1/event-types/{*type}", tag = "event types", params(("type" = String, Path)),
    request_body = Option<EventTypeDefinition>, responses((status = 200, description = "Stored", body = EventTypeView)))]
pub async fn put_event_type(
    State(api): State<Api>,
    _: AsOperator,
    Path(name): Path<String>,
    Body(EventTypeDefinition { description, schema, example }): Body<EventTypeDefinition>,
) -> Answer<EventTypeView> {
    let (event_type, now) = (EventType::parse("type", &name)?, api.core.now());
    let entry = CatalogueEntry {
        event_type,
        description,
        schema,
        example,
        created_at: now,
        updated_at: now,
    };
    Ok(Json(api.core.put_event_type(entry).await?.into()))
}

/// Read an event type
#[utoipa::path(get, path = "/v1/event-types/{*type}", tag = "event types", params(("type" = String, Path)),
    responses((status = 200, description = "The event type", body = EventTypeView)))]
pub async fn get_event_type(
    State(api): State<Api>,
    _: Caller,
    Path(name): Path<String>,
    _: NoQuery,
) -> Answer<EventTypeView> {
    Ok(Json(api.core.event_type(&name).await?.into()))
}

/// List event types
#[utoipa::path(get, path = "/v1/event-types", tag = "event types", params(Paging),
    responses((status = 200, description = "A page", body = Page<EventTypeView>)))]
pub async fn list_event_types(
    State(api): State<Api>,
    _: Caller,
    List(paging, _): List<NoQuery>,
) -> Answer<Page<EventTypeView>> {
    paging.read("event-types", |page| api.core.list_event_types(page)).await
}

/// Take an event type out of the catalogue
///
/// Operator only. Its events can still be published, unchecked.
#[utoipa::path(delete, path = "/v1/event-types/{*type}", tag = "event types", params(("type" = String, Path)),
    responses((status = 200, description = "The event type as it was", body = EventTypeView)))]
pub async fn delete_event_type(
    State(api): State<Api>,
    _: AsOperator,
    Path(name): Path<String>,
    _: NoQuery,
) -> Answer<EventTypeView> {
    Ok(Json(api.core.delete_event_type(&name).await?.into()))
}
