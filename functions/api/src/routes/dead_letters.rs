//! Failed deliveries: listing them, and redelivering or pruning them in bulk.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures::future::try_join_all;
use hookferry_domain::delivery::Delivery;
use hookferry_domain::replay::DEAD_LETTERS_PER_CALL;
use hookferry_domain::{EndpointId, Place, Time, Window};
use hookferry_service::{Core, Settings, Target};
use hookferry_store::{DeadLetter, Order, Span, Stored, lists};
use hookferry_web::{ApiError, Body, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Answer, AnswerWithStatus, Reader, Writer};
use crate::paging::{List, Page, Paging};
use crate::views::DeliveryView;
use crate::{Api, cursor};

const WRITES_AT_ONCE: usize = 100;

/// The delivery behind each entry, if it is still that dead letter and can still be seen.
async fn load<'a>(
    core: &Core,
    settings: &'a Settings,
    letters: &[DeadLetter],
) -> Result<Vec<Option<(&'a Target, Stored<Delivery>)>>, ApiError> {
    let keys: Vec<_> = letters.iter().map(|letter| letter.delivery).collect();
    let deliveries = core.store.get_many::<Delivery>(settings.org(), &keys).await?;
    let now = core.now();
    let check = |(letter, delivery): (&DeadLetter, Option<Stored<Delivery>>)| {
        let delivery = delivery
            .filter(|d| d.dead_letter_place() == Some(letter.place) && d.is_visible(now))?;
        Some((&**settings.target(delivery.endpoint)?, delivery))
    };
    Ok(letters.iter().zip(deliveries).map(check).collect())
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeadLetterFilter {
    webhook_id: Option<EndpointId>,
}

/// List dead letters, by when they failed
#[utoipa::path(get, path = "/v1/dead-letters", tag = "recovery", params(Paging, DeadLetterFilter),
    responses((status = 200, description = "A page", body = Page<DeliveryView>)))]
pub async fn list_dead_letters(
    State(api): State<Api>,
    reader: Reader,
    List(paging, filter): List<DeadLetterFilter>,
) -> Answer<Page<DeliveryView>> {
    filter.webhook_id.map(|id| reader.target(id)).transpose()?;
    let (core, settings) = (&api.core, &reader.settings);
    let show = |letters: Vec<DeadLetter>| async move {
        let found = load(core, settings, &letters).await?;
        Ok(found
            .into_iter()
            .map(|found| found.map(|(_, delivery)| delivery.value.into()))
            .collect())
    };
    let letters = lists::dead_letters(reader.org(), filter.webhook_id, Span::default());
    paging.read("dead-letters", &core.store, letters, show).await.map(Json)
}

/// What a bulk call covers and how far it has come. Its cursor carries all of this to the next call.
#[derive(Serialize, Deserialize)]
struct Sweep {
    endpoint: Option<EndpointId>,
    window: Window,
    after: Option<Place>,
}

impl Sweep {
    /// The next dead letters, oldest first, and the cursor for those after them.
    async fn next(
        self,
        list: &str,
        core: &Core,
        writer: &Writer,
    ) -> Result<(Vec<DeadLetter>, Option<String>), ApiError> {
        self.endpoint.map(|id| writer.target(id)).transpose()?;
        let listing = lists::dead_letters(writer.org(), self.endpoint, self.window.into());
        let after = self.after.map(|place| place.to_string());
        let mut scan = core.store.scan(listing, Order::OldestFirst, after.as_deref());
        let mut letters: Vec<_> =
            scan.take(DEAD_LETTERS_PER_CALL + 1).await?.into_iter().map(|l| l.value).collect();
        let more = letters.len() > DEAD_LETTERS_PER_CALL;
        letters.truncate(DEAD_LETTERS_PER_CALL);
        let rest = Self { after: letters.last().map(|last| last.place), ..self };
        Ok((letters, more.then(|| cursor::encode(list, &rest))))
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct BulkRedelivery {
    webhook_id: Option<EndpointId>,
    /// By `settled_at`. By default 24 hours ago.
    since: Option<Stamp>,
    /// By default, and at most, now.
    until: Option<Stamp>,
    /// The last call's `next_cursor`, which fixes the other fields.
    starting_after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Requeued {
    requeued: usize,
    #[schema(required)]
    next_cursor: Option<String>,
}

/// Redeliver dead letters
///
/// Goes through the oldest 500 in the window, and skips those of paused endpoints.
#[utoipa::path(post, path = "/v1/dead-letters/redeliver", tag = "recovery", request_body = Option<BulkRedelivery>,
    responses((status = 202, description = "Queued", body = Requeued)))]
pub async fn redeliver_dead_letters(
    State(api): State<Api>,
    writer: Writer,
    Body(request): Body<BulkRedelivery>,
) -> AnswerWithStatus<Requeued> {
    let core = &api.core;
    let sweep = match &request.starting_after {
        Some(cursor) => cursor::decode("redeliver", "starting_after", cursor)?,
        None => {
            let window = Window::for_recovery(
                request.since.map(Time::from),
                request.until.map(Time::from),
                core.now(),
            )?;
            Sweep { endpoint: request.webhook_id, window, after: None }
        }
    };
    let (letters, next_cursor) = sweep.next("redeliver", core, &writer).await?;
    let mut requeued = 0;
    for letters in letters.chunks(WRITES_AT_ONCE) {
        let mut requests = Vec::new();
        for (target, delivery) in load(core, &writer.settings, letters).await?.into_iter().flatten()
        {
            if let Ok(work) = delivery.plan_redelivery(core.new_id(), false, target.at(core.now()))
            {
                requests.push((target, delivery, work));
            }
        }
        requeued += core.start_work(requests).await?.len();
    }
    Ok((StatusCode::ACCEPTED, Json(Requeued { requeued, next_cursor })))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Pruning {
    /// Those that failed before this time.
    before: Stamp,
    webhook_id: Option<EndpointId>,
    /// The last call's `next_cursor`, which fixes the other fields.
    starting_after: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Pruned {
    pruned: usize,
    #[schema(required)]
    next_cursor: Option<String>,
}

/// Prune dead letters
///
/// Goes through the oldest 500, and keeps any that awaits a replay attempt.
#[utoipa::path(post, path = "/v1/dead-letters/prune", tag = "recovery", request_body = Pruning,
    responses((status = 200, description = "Pruned", body = Pruned)))]
pub async fn prune_dead_letters(
    State(api): State<Api>,
    writer: Writer,
    Body(request): Body<Pruning>,
) -> Answer<Pruned> {
    let core = &api.core;
    let sweep = match &request.starting_after {
        Some(cursor) => cursor::decode("prune", "starting_after", cursor)?,
        None => {
            let window =
                Window { since: Time::EPOCH, until: request.before.0 - Duration::from_millis(1) };
            Sweep { endpoint: request.webhook_id, window, after: None }
        }
    };
    let (letters, next_cursor) = sweep.next("prune", core, &writer).await?;
    let mut pruned = 0;
    for letters in letters.chunks(WRITES_AT_ONCE) {
        let mut updates = Vec::new();
        for (target, delivery) in load(core, &writer.settings, letters).await?.into_iter().flatten()
        {
            let place = delivery.dead_letter_place();
            let prune = move |delivery: &mut Delivery| {
                delivery.dead_letter_place() == place && delivery.prune()
            };
            updates.push(core.update_delivery(&target.org, delivery, prune));
        }
        pruned +=
            try_join_all(updates).await?.iter().flatten().filter(|(_, pruned)| *pruned).count();
    }
    Ok(Json(Pruned { pruned, next_cursor }))
}
