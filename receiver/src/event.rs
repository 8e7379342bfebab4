//! The body of a webhook, and the time that orders it.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

/// The body of a webhook. By default `data` stays the publisher's own JSON text, digits and all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event<Data = Box<RawValue>> {
    /// Such as `order.paid`.
    #[serde(rename = "type")]
    pub event_type: String,
    /// When the event occurred. Order events by this, never by arrival.
    pub timestamp: OccurredAt,
    /// What the publisher sent.
    pub data: Data,
}

/// An RFC 3339 time that compares by the instant it names, to any number of digits.
///
/// Comparing the texts would go wrong, because publishers choose how many digits to send:
///
/// ```
/// use hookferry_receiver::OccurredAt;
///
/// let at = |text: &str| text.parse::<OccurredAt>().unwrap();
/// assert!(at("2026-01-31T09:30:00Z") < at("2026-01-31T09:30:00.5Z"));
/// assert_eq!(at("2026-01-31T09:30:00.500Z"), at("2026-01-31T10:30:00.5+01:00"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OccurredAt {
    second: jiff::Timestamp,
    /// Without trailing zeros, such digits sort as text just as they do as numbers.
    fraction: String,
}

/// A text that is not an RFC 3339 time with an offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the timestamp is not an RFC 3339 time such as 2026-01-31T09:30:00Z")]
#[non_exhaustive]
pub struct TimestampError;

impl FromStr for OccurredAt {
    type Err = TimestampError;

    fn from_str(text: &str) -> Result<Self, TimestampError> {
        // The fraction is set aside because `jiff` stops at nine digits.
        let (clock, rest) = text.split_once('.').unwrap_or((text, ""));
        let (digits, offset) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let second: jiff::Timestamp =
            format!("{clock}{offset}").parse().map_err(|_| TimestampError)?;
        if second.subsec_nanosecond() != 0 || digits.is_empty() && text.contains('.') {
            return Err(TimestampError);
        }
        Ok(Self { second, fraction: digits.trim_end_matches('0').to_owned() })
    }
}

impl fmt::Display for OccurredAt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dot = if self.fraction.is_empty() { "" } else { "." };
        write!(f, "{}{dot}{}Z", self.second.strftime("%Y-%m-%dT%H:%M:%S"), self.fraction)
    }
}

impl Serialize for OccurredAt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for OccurredAt {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}
