//! Getting missed events back, testing endpoints, and looking where one should not.

use hookferry_domain::time::{DAY, MINUTE};
use hookferry_domain::{EndpointId, Time};
use serde_json::{Value, json};

use super::{Conversation, UNTIL_ANSWERED, Users, rows, text};
use crate::simulation::checks::Checked;
use crate::simulation::ledger::{Ask, AskKind};
use crate::world::Client;

/// The admin may be deleting the organization or the endpoint meanwhile.
const GONE: [u16; 2] = [401, 404];

impl Users<'_> {
    pub(super) async fn give_support(&self, tenant: usize) -> Checked {
        let Some(index) = self.some_endpoint(tenant) else { return Ok(()) };
        let endpoint = self.ledger.borrow().endpoints[index].id;
        let since = self.world.now() - self.dice.choose([DAY, self.dice.duration(DAY)]);
        match self.dice.within(0..20) {
            0..5 => self.replay(tenant, endpoint, since, self.patience()).await.map(drop),
            5..12 => self.redeliver(tenant, endpoint).await,
            12..14 => self.redeliver_in_bulk(tenant, since, self.patience()).await,
            14 => self.recover(since, self.dice.happens(0.3), self.patience()).await,
            15 => self.prune(tenant, since).await,
            16 => self.pry(tenant, endpoint).await,
            _ => {
                let route = format!("POST /v1/webhooks/{endpoint}/test");
                let body = json!({"queued": self.dice.happens(0.3)}).to_string();
                let expected = [&[200, 202, 429][..], &GONE].concat();
                self.converse(&self.client(tenant), (&route, &body), &expected, 1).await.map(drop)
            }
        }
    }

    /// By the operator's recovery, or by one replay for each endpoint. Returns when it began.
    pub async fn replay_everything(&self) -> Checked<Time> {
        let (began, endpoints) = (self.world.now(), self.ledger.borrow().endpoints.clone());
        let mut needs_recovery = self.dice.happens(0.5);
        for endpoint in endpoints.iter().filter(|endpoint| endpoint.current().is_some()) {
            needs_recovery = needs_recovery
                || !self.replay(endpoint.tenant, endpoint.id, Time::EPOCH, UNTIL_ANSWERED).await?;
        }
        if needs_recovery {
            self.recover(Time::EPOCH, false, UNTIL_ANSWERED).await?;
        }
        Ok(began)
    }

    /// Looks for the deliveries of publishes that died half way, and asks for them.
    pub async fn redeliver_unqueued(&self) -> Checked {
        let publications = self.ledger.borrow().publications.clone();
        for tenant in self.customers() {
            let own = publications.iter().filter(|it| it.tenant == tenant);
            if own.clone().all(|it| it.accepted.is_some()) {
                continue;
            }
            let client = self.client(tenant);
            let accepted = Vec::from_iter(own.filter_map(|it| Some(it.accepted?.0.to_string())));
            let listed =
                self.insist(&client, "GET /v1/events?limit=100", Value::Null, &[200]).await?;
            let ids = rows(&listed.response.json["data"]).iter().map(|event| text(&event["id"]));
            for id in Vec::from_iter(ids.filter(|id| !accepted.contains(id))) {
                let event = self
                    .insist(&client, &format!("GET /v1/events/{id}"), Value::Null, &[200])
                    .await?;
                for pending in rows(&event.response.json["deliveries"])
                    .iter()
                    .filter(|it| it["status"] == "pending")
                {
                    let path =
                        format!("/v1/webhooks/{}/deliveries/{id}", text(&pending["webhook_id"]));
                    self.world.advance(MINUTE).await;
                    self.insist(
                        &client,
                        &format!("POST {path}/redeliver"),
                        Value::Null,
                        &[202, 409],
                    )
                    .await?;
                    self.ledger.borrow_mut().unqueued.push((client.clone(), path));
                }
            }
        }
        Ok(())
    }

    pub async fn redeliver_dead_letters(&self) -> Checked {
        for tenant in self.customers() {
            self.redeliver_in_bulk(tenant, Time::EPOCH, UNTIL_ANSWERED).await?;
        }
        Ok(())
    }

    /// Every try counts as asking, since one that failed may have taken effect.
    async fn ask(
        &self,
        ask: Ask,
        (route, body): (&str, Value),
        refusals: &[u16],
        most_tries: usize,
    ) -> Checked<Value> {
        let client = self.asker(&ask);
        let expected = [&[202], refusals, &GONE].concat();
        let Conversation { response, tries, .. } =
            self.converse(&client, (route, &body.to_string()), &expected, most_tries).await?;
        let refused = usize::from(response.status / 100 == 4);
        let ask = Ask { accepted: response.status == 202, ..ask };
        self.ledger.borrow_mut().asks.extend(std::iter::repeat_n(ask, tries - refused));
        Ok(response.json)
    }

    fn asker(&self, ask: &Ask) -> Client {
        ask.tenant.map_or_else(|| Client::clone(self.world), |tenant| self.client(tenant))
    }

    fn about(&self, kind: AskKind, tenant: Option<usize>, endpoint: Option<EndpointId>) -> Ask {
        Ask { kind, at: self.world.now(), tenant, endpoint, event: None, accepted: false }
    }

    /// Starts a replay or a recovery, and says whether it was accepted.
    async fn start_task(
        &self,
        ask: Ask,
        (route, list): (&str, &str),
        body: Value,
        most_tries: usize,
    ) -> Checked<bool> {
        let client = self.asker(&ask);
        let answer = self.ask(ask, (route, body), &[429], most_tries).await?;
        // The id of a task of `/api/v1` starts with that of its replay.
        let id = answer["id"].as_str().and_then(|id| id.split('.').next());
        let task = id.map(|id| (client, format!("{list}/{id}")));
        self.ledger.borrow_mut().tasks.extend(task.clone());
        Ok(task.is_some())
    }

    pub(super) async fn replay(
        &self,
        tenant: usize,
        endpoint: EndpointId,
        since: Time,
        most_tries: usize,
    ) -> Checked<bool> {
        let ask = self.about(AskKind::Replay, Some(tenant), Some(endpoint));
        let path = format!("/v1/webhooks/{endpoint}/replay");
        let routes = (&*format!("POST {path}"), &*format!("{path}s"));
        self.start_task(ask, routes, json!({"since": since.to_string()}), most_tries).await
    }

    async fn recover(&self, since: Time, dry_run: bool, most_tries: usize) -> Checked {
        let kind = if dry_run { AskKind::DryRun } else { AskKind::Replay };
        let body =
            json!({"since": since.to_string(), "resume_auto_paused": true, "dry_run": dry_run});
        let routes = ("POST /v1/operator/recoveries", "/v1/operator/recoveries");
        self.start_task(self.about(kind, None, None), routes, body, most_tries).await.map(drop)
    }

    async fn redeliver(&self, tenant: usize, endpoint: EndpointId) -> Checked {
        let origin = self.ledger.borrow().endpoint(endpoint).origin.clone();
        let seen = self.world.receivers.all().into_iter().filter(|it| it.url.starts_with(&origin));
        let Some(request) = self.dice.pick(seen) else { return Ok(()) };
        let event = request.id().parse().expect("an event's id");
        let force = self.dice.happens(0.3);
        let kind = if force { AskKind::ForcedRedelivery } else { AskKind::Redelivery };
        let ask = Ask { event: Some(event), ..self.about(kind, Some(tenant), Some(endpoint)) };
        let route = format!("POST /v1/webhooks/{endpoint}/deliveries/{event}/redeliver");
        self.ask(ask, (&route, json!({"force": force})), &[409], self.patience()).await.map(drop)
    }

    async fn redeliver_in_bulk(&self, tenant: usize, since: Time, most_tries: usize) -> Checked {
        let ask = self.about(AskKind::Redelivery, Some(tenant), None);
        let request = ("POST /v1/dead-letters/redeliver", json!({"since": since.to_string()}));
        self.ask(ask, request, &[], most_tries).await.map(drop)
    }

    async fn prune(&self, tenant: usize, before: Time) -> Checked {
        self.ledger.borrow_mut().tenants[tenant].has_pruned = true;
        let (route, body) = ("POST /v1/dead-letters/prune", json!({"before": before.to_string()}));
        self.insist(&self.client(tenant), route, body, &[200, 401]).await.map(drop)
    }

    /// Another organization tries to read and to replay this one's endpoint.
    async fn pry(&self, tenant: usize, endpoint: EndpointId) -> Checked {
        let others = self.customers().into_iter().filter(|other| *other != tenant);
        let Some(other) = self.dice.pick(others) else { return Ok(()) };
        for (method, part) in [("GET", "deliveries"), ("POST", "replay")] {
            let route = format!("{method} /v1/webhooks/{endpoint}/{part}");
            self.insist(&self.client(other), &route, Value::Null, &GONE).await?;
        }
        self.pry_by_name(tenant, other).await
    }
}
