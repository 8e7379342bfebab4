//! Reading an endpoint's health, and prompting a look at it.

use std::time::Duration;

use hookferry_domain::health::Health;
use hookferry_domain::{EndpointId, OrgRef};
use hookferry_ports::{Fault, HealthJob, Job};
use hookferry_store::Stored;

use crate::{Core, lock};

/// Long enough for one look to cover a burst, and for attempts that started together to be logged.
const PROMPT_DELAY: Duration = Duration::from_secs(1);

impl Core {
    pub async fn health(
        &self,
        org: &OrgRef,
        endpoint: EndpointId,
    ) -> Result<Stored<Health>, Fault> {
        let stored = self.store.get(org, &endpoint).await?;
        Ok(stored.unwrap_or_else(|| Stored::unwritten(org, &endpoint, Health::default())))
    }

    /// Makes sure that a look at the endpoint's health starts after this call.
    pub async fn prompt_health(&self, org: &OrgRef, endpoint: EndpointId) -> Result<(), Fault> {
        let now = self.now();
        let arrives_at = now + PROMPT_DELAY;
        let under_way = |earlier: &_| now < *earlier && *earlier <= arrives_at;
        if lock(&self.health_prompts).get(&endpoint).is_some_and(under_way) {
            return Ok(());
        }
        self.enqueue(Job::Health(HealthJob { org: org.clone(), endpoint }), PROMPT_DELAY).await?;
        let mut prompts = lock(&self.health_prompts);
        prompts.retain(|_, earlier| now < *earlier);
        prompts.insert(endpoint, arrives_at);
        Ok(())
    }
}
