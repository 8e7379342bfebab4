//! What the operator needs when many endpoints fail at once.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use futures::future::try_join_all;
use hookferry_domain::health::EndpointStatus;
use hookferry_domain::replay::{Recovery, RecoveryOptions, RunStatus, record_expiry};
use hookferry_domain::{ReplayId, Time, Window};
use hookferry_ports::{Job, Task};
use hookferry_store::{Operator, UnhealthyEndpoint, lists};
use hookferry_web::{ApiError, AsOperator, Body, NoQuery, Path, Stamp};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{Answer, AnswerWithStatus};
use crate::Api;
use crate::paging::{List, Page, Paging};
use crate::views::{EndpointView, show_endpoint};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UnhealthyFilter {
    /// By default both.
    status: Option<Unhealthy>,
}

#[derive(Clone, Copy, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Unhealthy {
    Degraded,
    Paused,
}

/// List the degraded and paused endpoints of all organizations
#[utoipa::path(get, path = "/v1/operator/webhooks", tag = "operator", params(Paging, UnhealthyFilter),
    responses((status = 200, description = "A page", body = Page<EndpointView>)))]
pub async fn list_unhealthy_webhooks(
    State(api): State<Api>,
    _: AsOperator,
    List(paging, filter): List<UnhealthyFilter>,
) -> Answer<Page<EndpointView>> {
    let core = &api.core;
    let wanted: &[EndpointStatus] = match filter.status {
        Some(Unhealthy::Degraded) => &[EndpointStatus::Degraded],
        Some(Unhealthy::Paused) => &[EndpointStatus::Paused],
        None => &[EndpointStatus::Degraded, EndpointStatus::Paused],
    };
    let show_one = |UnhealthyEndpoint { org, endpoint }| async move {
        let Some(target) = core.target(&org, endpoint).await? else { return Ok(None) };
        let view = show_endpoint(&core.store, &org, &target.endpoint).await?;
        Ok::<_, ApiError>(wanted.contains(&view.status).then_some(view))
    };
    let show = |listed: Vec<UnhealthyEndpoint>| try_join_all(listed.into_iter().map(show_one));
    paging.read("unhealthy", &core.store, lists::unhealthy_endpoints(), show).await.map(Json)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewRecovery {
    since: Stamp,
    /// By default now, and for an endpoint that the recovery resumes, the moment it does.
    until: Option<Stamp>,
    /// First resumes the endpoints that failures paused within the window; never those paused by a
    /// person or a 410.
    resume_auto_paused: Option<bool>,
    /// Only counts.
    dry_run: Option<bool>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = Recovery)]
pub struct RecoveryView {
    id: ReplayId,
    /// The counts are complete once it is `finished`.
    status: RunStatus,
    since: Stamp,
    until: Stamp,
    dry_run: bool,
    /// How many endpoints it has been through.
    endpoints: u64,
    resumed: u64,
    queued: u64,
}

impl From<Recovery> for RecoveryView {
    fn from(recovery: Recovery) -> Self {
        let Recovery { id, status, window, options, endpoints, resumed, queued, .. } = recovery;
        let (since, until) = (Stamp(window.since), Stamp(window.until));
        Self { id, status, since, until, dry_run: options.dry_run, endpoints, resumed, queued }
    }
}

/// Recover from an outage of your own
///
/// Replays a window for every endpoint of every organization, with no quota and no cap.
#[utoipa::path(post, path = "/v1/operator/recoveries", tag = "operator", request_body = NewRecovery,
    responses((status = 202, description = "Started", body = RecoveryView)))]
pub async fn start_recovery(
    State(api): State<Api>,
    _: AsOperator,
    Body(new): Body<NewRecovery>,
) -> AnswerWithStatus<RecoveryView> {
    let core = &api.core;
    let window = Window::for_recovery(Some(new.since.0), new.until.map(Time::from), core.now())?;
    let options = RecoveryOptions {
        resume_auto_paused: new.resume_auto_paused == Some(true),
        dry_run: new.dry_run == Some(true),
        open_ended: new.until.is_none_or(|until| until.0 > window.until),
    };
    let recovery = Recovery::new(core.new_id(), window, options);
    core.enqueue_all([Job::Task(Task::Recovery(recovery.clone()))]).await?;
    core.store.create(&Operator, &recovery.id, recovery.clone()).await?;
    Ok((StatusCode::ACCEPTED, Json(recovery.into())))
}

/// Read a recovery
#[utoipa::path(get, path = "/v1/operator/recoveries/{id}", tag = "operator", params(("id" = ReplayId, Path)),
    responses((status = 200, description = "The recovery", body = RecoveryView)))]
pub async fn get_recovery(
    State(api): State<Api>,
    _: AsOperator,
    Path(id): Path<ReplayId>,
    _: NoQuery,
) -> Answer<RecoveryView> {
    let recovery = api
        .core
        .store
        .get::<Recovery>(&Operator, &id)
        .await?
        .filter(|_| api.core.now() < record_expiry(id));
    Ok(Json(recovery.ok_or_else(|| ApiError::not_found("recovery"))?.value.into()))
}
