//! Starting replays, and following them.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use hookferry_domain::replay::{Replay, RunStatus, StopReason, record_expiry};
use hookferry_domain::{EndpointId, ReplayId, Time, Window};
use hookferry_ports::{Job, Task};
use hookferry_service::Admission;
use hookferry_store::lists;
use hookferry_web::{ApiError, Body, ErrorName, NoQuery, Path, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Answer, AnswerWithStatus, Reader, Writer};
use crate::Api;
use crate::paging::{List, Page, Paging};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewReplay {
    /// Included. By default 24 hours ago.
    since: Option<Stamp>,
    /// Included. By default, and at most, now.
    until: Option<Stamp>,
    /// With `false`, leaves out the deliveries that a pause ended before any attempt.
    include_unattempted: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Replay)]
pub struct ReplayView {
    id: ReplayId,
    /// `finished` means that all its attempts are queued, not that they have been made.
    status: RunStatus,
    since: Stamp,
    until: Stamp,
    queued: u64,
    /// Delivered already, awaiting a replay attempt already, or erased.
    skipped: u64,
    /// The window held more than 10,000 events to send.
    truncated: bool,
    /// The `since` of a replay for the rest.
    #[schema(required)]
    next_since: Option<Stamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<StopReason>,
    created_at: Stamp,
}

impl From<&Replay> for ReplayView {
    fn from(replay: &Replay) -> Self {
        Self {
            id: replay.id,
            status: replay.status,
            since: Stamp(replay.window.since),
            until: Stamp(replay.window.until),
            queued: replay.queued,
            skipped: replay.skipped,
            truncated: replay.next_since.is_some(),
            next_since: replay.next_since.map(Stamp),
            reason: replay.reason,
            created_at: Stamp(replay.id.time()),
        }
    }
}

fn show(replay: &Replay, now: Time) -> Option<ReplayView> {
    (!replay.is_dry_run() && now < record_expiry(replay.id)).then(|| replay.into())
}

/// Replay a window
///
/// Makes one attempt for each undelivered event that failed, or was ended by a pause, in the window.
#[utoipa::path(post, path = "/v1/webhooks/{webhook_id}/replay", tag = "recovery",
    params(("webhook_id" = EndpointId, Path)), request_body = Option<NewReplay>,
    responses((status = 202, description = "Started", body = ReplayView)))]
pub async fn start_replay(
    State(api): State<Api>,
    writer: Writer,
    Path(endpoint): Path<EndpointId>,
    Body(new): Body<NewReplay>,
) -> AnswerWithStatus<ReplayView> {
    let (core, target) = (&api.core, writer.target(endpoint)?);
    let id: ReplayId = core.new_id();
    let now = id.time();
    let window = Window::for_recovery(new.since.map(Time::from), new.until.map(Time::from), now)?;
    let mut replay = Replay::new(id, endpoint, window, new.include_unattempted != Some(false));
    replay.stop_if_paused(&target.endpoint, now);

    let today = core.replays_today(&target.org, now).await?;
    if target.policy.allows_replay(today.accepted) {
        core.enqueue_all([Job::Task(Task::Replay {
            org: target.org.clone(),
            replay: replay.clone(),
        })])
        .await?;
        if let Admission::Accepted(replay) = core.admit_replay(target, &replay).await? {
            return Ok((StatusCode::ACCEPTED, Json((&replay.value).into())));
        }
    }
    let quota = target.policy.replays_per_day.unwrap_or_default();
    let message = format!(
        "The organization has used its {quota} replays for today. The count starts again at midnight UTC."
    );
    Err(ApiError::new(ErrorName::WebhookReplayQuotaExceeded, message)
        .retry_after(today.midnight.since(now)))
}

/// List an endpoint's replays of the last 30 days
#[utoipa::path(get, path = "/v1/webhooks/{webhook_id}/replays", tag = "recovery",
    params(("webhook_id" = EndpointId, Path), Paging),
    responses((status = 200, description = "A page", body = Page<ReplayView>)))]
pub async fn list_replays(
    State(api): State<Api>,
    reader: Reader,
    Path(endpoint): Path<EndpointId>,
    List(paging, _): List<NoQuery>,
) -> Answer<Page<ReplayView>> {
    let (replays, now) = (lists::replays(&reader.target(endpoint)?.org, endpoint), api.core.now());
    let show_all = |replays: Vec<Replay>| async move {
        Ok(replays.iter().map(|replay| show(replay, now)).collect())
    };
    paging.read("replays", &api.core.store, replays, show_all).await.map(Json)
}

/// Read a replay
#[utoipa::path(get, path = "/v1/webhooks/{webhook_id}/replays/{id}", tag = "recovery",
    params(("webhook_id" = EndpointId, Path), ("id" = ReplayId, Path)),
    responses((status = 200, description = "The replay", body = ReplayView)))]
pub async fn get_replay(
    State(api): State<Api>,
    reader: Reader,
    Path((endpoint, id)): Path<(EndpointId, ReplayId)>,
    _: NoQuery,
) -> Answer<ReplayView> {
    let replay =
        api.core.store.get::<Replay>(&reader.target(endpoint)?.org, &(endpoint, id)).await?;
    replay
        .and_then(|replay| show(&replay, api.core.now()))
        .map(Json)
        .ok_or_else(|| ApiError::not_found("replay"))
}
