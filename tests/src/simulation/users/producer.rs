//! Publishing: singly and in batches, with and without keys, once or again and again.

use hookferry_domain::time::{HOUR, SECOND};
use serde_json::{Value, json};

use super::{UNTIL_ANSWERED, Users, text};
use crate::simulation::checks::{Checked, ensure};
use crate::simulation::ledger::Publication;

const TYPE_WITH_SCHEMA: &str = "order.paid";

impl Users<'_> {
    pub(super) async fn catalogue_schema(&self) -> Checked {
        let entry = json!({"schema": {"properties": {"total": {"type": "number"}}}});
        let route = format!("PUT /v1/event-types/{TYPE_WITH_SCHEMA}");
        self.insist(self.world, &route, entry, &[200]).await.map(drop)
    }

    pub(super) async fn produce(&self, tenant: usize) -> Checked {
        match self.dice.within(0..8) {
            0 => {
                let index = self.draft(tenant, false);
                self.publish(index, 1).await
            }
            1 => {
                let index = self.draft(tenant, true);
                let both =
                    futures::join!(self.publish(index, 1), self.publish(index, UNTIL_ANSWERED));
                both.0.and(both.1)
            }
            2 => self.publish_again(tenant).await,
            3 => self.publish_batch(tenant).await,
            4 if self.dice.happens(0.3) => self.publish_steadily(tenant).await,
            5 => self.send_message(tenant).await,
            _ => self.publish(self.draft(tenant, true), UNTIL_ANSWERED).await,
        }
    }

    pub(super) fn draft(&self, tenant: usize, has_key: bool) -> usize {
        let event_type = self.dice.choose([TYPE_WITH_SCHEMA, "order.refund.made", "user.joined"]);
        let (region, total) = (self.dice.choose(["eu", "us"]), self.dice.choose(["1.10", "null"]));
        let mark = format!("mark-{}-", self.next_serial());
        let publications = &mut self.ledger.borrow_mut().publications;
        publications.push(Publication {
            tenant,
            event_type,
            region,
            data: format!(r#"{{"total":{total}, "region":"{region}","mark":"{mark}\u00e9"}}"#),
            mark,
            tag: self.dice.happens(0.2).then(|| format!("tag-{}", self.next_serial())),
            envelope: self.dice.happens(0.9),
            has_key,
            breaks_schema: self.has_schema && event_type == TYPE_WITH_SCHEMA && total == "null",
            asked: self.world.now(),
            accepted: None,
            erasure: None,
        });
        publications.len() - 1
    }

    async fn publish(&self, index: usize, most_tries: usize) -> Checked {
        let publication = self.ledger.borrow().publications[index].clone();
        let mut client = self.client(publication.tenant);
        if publication.has_key {
            client = client.with_idempotency_key(&key(index));
        }
        let request = ("POST /v1/events", &*format!("{{{}}}", fields(&publication)));
        let expected = [if publication.breaks_schema { 422 } else { 202 }, 401];
        let answer = self.converse(&client, request, &expected, most_tries).await?.response.json;
        self.note_answer(index, &answer)
    }

    /// Faster than a slow receiver answers, so that attempts overlap in a known order.
    async fn publish_steadily(&self, tenant: usize) -> Checked {
        for _ in 0..6 {
            self.publish(self.draft(tenant, true), UNTIL_ANSWERED).await?;
            tokio::time::sleep(SECOND / 3).await;
        }
        Ok(())
    }

    /// As an outbox does that has lost track, while the key is still kept.
    async fn publish_again(&self, tenant: usize) -> Checked {
        let repeatable = |index: &usize| {
            let publication = &self.ledger.borrow().publications[*index];
            publication.has_key && self.world.now() < publication.asked + 23 * HOUR
        };
        match self.some_publication(tenant).filter(repeatable) {
            Some(index) => self.publish(index, self.patience()).await,
            None => Ok(()),
        }
    }

    /// Whatever the batch does not get accepted is then published singly, under the same key.
    pub(super) async fn publish_batch(&self, tenant: usize) -> Checked {
        let batch = Vec::from_iter((0..self.dice.within(2..=4)).map(|_| self.draft(tenant, true)));
        let item = |&index: &usize| {
            let fields = fields(&self.ledger.borrow().publications[index]);
            format!(r#"{{{fields},"idempotency_key":"{}"}}"#, key(index))
        };
        let body =
            format!(r#"{{"events":[{}]}}"#, Vec::from_iter(batch.iter().map(item)).join(","));
        let (client, request) = (self.client(tenant), ("POST /v1/events/batch", body.as_str()));
        let answer = self.converse(&client, request, &[202, 401, 422], 1).await?.response.json;
        for (position, index) in batch.into_iter().enumerate() {
            self.note_answer(index, &answer["data"][position])?;
            if self.ledger.borrow().publications[index].accepted.is_none() {
                self.publish(index, UNTIL_ANSWERED).await?;
            }
        }
        Ok(())
    }

    pub(super) fn note_answer(&self, index: usize, answer: &Value) -> Checked {
        let Some(id) = answer.get("id") else { return Ok(()) };
        let id = text(id).parse().expect("an event's id");
        let publication = &mut self.ledger.borrow_mut().publications[index];
        let (first, _) = *publication.accepted.get_or_insert((id, self.world.now()));
        ensure!("one key makes one event", id == first, "{first} and {id}");
        ensure!("schemas are enforced", !publication.breaks_schema, "{id} was accepted");
        Ok(())
    }
}

fn key(index: usize) -> String {
    format!("key-{index}")
}

/// As text, so that `data` keeps its spelling.
fn fields(publication: &Publication) -> String {
    let Publication { event_type, data, envelope, region, .. } = publication;
    let tags = json!(Vec::from_iter(publication.tag.as_ref()));
    format!(
        r#""type":"{event_type}","data":{data},"envelope":{envelope},"tags":{tags},"channels":["{region}"]"#
    )
}
