//! Writing down how an attempt went.

use std::time::Duration;

use hookferry_domain::attempt::Attempt;
use hookferry_domain::delivery::{Delivery, Lease, Work};
use hookferry_ports::{Effect, Fault, Metric};
use hookferry_service::{TRAIL, Target};
use hookferry_store::{AttemptKey, Log, ResponseBody, Stored, Transaction};

use crate::Attempts;
use crate::lease::Leased;

/// A request whose attempt is not logged will be sent again, so that write is worth insisting on.
const WAITS_BETWEEN_TRIES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(500), Duration::from_millis(2_000)];

impl Attempts {
    /// Logs the attempt and records its outcome. `None` if the delivery has been erased meanwhile.
    pub(crate) async fn settle(
        &self,
        leased: Leased,
        attempt: &Attempt,
        body: Option<String>,
    ) -> Result<Option<Stored<Delivery>>, Fault> {
        let Leased { lease, target, delivery } = leased;
        self.observe(&target, attempt);
        let body = ResponseBody::of(attempt, body);
        self.insist(|| {
            let log = self.log_effects(&target, attempt, body.as_ref());
            self.record(log, &target, delivery.clone(), &lease.work, attempt, body.as_ref())
        })
        .await
    }

    /// Returns the response body as it was stored.
    pub(crate) async fn log_attempt(
        &self,
        target: &Target,
        attempt: &Attempt,
        body: Option<String>,
    ) -> Result<Option<ResponseBody>, Fault> {
        self.observe(target, attempt);
        let body = ResponseBody::of(attempt, body);
        self.insist(|| self.core.apply(self.log_effects(target, attempt, body.as_ref()))).await?;
        Ok(body)
    }

    async fn insist<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        write: impl Fn() -> F,
    ) -> Result<T, Fault> {
        let mut waits = WAITS_BETWEEN_TRIES.into_iter();
        loop {
            match write().await {
                Ok(written) => return Ok(written),
                Err(fault) => self.core.clock.sleep(waits.next().ok_or(fault)?).await,
            }
        }
    }

    /// The attempt that was made under `lease`, if its worker lived to log it.
    pub(crate) async fn find_logged(
        &self,
        target: &Target,
        lease: &Lease,
    ) -> Result<Option<(Attempt, Option<ResponseBody>)>, Fault> {
        let (store, org) = (&self.core.store, &target.org);
        let Some(attempt) =
            store.find_attempts(org, target.endpoint.id, &[lease.attempt]).await?.pop()
        else {
            return Ok(None);
        };
        let body = store.get(org, &(attempt.event, attempt.id)).await?;
        Ok(Some((attempt, body.map(|body| body.value))))
    }

    /// A response may quote a payload, so its body goes if any of the attempt's deliveries, as they are
    /// after recording it, is gone or erased.
    pub(crate) async fn discard_body_if_erased(
        &self,
        target: &Target,
        attempt: &Attempt,
        deliveries: &[Option<Stored<Delivery>>],
    ) -> Result<(), Fault> {
        if deliveries.iter().all(|it| it.as_ref().is_some_and(|it| !it.payload_erased)) {
            return Ok(());
        }
        self.core.store.discard::<ResponseBody>(&target.org, &[(attempt.event, attempt.id)]).await
    }

    /// Finishes for a worker that died. If that worker logged its attempt, the request is not repeated.
    pub(crate) async fn settle_abandoned(
        &self,
        leased: Leased,
    ) -> Result<Option<Stored<Delivery>>, Fault> {
        let Leased { lease, target, delivery } = leased;
        if let Some((attempt, body)) = self.find_logged(&target, &lease).await? {
            let (work, body) = (&lease.work, body.as_ref());
            return self.record(Vec::new(), &target, delivery, work, &attempt, body).await;
        }
        let release = |delivery: &mut Delivery| _ = delivery.release(lease.attempt);
        Ok(self
            .core
            .update_delivery(&target.org, delivery, release)
            .await?
            .map(|(delivery, ())| delivery))
    }

    /// The body goes first, since a logged attempt says that it has one.
    fn log_effects(
        &self,
        target: &Target,
        attempt: &Attempt,
        body: Option<&ResponseBody>,
    ) -> Vec<Effect> {
        let (store, org) = (&self.core.store, &target.org);
        let key =
            AttemptKey { endpoint: target.endpoint.id, log: Log::of(attempt), attempt: attempt.id };
        let body = body.map(|body| store.putting(org, &(attempt.event, attempt.id), body));
        body.into_iter()
            .chain([store.putting(org, &key, attempt)])
            .map(Transaction::into_effect)
            .collect()
    }

    /// Applies the effects of `log`, and then records the outcome.
    async fn record(
        &self,
        log: Vec<Effect>,
        target: &Target,
        delivery: Stored<Delivery>,
        work: &Work,
        attempt: &Attempt,
        body: Option<&ResponseBody>,
    ) -> Result<Option<Stored<Delivery>>, Fault> {
        let core = &self.core;
        let (text, chance) = (body.map(|body| body.text.as_str()), core.random.fraction());
        let record = |delivery: &mut Delivery| {
            delivery.record(work, attempt, text, chance, target.at(core.now()))
        };
        let recorded = core.update_delivery_after(log, &target.org, delivery, record).await?;
        let delivery = recorded.map(|(delivery, ())| delivery);
        if body.is_some() {
            self.discard_body_if_erased(target, attempt, std::slice::from_ref(&delivery)).await?;
        }
        Ok(delivery)
    }

    fn observe(&self, target: &Target, attempt: &Attempt) {
        macro_rules! trail {
            ($level:ident, $message:literal) => {
                tracing::$level!(
                    target: TRAIL,
                    organization_id = %target.org.id,
                    webhook_id = %target.endpoint.id,
                    event_id = %attempt.event,
                    outcome = %attempt.outcome,
                    duration_ms = attempt.duration_ms,
                    $message
                )
            };
        }
        if attempt.outcome.is_success() {
            self.core.metrics.count(Metric::AttemptsDelivered);
            trail!(info, "delivered");
        } else {
            self.core.metrics.count(Metric::AttemptsFailed);
            trail!(warn, "attempt failed");
        }
    }
}
