//! Helpers for JSON that must stay as it was written.

use std::fmt;

use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

use crate::{Invalid, check_count};

/// Of an event's data, a schema and an example. Many parsers stop at 128 levels, and each of these is
/// put within a few more.
pub const MAX_DEPTH: usize = 100;

/// A JSON value as its author's text: key order, spacing, escapes and digits untouched.
#[derive(Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RawJson(Box<RawValue>);

impl RawJson {
    pub fn of(value: &impl Serialize) -> Self {
        Self(serde_json::value::to_raw_value(value).expect("plain data can be written as JSON"))
    }

    /// `None` unless the bytes are one JSON value.
    pub fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        RawValue::from_string(String::from_utf8(bytes).ok()?).ok().map(Self)
    }

    pub fn null() -> Self {
        Self(RawValue::NULL.to_owned())
    }

    pub fn text(&self) -> &str {
        self.0.get()
    }

    /// How deep its arrays and objects go; `[]` is one level.
    pub fn depth(&self) -> usize {
        let (mut depth, mut deepest, mut in_string) = (0, 0, false);
        let mut bytes = self.text().bytes();
        while let Some(byte) = bytes.next() {
            match byte {
                b'"' => in_string = !in_string,
                b'\\' => drop(bytes.next()),
                b'[' | b'{' if !in_string => {
                    depth += 1;
                    deepest = deepest.max(depth);
                }
                b']' | b'}' if !in_string => depth -= 1,
                _ => {}
            }
        }
        deepest
    }

    pub fn check_depth(&self, param: &str) -> Result<(), Invalid> {
        // Counting brackets is many times quicker than following them, and nearly always enough.
        if memchr::memchr2_iter(b'[', b'{', self.text().as_bytes()).nth(MAX_DEPTH).is_none() {
            return Ok(());
        }
        check_count(param, self.depth(), 0..=MAX_DEPTH, "levels of nesting")
    }

    /// An object's members in their order, repeated names included. `None` for any other value.
    pub(crate) fn members(&self) -> Option<Vec<(String, Self)>> {
        struct Members;

        impl<'de> Visitor<'de> for Members {
            type Value = Vec<(String, RawJson)>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect()
            }
        }

        self.0.deserialize_map(Members).ok()
    }
}

impl PartialEq for RawJson {
    fn eq(&self, other: &Self) -> bool {
        self.text() == other.text()
    }
}

/// Shows only the size, because this is how payloads are held.
impl fmt::Debug for RawJson {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RawJson({} bytes)", self.text().len())
    }
}

impl utoipa::PartialSchema for RawJson {
    fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::Schema> {
        serde_json::Value::schema()
    }
}

impl utoipa::ToSchema for RawJson {}

/// Reads well-formed JSON, even where Rust cannot hold a value as written. Half a surrogate pair
/// (text cut inside an emoji) reads as U+FFFD, and a number such as `1e999` as the nearest float.
pub(crate) fn read_nearest<T: DeserializeOwned>(json: &str) -> serde_json::Result<T> {
    serde_json::from_str(json).or_else(|_| serde_json::from_str(&nearest(json)))
}

fn nearest(mut json: &str) -> String {
    let (mut mended, mut in_string) = (String::with_capacity(json.len()), false);
    while let Some(first) = json.chars().next() {
        let (length, stand_in) = match first {
            '\\' => match (escaped_unit(json), json.get(6..).and_then(escaped_unit)) {
                (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
                (Some(0xD800..=0xDFFF), _) => (6, Some("\u{fffd}")),
                _ => (2, None),
            },
            '0'..='9' if !in_string => {
                let length = json.find(|c| !"0123456789.eE+-".contains(c)).unwrap_or(json.len());
                let too_large = json[..length].parse().is_ok_and(f64::is_infinite);
                (length, too_large.then_some("1.7976931348623157e308"))
            }
            other => (other.len_utf8(), None),
        };
        in_string ^= first == '"';
        let (token, rest) = json.split_at(length);
        mended.push_str(stand_in.unwrap_or(token));
        json = rest;
    }
    mended
}

/// The UTF-16 unit of the `\uXXXX` that `json` starts with.
fn escaped_unit(json: &str) -> Option<u16> {
    u16::from_str_radix(json.strip_prefix("\\u")?.get(..4)?, 16).ok()
}

/// With `#[serde(default)]`, tells a field that is `null` (`Some(None)`) from one that is absent.
pub fn present<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

/// For `skip_serializing_if`: records are billed by size, so usual values are left out.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
