//! An endpoint's URL, which may hold a password.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use super::MASK;
use crate::guard::AddressGuard;
use crate::{Invalid, check_length};

const MAX_CHARS: usize = 2_048;

/// Kept as it was typed, so that it reads back the same.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct EndpointUrl {
    typed: String,
    parsed: Url,
}

impl EndpointUrl {
    pub fn parse(text: &str, guard: &AddressGuard) -> Result<Self, Invalid> {
        let url = Self::checked(text, guard)?;
        if url.parsed.password() == Some(MASK) {
            return Err(Invalid::new("url", "has a masked password: type the real one"));
        }
        Ok(url)
    }

    fn checked(text: &str, guard: &AddressGuard) -> Result<Self, Invalid> {
        let text = text.trim();
        check_length("url", text, 1..=MAX_CHARS)?;
        // The parser would drop or reinterpret these, and call another URL than the one shown.
        if text.contains(|c: char| c.is_control() || c.is_whitespace() || c == '\\') {
            return Err(Invalid::new(
                "url",
                "must not hold spaces, backslashes or control characters",
            ));
        }
        let url = Self::try_from(text.to_owned())
            .map_err(|error| Invalid::new("url", format!("is not a valid URL: {error}")))?;
        guard.check_url(&url.parsed).map_err(|refusal| Invalid::new("url", refusal))?;
        Ok(url)
    }

    /// The URL after an edit. A password left masked is kept while it goes to the same origin.
    pub fn replaced(&self, text: &str, guard: &AddressGuard) -> Result<Self, Invalid> {
        if text.trim() == self.shown() {
            return Ok(self.clone());
        }
        let mut new = Self::checked(text, guard)?.parsed;
        let keeps_password = new.password() == Some(MASK)
            && new.origin() == self.parsed.origin()
            && self.parsed.password().is_some_and(|old| new.set_password(Some(old)).is_ok());
        Self::parse(if keeps_password { new.as_str() } else { text }, guard)
    }

    /// Whether both call the same place in the same way, however they are spelled.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.parsed == other.parsed
    }

    /// With the password masked.
    pub fn shown(&self) -> String {
        let mut masked = self.parsed.clone();
        if masked.password().is_some() && masked.set_password(Some(MASK)).is_ok() {
            return masked.into();
        }
        self.typed.clone()
    }

    pub fn host(&self) -> &str {
        self.parsed.host_str().unwrap_or_default()
    }

    /// The URL to call, which has no userinfo.
    pub fn target(&self) -> String {
        format!("{}://{}", self.parsed.scheme(), &self.parsed[url::Position::BeforeHost..])
    }

    /// The userinfo as the value of an `Authorization` header.
    pub fn basic_authorization(&self) -> Option<String> {
        let (user, password) = (self.parsed.username(), self.parsed.password());
        (!user.is_empty() || password.is_some()).then(|| {
            let userinfo = format!("{user}:{}", password.unwrap_or_default());
            let credentials: Vec<u8> = percent_decode_str(&userinfo).collect();
            format!("Basic {}", BASE64_STANDARD.encode(credentials))
        })
    }
}

impl TryFrom<String> for EndpointUrl {
    type Error = url::ParseError;

    fn try_from(typed: String) -> Result<Self, url::ParseError> {
        Ok(Self { parsed: typed.parse()?, typed })
    }
}

impl From<EndpointUrl> for String {
    fn from(url: EndpointUrl) -> Self {
        url.typed
    }
}

impl fmt::Debug for EndpointUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown())
    }
}
