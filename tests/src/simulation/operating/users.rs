//! The operator, the producers, and the endpoints' owners.

use futures::future::try_join_all;
use hookferry_domain::time::{DAY, HOUR, MINUTE, SECOND};
use hookferry_domain::usage::Day;
use serde_json::{Value, json};
use std::time::Duration;

use super::{
    CREDENTIAL, Cancellation, Endpoint, ORGANIZATIONS, Publication, RETRY_DELAYS_SECONDS, Story,
};
use crate::World;
use crate::fakes::SeededRandom;
use crate::simulation::checks::Checked;
use crate::simulation::moods::Mood;
use crate::simulation::users::{Conversation, UNTIL_ANSWERED, body_text, converse, rows, text};
use crate::world::Client;

const TYPES: [&str; 2] = ["order.paid", "user.left"];
const TAGS: [&str; 2] = ["right", "wrong"];

impl<'a> Story<'a> {
    pub(super) async fn begin(
        world: &'a World,
        dice: SeededRandom,
        narrate: bool,
    ) -> Checked<Self> {
        let story = Self { world, dice, narrate, ledger: Default::default() };
        let policy = json!({
            "retry_delays_seconds": RETRY_DELAYS_SECONDS, "attempt_retention_days": 1, "replays_per_day": null,
            "pause_after_seconds": null, "pause_on_410": false,
        });
        story.insist(world, "PUT /v1/operator/defaults", json!({"policy": policy}), 200).await?;
        story.insist(world, "PUT /v1/organizations/acme", Value::Null, 200).await?;
        for organization in ORGANIZATIONS {
            story.add_endpoint(organization).await?;
        }
        world.prompt_daily_count().await;
        Ok(story)
    }

    pub(super) async fn go_about_business(&self) -> Checked {
        let longest_lull = self.dice.choose([2 * SECOND, MINUTE, 30 * MINUTE, DAY]);
        for _ in 0..self.dice.within(3..=8) {
            let now = self.world.now();
            let to_midnight = Day::of(now).window().until.since(now);
            let wait = match self.dice.happens(0.05) {
                true => to_midnight.saturating_sub(self.dice.duration(2 * SECOND)),
                false => self.dice.duration(longest_lull),
            };
            self.lull(wait).await;
            let producers = (0..3).filter(|_| self.dice.happens(0.5)).map(|_| self.produce());
            futures::try_join!(
                try_join_all(Vec::from_iter(producers)),
                self.operate(),
                self.tend()
            )?;
        }
        Ok(())
    }

    pub(super) async fn lull(&self, wait: Duration) {
        self.world.advance(wait).await;
        self.world.table.expire(self.world.now());
        if wait > HOUR {
            self.world.prompt_daily_count().await;
        }
    }

    fn unique(&self, kind: &str) -> String {
        let serial = &mut self.ledger.borrow_mut().serial;
        *serial += 1;
        format!("{kind}-{serial}-")
    }

    fn note_change(&self, action: &'static str, sign: String) {
        self.ledger.borrow_mut().changes.push((action, sign));
    }

    async fn produce(&self) -> Checked {
        tokio::time::sleep(self.dice.duration(SECOND)).await;
        let (organization, mark) = (self.dice.choose(ORGANIZATIONS), self.unique("mark"));
        let (event_type, tag) = (self.dice.choose(TYPES), self.dice.choose(TAGS));
        let deliver_at = self
            .dice
            .happens(0.15)
            .then(|| (self.world.now() + self.dice.duration(HOUR)).to_string());
        let event = json!({
            "type": event_type, "tags": [tag], "data": mark, "ordering_key": self.dice.choose(TAGS),
            "deliver_at": deliver_at,
        });
        let producer = self.client(organization).with_idempotency_key(&mark);
        let answer = self.insist(&producer, "POST /v1/events", event, 202).await?;
        let (id, published) =
            (text(&answer.response.json["id"]).parse().expect("an id"), answer.exchange);
        let publication = Publication { organization, id, event_type, tag, mark, published };
        self.ledger.borrow_mut().publications.push(publication);
        Ok(())
    }

    async fn operate(&self) -> Checked {
        tokio::time::sleep(self.dice.duration(2 * SECOND)).await;
        match self.dice.within(0..10) {
            0..4 => self.cancel().await,
            4..8 if self.is_halted() => self.release().await,
            4..7 => self.halt().await,
            _ => Ok(()),
        }
    }

    fn is_halted(&self) -> bool {
        self.ledger.borrow().halts.last().is_some_and(|(_, released)| released.is_none())
    }

    async fn halt(&self) -> Checked {
        let reason = self.unique("reason");
        let answer = self
            .insist(self.world, "PUT /v1/operator/hold", json!({"reason": reason}), 200)
            .await?;
        self.ledger.borrow_mut().halts.push((answer.exchange.answered, None));
        self.note_change("hold.started", reason);
        Ok(())
    }

    pub(super) async fn release(&self) -> Checked {
        if self.is_halted() {
            self.ledger.borrow_mut().halts.last_mut().expect("it is halted").1 =
                Some(self.world.now());
            self.insist(self.world, "DELETE /v1/operator/hold", Value::Null, 200).await?;
        }
        Ok(())
    }

    async fn cancel(&self) -> Checked {
        let Some(some) = self.dice.pick(self.ledger.borrow().publications.clone()) else {
            return Ok(());
        };
        let organization = self.dice.happens(0.7).then_some(some.organization);
        let mut asked = match self.dice.within(0..5) {
            0 => json!({"event_id": some.id}),
            1 => json!({"since": some.id.time().to_string(), "tag": some.tag}),
            2 => json!({"since": some.id.time().to_string(), "type": "order.*"}),
            3 => json!({"since": "2020-01-01T00:00:00Z", "until": some.id.time().to_string()}),
            _ => json!({"since": some.id.time().to_string()}),
        };
        if self.dice.happens(0.2) {
            asked["webhook_id"] = json!(self.some_endpoint(some.organization).1.id);
        }
        let route = match organization {
            Some(_) => "POST /v1/cancellations",
            None => "POST /v1/operator/cancellations",
        };
        let is_dry_run = self.dice.happens(0.15);
        asked["dry_run"] = json!(is_dry_run);
        let answer =
            self.insist(&self.client(some.organization), route, asked.clone(), 202).await?;
        if !is_dry_run {
            self.ledger.borrow_mut().cancellations.push(Cancellation {
                organization,
                asked,
                exchange: answer.exchange,
            });
            self.note_change("cancellation.started", text(&answer.response.json["id"]));
        }
        Ok(())
    }

    fn some_endpoint(&self, organization: &str) -> (usize, Endpoint) {
        let all = self.ledger.borrow().endpoints.clone().into_iter().enumerate();
        self.dice.pick(all.filter(|(_, it)| it.organization == organization)).expect("each has one")
    }

    async fn tend(&self) -> Checked {
        tokio::time::sleep(self.dice.duration(SECOND)).await;
        let organization = self.dice.choose(ORGANIZATIONS);
        let (index, endpoint) = self.some_endpoint(organization);
        match self.dice.within(0..10) {
            0..2 => self.backfill(self.add_endpoint(organization).await?).await,
            2 => self.backfill(index).await,
            3..5 => self.edit(&endpoint).await,
            _ if endpoint.url.is_none() => self.consume(index).await.map(drop),
            _ => Ok(()),
        }
    }

    /// Returns its index in the ledger.
    async fn add_endpoint(&self, organization: &'static str) -> Checked<usize> {
        let name = self.unique("receiver");
        let mut new = self.dice.choose([
            json!({}),
            json!({}),
            json!({"rate_limit_per_second": 1}),
            json!({"policy": {"hold_after_failures": 2}}),
            json!({"delivery": {"mode": "ordered", "on_exhausted": "skip"}}),
            json!({"delivery": {"mode": "batched", "on_exhausted": "skip", "max_events": 3, "max_wait_seconds": 2}}),
            json!({"delivery": {"mode": "polling"}}),
        ]);
        let url =
            (new["delivery"]["mode"] != "polling").then(|| format!("https://{name}0.example.com/"));
        if let Some(url) = &url {
            self.world
                .receivers
                .respond(url, Mood::random(&self.dice).responder(self.dice.within(..)));
        }
        (new["url"], new["events"], new["external_id"]) = (json!(url), json!(["*"]), json!(name));

        // The external id makes a repeat after a lost answer a 409, and not a second endpoint.
        let (client, body) = (self.client(organization), new.to_string());
        let setting = (self.world, &self.dice, self.narrate);
        let created =
            converse(setting, &client, ("POST /v1/webhooks", &body), &[201, 409], UNTIL_ANSWERED)
                .await?;
        // A 409 does not wait for the caches.
        tokio::time::sleep(SECOND / 4).await;
        let shown =
            self.insist(&client, &format!("GET /v1/webhooks/{name}"), Value::Null, 200).await?;
        let (id, mut created) = (text(&shown.response.json["id"]), created.exchange);
        created.answered = shown.exchange.answered;
        self.note_change("webhook.created", name);
        let endpoints = &mut self.ledger.borrow_mut().endpoints;
        endpoints.push(Endpoint {
            organization,
            id,
            url,
            created,
            backfills: Vec::new(),
            polls: Vec::new(),
        });
        Ok(endpoints.len() - 1)
    }

    async fn backfill(&self, index: usize) -> Checked {
        let endpoint = self.ledger.borrow().endpoints[index].clone();
        let some = self.dice.pick(self.ledger.borrow().publications.iter().map(|it| it.id.time()));
        let Some(since) = some else { return Ok(()) };
        let route = format!("POST /v1/webhooks/{}/backfill", endpoint.id);
        let asked = json!({"since": since.to_string()});
        let answer = self.insist(&self.client(endpoint.organization), &route, asked, 202).await?;
        self.ledger.borrow_mut().endpoints[index].backfills.push((since, answer.exchange));
        self.note_change("backfill.started", text(&answer.response.json["id"]));
        Ok(())
    }

    async fn edit(&self, endpoint: &Endpoint) -> Checked {
        let (client, path) =
            (self.client(endpoint.organization), format!("/v1/webhooks/{}", endpoint.id));
        if self.dice.happens(0.5) {
            let (route, action) = self.dice.choose([
                (format!("POST {path}/rotate-secret"), "webhook.secret_rotated"),
                (format!("GET {path}/secret"), "webhook.secret_read"),
            ]);
            let answer = self.insist(&client, &route, Value::Null, 200).await?.response;
            self.note_change(
                action,
                answer.header("x-request-id").expect("every answer has one").to_owned(),
            );
            return Ok(());
        }
        let description = self.unique("description");
        let headers = endpoint.url.as_ref().map(|_| json!({"X-Key": self.unique(CREDENTIAL)}));
        let changes = json!({"description": description, "headers": headers.unwrap_or(json!({}))});
        self.insist(&client, &format!("PATCH {path}"), changes, 200).await?;
        self.note_change("webhook.updated", description);
        Ok(())
    }

    /// Fetches a page, and acknowledges it. Says whether there was anything.
    async fn consume(&self, index: usize) -> Checked<bool> {
        let endpoint = self.ledger.borrow().endpoints[index].clone();
        let (client, path) =
            (self.client(endpoint.organization), format!("/v1/webhooks/{}/messages", endpoint.id));
        let Conversation { response, exchange, .. } =
            self.insist(&client, &format!("GET {path}?limit=2"), Value::Null, 200).await?;
        self.ledger.borrow_mut().endpoints[index].polls.push((exchange, response.text));
        let cursor = json!({"cursor": response.json["cursor"]});
        self.insist(&client, &format!("POST {path}/acknowledge"), cursor, 200).await?;
        Ok(!rows(&response.json["data"]).is_empty())
    }

    pub(super) async fn consume_everything(&self) -> Checked {
        let endpoints = self.ledger.borrow().endpoints.clone();
        for (index, _) in endpoints.iter().enumerate().filter(|(_, it)| it.url.is_none()) {
            while self.consume(index).await? {}
        }
        Ok(())
    }

    /// What is erased must still be counted.
    pub(super) async fn delete_something(&self) -> Checked {
        let (_, endpoint) = self.some_endpoint("acme");
        let (route, action, sign) = self.dice.choose([
            (format!("DELETE /v1/webhooks/{}", endpoint.id), "webhook.deleted", endpoint.id),
            ("DELETE /v1/organizations/acme".to_owned(), "organization.deleted", "acme".to_owned()),
        ]);
        let setting = (self.world, &self.dice, self.narrate);
        converse(setting, &self.client("acme"), (&route, ""), &[202, 204, 404], UNTIL_ANSWERED)
            .await?;
        self.note_change(action, sign);
        Ok(())
    }

    async fn insist(
        &self,
        client: &Client,
        route: &str,
        body: Value,
        expected: u16,
    ) -> Checked<Conversation> {
        let body = body_text(&body);
        converse(
            (self.world, &self.dice, self.narrate),
            client,
            (route, &body),
            &[expected],
            UNTIL_ANSWERED,
        )
        .await
    }
}
