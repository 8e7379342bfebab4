//! Preparing a leased delivery's request, and transporting it.

use std::convert::Infallible;
use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, join, select};
use hookferry_domain::Time;
use hookferry_domain::exchange::Exchange;
use hookferry_domain::health::{InFlight, SLOW_AFTER};
use hookferry_domain::request::{self, Outgoing};
use hookferry_ports::{Fault, Metric};

use crate::Attempts;
use crate::lease::Leased;

/// Sockets are free again as soon as other requests end.
const WAIT_AFTER_SHORTAGE: Duration = Duration::from_secs(2);

const WAIT_TO_WRITE_AGAIN: Duration = Duration::from_millis(200);

pub(crate) enum Sent {
    Made(Exchange),
    /// Nothing has reached the receiver, and nothing may before this time.
    NotBefore(Time),
}

impl Attempts {
    pub(crate) async fn send(&self, leased: &Leased, message: Outgoing) -> Result<Sent, Fault> {
        let (core, target) = (&self.core, &leased.target);
        if let Some(due) = self.reason_to_wait(leased).await? {
            return Ok(Sent::NotBefore(due));
        }
        let prepared = request::prepare(&target.endpoint, &target.policy, message, core.now());
        let transport = pin!(core.transport(&*self.sender, prepared));
        let beside = pin!(join(self.record_if_slow(leased), core.sideline_if_slow(target)));
        let transported = match select(transport, beside).await {
            Either::Left((transported, _)) => transported,
            Either::Right(((never, ()), _)) => match never {},
        };
        Ok(transported.map(Sent::Made).unwrap_or_else(|shortage| {
            let (organization_id, webhook_id) = (&target.org.id, target.endpoint.id);
            tracing::warn!(%organization_id, %webhook_id, %shortage, "a request is put off");
            core.metrics.count(Metric::JobFaults);
            Sent::NotBefore(core.now() + WAIT_AFTER_SHORTAGE)
        }))
    }

    /// When to come back, if the rate limit or a lease that was slow to take forbids sending now.
    async fn reason_to_wait(&self, leased: &Leased) -> Result<Option<Time>, Fault> {
        let (core, Leased { lease, target, .. }) = (&self.core, leased);
        if let Some(limit) = target.endpoint.rate_limit_per_second
            && !core.may_send(target, lease.attempt.time()).await?
        {
            core.metrics.count(Metric::AttemptsDeferred);
            return core.store.take_turn(&target.org, &target.endpoint, limit).await.map(Some);
        }
        let now = core.now();
        Ok((!lease.leaves_time_to_send(now)).then_some(now))
    }

    /// Runs beside the request, and is dropped when that ends. A pause waits for what it records.
    async fn record_if_slow(&self, leased: &Leased) -> Infallible {
        let (core, Leased { lease, target, .. }) = (&self.core, leased);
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
