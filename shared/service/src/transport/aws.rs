//! The trip to a queue, a bus or a bucket: the role, the look at the bus, and the calls.

use std::sync::OnceLock;

use hookferry_destinations::{
    AwsSettings, Call, Keys, NotAssumed, denies_keys, describe_bus, read_missing_bus,
};
use hookferry_domain::EventId;
use hookferry_domain::aws::{Access, AwsDestination, Role, decoy_external_id, external_id};
use hookferry_domain::exchange::{NoAnswer, Reply};
use hookferry_domain::grant::{Grant, Refusal};
use hookferry_ports::Fault;

use super::Trip;
use super::grants::{Grants, Lack};

/// What AWS has answered. STS takes 600 calls a second for all customers together, so its refusals are kept too.
#[derive(Default)]
pub(super) struct Known {
    own_account: OnceLock<String>,
    role_keys: Grants<Role, Result<Keys, Refusal>>,
    missing_buses: Grants<AwsDestination, Option<Reply>>,
}

impl From<NotAssumed> for Lack {
    fn from(not_assumed: NotAssumed) -> Self {
        match not_assumed {
            NotAssumed::Refused(refusal) => refusal.into(),
            NotAssumed::Ours(problem) => Fault::unavailable("STS", problem).into(),
        }
    }
}

impl Trip<'_> {
    /// If the reply is a failure, `arrived` gets the events that a bus took all the same.
    pub(super) async fn call_aws(
        &self,
        calls: Vec<Call>,
        access: &Access,
        is_test: bool,
        arrived: &mut Vec<EventId>,
    ) -> Result<Reply, Lack> {
        self.sender.aws().check_sending()?;
        let (transport, role) = match access {
            Access::Keys(keys) => {
                return self.call_with(calls, &keys.into(), is_test, arrived).await;
            }
            Access::Role(role) => (self.transport, role),
        };
        let keeper = transport.granted.aws.role_keys.keeper(self.target.endpoint.id, role);
        if is_test {
            keeper.forget();
        }
        let taken = keeper.take(&*transport.clock, self.deadline, self.grant_of(role)).await?;
        let keys = taken.value.clone()?;
        self.keep_to_rate_limit().await?;
        let reply = self.call_with(calls, &keys, is_test, arrived).await?;
        if denies_keys(&reply) {
            keeper.doubt(&taken);
        }
        Ok(reply)
    }

    async fn call_with(
        &self,
        calls: Vec<Call>,
        keys: &Keys,
        is_test: bool,
        arrived: &mut Vec<EventId>,
    ) -> Result<Reply, Lack> {
        if let Some(missing) = self.missing_bus(keys, is_test).await? {
            return Ok(missing);
        }
        let (mut success, mut failure) = (None, None);
        for call in calls {
            let asked = call.asked();
            let request =
                call.signed(keys, self.sender.aws(), self.transport.now(), self.time_left())?;
            let reply = match self.send(request).await {
                // A shortage is no attempt, and the next would put what has arrived on the bus again.
                Err(shortage) if !arrived.is_empty() => {
                    Reply::Unanswered { reason: NoAnswer::Connection, detail: shortage.to_string() }
                }
                sent => sent?,
            };
            let judged = asked.judge(reply);
            arrived.extend(judged.arrived);
            match judged.reply.outcome().is_success() {
                true => success = Some(judged.reply),
                false => failure = Some(judged.reply),
            }
            if !judged.goes_on {
                break;
            }
        }
        if failure.is_none() {
            arrived.clear();
        }
        Ok(failure.or(success).expect("a parcel has a call"))
    }

    /// The reply for a bus that does not exist.
    async fn missing_bus(&self, keys: &Keys, is_test: bool) -> Result<Option<Reply>, Lack> {
        let (transport, endpoint) = (self.transport, &self.target.endpoint);
        let Some((bus, call)) =
            endpoint.aws.as_deref().and_then(|it| Some((it, describe_bus(it)?)))
        else {
            return Ok(None);
        };
        let keeper = transport.granted.aws.missing_buses.keeper(endpoint.id, bus);
        if is_test {
            keeper.forget();
        }
        let ask = async {
            // A question that hangs has to leave the events their time.
            let (asked_at, timeout) = (transport.now(), self.time_left() / 3);
            let request = call.signed(keys, self.sender.aws(), asked_at, timeout)?;
            Ok(read_missing_bus(self.sender.send(request).await?, asked_at))
        };
        Ok(keeper.take(&*transport.clock, self.deadline, ask).await?.value)
    }

    async fn grant_of(&self, role: &Role) -> Result<Grant<Result<Keys, Refusal>>, Lack> {
        let asked_at = self.transport.now();
        match self.assume(role).await {
            Ok(keys) => Ok(Grant::new(Ok(keys), asked_at, AwsSettings::ROLE_LIFETIME)),
            Err(Lack::Refused(refusal)) => Ok(Grant::brief(Err(refusal), asked_at)),
            Err(ours) => Err(ours),
        }
    }

    async fn assume(&self, role: &Role) -> Result<Keys, Lack> {
        let (account, org) = (self.own_account().await?, &self.target.org);
        let ask = |external_id: String| async move {
            let (aws, now) = (self.sender.aws(), self.transport.now());
            let request = aws.role_request((role, &external_id), account, now, self.deadline)?;
            Ok::<_, Lack>(self.send(request).await?)
        };
        let keys = AwsSettings::read_role_keys(&ask(external_id(org)).await?)?;
        AwsSettings::read_decoy(&ask(decoy_external_id(org)).await?)?;
        Ok(keys)
    }

    async fn own_account(&self) -> Result<&str, Lack> {
        let known = &self.transport.granted.aws.own_account;
        if let Some(account) = known.get() {
            return Ok(account);
        }
        let request = self.sender.aws().account_request(self.transport.now(), self.deadline)?;
        let account = AwsSettings::read_account(&self.send(request).await?)
            .map_err(|problem| Fault::unavailable("the service's own AWS identity", problem))?;
        Ok(known.get_or_init(|| account))
    }
}
