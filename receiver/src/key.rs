//! One secret or public key, and the signatures that it can vouch for.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use hmac::{Hmac, Mac};
use sha2::Sha256;

/// Secrets are often copied without their trailing `=`.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// Why a secret cannot be used. It never holds the secret.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SecretError {
    /// There is no secret, or nothing after its prefix.
    #[error("the secret is empty")]
    Empty,
    /// What follows the prefix is not base64.
    #[error("the secret is not whsec_ or whpk_ followed by base64")]
    NotBase64,
    /// What follows `whpk_` is not an Ed25519 public key.
    #[error("the whpk_ key is not an Ed25519 public key of 32 bytes")]
    NotPublicKey,
    /// A `whpk_` key was given, and the `ed25519` feature is off.
    #[error("a whpk_ key needs the ed25519 feature of hookferry-receiver")]
    Ed25519Disabled,
}

/// One entry of the `webhook-signature` header.
pub(crate) struct Signature<'a> {
    version: &'a str,
    bytes: Vec<u8>,
}

impl<'a> Signature<'a> {
    pub(crate) fn parse(entry: &'a str) -> Option<Self> {
        let (version, encoded) = entry.split_once(',')?;
        Some(Self { version, bytes: BASE64.decode(encoded).ok()? })
    }
}

#[derive(Clone)]
pub(crate) enum Key {
    Hmac(Hmac<Sha256>),
    #[cfg(feature = "ed25519")]
    Ed25519(ed25519_dalek::VerifyingKey),
}

impl Key {
    pub(crate) fn parse(secret: &str) -> Result<Self, SecretError> {
        let secret = secret.trim();
        if let Some(encoded) = secret.strip_prefix("whpk_") {
            return Self::public(&decode(encoded)?);
        }
        let bytes = decode(secret.strip_prefix("whsec_").unwrap_or(secret))?;
        Ok(Self::Hmac(Hmac::new_from_slice(&bytes).expect("HMAC takes a key of any length")))
    }

    #[cfg(feature = "ed25519")]
    fn public(bytes: &[u8]) -> Result<Self, SecretError> {
        bytes.try_into().map(Self::Ed25519).map_err(|_| SecretError::NotPublicKey)
    }

    #[cfg(not(feature = "ed25519"))]
    fn public(_: &[u8]) -> Result<Self, SecretError> {
        Err(SecretError::Ed25519Disabled)
    }

    /// Whether this key made any of `signatures` over `content`, which is `id.timestamp.body`.
    #[cfg_attr(not(feature = "ed25519"), expect(unused_variables))]
    pub(crate) fn signed(
        &self,
        content: &[u8],
        endpoint_id: Option<&str>,
        signatures: &[Signature],
    ) -> bool {
        let of_version = |version| {
            let entries = signatures.iter().filter(move |entry| entry.version == version);
            entries.map(|entry| entry.bytes.as_slice())
        };
        match self {
            Self::Hmac(key) => {
                let mac = key.clone().chain_update(content);
                // `verify_slice` compares in constant time.
                of_version("v1").any(|bytes| mac.clone().verify_slice(bytes).is_ok())
            }
            #[cfg(feature = "ed25519")]
            Self::Ed25519(key) => {
                use sha2::Digest;

                let signs = |message: &[u8], bytes: &[u8]| {
                    bytes.try_into().and_then(|made| key.verify_strict(message, &made)).is_ok()
                };
                let Some(endpoint_id) = endpoint_id else {
                    return of_version("v1a").any(|bytes| signs(content, bytes));
                };
                let digest =
                    Sha256::new_with_prefix(endpoint_id).chain_update(".").chain_update(content);
                let digest = digest.finalize();
                of_version("v2a").any(|bytes| signs(&digest, bytes))
            }
        }
    }
}

fn decode(encoded: &str) -> Result<Vec<u8>, SecretError> {
    if encoded.is_empty() {
        return Err(SecretError::Empty);
    }
    BASE64.decode(encoded).map_err(|_| SecretError::NotBase64)
}
