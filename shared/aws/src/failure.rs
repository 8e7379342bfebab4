//! Telling which failures may pass, and waiting out those that the SDK does not retry.

use std::error::Error;
use std::iter::successors;
use std::time::Duration;

use aws_sdk_sqs::error::{ProvideErrorMetadata, SdkError};
use hookferry_ports::{Fault, Random, SystemRandom};

/// The fault for a call that the SDK has given up on.
pub(crate) fn fault<E>(service: &'static str, error: &SdkError<E>) -> Fault
where
    E: ProvideErrorMetadata + Error + 'static,
{
    match (error.code(), error.raw_response()) {
        (Some(code), Some(response)) => {
            let cause = describe(code, error.message());
            if response.status().is_server_error() || is_passing(code) {
                Fault::unavailable(service, cause)
            } else {
                Fault::refused(service, cause)
            }
        }
        _ => {
            // Not the SDK's `DisplayErrorContext`, which prints the response and so stored values.
            let chain = successors(Some(error as &dyn Error), |&error| error.source());
            Fault::unavailable(
                service,
                chain.map(ToString::to_string).collect::<Vec<_>>().join(": "),
            )
        }
    }
}

pub(crate) fn describe(code: &str, message: Option<&str>) -> String {
    message.map_or_else(|| code.to_owned(), |message| format!("{code}: {message}"))
}

/// Whether an error code that blames the caller means only "not now".
pub(crate) fn is_passing(code: &str) -> bool {
    const STEMS: [&str; 5] =
        ["Throttl", "ThroughputExceeded", "RequestLimitExceeded", "Conflict", "InProgress"];
    STEMS.iter().any(|stem| code.contains(stem))
}

/// Pauses between tries at the rest of a batch, or at a write that met a transaction.
pub(crate) struct Backoff {
    service: &'static str,
    pauses: u32,
}

impl Backoff {
    const FIRST_PAUSE: Duration = Duration::from_millis(25);
    const MAX_PAUSES: u32 = 6;

    pub fn new(service: &'static str) -> Self {
        Self { service, pauses: 0 }
    }

    /// Waits a random while that doubles each time, or gives up, naming `cause`.
    pub async fn pause(&mut self, cause: &str) -> Result<(), Fault> {
        if self.pauses == Self::MAX_PAUSES {
            return Err(Fault::unavailable(self.service, cause));
        }
        let longest = Self::FIRST_PAUSE * 2_u32.pow(self.pauses);
        self.pauses += 1;
        tokio::time::sleep(longest.mul_f64(SystemRandom.fraction())).await;
        Ok(())
    }
}
