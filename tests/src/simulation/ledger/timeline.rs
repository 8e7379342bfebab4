//! What stopped or upset the whole service, and when. Every time here is the true time.

use std::time::Duration;

use hookferry_domain::Time;
use hookferry_domain::time::MINUTE;

use super::Exchange;

/// Later than any story goes on.
pub const NEVER: Time = Time::from_millis(i64::MAX / 2);

#[derive(Clone, Default)]
pub struct Timeline {
    pub holds: Vec<Hold>,
    pub downtimes: Vec<Spell>,
    /// Each lasts until the jobs that it has put off have come again.
    pub freezes: Vec<Spell>,
    /// While one lasts, no request can be sent or no script run.
    pub shortages: Vec<Spell>,
    /// When the service's clocks stepped back, and how far.
    pub steps: Vec<(Time, Duration)>,
    /// From then on the platform has been prompt and faultless.
    pub calm_since: Option<Time>,
}

#[derive(Clone, Copy, Debug)]
pub struct Spell {
    pub from: Time,
    pub to: Time,
}

/// A hold on everything.
#[derive(Clone, Copy)]
pub struct Hold {
    pub start: Exchange,
    pub release: Option<Exchange>,
}

impl Spell {
    pub fn length(self) -> Duration {
        self.to.since(self.from)
    }

    pub fn contains(self, time: Time) -> bool {
        (self.from..=self.to).contains(&time)
    }

    pub fn meets(self, other: Self) -> bool {
        self.from <= other.to && other.from <= self.to
    }

    /// How much of it lies in none of `others`.
    pub fn outside(self, others: impl IntoIterator<Item = Self>) -> Duration {
        let mut others = Vec::from_iter(others.into_iter().filter(|other| other.meets(self)));
        others.sort_by_key(|other| other.from);
        let (mut outside, mut reached) = (Duration::ZERO, self.from);
        for other in others {
            outside += other.from.since(reached);
            reached = reached.max(other.to);
        }
        outside + self.to.since(reached)
    }
}

impl Hold {
    pub fn surely(&self) -> Spell {
        Spell { from: self.start.answered, to: self.release.map_or(NEVER, |it| it.asked) }
    }

    pub fn possibly(&self) -> Spell {
        Spell { from: self.start.asked, to: self.release.map_or(NEVER, |it| it.answered) }
    }
}

impl Timeline {
    pub fn is_held(&self) -> bool {
        self.holds.last().is_some_and(|hold| hold.release.is_none())
    }

    pub fn is_calm_at(&self, time: Time) -> bool {
        self.calm_since.is_some_and(|since| since <= time)
    }

    /// How far the service's clocks were behind the true time.
    pub fn set_back(&self, time: Time) -> Duration {
        self.steps.iter().filter(|(at, _)| *at <= time).map(|(_, step)| *step).sum()
    }

    pub fn service_time(&self, time: Time) -> Time {
        time - self.set_back(time)
    }

    /// Whether, at some time in `spell`, the service's clocks showed a time for the second time, or
    /// were about to step back under a worker.
    pub fn repeats_time_in(&self, spell: Spell) -> bool {
        self.steps.iter().any(|&(at, _)| {
            spell.meets(Spell { from: at - MINUTE, to: at + self.set_back(at) + MINUTE })
        })
    }
}
