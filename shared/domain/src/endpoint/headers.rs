//! Headers that an endpoint's owner adds to each request.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::MASK;
use crate::{Invalid, check_count, check_length};

const RESERVED_PREFIXES: [&str; 4] = ["webhook-", "svix-", "content-", "proxy-"];
const RESERVED_NAMES: [&str; 8] = [
    "host",
    "connection",
    "keep-alive",
    "te",
    "trailer",
    "trailers",
    "transfer-encoding",
    "upgrade",
];

/// The values are write-only: they leave only in requests to the endpoint.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct CustomHeaders(BTreeMap<String, String>);

impl CustomHeaders {
    /// The headers after an edit. A value left masked is kept.
    pub fn replaced(&self, headers: &BTreeMap<String, String>) -> Result<Self, Invalid> {
        self.checked(headers, |_| false)
    }

    /// The headers that a transformation returned. It alone may say what type its body is.
    pub(crate) fn of_script(headers: &BTreeMap<String, String>) -> Result<Self, Invalid> {
        Self::default().checked(headers, |name| name.eq_ignore_ascii_case("content-type"))
    }

    fn checked(
        &self,
        headers: &BTreeMap<String, String>,
        is_exempt: fn(&str) -> bool,
    ) -> Result<Self, Invalid> {
        check_count("headers", headers.len(), 0..=20, "headers")?;
        let mut replaced = Self::default();
        for (name, value) in headers {
            let param = format!("headers.{name:.128}");
            if !is_exempt(name) {
                check_name(&param, name)?;
            }
            if replaced.value_of(name).is_some() {
                return Err(Invalid::new(param, "is given twice; names compare without case"));
            }
            let value = match (value.trim_matches([' ', '\t']), self.value_of(name)) {
                (MASK, Some(kept)) => kept,
                (MASK, None) => return Err(Invalid::new(param, "is masked: type its real value")),
                (value, _) => value,
            };
            check_length(&param, value, 0..=4_096)?;
            if !value.bytes().all(|byte| byte.is_ascii_graphic() || b" \t".contains(&byte)) {
                return Err(Invalid::new(
                    param,
                    "must have a value of printable ASCII on one line",
                ));
            }
            replaced.0.insert(name.clone(), value.to_owned());
        }
        Ok(replaced)
    }

    fn value_of(&self, name: &str) -> Option<&str> {
        self.revealed().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    pub(crate) fn revealed(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    pub fn shown(&self) -> BTreeMap<String, String> {
        self.0.keys().map(|name| (name.clone(), MASK.to_owned())).collect()
    }
}

fn check_name(param: &str, name: &str) -> Result<(), Invalid> {
    let lower = match name.parse::<http::HeaderName>() {
        Ok(lower) if name.len() <= 128 => lower,
        _ => return Err(Invalid::new(param, "is not a header name of 1 to 128 characters")),
    };
    let lower = lower.as_str();
    if RESERVED_NAMES.contains(&lower) || RESERVED_PREFIXES.iter().any(|p| lower.starts_with(p)) {
        return Err(Invalid::new(param, "is reserved and cannot be set"));
    }
    Ok(())
}

impl fmt::Debug for CustomHeaders {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown().fmt(f)
    }
}
