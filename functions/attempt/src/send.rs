//! Preparing a leased delivery's request, and transporting it.

use std::convert::Infallible;
use std::ops::ControlFlow::{Break, Continue};
use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, join, select};
use hookferry_domain::Time;
use hookferry_domain::delivery::Lease;
use hookferry_domain::exchange::Exchange;
use hookferry_domain::health::{InFlight, SLOW_AFTER};
use hookferry_domain::request::{self, Outgoing};
use hookferry_ports::{Fault, Metric};
use hookferry_service::Target;

use crate::Attempts;
use crate::spans::Spans;

/// Sockets are free again as soon as other requests end.
const WAIT_AFTER_SHORTAGE: Duration = Duration::from_secs(2);

const WAIT_TO_WRITE_AGAIN: Duration = Duration::from_millis(200);

pub(crate) enum Sent {
    Made(Exchange),
    Not(PutOff),
}

/// Nothing has reached the receiver, and nothing may before `due`.
pub(crate) struct PutOff {
    pub due: Time,
    /// `due` is a turn under the rate limit.
    pub is_turn: bool,
}

impl Attempts {
    pub(crate) async fn send(
        &self,
        target: &Target,
        lease: &Lease,
        message: Outgoing,
    ) -> Result<Sent, Fault> {
        let core = &self.core;
        let mut spans = core.tracer.as_deref().map(|tracer| Spans::of(tracer, target, &message));
        // Before the rate limit's gate, which lets a request start only within the same second.
        let mut message = match core.transform(target, message).await {
            Ok(Continue(message)) => message,
            Ok(Break(unsent)) => {
                if let Some(mut spans) = spans {
                    spans.start();
                    spans.end(&unsent);
                }
                return Ok(Sent::Made(unsent));
            }
            Err(shortage) => return Ok(self.put_off_for(&shortage, target)),
        };
        if let Some(put_off) = self.reason_to_wait(target, lease).await? {
            return Ok(Sent::Not(put_off));
        }
        // A queue's message has room for only ten attributes.
        let span =
            spans.as_mut().map(|spans| spans.start()).filter(|_| target.endpoint.url.is_some());
        message.headers.extend(span.map(|span| ("traceparent", span.to_string())));
        let prepared = request::prepare(&target.endpoint, &target.policy, message, core.now())
            .map_err(|invalid| Fault::unreadable("an attempt", invalid))?;
        let transport = pin!(core.transport(&*self.sender, target, prepared));
        let beside = pin!(join(self.record_if_slow(target, lease), core.sideline_if_slow(target)));
        let transported = match select(transport, beside).await {
            Either::Left((transported, _)) => transported,
            Either::Right(((never, ()), _)) => match never {},
        };
        if let (Some(spans), Ok(exchange)) = (spans, &transported) {
            spans.end(exchange);
        }
        Ok(transported
            .map(Sent::Made)
            .unwrap_or_else(|shortage| self.put_off_for(&shortage, target)))
    }

    fn put_off_for(&self, shortage: &Fault, target: &Target) -> Sent {
        let (organization_id, webhook_id) = (&target.org.id, target.endpoint.id);
        tracing::warn!(%organization_id, %webhook_id, %shortage, "a request is put off");
        self.core.metrics.count(Metric::JobFaults);
        Sent::Not(PutOff { due: self.core.now() + WAIT_AFTER_SHORTAGE, is_turn: false })
    }

    /// When to come back, if a new stop, the rate limit or a lease that was slow to take forbids sending now.
    async fn reason_to_wait(
        &self,
        target: &Target,
        lease: &Lease,
    ) -> Result<Option<PutOff>, Fault> {
        let core = &self.core;
        // A cancellation or a halt may have been acknowledged while the lease was written.
        let is_stopped = core
            .target(&target.org, target.endpoint.id)
            .await?
            .is_some_and(|latest| latest.stops != target.stops);
        // The gate comes last, since its leave is only for the present second.
        if let Some(limit) = target.endpoint.rate_limit_per_second.filter(|_| !is_stopped)
            && !core.may_send(target, lease.attempt.time()).await?
        {
            core.metrics.count(Metric::AttemptsDeferred);
            let due = core.store.take_turn(&target.org, &target.endpoint, limit).await?;
            return Ok(Some(PutOff { due, is_turn: true }));
        }
        let now = core.now();
        Ok((is_stopped || !lease.leaves_time_to_send(now))
            .then_some(PutOff { due: now, is_turn: false }))
    }

    /// Runs beside the request, and is dropped when that ends. A pause waits for what it records.
    async fn record_if_slow(&self, target: &Target, lease: &Lease) -> Infallible {
        let core = &self.core;
        if target.policy.records_slow_attempts() {
            core.clock.sleep(SLOW_AFTER).await;
            let (id, slow) = (
                (target.endpoint.id, lease.attempt),
                InFlight { attempt: lease.attempt, until: lease.until },
            );
            while core.store.put(&target.org, &id, &slow).await.is_err() {
                core.clock.sleep(WAIT_TO_WRITE_AGAIN).await;
            }
        }
        std::future::pending().await
    }
}
