//! A receiver's URL, and everything that is set for it.

mod document;
mod filter;
mod headers;
mod secrets;
mod subscriptions;
mod url;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::document::Document;
pub use self::filter::Filter;
pub use self::headers::CustomHeaders;
pub use self::secrets::{Secret, Secrets, Signing, TooManySecrets};
pub use self::subscriptions::Subscriptions;
pub use self::url::EndpointUrl;
use crate::guard::AddressGuard;
use crate::invalid::optional_text;
use crate::json::RawJson;
use crate::policy::{EndpointPolicy, Policy};
use crate::{AttemptId, EndpointId, Invalid, Time, Window, check_range};

/// Stands for a password or a header's value wherever one would be shown.
pub const MASK: &str = "********";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    pub id: EndpointId,
    pub url: EndpointUrl,
    pub description: Option<String>,
    pub events: Subscriptions,
    pub filter: Option<Filter>,
    pub headers: CustomHeaders,
    pub rate_limit_per_second: Option<u32>,
    pub secrets: Secrets,
    pub policy: EndpointPolicy,
    pub pause: Option<Pause>,
    /// How many pauses have ended retries. A delivery from an earlier epoch waits no more.
    pub retry_epoch: u32,
    pub retry_epoch_began: Time,
    /// Attempts up to this place in the log no longer count toward health.
    pub health_reset: AttemptId,
    /// The last counted attempt failed, so a success has to prompt a look at health.
    pub failing: bool,
    pub updated_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub at: Time,
    pub reason: PauseReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PauseReason {
    Manual,
    FailingTooLong,
    TooManyFailures,
    Gone,
}

/// What a person sets. `None` leaves a setting as it is, and `Some(None)` clears it.
#[derive(Clone, Default)]
pub struct Edit {
    pub url: Option<String>,
    pub events: Option<Vec<String>>,
    pub description: Option<Option<String>>,
    pub filter: Option<Option<RawJson>>,
    pub headers: Option<BTreeMap<String, String>>,
    pub rate_limit_per_second: Option<Option<u32>>,
    pub policy: Option<EndpointPolicy>,
}

impl Endpoint {
    pub fn new(id: EndpointId, url: EndpointUrl, events: Subscriptions, secrets: Secrets) -> Self {
        Self {
            id,
            url,
            description: None,
            events,
            filter: None,
            headers: CustomHeaders::default(),
            rate_limit_per_second: None,
            secrets,
            policy: EndpointPolicy::default(),
            pause: None,
            retry_epoch: 0,
            retry_epoch_began: Time::EPOCH,
            health_reset: AttemptId::first_at(Time::EPOCH),
            failing: false,
            updated_at: id.time(),
        }
    }

    /// `here` is the present, as a place in the attempt log.
    pub fn edited(
        &self,
        edit: &Edit,
        guard: &AddressGuard,
        here: AttemptId,
    ) -> Result<Self, Invalid> {
        let mut edited = self.clone();
        if let Some(url) = &edit.url {
            edited.url = self.url.replaced(url, guard)?;
            if !edited.url.is_same_as(&self.url) {
                edited.health_reset = here;
            }
        }
        if let Some(events) = &edit.events {
            edited.events = Subscriptions::parse(events)?;
        }
        if let Some(description) = &edit.description {
            edited.description = optional_text("description", description.clone(), 256)?;
        }
        if let Some(filter) = &edit.filter {
            edited.filter = filter.as_ref().map(Filter::parse).transpose()?;
        }
        if let Some(headers) = &edit.headers {
            edited.headers = self.headers.replaced(headers)?;
        }
        if let Some(limit) = edit.rate_limit_per_second {
            let checked = limit.map(|limit| check_range("rate_limit_per_second", limit, 1..=500));
            edited.rate_limit_per_second = checked.transpose()?;
        }
        if let Some(policy) = &edit.policy {
            policy.check()?;
            edited.policy = policy.clone();
        }
        if edited != *self {
            edited.updated_at = here.time();
        }
        Ok(edited)
    }

    pub fn is_paused(&self) -> bool {
        self.pause.is_some()
    }

    /// An endpoint that is paused already keeps its time and reason.
    pub fn pause(&mut self, reason: PauseReason, policy: &Policy, now: Time) {
        if self.is_paused() {
            return;
        }
        self.pause = Some(Pause { at: now, reason });
        self.updated_at = now;
        if policy.pause_ends_retries {
            self.retry_epoch += 1;
            self.retry_epoch_began = now;
        }
    }

    /// Does nothing to an endpoint that is not paused, so it does not clear `degraded`.
    pub fn resume(&mut self, here: AttemptId) {
        if self.pause.take().is_some() {
            self.health_reset = here;
            self.updated_at = here.time();
        }
    }

    /// Whether an outage of the operator's in this window may be what paused it.
    pub fn was_paused_by_failures_in(&self, window: Window) -> bool {
        self.pause.is_some_and(|pause| {
            matches!(pause.reason, PauseReason::FailingTooLong | PauseReason::TooManyFailures)
                && window.contains(pause.at)
        })
    }
}
