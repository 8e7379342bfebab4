//! The catalogue of event types. The operator writes it, and every key may read it.

use axum::Json;
use axum::extract::State;
use hookferry_domain::catalogue::CatalogueEntry;
use hookferry_domain::event::EventType;
use hookferry_domain::json::RawJson;
use hookferry_store::{Operator, Store, Stored, lists};
use hookferry_web::{ApiError, AsOperator, Body, Caller, NoQuery, Path, Stamp};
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

impl From<Stored<CatalogueEntry>> for EventTypeView {
    fn from(entry: Stored<CatalogueEntry>) -> Self {
        let CatalogueEntry { event_type, description, schema, example, created_at, updated_at } =
            entry.value;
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

async fn find(store: &Store, name: &str) -> Result<Stored<CatalogueEntry>, ApiError> {
    let not_found = || ApiError::not_found("event type");
    store
        .get(&Operator, &EventType::parse("type", name).map_err(|_| not_found())?)
        .await?
        .ok_or_else(not_found)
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
    let (core, event_type, now) = (&api.core, EventType::parse("type", &name)?, api.core.now());
    let entry = CatalogueEntry {
        event_type,
        description,
        schema,
        example,
        created_at: now,
        updated_at: now,
    }
    .checked()?;
    let mut contention = core.contention();
    loop {
        let old = core.store.get(&Operator, &entry.event_type).await?;
        let old =
            old.unwrap_or_else(|| Stored::unwritten(&Operator, &entry.event_type, entry.clone()));
        let new = CatalogueEntry { created_at: old.created_at, ..entry.clone() };
        if let Some(saved) = core.store.save(&Operator, &old, new).await? {
            core.outlast_caches().await;
            return Ok(Json(saved.into()));
        }
        contention.lost().await?;
    }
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
    Ok(Json(find(&api.core.store, &name).await?.into()))
}

/// List event types
#[utoipa::path(get, path = "/v1/event-types", tag = "event types", params(Paging),
    responses((status = 200, description = "A page", body = Page<EventTypeView>)))]
pub async fn list_event_types(
    State(api): State<Api>,
    _: Caller,
    List(paging, _): List<NoQuery>,
) -> Answer<Page<EventTypeView>> {
    let store = &api.core.store;
    let show = |types: Vec<EventType>| async move {
        let entries = store.get_many::<CatalogueEntry>(&Operator, &types).await?;
        Ok(entries.into_iter().map(|entry| entry.map(EventTypeView::from)).collect())
    };
    paging.read("event-types", store, lists::event_types(), show).await.map(Json)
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
    let core = &api.core;
    let mut contention = core.contention();
    loop {
        let entry = find(&core.store, &name).await?;
        if core.store.remove(&Operator, &entry).await? {
            core.outlast_caches().await;
            return Ok(Json(entry.into()));
        }
        contention.lost().await?;
    }
}
