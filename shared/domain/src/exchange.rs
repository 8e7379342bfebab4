//! One HTTP exchange with a receiver: what is sent and what came of it.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// How much of a response body is read.
pub const MAX_RESPONSE_BYTES: usize = 16 * 1024;

/// How much of a response body a delivery and a test result keep.
pub const EXCERPT_BYTES: usize = 1024;

/// Not `Debug`: it holds the payload and credentials.
#[derive(Clone)]
pub struct Request {
    /// Without userinfo, which has become a header.
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub timeout: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Answered {
        status: u16,
        content_type: Option<String>,
        retry_after: Option<String>,
        /// What arrived in time, up to [`MAX_RESPONSE_BYTES`].
        body: Vec<u8>,
    },
    Unanswered {
        reason: NoAnswer,
        /// For people. It holds neither the URL nor anything that was sent.
        detail: String,
    },
}

/// Why no status came back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NoAnswer {
    Timeout,
    Dns,
    Connection,
    Tls,
    AddressRefused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Status(u16),
    NoAnswer(NoAnswer),
}

impl Outcome {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Status(200..=299))
    }

    /// Whether the receiver seems to have more than it can take.
    pub fn suggests_overload(self) -> bool {
        matches!(self, Self::Status(429) | Self::NoAnswer(NoAnswer::Timeout))
    }

    pub fn status(self) -> Option<u16> {
        match self {
            Self::Status(status) => Some(status),
            Self::NoAnswer(_) => None,
        }
    }

    pub fn no_answer(self) -> Option<NoAnswer> {
        match self {
            Self::Status(_) => None,
            Self::NoAnswer(reason) => Some(reason),
        }
    }
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Status(status) => return write!(f, "HTTP {status}"),
            Self::NoAnswer(NoAnswer::Timeout) => "no answer within the timeout",
            Self::NoAnswer(NoAnswer::Dns) => "the host name did not resolve",
            Self::NoAnswer(NoAnswer::Connection) => "the connection failed",
            Self::NoAnswer(NoAnswer::Tls) => "the TLS handshake failed",
            Self::NoAnswer(NoAnswer::AddressRefused) => "the address is not allowed",
        })
    }
}

impl Reply {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Answered { status, .. } => Outcome::Status(*status),
            Self::Unanswered { reason, .. } => Outcome::NoAnswer(*reason),
        }
    }

    /// The first `most` bytes of the body, if there are any and they are declared as text or
    /// not declared.
    pub fn text(&self, most: usize) -> Option<String> {
        let Self::Answered { content_type, body, .. } = self else { return None };
        (!body.is_empty() && content_type.as_deref().is_none_or(is_text))
            .then(|| String::from_utf8_lossy(&body[..body.len().min(most)]).into_owned())
    }
}

fn is_text(content_type: &str) -> bool {
    let essence = content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase();
    essence.is_empty()
        || essence.starts_with("text/")
        || ["/json", "+json", "/xml", "+xml"].iter().any(|end| essence.ends_with(end))
}
