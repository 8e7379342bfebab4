//! The settings of an endpoint, as flags.

use std::collections::BTreeMap;

use hookferry_domain::Name;
use serde_json::Value;
use serde_json::value::RawValue;
use tokio::sync::OnceCell;

use super::authentication::{OAuth2Flags, TlsFlags};
use super::destination::DestinationFlags;
use super::mode::ModeFlags;
use crate::api::{Call, Client};
use crate::failure::{Failure, Result};
use crate::input::{parse_header, parse_json, parse_pair, parse_policy_field, trimmed};

#[derive(clap::Args)]
pub struct Create {
    /// Where requests go; a polling endpoint has none, and nor has a queue, a bus or a bucket
    #[arg(required_unless_present_any = ["mode", "place"], conflicts_with = "place")]
    url: Option<String>,
    /// The types that it receives: exact, a prefix such as 'order.*', or '*'
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',', default_value = "*")]
    events: Vec<String>,
    /// Keep a secret that the receiver already has, instead of generating one
    #[arg(long)]
    secret: Option<String>,
    /// How requests are signed [default: hmac]
    #[arg(long, value_parser = ["hmac", "ed25519"])]
    signing: Option<String>,
    /// Create it paused, so that it gets nothing until it is resumed
    #[arg(long)]
    paused: bool,
    #[command(flatten)]
    settings: Settings,
}

#[derive(clap::Args)]
pub struct Update {
    /// The endpoint's id (whk_…) or external id
    endpoint: Name,
    /// Where requests go
    #[arg(long)]
    url: Option<String>,
    /// The types that it receives, in place of those it has
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',')]
    events: Vec<String>,
    #[command(flatten)]
    settings: Settings,
    /// Stop adding this header; repeatable
    #[arg(long, value_name = "NAME")]
    remove_header: Vec<String>,
    /// Remove these settings, before any new values are applied
    #[arg(long, value_name = "SETTING,...", value_delimiter = ',')]
    clear: Vec<Setting>,
}

#[derive(clap::Args)]
struct Settings {
    /// A note for people
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Your own id for it, which every command accepts in place of its id
    #[arg(long, value_name = "ID")]
    external_id: Option<Name>,
    /// Store a note of your own with it; repeatable
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_pair)]
    metadata: Vec<(String, Value)>,
    /// Only events in one of these channels, in place of those it has
    #[arg(long, value_name = "CHANNEL,...", value_delimiter = ',')]
    channels: Vec<String>,
    /// Only events whose content matches, such as '{"/data/region":"eu"}', or @FILE
    #[arg(long = "match", value_name = "JSON", value_parser = parse_json)]
    filter: Option<Box<RawValue>>,
    /// Add a header to each request; repeatable
    #[arg(long = "header", short = 'H', value_name = "'NAME: VALUE'", value_parser = parse_header)]
    headers: Vec<(String, String)>,
    /// Start at most this many requests a second
    #[arg(long, value_name = "N")]
    rate_limit: Option<u32>,
    /// Override a field of the policy, such as timeout_seconds=10; repeatable; operator only
    #[arg(long, value_name = "FIELD=VALUE", value_parser = parse_policy_field)]
    policy: Vec<(String, Value)>,
    #[command(flatten)]
    mode: ModeFlags,
    #[command(flatten)]
    oauth2: OAuth2Flags,
    #[command(flatten)]
    tls: TlsFlags,
    #[command(flatten)]
    destination: DestinationFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Setting {
    Description,
    ExternalId,
    Metadata,
    Channels,
    Match,
    Headers,
    RateLimit,
    Policy,
    Oauth2,
    Tls,
}

impl Setting {
    fn field(self) -> &'static str {
        match self {
            Self::Description => "description",
            Self::ExternalId => "external_id",
            Self::Metadata => "metadata",
            Self::Channels => "channels",
            Self::Match => "match",
            Self::Headers => "headers",
            Self::RateLimit => "rate_limit_per_second",
            Self::Policy => "policy",
            Self::Oauth2 => "oauth2",
            Self::Tls => "tls",
        }
    }
}

type Headers = BTreeMap<String, String>;

impl Settings {
    /// `kept` are the headers that the endpoint goes on having, if its headers are to change.
    fn add_to(self, call: Call, mut kept: Option<Headers>) -> Call {
        for (name, value) in self.headers {
            let headers = kept.get_or_insert_default();
            remove_header(headers, &name);
            headers.insert(name, value);
        }
        self.mode
            .add_to(call)
            .optional(Setting::Description.field(), self.description)
            .optional(Setting::ExternalId.field(), self.external_id)
            .members(Setting::Metadata.field(), self.metadata)
            .list(Setting::Channels.field(), &trimmed(&self.channels))
            .optional(Setting::Match.field(), self.filter)
            .optional(Setting::Headers.field(), kept)
            .optional(Setting::RateLimit.field(), self.rate_limit)
            .members(Setting::Policy.field(), self.policy)
            .members(Setting::Oauth2.field(), self.oauth2.members())
            .members(Setting::Tls.field(), self.tls.members())
            .members("destination", self.destination.members())
    }
}

/// Says whether there was such a header.
fn remove_header(headers: &mut Headers, name: &str) -> bool {
    headers.extract_if(.., |known, _| known.eq_ignore_ascii_case(name)).count() > 0
}

impl Create {
    pub fn into_call(self) -> Call {
        let call = Call::post("webhooks")
            .optional("url", self.url)
            .field("events", trimmed(&self.events))
            .optional("secret", self.secret)
            .optional("signing", self.signing)
            .optional("status", self.paused.then_some("paused"));
        self.settings.add_to(call, None)
    }
}

impl Update {
    pub async fn into_call(self, api: &Client) -> Result<Call> {
        let path = format!("webhooks/{}", self.endpoint);
        let mut call =
            Call::patch(&path).optional("url", self.url).list("events", &trimmed(&self.events));
        for setting in &self.clear {
            call = call.field(setting.field(), Value::Null);
        }

        // The API replaces objects such as the policy and the headers whole, so edits start from what is there.
        let read = OnceCell::new();
        let current = || read.get_or_try_init(|| api.fetch(Call::get(&path)));
        let Settings { policy, metadata, oauth2, tls, destination, .. } = &self.settings;
        for (setting, changes) in [
            (Setting::Policy, policy),
            (Setting::Metadata, metadata),
            (Setting::Oauth2, &oauth2.members()),
            (Setting::Tls, &tls.members()),
        ] {
            if !changes.is_empty() && !self.clear.contains(&setting) {
                call = call.optional(setting.field(), current().await?.raw(setting.field()));
            }
        }
        if !destination.members().is_empty() {
            call =
                call.members("destination", destination.kept(current().await?.get("destination")?));
        }
        let mut kept = None;
        let edits_headers = !self.settings.headers.is_empty() || !self.remove_header.is_empty();
        if edits_headers && !self.clear.contains(&Setting::Headers) {
            // Their values are masked, and sending the mask back keeps the value.
            let headers = kept.insert(current().await?.get("headers")?);
            if let Some(name) = self.remove_header.iter().find(|name| !remove_header(headers, name))
            {
                return Err(Failure::Unsuccessful(format!("the endpoint has no header {name}")));
            }
        }

        let call = self.settings.add_to(call, kept);
        if !call.has_fields() {
            return Err(Failure::Usage("nothing to change; --help lists the settings".into()));
        }
        match read.get() {
            Some(read) => call.if_still(read),
            None => api.guard(&path, call).await,
        }
    }
}
