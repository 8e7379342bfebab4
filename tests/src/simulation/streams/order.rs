//! Order, as a stream's receiver or consumer saw it.

use std::collections::BTreeMap;

use hookferry_domain::Time;
use serde_json::Value;

use super::{Endpoint, Kind, Story};
use crate::fakes::Received;
use crate::simulation::checks::{Checked, ensure};
use crate::simulation::users::rows;

const IN_ORDER: &str = "a key's order is never broken";

/// A request, or the answer to a poll.
pub(super) struct Sighting {
    at: Time,
    /// For a poll, when it was answered.
    pub by: Time,
    /// `None` for a poll.
    pub request: Option<Received>,
    /// Each event's sequence number, and the index of its publication.
    pub items: Vec<(u64, usize)>,
}

impl Sighting {
    pub fn succeeded(&self) -> bool {
        self.request.as_ref().is_none_or(Received::succeeded)
    }
}

fn items(list: &Value) -> Vec<(u64, usize)> {
    let item = |item: &Value| {
        let index = item["data"].as_u64().or(item["data"]["data"].as_u64());
        (item["sequence"].as_u64().expect("a number"), index.expect("a number") as usize)
    };
    rows(list).iter().map(item).collect()
}

impl Story<'_> {
    pub(super) fn sightings(&self, endpoint: &Endpoint) -> Vec<Sighting> {
        let notes = endpoint.notes.borrow();
        let polls = notes.polls.iter().map(|(poll, page)| Sighting {
            at: poll.asked,
            by: poll.answered,
            request: None,
            items: items(page),
        });
        let requests = self.world.receivers.at(&endpoint.url).into_iter().map(|request| {
            let body: Value = serde_json::from_str(&request.body).expect("JSON");
            let sequence =
                request.header("webhook-sequence").map_or(0, |it| it.parse().expect("a number"));
            let items = body["data"]
                .as_u64()
                .map_or_else(|| items(&body["events"]), |it| vec![(sequence, it as usize)]);
            Sighting { at: request.at, by: request.at, request: Some(request), items }
        });
        polls.chain(requests).filter(|sighting| !sighting.items.is_empty()).collect()
    }

    pub(super) fn check_order(&self, endpoint: &Endpoint, sightings: &[Sighting]) -> Checked {
        let mut streams = BTreeMap::<_, Vec<&Sighting>>::new();
        for sighting in sightings {
            let key = self.publications.borrow()[sighting.items[0].1]
                .key
                .filter(|_| endpoint.kind == Kind::Ordered);
            let shown = sighting.request.as_ref().and_then(|it| it.header("webhook-ordering-key"));
            let encoded = key.map(|key| key.replace(" ü", "%20%C3%BC"));
            ensure!(IN_ORDER, shown == encoded.as_deref(), "{key:?} came as {shown:?}");
            streams.entry((key, self.era(sighting.at))).or_default().push(sighting);
        }
        for stream in streams.into_values() {
            self.check_numbers(endpoint, &stream)?;
            match endpoint.kind {
                Kind::Polling => self.check_polls(endpoint, &stream)?,
                _ => (1..stream.len()).try_for_each(|next| {
                    self.check_next(endpoint, &stream[..next], stream[next])
                })?,
            }
        }
        Ok(())
    }

    /// A person erased or skipped the event, or it had the time to expire.
    fn is_excused(&self, endpoint: &Endpoint, index: usize, at: Time) -> bool {
        let publication = &self.publications.borrow()[index];
        let skipped =
            publication.accepted.is_some_and(|it| endpoint.notes.borrow().skipped.contains(&it.0));
        skipped || publication.erased_at.is_some() || Self::may_have_expired(publication, at)
    }

    /// Numbers name one event each, follow the order of publishing, and have no gap without a cause.
    fn check_numbers(&self, endpoint: &Endpoint, stream: &[&Sighting]) -> Checked {
        let mut numbered = BTreeMap::new();
        for sighting in stream {
            ensure!(
                IN_ORDER,
                sighting.items.is_sorted_by(|a, b| a.0 < b.0),
                "{:?}",
                sighting.items
            );
            for &(sequence, index) in &sighting.items {
                let (first, _) = *numbered.entry(sequence).or_insert((index, sighting.at));
                ensure!(
                    "a number names one event",
                    first == index,
                    "{sequence}: {first} and {index}"
                );
            }
        }
        let (publications, notes) = (self.publications.borrow(), endpoint.notes.borrow());
        let mut earlier: Vec<usize> = Vec::new();
        for (sequence, &(index, at)) in &numbered {
            let may_rejoin = notes.sent_again_at.iter().any(|asked| *asked <= at);
            let is_repeat = earlier.contains(&index);
            ensure!(
                "an event has one place in the order",
                may_rejoin || !is_repeat,
                "{index} at {sequence}"
            );
            if may_rejoin && (is_repeat || self.is_excused(endpoint, index, at)) {
                continue;
            }
            let this = &publications[index];
            let overtaker = earlier.iter().find(|other| {
                let in_same_batch =
                    publications[**other].request == this.request && index < **other;
                in_same_batch
                    || this
                        .accepted
                        .filter(|_| !this.is_delayed)
                        .is_some_and(|(_, at)| at < publications[**other].asked)
            });
            ensure!(IN_ORDER, overtaker.is_none(), "{overtaker:?} came before {index}");
            earlier.push(index);
        }
        let erasures = publications.iter().filter(|it| it.erased_at.is_some()).count();
        let rejoins = 1 + notes.sent_again_at.len();
        let gaps = numbered.last_key_value().map_or(0, |(last, _)| *last as usize - numbered.len());
        let is_explained =
            self.new_era_at.borrow().is_some() || gaps <= erasures * rejoins + notes.skipped.len();
        ensure!("a gap has a cause", is_explained, "{:?}", numbered.keys());
        Ok(())
    }

    /// One request against those of its stream before it.
    fn check_next(&self, endpoint: &Endpoint, earlier: &[&Sighting], next: &Sighting) -> Checked {
        let last = earlier[earlier.len() - 1];
        let [before, request] = [last, next].map(|it| it.request.as_ref().expect("it was sent"));
        let told = format!("{:?} at {} after {:?}", next.items, next.at, last.items);
        ensure!("a stream has one request at a time", before.ends_at <= request.at, "{told}");
        ensure!(IN_ORDER, last.items[0].0 <= next.items[0].0, "{told}");

        let has_failed_out = |item| {
            let failures = earlier
                .iter()
                .filter(|it| !it.succeeded() && it.items.iter().any(|it| it.0 <= item));
            !endpoint.blocks && failures.count() >= self.attempts_allowed
        };
        for &(sequence, index) in last.items.iter().filter(|item| item.0 < next.items[0].0) {
            let has_arrived =
                earlier.iter().any(|it| it.succeeded() && it.items.contains(&(sequence, index)));
            let is_done = has_arrived
                || has_failed_out(sequence)
                || self.is_excused(endpoint, index, next.at);
            ensure!("nothing passes an event that still waits", is_done, "{told}");
        }

        let is_retry =
            last.items[0] == next.items[0] && before.reply.outcome().status() != Some(413);
        let is_untouched =
            last.items.iter().all(|(_, index)| !self.is_excused(endpoint, *index, next.at));
        let is_same = before.id() == request.id();
        let has_same_bytes = before.body == request.body;
        let holds = (!is_same || has_same_bytes) && (is_same || !(is_retry && is_untouched));
        ensure!("a retry has the same id and bytes", holds, "{told}");
        Ok(())
    }

    fn check_polls(&self, endpoint: &Endpoint, stream: &[&Sighting]) -> Checked {
        for poll in stream {
            let notes = endpoint.notes.borrow();
            let earlier =
                notes.acknowledged.iter().filter(|(at, _)| self.era(*at) == self.era(poll.at));
            // An acknowledgement in the same millisecond may have been of this very poll.
            let through =
                earlier.filter(|(at, _)| *at < poll.at).map(|(_, sequence)| *sequence).max();
            ensure!(
                "what is acknowledged is not given again",
                through < Some(poll.items[0].0),
                "{:?}",
                poll.items
            );
        }
        Ok(())
    }
}
