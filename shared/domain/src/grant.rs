//! What a request has to be given first, for a while: an OAuth2 token, or the keys of a role.

use std::time::Duration;

use crate::Time;
use crate::exchange::{NoAnswer, Reply};
use crate::time::{DAY, MINUTE};

#[derive(Clone, Debug)]
pub struct Grant<T> {
    pub value: T,
    pub kept_until: Time,
}

impl<T> Grant<T> {
    /// It is given up a minute early, or a fifth of a short life, so that it does not end on its way.
    pub fn new(value: T, asked_at: Time, lifetime: Duration) -> Self {
        let lifetime = lifetime.min(DAY);
        Self { value, kept_until: asked_at + (lifetime - MINUTE.min(lifetime / 5)) }
    }
}

/// Why there is no grant, for the endpoint's owner. It holds no credential.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal(pub String);

impl From<Refusal> for Reply {
    fn from(Refusal(detail): Refusal) -> Self {
        Self::Unanswered { reason: NoAnswer::Authentication, detail }
    }
}
