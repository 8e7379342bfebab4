//! From a call of an AWS service to a request: where it goes, and its signature.

use std::str::FromStr;
use std::time::{Duration, UNIX_EPOCH};

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use serde::{Deserialize, Serialize};
use url::Url;

use super::names::Region;
use super::{OwnIdentity, Roles};
use crate::Time;
use crate::endpoint::Credential;
use crate::exchange::{Method, Peer, Request};
use crate::grant::Refusal;
use crate::request::USER_AGENT;

/// What the operator has set for destinations.
#[derive(Clone, Debug, Default)]
pub struct AwsSettings {
    /// Replaces every service's address.
    pub service_url: Option<ServiceUrl>,
    /// Without it, only destinations with an access key work.
    pub identity: Option<OwnIdentity>,
    /// The roles in the identity's own account that destinations may name.
    pub own_account_roles: Roles,
}

/// A scheme, a host and a port.
#[derive(Clone, Debug)]
pub struct ServiceUrl(String);

#[derive(Debug, thiserror::Error)]
#[error("expected a URL with no path, such as http://127.0.0.1:4566")]
pub struct MalformedServiceUrl;

impl FromStr for ServiceUrl {
    type Err = MalformedServiceUrl;

    fn from_str(text: &str) -> Result<Self, MalformedServiceUrl> {
        let url = Url::parse(text).or(Err(MalformedServiceUrl))?;
        let origin = url.origin().ascii_serialization();
        let is_fit =
            matches!(url.scheme(), "http" | "https") && url.as_str() == format!("{origin}/");
        is_fit.then_some(Self(origin)).ok_or(MalformedServiceUrl)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keys {
    pub(super) id: String,
    pub(super) secret: Credential,
    /// Only keys that end have one, and those are never stored.
    #[serde(skip)]
    pub(super) session_token: Option<Credential>,
}

/// Not `Debug`: the body is a payload.
pub struct Call {
    pub(super) service: &'static str,
    pub(super) region: Region,
    pub(super) method: Method,
    /// Percent-encoded.
    pub(super) path: String,
    pub(super) headers: Vec<(String, String)>,
    pub(super) body: String,
}

impl Call {
    pub(super) fn post(
        service: &'static str,
        region: &Region,
        content_type: &str,
        body: String,
    ) -> Self {
        let (region, headers) =
            (region.clone(), vec![("content-type".into(), content_type.into())]);
        Self { service, region, method: Method::Post, path: "/".into(), headers, body }
    }

    pub fn signed(
        self,
        keys: &Keys,
        settings: &AwsSettings,
        now: Time,
        timeout: Duration,
    ) -> Result<Request, Refusal> {
        let url = match &settings.service_url {
            Some(ServiceUrl(origin)) => format!("{origin}{}", self.path),
            None => format!("https://{}{}", self.region.host(self.service), self.path),
        };
        let signature = self
            .signature(&url, keys, now)
            .ok_or_else(|| Refusal("the request cannot be signed with this access key".into()))?;
        let Self { method, mut headers, body, .. } = self;
        headers.extend(signature);
        headers.push(("user-agent".into(), USER_AGENT.into()));
        Ok(Request { method, peer: Peer::Aws, ..Request::post(url, headers, body, timeout) })
    }

    /// The headers to add.
    fn signature(&self, url: &str, keys: &Keys, now: Time) -> Option<Vec<(String, String)>> {
        let mut settings = SigningSettings::default();
        if self.service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let token = keys.session_token.as_ref().map(|token| token.reveal().to_owned());
        let identity =
            Credentials::new(&keys.id, keys.secret.reveal(), token, None, "given").into();
        let params = SigningParams::builder()
            .identity(&identity)
            .region(self.region.as_str())
            .name(self.service)
            .time(UNIX_EPOCH + now.since(Time::EPOCH))
            .settings(settings);
        let headers = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        let body = SignableBody::Bytes(self.body.as_bytes());
        let request = SignableRequest::new(self.method.as_str(), url, headers, body).ok()?;
        let signed = sign(request, &params.build().ok()?.into()).ok()?;
        Some(signed.output().headers().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
