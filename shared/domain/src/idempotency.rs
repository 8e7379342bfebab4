//! What is remembered of a write that carried an idempotency key.

use serde::{Deserialize, Serialize};

use crate::time::{DAY, WORKER_LIFETIME};
use crate::{EventId, Invalid, Time, check_length};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IdempotencyKey(String);

impl IdempotencyKey {
    pub fn parse(param: &str, text: &str) -> Result<Self, Invalid> {
        check_length(param, text, 1..=255).map(|()| Self(text.to_owned()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remembered {
    /// A hash of the request, to tell a repeat from another use of the key.
    pub fingerprint: String,
    pub progress: Progress,
    pub expires_at: Time,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Progress {
    /// A publish needs no more than its event's id: a repeat does every step again.
    Publishing(EventId),
    Running,
    Answered {
        status: u16,
        body: String,
    },
}

impl Remembered {
    pub fn new(fingerprint: String, progress: Progress, now: Time) -> Self {
        // Once a first try has surely died, a repeat takes over.
        let lifetime = if progress == Progress::Running { WORKER_LIFETIME } else { DAY };
        Self { fingerprint, progress, expires_at: now + lifetime }
    }
}
