//! Keeping to an endpoint's rate limit.

use hookferry_domain::{Time, pacing};
use hookferry_ports::Fault;

use crate::{Core, Target};

impl Core {
    /// Whether a request may start now. `true` counts against the clock second of `asked_at`.
    pub async fn may_send(&self, target: &Target, asked_at: Time) -> Result<bool, Fault> {
        let Some(limit) = target.endpoint.rate_limit_per_second else { return Ok(true) };
        let passed = self.store.pass_gate(&target.org, target.endpoint.id, limit, asked_at).await?;
        Ok(passed && pacing::may_start(asked_at.seconds(), self.now()))
    }

    /// Lets the end of a second go by, when a request could no longer start within it.
    pub async fn wait_for_gate(&self, target: &Target) {
        if target.endpoint.rate_limit_per_second.is_some() {
            self.clock.sleep(pacing::wait_before_gate(self.now())).await;
        }
    }
}
