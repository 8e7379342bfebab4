//! In calm weather nothing waits longer than what stands in its way (rules 3, 7 and 9).

use std::time::Duration;

use hookferry_domain::Time;
use hookferry_domain::delivery::Work;
use hookferry_domain::pacing::BOOKED_AHEAD;
use hookferry_domain::time::{MINUTE, SECOND};

use super::owed::Owed;
use super::{Audit, Checked, Sent, ensure};
use crate::simulation::ledger::{BATCH_WAIT, Endpoint, Mode, Spell};

/// The longest time between two probes.
pub const PROBE_INTERVAL: Duration = MINUTE.saturating_mul(5);

/// On an idle system, no request is later than this.
const LATENESS: Duration = Duration::from_secs(2);

impl Audit<'_> {
    /// Each lasts until a probe has found it over, and has ended.
    pub(super) fn shortages(&self) -> impl Iterator<Item = Spell> {
        let timeline = &self.ledger.timeline;
        timeline.shortages.iter().map(|it| {
            let off = timeline.downtimes.iter().filter(|off| off.meets(*it)).map(|off| off.to);
            let held =
                timeline.holds.iter().map(|hold| hold.possibly()).filter(|hold| hold.meets(*it));
            let over = off.chain(held.map(|hold| hold.to)).fold(it.to, Time::max);
            let probed = Spell {
                from: it.to,
                to: over + PROBE_INTERVAL.min(over.since(it.from) + 2 * SECOND),
            };
            let probes = self.sent.iter().filter(|sent| probed.contains(sent.received.at));
            Spell { to: probes.map(|sent| sent.received.ends_at).fold(probed.to, Time::max), ..*it }
        })
    }

    /// The times at which something kept all of the endpoint's deliveries back.
    pub(super) fn stops(&self, endpoint: &Endpoint) -> Vec<Spell> {
        let timeline = &self.ledger.timeline;
        let mut stops = Vec::from_iter(timeline.holds.iter().map(|hold| hold.possibly()));
        let halts = timeline.downtimes.iter().chain(&timeline.freezes);
        stops.extend(halts.copied().chain(self.shortages()));
        stops.extend(self.open_breakers(endpoint).into_iter().chain(self.paused_spells(endpoint)));
        // A shortage from the bad weather before is over only once a probe has shown that.
        let calm_since = timeline.calm_since.unwrap_or_default();
        let noted = self.spells(endpoint, |it| it.notes.short_since.is_some());
        // If nothing was left to probe with, that probe is the next request, however much later it comes.
        let probes = self.sent_to(endpoint).map(|it| &it.received);
        let probes = probes.filter(|it| noted.iter().any(|noted| noted.contains(it.at)));
        stops.extend(probes.map(|it| Spell { from: it.at, to: it.ends_at }));
        stops.extend(noted.into_iter().filter(|it| it.from < calm_since));
        stops
    }

    pub(super) fn check_delays(&self) -> Checked {
        let Some(calm_since) = self.ledger.timeline.calm_since else { return Ok(()) };
        for endpoint in self.ledger.endpoints.iter().filter(|it| it.mode != Mode::Polling) {
            let stops = self.stops(endpoint);
            for owed in self.owed_to(endpoint).filter(|it| it.publication.asked >= calm_since) {
                if let Some((due, first)) = self.first_attempt(&owed) {
                    let is_in_time = self.is_in_time(first, (owed.publication.asked, due), &stops);
                    ensure!(
                        "nothing waits in vain",
                        is_in_time,
                        "{} in {first}, due at {due}",
                        owed.event
                    );
                }
            }
            for (failed, retry, due) in self.retries(endpoint).filter(|it| it.0.began >= calm_since)
            {
                let is_in_time = self.is_in_time(retry, (failed.began, due), &stops);
                ensure!("an idle system retries on time", is_in_time, "{retry}, due by {due}");
            }
        }
        Ok(())
    }

    /// Unless a person may have asked for it, since the delivery may then have ended before.
    fn first_attempt<'a>(&self, owed: &'a Owed) -> Option<(Time, &'a Sent)> {
        let (first, (_, accepted)) = (owed.requests().next()?, owed.publication.accepted?);
        let is_own = match &first.work {
            Some(work) => *work == Work::FIRST,
            None => {
                owed.record.is_none_or(|it| it.failed_at.iter().all(|at| *at >= first.received.at))
            }
        };
        let is_due_by_publish = is_own && owed.endpoint.was_subscribed_to(owed.publication);
        is_due_by_publish.then_some((owed.publication.due.max(accepted), first))
    }

    /// The request was planned at one time and due at the other.
    fn is_in_time(&self, sent: &Sent, (planned, due): (Time, Time), stops: &[Spell]) -> bool {
        let (endpoint, timeline) = (&self.ledger.endpoints[sent.endpoint], &self.ledger.timeline);
        let wait = Spell { from: due, to: sent.received.at };
        if wait.length() <= LATENESS {
            return true;
        }
        // A backlog that was released shortly before may still be ahead of it.
        let around = Spell { from: due - MINUTE, ..wait };
        let mut obstacles = Vec::from_iter(stops.iter().copied().filter(|stop| stop.meets(around)));
        let releases = obstacles.len() as u32;
        let others = Vec::from_iter(self.sent_to(endpoint).filter(|it| {
            Spell { from: due - SECOND, ..wait }.contains(it.received.at)
                && !std::ptr::eq(*it, sent)
        }));
        let count = others.len() as u32;
        let mut allowed = LATENESS * (1 + releases) + self.world.skew;
        if endpoint.may_be_limited(around.from, wait.to) {
            allowed += SECOND * (1 + count);
        } else if releases > 0 {
            // A release doubles its pace with each second, unless the receiver fails.
            let is_failing = self
                .sent_to(endpoint)
                .any(|it| it.received.at <= wait.to && !it.received.succeeded());
            allowed += SECOND * if is_failing { count / 4 } else { (1 + count / 4).ilog2() };
        }
        if endpoint.is_stream() {
            obstacles.extend(self.ahead_in_stream(endpoint, sent));
            allowed += SECOND * count
                + if endpoint.mode == Mode::Batched { BATCH_WAIT } else { Duration::ZERO };
        }
        // A step of the clock delays what was planned before it, but no new event that only a limit is in the way of.
        let before_step = Spell { from: due - timeline.set_back(wait.to) - MINUTE, ..wait };
        let is_alone = !obstacles.iter().chain(stops).any(|it| it.meets(before_step));
        let stepped = timeline.set_back(wait.to)
            - if is_alone { timeline.set_back(planned) } else { Duration::ZERO };
        // The two seconds that were booked before a short step still look like the next ones after it.
        let just_before = Spell { from: due - 2 * BOOKED_AHEAD, to: due };
        let is_short =
            |(at, by): &(Time, Duration)| just_before.contains(*at) && *by <= 3 * BOOKED_AHEAD;
        if timeline.steps.iter().any(is_short) {
            allowed += BOOKED_AHEAD;
        }
        wait.outside(obstacles) <= allowed + stepped
    }

    /// The times at which the requests before `sent`, and the waits for their retries, kept its stream busy.
    fn ahead_in_stream(&self, endpoint: &Endpoint, sent: &Sent) -> Vec<Spell> {
        let stream = |it: &Sent| endpoint.stream_of(self.publication(&it.items[0]));
        let own =
            self.sent_to(endpoint).filter(|it| !it.is_direct_test() && stream(it) == stream(sent));
        let own = Vec::from_iter(own);
        let busy = |pair: &[&Sent]| {
            let (this, next) = (&pair[0].received, pair[1].received.at);
            let given_up = |event| {
                let record = self.trace.deliveries.get(&(endpoint.id, event))?;
                record.failed_at.iter().copied().find(|at| *at >= this.at)
            };
            // The second half of a batch shares the first half's wait, and may end with no further request.
            let is_sent_again = |event, by: Time| {
                let later =
                    own.iter().filter(|it| this.at < it.received.at && it.received.at <= by);
                later.flat_map(|it| &it.items).any(|item| item.event == event)
            };
            let end = |event| match given_up(event) {
                Some(at) if !is_sent_again(event, at) => at,
                at => at.map_or(next, |at| at.min(next)),
            };
            let ends = pair[0].items.iter().map(|item| end(item.event));
            let to = ends.filter(|_| !this.succeeded()).fold(this.ends_at, Time::max);
            Spell { from: this.at, to }
        };
        own.windows(2).filter(|pair| pair[0].received.at <= sent.received.at).map(busy).collect()
    }
}
