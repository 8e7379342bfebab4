//! The axum extractor.

use axum_core::extract::rejection::BytesRejection;
use axum_core::extract::{FromRef, FromRequest, Request};
use axum_core::response::{IntoResponse, Response};
use bytes::Bytes;
use http::StatusCode;
use serde::de::DeserializeOwned;

use crate::{Event, Verifier, VerifyError};

/// A request whose signature has been verified by the [`Verifier`] in the router's state.
///
/// `Payload` is the type of the whole body: an [`Event`], or your own type for events that are
/// published with `envelope: false`. It reads the body, so it is the handler's last argument.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Webhook<Payload = Event> {
    /// The event's id. It is the same on every retry and replay, so drop repeats by it.
    pub id: String,
    /// The body, parsed.
    pub payload: Payload,
    /// The body as it was signed, to store.
    pub body: Bytes,
}

/// Why [`Webhook`] turned a request away. The answer's text says so, for the sender's attempt log.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Rejection {
    /// The body is over axum's limit (413) or was cut off (400).
    #[error(transparent)]
    Unreadable(#[from] BytesRejection),
    /// The request is not signed with a trusted secret, or is not recent (401).
    #[error(transparent)]
    Unverified(#[from] VerifyError),
    /// The request is genuine, but its body is not a `Payload` (422).
    #[error("the body is not what this receiver expects: {0}")]
    Unexpected(#[from] serde_json::Error),
}

impl<State, Payload> FromRequest<State> for Webhook<Payload>
where
    State: Send + Sync,
    Verifier: FromRef<State>,
    Payload: DeserializeOwned,
{
    type Rejection = Rejection;

    async fn from_request(request: Request, state: &State) -> Result<Self, Rejection> {
        let headers = request.headers().clone();
        let body = Bytes::from_request(request, state).await?;
        let verified = Verifier::from_ref(state).verify(&headers, &body)?;
        Ok(Self { id: verified.id, payload: serde_json::from_slice(&body)?, body })
    }
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let status = match &self {
            Self::Unreadable(rejection) => rejection.status(),
            Self::Unverified(_) => StatusCode::UNAUTHORIZED,
            Self::Unexpected(_) => StatusCode::UNPROCESSABLE_ENTITY,
        };
        (status, self.to_string()).into_response()
    }
}
