/// Something went wrong on our side. A receiver's failure is never a fault.
///
/// The texts reach logs, so they hold no payloads or secrets.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    /// Throttled, timed out, disk full: trying again may work. The call may have taken effect.
    #[error("{service} is unavailable: {cause}")]
    Unavailable { service: &'static str, cause: String },
    /// Refused as malformed or forbidden: trying again will not work until someone steps in.
    #[error("{service} refused the call: {cause}")]
    Refused { service: &'static str, cause: String },
    /// A stored record or a message is damaged, or in a newer format.
    #[error("cannot read {what}: {cause}")]
    Unreadable { what: String, cause: String },
}

impl Fault {
    pub fn unavailable(service: &'static str, cause: impl ToString) -> Self {
        Self::Unavailable { service, cause: cause.to_string() }
    }

    pub fn refused(service: &'static str, cause: impl ToString) -> Self {
        Self::Refused { service, cause: cause.to_string() }
    }

    pub fn unreadable(what: impl ToString, cause: impl ToString) -> Self {
        Self::Unreadable { what: what.to_string(), cause: cause.to_string() }
    }

    /// Says where JSON could not be read without quoting it, as serde's own message would.
    pub fn unreadable_json(what: impl ToString, error: &serde_json::Error) -> Self {
        Self::unreadable(what, format!("{:?} error at column {}", error.classify(), error.column()))
    }
}
