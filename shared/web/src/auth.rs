//! Who is calling, what they may do, and for which organization.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header::{AUTHORIZATION, IF_MATCH};
use axum::http::request::Parts;
use hookferry_domain::access::{ApiKey, Denied, KeyKind, Outsider, Powers, Route, Scope, hash_key};
use hookferry_domain::audit::Author;
use hookferry_domain::catalogue::View;
use hookferry_domain::withholding::Audience;
use hookferry_domain::{EventId, Name, OrgId, OrgRef, Time};
use hookferry_service::{Directory, Keys, Settings, Target};
use tracing::Span;
use tracing::field::display;

use crate::request_id::request_id;
use crate::{ApiError, ErrorName, Web};

const ORGANIZATION_HEADER: &str = "X-Organization-Id";

/// Anyone with a valid key. As an extractor, it is the caller whom [`guard`](crate::guard) has admitted.
#[derive(Clone)]
pub struct Caller {
    directory: Arc<Directory>,
    keys: Arc<Keys>,
    /// `None` for the operator.
    pub key: Option<Arc<ApiKey>>,
    /// The key's own organization, if it has one.
    pub own: Option<Arc<Settings>>,
    /// The organization that the request names.
    pub named: Option<Name>,
    /// What the key may do from where the request came.
    pub powers: Powers,
    outsider: Option<Outsider>,
    if_match: Option<String>,
    /// Of the operator key too.
    key_hash: String,
}

impl<S: Sync> FromRequestParts<S> for Caller {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        parts.extensions.get().cloned().ok_or_else(ApiError::unauthenticated)
    }
}

impl Caller {
    pub async fn authenticate(parts: &Parts, web: &Web) -> Result<Self, ApiError> {
        let Web { directory, keys, operator_keys, .. } = web;
        let token = bearer_token(parts).ok_or_else(ApiError::unauthenticated)?;
        let (mut key, mut own): (Option<Arc<ApiKey>>, _) = (None, None);
        let key_hash = hash_key(token);
        if !operator_keys.has_hash(&key_hash) {
            let found = keys.api_key(&key_hash, operator_keys).await?;
            let found = found.ok_or_else(ApiError::unauthenticated)?;
            if let Some(org) = &found.org {
                let settings = directory
                    .settings(&org.id)
                    .await?
                    .filter(|it| found.belongs_to(&it.organization));
                own = Some(settings.ok_or_else(ApiError::unauthenticated)?);
            }
            key = Some(found);
        }
        let outsider = parts.extensions.get::<Outsider>().copied();
        let powers = match (&key, outsider) {
            (None, None) => Powers::of_operator(),
            (None, Some(outsider)) => return Err(ApiError::forbidden(outsider)),
            (Some(key), None) => key.powers(),
            (Some(key), Some(_)) => key.powers().outside_operator_networks(),
        };
        let named = parts.headers.get(ORGANIZATION_HEADER).map(|value| {
            Name::parse(ORGANIZATION_HEADER, value.to_str().unwrap_or_default()).map_err(
                |invalid| {
                    ApiError::new(ErrorName::InvalidRequest, invalid).about(ORGANIZATION_HEADER)
                },
            )
        });
        let if_match =
            parts.headers.get(IF_MATCH).map(|tags| tags.to_str().unwrap_or_default().to_owned());
        let (directory, keys, named) = (directory.clone(), keys.clone(), named.transpose()?);
        Ok(Self { directory, keys, key, own, named, powers, outsider, if_match, key_hash })
    }
}

/// The polling endpoint in the path of a consumer's route, if the request has one of its secrets.
pub async fn consumer(
    parts: &Parts,
    directory: &Directory,
) -> Result<Option<Arc<Target>>, ApiError> {
    let named = || {
        let secret = bearer_token(parts).filter(|token| token.starts_with("whs"))?;
        let (id, _) = parts.uri.path().strip_prefix("/v1/webhooks/")?.split_once("/messages")?;
        Some((id.parse().ok()?, secret))
    };
    let Some((id, secret)) = named() else { return Ok(None) };
    Ok(directory.consumer_of(id, secret).await?)
}

fn bearer_token(parts: &Parts) -> Option<&str> {
    let (scheme, token) =
        str::from_utf8(parts.headers.get(AUTHORIZATION)?.as_bytes()).ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Caller {
    pub fn author(&self) -> Author {
        Author::of_request(self.key.as_deref(), request_id(), self.if_match.clone())
    }

    pub fn audience(&self) -> Audience {
        Audience::of(self.key.as_deref())
    }

    pub fn catalogue_view(&self) -> View {
        View::of(self.key.as_deref())
    }

    /// What a key or a link needs to know of the key that makes it.
    pub fn key_hash_and_expiry(&self) -> (&str, Option<Time>) {
        (&self.key_hash, self.key.as_ref().and_then(|key| key.expires_at))
    }

    pub fn is_portal_link(&self) -> bool {
        self.key.as_ref().is_some_and(|key| key.is_portal_link())
    }

    pub fn hides_payloads(&self) -> bool {
        self.powers.hide_payloads
    }

    pub fn may(&self, scope: Scope) -> bool {
        self.powers.allow(scope)
    }

    /// For a field or a parameter that needs more than its route does.
    pub fn require(&self, scope: Scope) -> Result<(), ApiError> {
        self.check(|powers| powers.require_one_of(&[scope]))
    }

    /// For a request that selects events by their content.
    pub fn require_payloads(&self) -> Result<(), ApiError> {
        self.check(Powers::require_payloads)
    }

    pub(crate) fn require_route(&self, route: &Route) -> Result<(), ApiError> {
        let kind = self.key.as_deref().map_or(KeyKind::OperatorKey, ApiKey::kind);
        self.check(|powers| route.admit(powers, kind))
    }

    /// The error blames the address if the key would have done from elsewhere.
    fn check(&self, rule: impl Fn(&Powers) -> Result<(), Denied>) -> Result<(), ApiError> {
        rule(&self.powers).map_err(|denied| match (self.outsider, &self.key) {
            (Some(outsider), Some(key)) if rule(&key.powers()).is_ok() => {
                ApiError::forbidden(outsider)
            }
            _ => ApiError::forbidden(denied),
        })
    }

    /// A route awaits this before it answers with the payloads of `events`. An organization that reads
    /// its own is not audited.
    pub async fn reads_payloads(&self, org: &OrgRef, events: Vec<EventId>) -> Result<(), ApiError> {
        if self.own.is_none() {
            let events = events.into_iter().collect();
            self.keys.audit_payload_reads(org, events, &self.author()).await?;
        }
        Ok(())
    }

    /// The organization that the request acts for.
    pub async fn organization(&self) -> Result<Arc<Settings>, ApiError> {
        let settings = self.organization_named(self.named.as_ref()).await?;
        Span::current().record("organization_id", display(&settings.org().id));
        Ok(settings)
    }

    pub async fn organization_named(
        &self,
        named: Option<&Name>,
    ) -> Result<Arc<Settings>, ApiError> {
        let found = match (&self.own, named) {
            (Some(own), _) => {
                named.is_none_or(|named| own.organization.answers_to(named)).then(|| own.clone())
            }
            (None, Some(named)) => self.directory.settings_named(named).await?,
            // A producer's row that has lost its tenant must not go to someone else's endpoints.
            (None, None) if !self.may(Scope::OperatorAdmin) => {
                return Err(unnamed("a key for all organizations has no default"));
            }
            (None, None) => {
                let settings = self.directory.settings(&OrgId::fallback()).await?;
                Some(settings.ok_or_else(|| unnamed("there is none called `default`"))?)
            }
        };
        // Its endpoints hear of all organizations, by whichever route they are made.
        if self.own.is_none()
            && found.as_ref().is_some_and(|it| it.organization.holds_svix_operations)
        {
            self.require(Scope::OperatorAdmin)?;
        }
        found.ok_or_else(|| match named {
            Some(named) => ApiError::not_found(&format!("organization as `{named}`")),
            None => ApiError::not_found("organization"),
        })
    }
}

fn unnamed(why: &str) -> ApiError {
    let message = format!("Name the organization in {ORGANIZATION_HEADER}; {why}.");
    ApiError::new(ErrorName::InvalidRequest, message).about(ORGANIZATION_HEADER)
}
