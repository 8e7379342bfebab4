//! The producers, the endpoints' owner, and the polling consumer.

use futures::future::try_join_all;
use hookferry_domain::time::{DAY, HOUR, MINUTE, SECOND};
use hookferry_domain::{EventId, Time};
use hookferry_ports::Job;
use serde_json::{Value, json};

use super::{Endpoint, KEYS, Kind, Publication, RETENTION_DAYS, Story};
use crate::World;
use crate::fakes::{Answer, SeededRandom};
use crate::simulation::checks::{Checked, ensure};
use crate::simulation::moods::Mood;
use crate::simulation::tokens;
use crate::simulation::users::{Conversation, UNTIL_ANSWERED, body_text, converse, rows, text};
use crate::world::Client;

impl<'a> Story<'a> {
    pub(super) async fn begin(
        world: &'a World,
        dice: SeededRandom,
        narrate: bool,
    ) -> Checked<Self> {
        let delays = dice.choose([vec![1, 2, 1_800], vec![5, 3_600], vec![1_200]]);
        let policy = json!({
            "preset": dice.choose(["standard", "persistent", "brief"]),
            "retry_delays_seconds": delays,
            "delivered_retention_days": RETENTION_DAYS,
            "failed_retention_days": null,
            "pause_after_failures": dice.choose([Some(6), None, None]),
        });
        let (publications, new_era_at, attempts_allowed) =
            (Default::default(), Default::default(), delays.len() + 1);
        let mut story = Self {
            world,
            dice,
            narrate,
            attempts_allowed,
            endpoints: Vec::new(),
            publications,
            new_era_at,
        };
        story
            .insist(world, "PUT /v1/organizations/default", json!({"policy": policy}), &[200])
            .await?;
        for number in 0..story.dice.within(1..=2) {
            let endpoint = story.add_endpoint(number).await?;
            story.set_mood(&endpoint, Mood::random(&story.dice));
            story.endpoints.push(endpoint);
        }
        Ok(story)
    }

    async fn add_endpoint(&self, number: u64) -> Checked<Endpoint> {
        use Kind::{Batched, Holding, Limited, Ordered, Polling};
        let kind = self.dice.choose([
            Ordered, Ordered, Ordered, Batched, Batched, Polling, Polling, Holding, Holding,
            Limited,
        ]);
        let (url, blocks) =
            (format!("https://stream{number}.example.com/"), self.dice.happens(0.5));
        let on_exhausted = if blocks { "block" } else { "skip" };
        let mut new = match kind {
            Ordered => json!({"delivery": {"mode": "ordered", "on_exhausted": on_exhausted}}),
            Batched => json!({"delivery": {
                "mode": "batched", "on_exhausted": on_exhausted,
                "max_events": 4, "max_wait_seconds": self.dice.choose([0, 5]),
            }}),
            Polling => json!({"delivery": {"mode": "polling"}}),
            Holding => json!({"policy": {"hold_after_failures": 2}}),
            Limited => json!({"rate_limit_per_second": 1}),
        };
        new["events"] = json!(["*"]);
        new["url"] = json!((kind != Polling).then_some(&url));
        tokens::perhaps_demand(self.world, &self.dice, &url, &mut new);
        let created =
            self.insist(self.world, "POST /v1/webhooks", new, &[201]).await?.response.json;
        let path = format!("/v1/webhooks/{}", text(&created["id"]));
        let consumer = self.world.with_key(&text(&created["secret"]));
        Ok(Endpoint { kind, blocks, path, url, consumer, notes: Default::default() })
    }

    /// A batch's receiver that is not healthy also finds some batches too large.
    fn set_mood(&self, endpoint: &Endpoint, mood: Mood) {
        let mut answer = mood.responder(self.dice.within(..));
        let most =
            if matches!(mood, Mood::Healthy) { usize::MAX } else { self.dice.choose([2, 4]) };
        self.world.receivers.respond(&endpoint.url, move |request| {
            if request.body.matches(r#""sequence""#).count() > most {
                Answer::status(413)
            } else {
                answer(request)
            }
        });
    }

    pub(super) async fn go_about_business(&self, loses_messages: bool) -> Checked {
        let longest_lull = self.dice.choose([5 * SECOND, MINUTE, 30 * MINUTE]);
        let (rounds, has_long_lull) = (self.dice.within(4..=10), self.dice.happens(0.05));
        for round in 0..rounds {
            self.world.advance(self.dice.duration(longest_lull)).await;
            if has_long_lull && round == rounds / 2 {
                self.world.advance((RETENTION_DAYS + 1) * DAY).await;
                self.new_era_at.replace(Some(self.world.now()));
            }
            self.world.table.expire(self.world.now());
            if loses_messages {
                let is_for_stream =
                    |job: &Job| matches!(job, Job::Drain(_) | Job::WaitToDrain { .. });
                self.world.queues.lose(|job| is_for_stream(job) && self.dice.happens(0.3));
            }
            let producers = (0..3).filter(|_| self.dice.happens(0.5)).map(|_| self.produce());
            let owners = self.endpoints.iter().map(|endpoint| self.tend(endpoint));
            futures::try_join!(
                try_join_all(Vec::from_iter(producers)),
                try_join_all(Vec::from_iter(owners))
            )?;
        }
        Ok(())
    }

    async fn produce(&self) -> Checked {
        tokio::time::sleep(self.dice.duration(SECOND)).await;
        if self.endpoints.iter().any(|it| it.kind == Kind::Limited) && self.dice.happens(0.1) {
            // In small batches, since a large one makes so many calls that it never survives a storm.
            let flood = Vec::from_iter((0..14).map(|_| self.draft(KEYS.into())));
            return try_join_all(flood.iter().map(|batch| self.publish(batch, UNTIL_ANSWERED)))
                .await
                .map(drop);
        }
        let count = self.dice.choose([1, 1, 3]);
        let batch = self.draft((0..count).map(|_| self.dice.choose(KEYS)).collect());
        if count == 1 && self.dice.happens(0.2) {
            let delayed = &mut self.publications.borrow_mut()[batch[0]];
            (delayed.asked, delayed.is_delayed) =
                (delayed.asked + self.dice.duration(self.dice.choose([MINUTE, HOUR])), true);
        }
        if self.dice.happens(0.2) {
            // A producer whose first try is slow to answer.
            futures::try_join!(self.publish(&batch, 1), self.publish(&batch, UNTIL_ANSWERED))?;
            return Ok(());
        }
        self.publish(&batch, UNTIL_ANSWERED).await
    }

    fn draft(&self, keys: Vec<Option<&'static str>>) -> Vec<usize> {
        let mut publications = self.publications.borrow_mut();
        let (request, asked) = (publications.len(), self.world.now());
        publications.extend(keys.into_iter().map(|key| Publication {
            key,
            asked,
            is_delayed: false,
            request,
            accepted: None,
            erased_at: None,
        }));
        (request..publications.len()).collect()
    }

    /// One try, which gives the id of each item that it had accepted.
    async fn try_publishing(&self, batch: &[usize]) -> Checked<Vec<Option<EventId>>> {
        let item = |&index: &usize| {
            let Publication { key, asked, is_delayed, .. } = self.publications.borrow()[index];
            json!({
                "type": "a.b", "data": index, "ordering_key": key, "idempotency_key": index.to_string(),
                "deliver_at": is_delayed.then(|| asked.to_string()),
            })
        };
        let items = Vec::from_iter(batch.iter().map(item));
        let answers = match &items[..] {
            // Svix's API has no batches and no ordering keys, and takes only objects.
            [only] if only["ordering_key"].is_null() => {
                let message = json!({"eventType": "a.b", "payload": {"data": only["data"]}, "deliverAt": only["deliver_at"]});
                let producer = self.world.with_idempotency_key(&text(&only["idempotency_key"]));
                json!([self
                    .converse(&producer, "POST /api/v1/app/default/msg", &message, &[202], 1)
                    .await?
                    .response
                    .json])
            }
            _ => {
                let body = json!({"events": items});
                self.converse(self.world, "POST /v1/events/batch", &body, &[202], 1)
                    .await?
                    .response
                    .json["data"]
                    .clone()
            }
        };
        Ok((0..batch.len()).map(|at| answers[at]["id"].as_str()?.parse().ok()).collect())
    }

    /// Repeats the batch until all its items are accepted, or `most_tries` are used up.
    async fn publish(&self, batch: &[usize], most_tries: usize) -> Checked {
        for _ in 0..most_tries {
            let ids = self.try_publishing(batch).await?;
            let mut publications = self.publications.borrow_mut();
            for (index, id) in
                batch.iter().zip(&ids).filter_map(|(index, id)| Some((*index, (*id)?)))
            {
                let (first, _) =
                    *publications[index].accepted.get_or_insert((id, self.world.now()));
                ensure!("one key makes one event", id == first, "{first} and {id}");
            }
            if ids.iter().all(Option::is_some) {
                break;
            }
            // The items that a fault left out may have been overtaken by those behind them.
            batch.iter().for_each(|index| publications[*index].request = *index);
        }
        Ok(())
    }

    fn some_event(&self) -> Option<(usize, EventId)> {
        let publications = self.publications.borrow();
        self.dice.pick(
            publications.iter().enumerate().filter_map(|(index, it)| Some((index, it.accepted?.0))),
        )
    }

    async fn tend(&self, endpoint: &Endpoint) -> Checked {
        tokio::time::sleep(self.dice.duration(SECOND)).await;
        match self.dice.within(0..20) {
            0 => self.patch(endpoint, json!({"status": "paused"})).await,
            1..4 => self.patch(endpoint, json!({"status": "active"})).await,
            4..6 => self.skip(endpoint).await,
            6..8 => self.send_again(endpoint).await,
            8 => self.erase().await,
            9..11 => {
                self.set_mood(endpoint, Mood::random(&self.dice));
                Ok(())
            }
            19 if !self.world.keys.ids().is_empty() => self
                .insist(self.world, "POST /v1/operator/reseal", Value::Null, &[202])
                .await
                .map(drop),
            _ if endpoint.kind == Kind::Polling => self.consume(endpoint).await.map(drop),
            11..14 if endpoint.kind == Kind::Limited => {
                self.patch(endpoint, json!({"rate_limit_per_second": self.dice.choose([1, 3])}))
                    .await
            }
            _ => Ok(()),
        }
    }

    async fn patch(&self, endpoint: &Endpoint, changes: Value) -> Checked {
        self.insist(self.world, &format!("PATCH {}", endpoint.path), changes, &[200])
            .await
            .map(drop)
    }

    /// Whatever blocks the endpoint, or else any event.
    async fn pick_event(&self, endpoint: &Endpoint) -> Checked<Option<EventId>> {
        let backlog = self.backlog(endpoint).await?;
        let blocking = self
            .dice
            .pick(rows(&backlog["blocked"]))
            .map(|it| text(&it["event_id"]).parse().expect("an id"));
        Ok(blocking.filter(|_| self.dice.happens(0.7)).or(self.some_event().map(|(_, id)| id)))
    }

    pub(super) async fn backlog(&self, endpoint: &Endpoint) -> Checked<Value> {
        let route = format!("GET {}/backlog", endpoint.path);
        Ok(self.insist(self.world, &route, Value::Null, &[200]).await?.response.json)
    }

    async fn skip(&self, endpoint: &Endpoint) -> Checked {
        let Some(event) = self.pick_event(endpoint).await? else { return Ok(()) };
        let route = format!("POST {}/deliveries/{event}/skip", endpoint.path);
        let answer =
            self.converse(self.world, &route, &Value::Null, &[200, 404, 409], 1).await?.response;
        endpoint.notes.borrow_mut().skipped.extend((answer.status / 100 != 4).then_some(event));
        Ok(())
    }

    async fn send_again(&self, endpoint: &Endpoint) -> Checked {
        let route = match self.pick_event(endpoint).await?.filter(|_| self.dice.happens(0.6)) {
            Some(event) => format!("POST {}/deliveries/{event}/redeliver", endpoint.path),
            None => format!("POST {}/replay", endpoint.path),
        };
        endpoint.notes.borrow_mut().sent_again_at.push(self.world.now());
        self.converse(self.world, &route, &Value::Null, &[202, 404, 409, 429], 1).await.map(drop)
    }

    async fn erase(&self) -> Checked {
        let Some((index, event)) = self.some_event() else { return Ok(()) };
        self.publications.borrow_mut()[index].erased_at.get_or_insert(self.world.now());
        self.insist(self.world, &format!("DELETE /v1/events/{event}/payload"), Value::Null, &[204])
            .await
            .map(drop)
    }

    /// Fetches a page or two, and usually acknowledges. Says whether there was anything.
    async fn consume(&self, endpoint: &Endpoint) -> Checked<bool> {
        let (mut after, mut last) = (String::new(), None);
        for _ in 0..self.dice.within(1..=2) {
            let wait = self.dice.choose([0, 2]);
            let route =
                format!("GET {}/messages?limit=3&wait_seconds={wait}{after}", endpoint.path);
            let Conversation { response, exchange, .. } =
                self.insist(&endpoint.consumer, &route, Value::Null, &[200]).await?;
            let (page, cursor) = (response.json["data"].clone(), text(&response.json["cursor"]));
            after = format!("&after={cursor}");
            last = rows(&page)
                .last()
                .and_then(|it| it["sequence"].as_u64())
                .map(|it| (it, cursor))
                .or(last);
            endpoint.notes.borrow_mut().polls.push((exchange, page));
        }
        let Some((sequence, cursor)) = last else { return Ok(false) };
        if self.dice.happens(0.7) {
            let route = format!("POST {}/messages/acknowledge", endpoint.path);
            let tries = self.dice.choose([1, UNTIL_ANSWERED]);
            let answer = self
                .converse(&endpoint.consumer, &route, &json!({"cursor": cursor}), &[200], tries)
                .await?;
            let acknowledged =
                (answer.response.status == 200).then_some((answer.exchange.answered, sequence));
            endpoint.notes.borrow_mut().acknowledged.extend(acknowledged);
        }
        Ok(true)
    }

    pub(super) async fn mend(&self) -> Checked {
        self.endpoints.iter().for_each(|endpoint| self.set_mood(endpoint, Mood::Healthy));
        // Resuming clears health, so that no pause is still to come for the failures before it.
        self.world.advance(MINUTE).await;
        for endpoint in &self.endpoints {
            self.patch(endpoint, json!({"status": "paused"})).await?;
            self.patch(endpoint, json!({"status": "active"})).await?;
        }
        Ok(())
    }

    /// What revives a stream that has lost its job: its next event, or a look at the backlog.
    pub(super) async fn nudge(&self) -> Checked {
        self.publish(&self.draft(KEYS.into()), UNTIL_ANSWERED).await?;
        for endpoint in &self.endpoints {
            self.backlog(endpoint).await?;
        }
        Ok(())
    }

    pub(super) async fn consume_everything(&self) -> Checked {
        for endpoint in self.endpoints.iter().filter(|it| it.kind == Kind::Polling) {
            while self.consume(endpoint).await? {}
        }
        Ok(())
    }

    pub(super) fn era(&self, time: Time) -> bool {
        self.new_era_at.borrow().is_some_and(|at| at <= time)
    }

    async fn insist(
        &self,
        client: &Client,
        route: &str,
        body: Value,
        expected: &[u16],
    ) -> Checked<Conversation> {
        self.converse(client, route, &body, expected, UNTIL_ANSWERED).await
    }

    async fn converse(
        &self,
        client: &Client,
        route: &str,
        body: &Value,
        expected: &[u16],
        most_tries: usize,
    ) -> Checked<Conversation> {
        let body = body_text(body);
        converse(
            (self.world, &self.dice, self.narrate),
            client,
            (route, &body),
            expected,
            most_tries,
        )
        .await
    }
}
