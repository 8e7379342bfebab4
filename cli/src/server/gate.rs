//! Refuses what the server cannot take now, with 503 and `Retry-After`, before it costs memory.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use futures::StreamExt;
use hookferry_embedded::Database;
use hookferry_web::{ApiError, MAX_BODY_BYTES};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

/// For the bodies of all requests under way. Storing a body takes a few copies of it.
const BUDGET_BYTES: usize = 8 << 20;
/// A burst waits this long for the budget, its bodies unread, before it counts as overload.
const PATIENCE: Duration = Duration::from_secs(2);
/// Every request counts as this much at least, which also bounds their number.
const REQUEST_BYTES: usize = 16 << 10;
/// A hundred events are a hundred writes under way, however short they are.
const BATCH_BYTES: usize = 256 << 10;
/// For sending the body and being answered, as behind API Gateway.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Gate {
    database: Arc<Database>,
    budget: Arc<Semaphore>,
    draining: AtomicBool,
}

impl Gate {
    pub fn new(database: Arc<Database>) -> Arc<Self> {
        let budget = Arc::new(Semaphore::new(BUDGET_BYTES));
        Arc::new(Self { database, budget, draining: AtomicBool::new(false) })
    }

    pub fn start_draining(&self) {
        self.draining.store(true, Ordering::Relaxed);
    }

    pub async fn admit(State(gate): State<Arc<Self>>, request: Request, next: Next) -> Response {
        let least_bytes = match request.uri().path() {
            // These are how people find out that the others are being refused.
            "/healthz" | "/metrics" => return next.run(request).await,
            "/readyz" if !gate.database.is_writable() => return refusal(),
            "/v1/events/batch" => BATCH_BYTES,
            _ => REQUEST_BYTES,
        };
        if gate.draining.load(Ordering::Relaxed) {
            return refusal();
        }
        let declared = request.body().size_hint().exact();
        let bytes = declared.unwrap_or(0).clamp(least_bytes as u64, MAX_BODY_BYTES as u64);
        let turn = gate.budget.clone().acquire_many_owned(bytes as u32);
        let Ok(Ok(permit)) = timeout(PATIENCE, turn).await else { return refusal() };
        let share = Arc::new(Share(Mutex::new(Some(permit))));
        let request = match declared {
            Some(_) => request,
            None => request.map(|body| share.clone().meter(body)),
        };
        match timeout(REQUEST_TIMEOUT, next.run(request)).await {
            Ok(response) if share.is_held() => response,
            _ => refusal(),
        }
    }
}

fn refusal() -> Response {
    ApiError::overloaded().into_response()
}

/// A request's part of the budget, or nothing once it has asked for more than is left.
struct Share(Mutex<Option<OwnedSemaphorePermit>>);

impl Share {
    /// Charges a body of unknown length as it arrives, and ends it if the budget runs out.
    fn meter(self: Arc<Self>, body: Body) -> Body {
        let mut received = 0;
        Body::from_stream(body.into_data_stream().map(move |chunk| {
            let chunk = chunk?;
            received += chunk.len();
            self.grow_to(received).then_some(chunk).ok_or_else(|| axum::Error::new("overloaded"))
        }))
    }

    fn grow_to(&self, bytes: usize) -> bool {
        let mut held = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        *held = held.take().and_then(|mut permit| {
            let more = bytes.saturating_sub(permit.num_permits()) as u32;
            permit.merge(permit.semaphore().clone().try_acquire_many_owned(more).ok()?);
            Some(permit)
        });
        held.is_some()
    }

    fn is_held(&self) -> bool {
        self.0.lock().is_ok_and(|held| held.is_some())
    }
}
