//! What an administrator does, and creating, changing and deleting endpoints.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hookferry_domain::time::SECOND;
use hookferry_ports::Random;
use serde_json::{Value, json};

use super::{Users, text};
use crate::simulation::checks::Checked;
use crate::simulation::ledger::{Endpoint, Exchange, Settings};
use crate::simulation::moods::Mood;
use crate::simulation::tokens;

const SUBSCRIPTIONS: [&str; 4] = ["*", "*", "order.*", "order.paid"];
const REGIONS: [Option<&str>; 3] = [None, None, Some("eu")];
const PATHS: [&str; 2] = ["a", "b"];
const SCRIPT: &str = "const handler = (it) => ({ ...it, headers: {
    'X-Token': it.env.TOKEN, 'X-Type': it.eventType } });";

impl Users<'_> {
    pub(super) async fn administer(&self, tenant: usize) -> Checked {
        let Some(endpoint) = self.some_endpoint(tenant) else {
            return self.add_endpoint(tenant).await;
        };
        match self.dice.within(0..25) {
            0 => self.start_afresh(tenant).await,
            1 => self.delete_endpoint(endpoint).await,
            2..4 => self.add_endpoint(tenant).await,
            4..7 => self.erase_payload(tenant).await,
            7..9 => self.rotate_secret(endpoint).await,
            9 if self.dice.happens(0.5) => self.reword_script(endpoint).await,
            9..11 => self.edit_endpoint(endpoint).await,
            11..14 => self.set_status(endpoint, "paused").await,
            14..18 => self.set_status(endpoint, "active").await,
            18..20 => self.pause_briefly(tenant, endpoint).await,
            20..23 => self.change_policy(tenant).await,
            _ => {
                let origin = self.ledger.borrow().endpoints[endpoint].origin.clone();
                self.set_mood(&origin, Mood::random(&self.dice));
                Ok(())
            }
        }
    }

    /// Pauses with a backlog, and resumes before the workers have caught up.
    async fn pause_briefly(&self, tenant: usize, index: usize) -> Checked {
        for _ in 0..self.dice.within(1..=3) {
            self.publish_batch(tenant).await?;
        }
        self.set_status(index, "paused").await?;
        self.set_status(index, "active").await?;
        if self.dice.happens(0.4) {
            return self.publish_batch(tenant).await;
        }
        let id = self.ledger.borrow().endpoints[index].id;
        let route = format!("GET /v1/webhooks/{id}");
        let shown =
            self.insist(&self.client(tenant), &route, Value::Null, &[200]).await?.response.json;
        // Another person's replay may have cleared it already.
        let Some(since) = shown["missed_since"].as_str() else { return Ok(()) };
        self.replay(tenant, id, since.parse().expect("a time"), self.patience()).await.map(drop)
    }

    /// Pauses and resumes a rate-limited endpoint while deliveries wait for their turns, and then
    /// publishes again. `false` if the story does without.
    pub async fn pause_with_a_line(&self) -> Checked<bool> {
        let (customers, endpoints) = (self.customers(), self.ledger.borrow().endpoints.clone());
        let limited = endpoints.iter().enumerate().filter(|(_, it)| {
            it.rate_limit.is_some() && it.current().is_some() && customers.contains(&it.tenant)
        });
        let Some((index, endpoint)) = self.dice.pick(limited).filter(|_| self.dice.happens(0.3))
        else {
            return Ok(false);
        };
        for _ in 0..5 {
            self.publish_batch(endpoint.tenant).await?;
        }
        for status in ["paused", "active"] {
            self.world.advance(self.dice.duration(SECOND)).await;
            self.set_status(index, status).await?;
        }
        self.world.advance(SECOND).await;
        self.publish_batch(endpoint.tenant).await.map(|()| true)
    }

    pub async fn mend_endpoints(&self) -> Checked {
        let endpoints = self.ledger.borrow().endpoints.clone();
        for (index, endpoint) in endpoints.iter().enumerate().filter(|it| it.1.current().is_some())
        {
            self.set_mood(&endpoint.origin, Mood::Healthy);
            self.set_status(index, "active").await?;
        }
        Ok(())
    }

    pub(super) async fn add_endpoint(&self, tenant: usize) -> Checked {
        let origin = format!("https://receiver{}.example.com/", self.next_serial());
        let mut settings = self.random_settings(&origin);
        if self.ledger.borrow().tenants[tenant].receives_operations {
            (settings.subscription, settings.region) = ("hookferry.*", None);
        } else {
            self.set_mood(&origin, Mood::random(&self.dice));
        }
        let (secret, rate_limit) = (self.new_secret(), self.dice.happens(0.25).then_some(1));
        let mut new = fields(&settings);
        new["secret"] = secret.as_str().into();
        new["rate_limit_per_second"] = rate_limit.into();
        tokens::perhaps_demand(self.world, &self.dice, &origin, &mut new);
        // Rarely, because an unoptimized build is slow at it.
        new["signing"] = if self.dice.happens(0.02) { "ed25519" } else { "hmac" }.into();

        // A creation that failed may have happened, so its URL is looked for before the next try.
        let (client, asked) = (self.client(tenant), self.world.now());
        let (create, find) = (new.to_string(), format!("GET /v1/webhooks?url={}", settings.url));
        let created = loop {
            let tried = self.converse(&client, ("POST /v1/webhooks", &create), &[201], 1).await?;
            if tried.response.status == 201 {
                break tried.response.json;
            }
            self.world.advance(Duration::from_secs(1)).await;
            let listed = self.insist(&client, &find, Value::Null, &[200]).await?.response.json;
            if let Some(found) = listed["data"].get(0) {
                break found.clone();
            }
        };
        settings.key = verifying_key(&created, secret);
        let versions = vec![(Exchange { asked, answered: self.world.now() }, Some(settings))];
        let id = text(&created["id"]).parse().expect("an endpoint's id");
        self.ledger.borrow_mut().endpoints.push(Endpoint {
            id,
            tenant,
            origin,
            rate_limit,
            versions,
        });
        Ok(())
    }

    fn random_settings(&self, origin: &str) -> Settings {
        Settings {
            url: format!("{origin}{}", self.dice.choose(PATHS)),
            subscription: self.dice.choose(SUBSCRIPTIONS),
            region: self.dice.choose(REGIONS),
            token: format!("token{}", self.next_serial()),
            is_transformed: self.dice.happens(0.15),
            key: String::new(),
            retired: None,
        }
    }

    fn new_secret(&self) -> String {
        BASE64_STANDARD.encode(self.dice.key_material())
    }

    fn set_mood(&self, origin: &str, mood: Mood) {
        for path in PATHS {
            let responder = mood.responder(self.dice.within(..));
            self.world.receivers.respond(&format!("{origin}{path}"), responder);
        }
    }

    /// Makes a request about an endpoint, and notes the settings that `outcome` says it led to.
    async fn change(
        &self,
        index: usize,
        (method, action): (&str, &str),
        (body, expected): (Value, &[u16]),
        outcome: impl FnOnce(Settings, &Value, Exchange) -> Option<Settings>,
    ) -> Checked {
        let endpoint = self.ledger.borrow().endpoints[index].clone();
        let route = format!("{method} /v1/webhooks/{}{action}", endpoint.id);
        let done = self.insist(&self.client(endpoint.tenant), &route, body, expected).await?;
        let old = endpoint.current().expect("only live endpoints are changed").clone();
        let new = outcome(old, &done.response.json, done.exchange);
        self.ledger.borrow_mut().endpoints[index].versions.push((done.exchange, new));
        Ok(())
    }

    async fn edit_endpoint(&self, index: usize) -> Checked {
        let new = self.random_settings(&self.ledger.borrow().endpoints[index].origin);
        let request = (fields(&new), &[200][..]);
        let keep_keys =
            |old: Settings| Some(Settings { key: old.key, retired: old.retired, ..new });
        self.change(index, ("PATCH", ""), request, |old, _, _| keep_keys(old)).await
    }

    /// Through Svix's API. The new code does what the old did, and a first one is disabled.
    async fn reword_script(&self, index: usize) -> Checked {
        let Endpoint { id, tenant, .. } = self.ledger.borrow().endpoints[index];
        let app = super::svix::uid(&self.ledger.borrow().tenants[tenant].id);
        let route = format!("PATCH /api/v1/app/{app}/endpoint/{id}/transformation");
        let body = json!({"code": format!("{SCRIPT} // {}", self.next_serial())});
        self.insist(&self.client(tenant), &route, body, &[204]).await.map(drop)
    }

    async fn set_status(&self, index: usize, status: &str) -> Checked {
        self.change(index, ("PATCH", ""), (json!({"status": status}), &[200]), |old, _, _| {
            Some(old)
        })
        .await
    }

    async fn delete_endpoint(&self, index: usize) -> Checked {
        self.change(index, ("DELETE", ""), (Value::Null, &[204, 404]), |_, _, _| None).await
    }

    async fn rotate_secret(&self, index: usize) -> Checked {
        let (secret, overlap) = (self.new_secret(), self.dice.choose([0, 600, 86_400]));
        let body = json!({"secret": secret, "overlap_seconds": overlap});
        let rotated = |old: Settings, answer: &Value, exchange| match answer.get("error") {
            Some(_) => Some(old),
            None => {
                let retired = Some((old.key, exchange, Duration::from_secs(overlap)));
                Some(Settings { key: verifying_key(answer, secret), retired, ..old })
            }
        };
        self.change(index, ("POST", "/rotate-secret"), (body, &[200, 422]), rotated).await
    }

    async fn erase_payload(&self, tenant: usize) -> Checked {
        let Some(index) = self.some_publication(tenant) else { return Ok(()) };
        let (event, _) = self.ledger.borrow().publications[index].accepted.expect("it is accepted");
        let operator = self.world.with_organization(&self.ledger.borrow().tenants[tenant].id);
        let route = format!("DELETE /v1/events/{event}/payload");
        let erasure = self.insist(&operator, &route, Value::Null, &[204]).await?.exchange;
        self.ledger.borrow_mut().publications[index].erasure.get_or_insert(erasure);
        Ok(())
    }
}

fn fields(settings: &Settings) -> Value {
    let transformation =
        json!({"code": SCRIPT, "variables": {"TOKEN": settings.token}, "enabled": true});
    // An event has its region both in its data and as its channel, so either selects the same.
    let by_channel = settings.url.ends_with(PATHS[0]);
    json!({
        "url": settings.url,
        "events": [settings.subscription],
        "match": settings.region.filter(|_| !by_channel).map(|region| json!({"/data/region": region})),
        "channels": Vec::from_iter(settings.region.filter(|_| by_channel)),
        "headers": {"X-Token": if settings.is_transformed { "replaced" } else { &settings.token }},
        "transformation": settings.is_transformed.then_some(transformation),
    })
}

fn verifying_key(answer: &Value, secret: String) -> String {
    answer.get("public_key").map_or(secret, text)
}
