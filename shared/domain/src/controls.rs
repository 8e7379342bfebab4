//! What the operator sets for all organizations at once: defaults, cancellations, and the hold.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use crate::event::Event;
use crate::invalid::optional_text;
use crate::json::is_default;
use crate::lenient::known_fields;
use crate::organization::Organization;
use crate::policy::PolicyChoice;
use crate::selection::{Selection, Withdrawn};
use crate::time::HOUR;
use crate::transfer::{Freeze, NotTransferable};
use crate::{Books, CancellationId, EndpointId, Invalid, OrgRef, ReplayId, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Controls {
    pub defaults: Defaults,
    #[serde(rename = "halt")]
    pub hold: Option<Hold>,
    /// How long all the holds that have ended lasted.
    #[serde(rename = "halted_seconds")]
    held_seconds: u64,
    /// Those of the operator's that are running.
    pub cancellations: Vec<Selection>,
    #[serde(skip_serializing_if = "is_default")]
    pub withdrawn: Withdrawn,
    /// How many erasures by subject have been asked for over all organizations.
    #[serde(skip_serializing_if = "is_default")]
    pub erasures: u32,
    /// They are here because every worker reads this record anyway.
    #[serde(skip_serializing_if = "is_default")]
    pub books: Books,
    /// The organization that holds Svix's operational endpoints. It is here for the same reason.
    #[serde(skip_serializing_if = "is_default")]
    pub svix_operations: Option<OrgRef>,
    /// When the table was last set back to an earlier state.
    #[serde(skip_serializing_if = "is_default")]
    pub restored_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Hold {
    pub since: Time,
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub freeze: Option<Freeze>,
}

impl Hold {
    pub fn thawed(self) -> Self {
        Self { freeze: None, ..self }
    }

    /// Whether it has been on for so long that it may have been forgotten.
    pub fn is_overdue(&self, now: Time) -> bool {
        now > self.since + HOUR
    }
}

/// All that may stop an organization's deliveries from outside their endpoint.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stops {
    /// When the hold on everything began, if it is on.
    pub held_since: Option<Time>,
    /// As [`Controls::held_seconds`].
    pub held_seconds: u64,
    /// Oldest first.
    pub cancellations: Vec<Selection>,
}

impl Stops {
    /// The cancellations that select the event's delivery to `endpoint`, oldest first.
    pub(crate) fn selecting(
        &self,
        event: &Event,
        endpoint: EndpointId,
    ) -> impl Iterator<Item = CancellationId> {
        let all = self.cancellations.iter();
        all.filter(move |it| it.selects_endpoint(endpoint) && it.selects_event(event))
            .map(|it| it.id)
    }

    pub fn is_held(&self) -> bool {
        self.held_since.is_some()
    }

    /// `time` by a clock that stands still while the operator holds everything.
    pub fn unheld_time(&self, time: Time) -> Time {
        self.held_since.map_or(time, |since| since.min(time))
            - Duration::from_secs(self.held_seconds)
    }
}

impl Controls {
    /// A hold that is on already keeps its time.
    pub fn begin_hold(&mut self, reason: Option<String>, now: Time) -> Result<(), Invalid> {
        let reason = optional_text("reason", reason, 500)?;
        self.held_from(now).reason = reason;
        Ok(())
    }

    fn held_from(&mut self, since: Time) -> &mut Hold {
        self.hold.get_or_insert(Hold { since, reason: None, freeze: None })
    }

    /// Half a load must never run.
    pub fn end_hold(&mut self, now: Time) -> Result<(), NotTransferable> {
        if let Some(Freeze::Load(id)) = self.freeze() {
            return Err(NotTransferable::Loading(id));
        }
        if let Some(hold) = self.hold.take() {
            self.held_seconds += now.since(hold.since).as_secs();
        }
        Ok(())
    }

    pub fn freeze(&self) -> Option<Freeze> {
        self.hold.as_ref()?.freeze
    }

    /// Returns the dump's id, which is `new` unless the deployment is frozen for a dump already.
    pub fn freeze_for_dump(&mut self, new: ReplayId) -> Result<ReplayId, NotTransferable> {
        match *self.held_from(new.time()).freeze.get_or_insert(Freeze::Dump(new)) {
            Freeze::Dump(id) => Ok(id),
            Freeze::Load(id) => Err(NotTransferable::Loading(id)),
        }
    }

    pub fn freeze_for_load(&mut self, dump: ReplayId, now: Time) -> Result<(), NotTransferable> {
        match self.freeze() {
            Some(Freeze::Load(other)) if other != dump => Err(NotTransferable::Loading(other)),
            _ => {
                self.hold_for_load(dump, false, now);
                Ok(())
            }
        }
    }

    pub fn hold_for_load(&mut self, dump: ReplayId, is_finished: bool, now: Time) {
        self.held_from(now).freeze = (!is_finished).then_some(Freeze::Load(dump));
    }

    /// The cancellations that an event which is published `now` has to say that it came after.
    pub fn preceding(
        &self,
        organization: &Organization,
        event: &Event,
        now: Time,
    ) -> Vec<CancellationId> {
        let in_force = self.cancellations.iter().chain(&organization.cancellations);
        let sparing = in_force.filter(|it| it.must_spare(event)).map(|it| it.id);
        sparing
            .chain(self.withdrawn.lately(now))
            .chain(organization.withdrawn.lately(now))
            .collect()
    }

    pub fn stops_for(&self, organization: &Organization) -> Stops {
        let mut cancellations = [&self.cancellations[..], &organization.cancellations].concat();
        cancellations.sort_by_key(|selection| selection.id);
        let held_since = self.hold.as_ref().map(|hold| hold.since);
        Stops { held_since, held_seconds: self.held_seconds, cancellations }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Defaults {
    /// Lies under the policy of every organization that names no preset.
    #[serde(deserialize_with = "known_fields")]
    pub policy: PolicyChoice,
    #[serde(deserialize_with = "known_fields")]
    pub branding: Branding,
}

/// How the operator appears in the dashboard and in emails.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object")]
pub struct Branding {
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(max_length = 100)]
    pub name: Option<String>,
    /// HTTPS.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(max_length = 2048)]
    pub logo_url: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(pattern = "^#[0-9A-Fa-f]{6}$")]
    pub accent_color: Option<String>,
    /// HTTPS or `mailto:`.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schema(max_length = 2048)]
    pub support_url: Option<String>,
}

impl Defaults {
    pub fn new(policy: PolicyChoice, branding: Branding) -> Result<Self, Invalid> {
        policy.over(&PolicyChoice::default()).check()?;
        let accent_color = branding.accent_color.filter(|color| !color.is_empty());
        let is_color = |color: &String| {
            color
                .strip_prefix('#')
                .is_some_and(|it| it.len() == 6 && it.bytes().all(|b| b.is_ascii_hexdigit()))
        };
        if !accent_color.as_ref().is_none_or(is_color) {
            return Err(Invalid::new("branding.accent_color", "must be a color such as #1f6feb"));
        }
        let branding = Branding {
            name: optional_text("branding.name", branding.name, 100)?,
            logo_url: link("branding.logo_url", branding.logo_url, &["https"])?,
            support_url: link("branding.support_url", branding.support_url, &["https", "mailto"])?,
            accent_color,
        };
        Ok(Self { policy, branding })
    }
}

/// Customers' browsers and mail programs follow it, so it has no scheme that runs anything, and no password.
fn link(param: &str, text: Option<String>, schemes: &[&str]) -> Result<Option<String>, Invalid> {
    let Some(text) = optional_text(param, text, 2_048)? else { return Ok(None) };
    match Url::parse(&text) {
        Ok(url) if schemes.contains(&url.scheme()) && url.password().is_none() => {
            Ok(Some(url.into()))
        }
        _ => Err(Invalid::new(
            param,
            format!("must be an {} URL with no password", schemes.join(" or ")),
        )),
    }
}
