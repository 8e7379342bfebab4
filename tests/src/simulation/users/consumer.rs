//! The consumer of a polling endpoint.

use serde_json::{Value, json};

use super::conversation::GONE;
use super::{Users, rows, text};
use crate::simulation::checks::Checked;
use crate::simulation::ledger::Mode;

impl Users<'_> {
    /// Fetches a page or two, and usually acknowledges. Says whether there was anything.
    pub(super) async fn consume(&self, index: usize) -> Checked<bool> {
        let (path, consumer) = {
            let endpoint = &self.ledger.borrow().endpoints[index];
            let Some(settings) = endpoint.current() else { return Ok(false) };
            let client = self.dice.choose([
                self.world.with_key(&format!("whsec_{}", settings.key)),
                self.client(endpoint.tenant),
            ]);
            (format!("/v1/webhooks/{}/messages", endpoint.id), client)
        };
        // The admin may also be rotating the secret.
        let expected = [&[200][..], &GONE].concat();
        let (mut after, mut last) = (String::new(), None);
        for _ in 0..self.dice.within(1..=2) {
            let wait = self.dice.choose([0, 2]);
            let route = format!("GET {path}?limit=3&wait_seconds={wait}{after}");
            let mut poll = self.insist(&consumer, &route, Value::Null, &expected).await?;
            if poll.response.status != 200 {
                return Ok(false);
            }
            let (page, cursor) =
                (poll.response.json["data"].take(), text(&poll.response.json["cursor"]));
            after = format!("&after={cursor}");
            let sequence = rows(&page).last().and_then(|item| item["sequence"].as_u64());
            last = sequence.map(|sequence| (sequence, cursor)).or(last);
            self.ledger.borrow_mut().endpoints[index].notes.polls.push((poll.exchange, page));
        }
        let Some((sequence, cursor)) = last else { return Ok(false) };
        if self.dice.happens(0.7) {
            let (route, body) =
                (format!("POST {path}/acknowledge"), json!({"cursor": cursor}).to_string());
            let done =
                self.converse(&consumer, (&route, &body), &expected, self.patience()).await?;
            if done.response.status == 200 {
                let notes = &mut self.ledger.borrow_mut().endpoints[index].notes;
                notes.acknowledged.push((done.exchange.answered, sequence));
            }
        }
        Ok(true)
    }

    /// Of the endpoints that are not left to themselves.
    pub(super) async fn consume_everything(&self) -> Checked {
        for endpoint in
            self.endpoints(|it| it.mode == Mode::Polling && it.notes.emptied_by.is_some())
        {
            while self.consume(endpoint.index).await? {}
        }
        Ok(())
    }
}
