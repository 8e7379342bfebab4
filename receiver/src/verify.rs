//! Checking that a request is signed, and recent.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http::HeaderMap;

use crate::key::{Key, SecretError, Signature};

const DEFAULT_TOLERANCE: Duration = Duration::from_secs(5 * 60);

/// Hookferry sends at most ten: two for each of five keys. Checking an Ed25519 signature hashes
/// the whole body, so a stranger must not get to choose how many are checked.
const MAX_SIGNATURES: usize = 20;

/// The names of the id, timestamp and signature headers.
const STANDARD_HEADERS: [&str; 3] = ["webhook-id", "webhook-timestamp", "webhook-signature"];
const SVIX_HEADERS: [&str; 3] = ["svix-id", "svix-timestamp", "svix-signature"];

/// Checks the Standard Webhooks signature of requests to one endpoint. It is cheap to clone.
///
/// ```
/// use std::time::Duration;
/// use hookferry_receiver::{Verifier, VerifyError};
///
/// let verifier = Verifier::new("whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")?
///     .with_tolerance(Duration::from_secs(60));
///
/// let unsigned = verifier.verify(&http::HeaderMap::new(), b"{}");
/// assert_eq!(unsigned, Err(VerifyError::MissingHeader("webhook-id")));
/// # Ok::<(), hookferry_receiver::SecretError>(())
/// ```
#[derive(Clone)]
pub struct Verifier {
    keys: Arc<[Key]>,
    tolerance: Duration,
    endpoint_id: Option<Arc<str>>,
}

/// What the signature vouches for, besides the body.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verified {
    /// The event's id. It is the same on every retry and replay, so drop repeats by it.
    pub id: String,
    /// When this attempt was signed. To order events, use [`Event::timestamp`](crate::Event).
    pub signed_at: SystemTime,
}

/// Why a request must not be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum VerifyError {
    /// This header is absent, empty or not ASCII.
    #[error("the {0} header is missing")]
    MissingHeader(&'static str),
    /// The timestamp header is not a whole number of seconds.
    #[error("the timestamp header is not a Unix time in seconds")]
    MalformedTimestamp,
    /// No signature was made with any of the secrets over this body.
    #[error("no signature matches: the secret is wrong, or the body was changed")]
    NoMatchingSignature,
    /// The signature is genuine, but was made this long ago.
    #[error("signed {} s ago: the request is a replay, or a clock is wrong", .0.as_secs())]
    TooOld(Duration),
    /// The signature is genuine, but is dated this far in the future.
    #[error("signed {} s in the future: a clock is wrong", .0.as_secs())]
    TooNew(Duration),
}

impl Verifier {
    /// Trusts one signing secret (`whsec_…`, prefix optional) or public key (`whpk_…`).
    pub fn new(secret: &str) -> Result<Self, SecretError> {
        Self::from_secrets([secret])
    }

    /// Trusts each of several secrets or public keys, as during a rotation.
    pub fn from_secrets(
        secrets: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self, SecretError> {
        let keys = secrets.into_iter().map(|secret| Key::parse(secret.as_ref()));
        let keys: Arc<[Key]> = keys.collect::<Result<_, _>>()?;
        if keys.is_empty() {
            return Err(SecretError::Empty);
        }
        Ok(Self { keys, tolerance: DEFAULT_TOLERANCE, endpoint_id: None })
    }

    /// Sets how far a request's timestamp may be from now, either way: by default five minutes.
    #[must_use]
    pub fn with_tolerance(self, tolerance: Duration) -> Self {
        Self { tolerance, ..self }
    }

    /// Makes public keys check the `v2a` signature, which also covers the endpoint's id (`whk_…`),
    /// in place of `v1a`. Take the id from your configuration, never from the request.
    #[cfg(feature = "ed25519")]
    #[must_use]
    pub fn with_endpoint_id(self, endpoint_id: &str) -> Self {
        Self { endpoint_id: Some(endpoint_id.into()), ..self }
    }

    /// Checks a request. `body` must be the bytes as they arrived, not JSON written out again.
    pub fn verify(&self, headers: &HeaderMap, body: &[u8]) -> Result<Verified, VerifyError> {
        self.verify_at(headers, body, SystemTime::now())
    }

    /// Checks a request that arrived at `now`: one that was stored, or one in a test.
    pub fn verify_at(
        &self,
        headers: &HeaderMap,
        body: &[u8],
        now: SystemTime,
    ) -> Result<Verified, VerifyError> {
        let [id, timestamp, signatures] = signing_headers(headers)?;
        let seconds = timestamp.parse().ok().map(Duration::from_secs);
        let signed_at = seconds
            .and_then(|seconds| UNIX_EPOCH.checked_add(seconds))
            .ok_or(VerifyError::MalformedTimestamp)?;

        let content = [id.as_bytes(), b".", timestamp.as_bytes(), b".", body].concat();
        let entries = signatures.split_ascii_whitespace().take(MAX_SIGNATURES);
        let signatures: Vec<_> = entries.filter_map(Signature::parse).collect();
        let endpoint_id = self.endpoint_id.as_deref();
        if !self.keys.iter().any(|key| key.signed(&content, endpoint_id, &signatures)) {
            return Err(VerifyError::NoMatchingSignature);
        }

        match now.duration_since(signed_at).map_err(|early| early.duration()) {
            Ok(age) if age > self.tolerance => Err(VerifyError::TooOld(age)),
            Err(lead) if lead > self.tolerance => Err(VerifyError::TooNew(lead)),
            _ => Ok(Verified { id: id.to_owned(), signed_at }),
        }
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier")
            .field("tolerance", &self.tolerance)
            .field("endpoint_id", &self.endpoint_id)
            .finish_non_exhaustive()
    }
}

fn signing_headers(headers: &HeaderMap) -> Result<[&str; 3], VerifyError> {
    let svix_only =
        !headers.contains_key(STANDARD_HEADERS[0]) && headers.contains_key(SVIX_HEADERS[0]);
    let [id, timestamp, signatures] =
        if svix_only { SVIX_HEADERS } else { STANDARD_HEADERS }.map(|name| {
            let value = headers.get(name).and_then(|value| value.to_str().ok());
            value.filter(|value| !value.is_empty()).ok_or(VerifyError::MissingHeader(name))
        });
    Ok([id?, timestamp?, signatures?])
}
