//! The two counters behind an endpoint's rate limit; see [`hookferry_domain::pacing`].

use hookferry_domain::time::{DAY, MINUTE};
use hookferry_domain::{EndpointId, OrgRef, Time, Ulid, pacing};
use hookferry_ports::Fault;

use crate::Store;
use crate::keys::Collection;

impl Store {
    /// Whether one more request may start in the clock second of `at`.
    pub async fn pass_gate(
        &self,
        org: &OrgRef,
        endpoint: EndpointId,
        limit: u32,
        at: Time,
    ) -> Result<bool, Fault> {
        let second = at.seconds();
        let key =
            Collection::Pacing(endpoint).key(org, Ulid(second as u128), format!("gate/{second}"));
        Ok(self.table.add(&key, 1, 0, (at + MINUTE).seconds()).await? <= limit.into())
    }

    /// When a job that the gate refused is to come back.
    pub async fn join_line(
        &self,
        org: &OrgRef,
        endpoint: EndpointId,
        limit: u32,
    ) -> Result<Time, Fault> {
        let now = self.clock.now();
        let key = Collection::Pacing(endpoint).key(org, Ulid::nil(), format!("line/{limit}"));
        let place =
            self.table.add(&key, 1, pacing::line_floor(limit, now), (now + DAY).seconds()).await?;
        Ok(pacing::turn(place, limit))
    }
}
