//! A delivery waits for one named thing, and can be seen while it does (rules 1 to 3).

use std::time::Duration;

use hookferry_domain::time::{MINUTE, SECOND};
use hookferry_domain::{EventId, Time};
use hookferry_service::Deployment;
use serde_json::Value;

use super::{Audit, Checked, ensure};
use crate::simulation::ledger::{BATCH_WAIT, Endpoint, Mode, Spell, Survey};

const ONE_PLACE: &str = "a delivery waits for one named thing";
const SEEN: &str = "whatever waits can be seen";

fn is_waiting(shown: &Value) -> bool {
    shown["status"] == "pending" || shown["status"] == "retrying"
}

fn time(shown: &Value) -> Option<Time> {
    shown.as_str()?.parse().ok()
}

impl Audit<'_> {
    pub(super) fn check_places(&self) -> Checked {
        for survey in &self.ledger.surveys {
            let endpoint = &self.ledger.endpoints[survey.endpoint];
            for (event, shown) in &survey.deliveries {
                let is_right = match shown["waiting_for"].as_str() {
                    Some(what) => {
                        is_waiting(shown) && self.waits_for(what, (*event, shown), survey)
                    }
                    // With no job running, only a worker that died can seem to be sending.
                    None => !is_waiting(shown) || survey.is_mid_repair,
                };
                let names_first =
                    shown["blocked_by"].is_string() == (shown["waiting_for"] == "earlier_event");
                ensure!(ONE_PLACE, is_right && names_first, "at {}: {shown}", survey.at);
            }
            self.check_lists(endpoint, survey)?;
        }
        Ok(())
    }

    /// How far back a cause may lie. A backlog goes on showing it while it is let go, and in bad weather
    /// the news can be late by any time.
    fn lately(&self, at: Time) -> Spell {
        let timeline = &self.ledger.timeline;
        let lately = Spell { from: at - 2 * MINUTE - timeline.set_back(at), to: at };
        let was_off = timeline.downtimes.iter().any(|downtime| downtime.meets(lately));
        if timeline.is_calm_at(at) && !was_off {
            lately
        } else {
            Spell { from: Time::EPOCH, to: at }
        }
    }

    fn waits_for(&self, what: &str, (event, shown): (EventId, &Value), survey: &Survey) -> bool {
        let (endpoint, timeline) = (&self.ledger.endpoints[survey.endpoint], &self.ledger.timeline);
        let (lately, now) = (self.lately(survey.at), timeline.service_time(survey.at));
        let due = time(&shown["next_attempt_at"]).unwrap_or(now);
        let [is_held, was_held] = [survey.at, survey.at - 3 * SECOND].map(|since| {
            let mut holds = timeline.holds.iter().map(|hold| hold.surely());
            holds.any(|hold| hold.from < since && survey.at < hold.to)
        });
        let batch_wait = if endpoint.mode == Mode::Batched { BATCH_WAIT } else { Duration::ZERO };
        match what {
            "time" => now <= due + self.world.skew,
            "worker" => {
                let is_short = self.shortages().any(|shortage| shortage.meets(lately));
                let is_prompt = lately.from > Time::EPOCH && !timeline.repeats_time_in(lately);
                // A release calls a few in each second.
                let is_busy = self.stops(endpoint).iter().any(|stop| stop.meets(lately))
                    || endpoint.may_be_limited(lately.from, lately.to);
                // What the waiting room had let go before a hold waits for its worker to bring it back.
                let is_possible = !is_held || !endpoint.is_stream() && (!is_prompt || !was_held);
                // A retry that comes due during a replay's request waits until that has ended.
                let requests = self.sightings[endpoint.index].iter().filter(|it| it.carries(event));
                let ends = requests.filter_map(|it| Some(it.sent.as_ref()?.received.ends_at));
                let last_end = ends.filter(|end| !endpoint.is_stream() && *end <= survey.at).max();
                let free = last_end.map_or(due, |end| timeline.service_time(end).max(due));
                is_possible
                    && (is_short || is_busy || !is_prompt || now <= free + batch_wait + 2 * SECOND)
            }
            "rate_limit" => !is_held && endpoint.may_be_limited(lately.from, lately.to),
            "breaker" => self.open_breakers(endpoint).iter().any(|open| open.meets(lately)),
            "hold" => timeline.holds.iter().any(|hold| hold.possibly().meets(lately)),
            "earlier_event" => endpoint.is_stream() && self.is_behind(event, shown, survey),
            "resume" => endpoint.is_stream() && self.may_be_paused(endpoint, lately),
            "poll" => endpoint.mode == Mode::Polling,
            _ => false,
        }
    }

    /// Whether what it is said to be blocked by is the first of its own stream.
    fn is_behind(&self, event: EventId, shown: &Value, survey: &Survey) -> bool {
        let first = shown["blocked_by"].as_str().and_then(|id| id.parse::<EventId>().ok());
        let is_ordered = self.ledger.endpoints[survey.endpoint].mode == Mode::Ordered;
        first
            .filter(|first| *first != event)
            .and_then(|first| survey.deliveries.get(&first))
            .is_some_and(|first| {
                (is_waiting(first) || first["redelivery_queued"] == true)
                    && first["waiting_for"] != "earlier_event"
                    && (!is_ordered || first["ordering_key"] == shown["ordering_key"])
            })
    }

    fn check_lists(&self, endpoint: &Endpoint, survey: &Survey) -> Checked {
        let Survey { at, deliveries, listed, stats, backlog, .. } = survey;
        // A first job is late if its worker died, if a freeze has put it off, or if it was dated before
        // the clock stepped back.
        let is_unsettled = survey.is_mid_repair
            || self.ledger.timeline.freezes.iter().any(|freeze| freeze.contains(*at))
            || self.ledger.timeline.repeats_time_in(Spell { from: *at, to: *at });
        let (mut least, mut most) = (0, 0);
        for (event, shown) in deliveries {
            let is_listed = listed
                .iter()
                .any(|it| it["event_id"] == shown["event_id"] && it["status"] == shown["status"]);
            let awaits_worker = !endpoint.is_stream()
                && (shown["waiting_for"] == "worker"
                    || shown["status"] == "pending" && is_unsettled);
            // In bad weather the job of a new delivery may not have come, whatever that will find.
            let written =
                self.trace.deliveries.get(&(endpoint.id, *event)).map(|it| it.first_written);
            // In one process, the row of a first lease dies with its worker.
            let is_undone = self.world.deployment == Deployment::SingleProcess
                && survey.is_mid_repair
                && shown["attempts_total"] == 0;
            let is_new = !endpoint.is_stream()
                && (is_undone || written.is_none_or(|written| written >= *at));
            let is_half_joined = endpoint.is_stream()
                && survey.is_mid_repair
                && shown["status"] == "pending"
                && (!endpoint.notes.backfills.is_empty()
                    || self.ledger.asks_about(endpoint, Some(*event)).next().is_some());
            let may_be_unseen = is_half_joined
                || is_new && (awaits_worker || !self.ledger.timeline.is_calm_at(*at));
            ensure!(SEEN, is_listed == is_waiting(shown) || may_be_unseen, "at {at}: {shown}");
            least += u64::from(
                is_waiting(shown)
                    && !awaits_worker
                    && !may_be_unseen
                    && shown["waiting_for"].is_string(),
            );
            most +=
                u64::from(is_waiting(shown)) + self.most_extra_attempts(endpoint, *event, shown);
        }
        let counted = ["pending", "retrying"]
            .map(|status| stats["counts"][status].as_u64().expect("a count"));
        ensure!(
            SEEN,
            counted.iter().sum::<u64>() == listed.len() as u64,
            "at {at}, {} are listed: {stats}",
            listed.len()
        );

        let waiting = backlog["waiting"].as_u64().expect("a count");
        ensure!(
            SEEN,
            backlog["waiting_is_exact"] == true && least <= waiting,
            "at {at}, {least} wait for {}: {backlog}",
            endpoint.id
        );
        // What is being cancelled, or whose end a worker died in the middle of, may still be counted.
        let is_ending = survey.is_mid_repair
            || self.ledger.cancellations.iter().any(|it| {
                self.time_to_take_effect(it.exchange).contains(*at)
                    && !self.ledger.timeline.is_calm_at(*at)
            });
        ensure!(
            "what has ended takes no room",
            waiting <= most || is_ending,
            "at {at}, {most} wait for {}: {backlog}",
            endpoint.id
        );
        Ok(())
    }

    /// Those that people have asked for, and that may be waiting beside the schedule's.
    fn most_extra_attempts(&self, endpoint: &Endpoint, event: EventId, shown: &Value) -> u64 {
        let asks = self.ledger.asks_about(endpoint, Some(event));
        if shown["redelivery_queued"] == true { asks.count() as u64 } else { 0 }
    }
}
