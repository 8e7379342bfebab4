//! Keeps a request's permit in step with the memory that its body and its answer hold.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use hookferry_embedded::shares::Amount;
use hookferry_web::{ApiError, MAX_BODY_BYTES};
use tokio::time::{Instant, timeout_at};

use super::budget::Permit;

/// How long a body's declared length stays reserved. The reservation lets a burst of large bodies
/// finish one after another. After this time, a slow client holds only what it has sent.
const RESERVED_FOR: Duration = Duration::from_secs(1);

/// Reads a body into memory, charging `permit` for it but never less than `least_bytes`. `None` if
/// the client's share has no room for it. A broken or oversized body is left to the route to refuse.
pub async fn receive(body: Body, least_bytes: usize, permit: &mut Permit) -> Option<Body> {
    let mut reserved_until = body.size_hint().exact().map(|_| Instant::now() + RESERVED_FOR);
    let (mut chunks, mut received) = (body.into_data_stream(), Vec::new());
    while received.len() <= MAX_BODY_BYTES {
        let next = match reserved_until {
            Some(deadline) => timeout_at(deadline, chunks.next()).await,
            None => Ok(chunks.next().await),
        };
        match next {
            Ok(Some(Ok(chunk))) => received.extend_from_slice(&chunk),
            Ok(Some(Err(error))) => {
                return Some(Body::from_stream(stream::iter([Err::<Bytes, _>(error)])));
            }
            Ok(None) => break,
            Err(_elapsed) => reserved_until = None,
        }
        if reserved_until.is_none() && !permit.resize(received.len().max(least_bytes)) {
            return None;
        }
    }
    Some(received.into())
}

/// Makes a large answer keep its request's permit until the answer has been written. Otherwise a
/// client that never reads could leave one in memory on every connection.
pub async fn hold_until_sent(response: Response, permit: Permit) -> Response {
    let bytes = response.body().size_hint().exact().unwrap_or(0);
    if Amount::one(bytes as usize).bytes == 0 {
        return response;
    }
    let (head, body) = response.into_parts();
    let Ok(bytes) = to_bytes(body, usize::MAX).await else {
        return ApiError::internal().into_response();
    };
    Response::from_parts(head, Bytes::from_owner(HeldAnswer { bytes, _permit: permit }).into())
}

struct HeldAnswer {
    bytes: Bytes,
    _permit: Permit,
}

impl AsRef<[u8]> for HeldAnswer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
