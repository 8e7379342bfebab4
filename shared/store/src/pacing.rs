//! The two counters behind an endpoint's rate limit; see [`hookferry_domain::pacing`].

use hookferry_domain::endpoint::Endpoint;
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
    ///
    /// A pause that ends retries ends the deliveries in line too, so each retry epoch has its own line.
    pub async fn take_turn(
        &self,
        org: &OrgRef,
        endpoint: &Endpoint,
        limit: u32,
    ) -> Result<Time, Fault> {
        let now = self.clock.now();
        let line = match endpoint.retry_epoch {
            0 => format!("line/{limit}"),
            epoch => format!("line/{limit}/{epoch}"),
        };
        let key = Collection::Pacing(endpoint.id).key(org, Ulid::nil(), line);
        let turn = self.table.add(&key, 1, pacing::turns_gone(limit, now), (now + DAY).seconds());
        Ok(pacing::time_of_turn(turn.await?, limit))
    }
}
