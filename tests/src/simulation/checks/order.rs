//! Order, as a stream's receiver or consumer saw it (rule 6).

use std::collections::BTreeMap;

use hookferry_domain::Time;
use hookferry_domain::exchange::Wish;
use hookferry_domain::time::SECOND;

use super::{Audit, Checked, Item, Sighting, ensure};
use crate::simulation::ledger::{AskKind, Endpoint, Mode, Publication, Spell};

const IN_ORDER: &str = "a key's order is never broken";

impl Audit<'_> {
    /// The sightings of each of the endpoint's streams.
    pub(super) fn streams(&self, endpoint: &Endpoint) -> Vec<Vec<&Sighting>> {
        let mut streams = BTreeMap::<_, Vec<_>>::new();
        for sighting in &self.sightings[endpoint.index] {
            let key = endpoint.stream_of(self.publication(&sighting.items[0]));
            streams.entry(key).or_default().push(sighting);
        }
        streams.into_values().collect()
    }

    pub(super) fn check_order(&self) -> Checked {
        for endpoint in self.ledger.endpoints.iter().filter(|it| it.is_stream()) {
            for stream in self.streams(endpoint) {
                for era in self.eras(endpoint, &stream) {
                    self.check_numbers(endpoint, era)?;
                    for (position, next) in era.iter().enumerate() {
                        match endpoint.mode {
                            Mode::Polling => check_poll(endpoint, era[0].began, next)?,
                            _ => self.check_next(endpoint, &era[..position], next)?,
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// A stream that has lain idle for the retention starts its numbers again.
    fn eras<'a>(&self, endpoint: &Endpoint, stream: &'a [&'a Sighting]) -> Vec<&'a [&'a Sighting]> {
        let (mut eras, mut start) = (Vec::new(), 0);
        for (position, next) in stream.iter().enumerate().skip(1) {
            let before = &stream[start..position];
            let known = before.iter().flat_map(|it| &it.items);
            let retention = self.tenant(endpoint).shortest_retention(Time::EPOCH, next.at);
            let joined =
                |item: &Item| self.publication(item).map_or(item.event.time(), |it| it.due);
            // Under any number but the first, the same event again is a retry.
            let starts_again = |new: &Item| {
                known.clone().any(|item| item.sequence >= new.sequence)
                    && (!known.clone().any(|item| item == new)
                        || new.sequence == 1 && self.is_asked_for(endpoint, new, next.at))
            };
            if known.clone().all(|item| joined(item) + retention <= next.at + self.world.skew)
                && next.items.iter().any(starts_again)
            {
                eras.push(before);
                start = position;
            }
        }
        eras.push(&stream[start..]);
        eras
    }

    fn is_asked_for(&self, endpoint: &Endpoint, item: &Item, by: Time) -> bool {
        self.ledger.asks_about(endpoint, Some(item.event)).any(|ask| ask.exchange.asked <= by)
    }

    /// A person erased, cancelled or skipped the event, or it had the time to expire.
    pub(super) fn is_excused(&self, endpoint: &Endpoint, item: &Item, at: Time) -> bool {
        self.may_be_skipped(endpoint, item.event, at)
            || match self.publication(item) {
                Some(publication) => self.may_be_withdrawn(endpoint, publication, at),
                None => {
                    let retention = self.tenant(endpoint).shortest_retention(Time::EPOCH, at);
                    item.event.time() + retention <= at + self.world.skew
                        || self.ledger.cancellations.iter().any(|it| it.exchange.asked <= at)
                }
            }
    }

    pub(super) fn may_be_withdrawn(
        &self,
        endpoint: &Endpoint,
        publication: &Publication,
        at: Time,
    ) -> bool {
        let Some((event, _)) = publication.accepted else { return true };
        let mut cancellations =
            self.ledger.cancellations.iter().filter(|it| it.exchange.asked <= at);
        publication.erasure.is_some_and(|erasure| erasure.asked <= at)
            || cancellations.any(|it| it.may_select(publication, event, endpoint))
            || self.may_have_expired(publication, at)
    }

    /// Numbers name one event each, follow the order of publishing, and have no gap without a cause.
    fn check_numbers(&self, endpoint: &Endpoint, era: &[&Sighting]) -> Checked {
        let mut numbered = BTreeMap::new();
        for sighting in era {
            ensure!(
                IN_ORDER,
                sighting.items.is_sorted_by(|a, b| a.sequence < b.sequence),
                "{sighting}"
            );
            for item in &sighting.items {
                let (first, _) = *numbered.entry(item.sequence).or_insert((item, sighting.at));
                ensure!("a number names one event", first == item, "{first:?} and {sighting}");
            }
        }
        let mut earlier: Vec<&Item> = Vec::new();
        for &(item, at) in numbered.values() {
            let may_rejoin = self.is_asked_for(endpoint, item, at);
            let is_repeat = earlier.iter().any(|other| other.event == item.event);
            ensure!("an event has one place in the order", may_rejoin || !is_repeat, "{item:?}");
            let was_sent_before = || {
                let mut all = self.sightings[endpoint.index].iter();
                all.any(|it| it.at < era[0].at && it.carries(item.event))
            };
            if may_rejoin && (is_repeat || self.is_excused(endpoint, item, at) || was_sent_before())
            {
                continue;
            }
            let overtaker = earlier.iter().find(|other| self.must_precede(endpoint, item, other));
            ensure!(
                IN_ORDER,
                overtaker.is_none(),
                "{overtaker:?} came before {item:?} at {}",
                endpoint.id
            );
            earlier.push(item);
        }
        let (last, (_, at)) = numbered.last_key_value().expect("an era has a sighting");
        let gaps = *last as usize - numbered.len();
        let holds = gaps == 0 || gaps <= self.most_gaps(endpoint, &era[0].items[0], *at);
        ensure!("a gap has a cause", holds, "{:?} at {}", numbered.keys(), endpoint.id);
        Ok(())
    }

    /// How many numbers of the stream of `item` may have gone unseen by then.
    fn most_gaps(&self, endpoint: &Endpoint, item: &Item, at: Time) -> usize {
        let key = endpoint.stream_of(self.publication(item));
        let own = self.ledger.publications_of(endpoint.tenant);
        let withdrawn = own.filter(|it| {
            endpoint.stream_of(Some(it)) == key
                && it.asked <= at
                && self.may_be_withdrawn(endpoint, it, at)
        });
        let rejoins = self.ledger.asks_about(endpoint, None).count();
        // What was skipped in mid-request may be delivered, and its later entries are then passed over.
        let causes =
            withdrawn.count() + endpoint.notes.queued_tests.len() + endpoint.notes.skips.len();
        // So is a redelivery that joined behind a replay of the same event, once that has delivered it.
        let needless = self.trace.deliveries.values().map(|it| &it.last).filter(|it| {
            let asks = || self.ledger.asks_about(endpoint, Some(it.event)).count();
            it.endpoint == endpoint.id
                && it.was_delivered_by_ticket()
                && (it.generation > 0 || asks() > 1)
        });
        causes * (1 + rejoins) + needless.count()
    }

    /// Whether the docs put `this` before `other`. What a backfill gives joins when it is given.
    fn must_precede(&self, endpoint: &Endpoint, this: &Item, other: &Item) -> bool {
        let (Some(a), Some(b)) = (self.publication(this), self.publication(other)) else {
            return false;
        };
        let Some((_, accepted)) = a.accepted.filter(|_| endpoint.was_subscribed_to(a)) else {
            return false;
        };
        let (skew, timeline) = (self.world.skew, &self.ledger.timeline);
        let is_in_same_batch = a.request == b.request && this.publication < other.publication;
        let is_delayed = |it: &Publication| it.was_accepted_by(it.due - skew - SECOND);
        match (a.deliver_at, b.deliver_at) {
            (None, _) => is_in_same_batch || accepted + skew * u32::from(b.due > b.asked) < b.due,
            (Some(_), Some(_)) if is_delayed(a) && is_delayed(b) && accepted + skew < b.due => {
                // The order of publishing is that of the service's clock.
                let has_stepped = timeline.set_back(a.asked)
                    != timeline.set_back(b.accepted.map_or(b.due, |it| it.1));
                a.deliver_at < b.deliver_at
                    || a.deliver_at == b.deliver_at
                        && (is_in_same_batch || accepted < b.asked && !has_stepped)
            }
            // A job brings it to its stream, and only calm weather makes that prompt.
            (Some(_), _) => {
                let coming = Spell { from: a.asked, to: a.due.max(accepted) + 2 * SECOND };
                let mut halts = timeline.downtimes.iter().chain(&timeline.freezes);
                timeline.is_calm_at(a.asked)
                    && coming.to + timeline.set_back(b.due) < b.due
                    && !halts.any(|it| it.meets(Spell { to: b.due, ..coming }))
            }
        }
    }

    /// One request against those of its stream before it.
    fn check_next(&self, endpoint: &Endpoint, earlier: &[&Sighting], next: &Sighting) -> Checked {
        let request = next.sent.as_ref().expect("it was sent");
        let key = endpoint.stream_of(self.publication(&next.items[0]));
        let shown = request.received.header("webhook-ordering-key");
        let encoded = key.map(|key| key.replace(" ü", "%20%C3%BC"));
        ensure!(IN_ORDER, shown == encoded.as_deref(), "{key:?} came as {shown:?}");

        let Some(last) = earlier.last() else { return Ok(()) };
        let before = last.sent.as_ref().expect("it was sent");
        let is_alone = before.received.ends_at <= next.at;
        ensure!("a stream has one request at a time", is_alone, "{next} during {last}");
        ensure!("every attempt is logged", before.is_known || before.troubled, "{last}");
        ensure!(IN_ORDER, last.items[0].sequence <= next.items[0].sequence, "{next} after {last}");
        let repeats = last.succeeded() && before.is_known && last.items.contains(&next.items[0]);
        ensure!("a request repeats only for a stated reason", !repeats, "{next} after {last}");

        let allowed = self.tenant(endpoint).fewest_attempts(Time::EPOCH, next.at);
        let unsent = earlier.iter().flat_map(|it| &it.items);
        for item in unsent
            .filter(|it| (last.items[0].sequence..next.items[0].sequence).contains(&it.sequence))
        {
            // A retry after a long wait can look like the first request of an era.
            let all = self.sightings[endpoint.index].iter();
            let carrying = all.filter(|it| it.at <= next.at && it.items.contains(item));
            let is_done = carrying.clone().any(|it| it.succeeded())
                || carrying.clone().flat_map(|it| &it.sent).any(|it| self.wishes(it, Wish::Abort))
                || !endpoint.blocks && carrying.count() >= allowed
                || self.is_excused(endpoint, item, next.at);
            ensure!("nothing passes an event that still waits", is_done, "{next} passes {item:?}");
        }
        for item in &next.items {
            let is_delivered = earlier.iter().any(|it| {
                it.carries(item.event)
                    && it.succeeded()
                    && it.sent.as_ref().is_some_and(|it| it.is_known)
            });
            let mut asks = self.ledger.asks_about(endpoint, Some(item.event));
            let holds = !is_delivered
                || asks.any(|ask| matches!(ask.kind, AskKind::ForcedRedelivery | AskKind::Resend));
            ensure!(
                "a request repeats only for a stated reason",
                holds,
                "{} in {next}",
                item.event
            );
        }
        Ok(())
    }
}

fn check_poll(endpoint: &Endpoint, era_began: Time, poll: &Sighting) -> Checked {
    // An acknowledgement in the same millisecond may have been of this very poll.
    let earlier =
        endpoint.notes.acknowledged.iter().filter(|(at, _)| era_began < *at && *at < poll.began);
    let through = earlier.map(|(_, sequence)| *sequence).max();
    ensure!(
        "what is acknowledged is not given again",
        through < Some(poll.items[0].sequence),
        "{poll}"
    );
    Ok(())
}
