//! Says why no status came back.

use std::error::Error;
use std::io;

use hookferry_domain::exchange::{NoAnswer, Reply};

use crate::resolver::ResolveError;

pub(crate) fn describe(error: &reqwest::Error) -> Reply {
    let mut cause: &(dyn Error + 'static) = error;
    let reason = loop {
        match cause.downcast_ref() {
            Some(ResolveError::Failed(_)) => break NoAnswer::Dns,
            Some(ResolveError::Refused(_)) => break NoAnswer::AddressRefused,
            None if cause.is::<rustls::Error>() => break NoAnswer::Tls,
            None => {}
        }
        match cause_of(cause) {
            Some(deeper) => cause = deeper,
            None => break NoAnswer::Connection,
        }
    };
    Reply::Unanswered { reason, detail: cause.to_string() }
}

/// An `io::Error`'s `source` skips the error that it wraps, which is where rustls's errors are.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>().and_then(io::Error::get_ref) {
        Some(wrapped) => Some(wrapped),
        None => error.source(),
    }
}
