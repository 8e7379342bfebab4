//! Every automatic pause, held against what its receiver really answered.

use std::time::Duration;

use hookferry_domain::Time;
use hookferry_domain::delivery::Work;
use hookferry_domain::endpoint::{Pause, PauseReason};
use hookferry_domain::exchange::Outcome;
use hookferry_domain::time::SECOND;

use super::{Audit, Checked, Sent, ensure};
use crate::simulation::ledger::Endpoint;

impl Sent {
    /// Attempts that overlap in starting, or start within the skew, have no order that all agree on.
    fn surely_precedes(&self, other: &Self, skew: Duration) -> bool {
        self.received.at + skew < other.run.started_at
    }
}

impl Audit<'_> {
    /// Each pause of the endpoint, in order.
    pub(super) fn pauses(&self, endpoint: &Endpoint) -> impl Iterator<Item = Pause> {
        let changes = self.trace.endpoints[&endpoint.id].windows(2);
        changes.filter(|pair| !pair[0].1.is_paused()).filter_map(|pair| pair[1].1.pause)
    }

    pub(super) fn check_pauses(&self) -> Checked {
        for endpoint in &self.ledger.endpoints {
            let mut since = Time::EPOCH;
            for pause in self.pauses(endpoint) {
                let is_earned = self.is_earned(endpoint, pause, since);
                ensure!(
                    "only a true run of failures pauses",
                    is_earned,
                    "{}: {pause:?}",
                    endpoint.id
                );
                since = pause.at;
            }
        }
        Ok(())
    }

    /// Whether the receiver did what the pause blames it for, after the earlier pause at `since`.
    fn is_earned(&self, endpoint: &Endpoint, pause: Pause, since: Time) -> bool {
        let (requests, skew) = (self.sent_to(endpoint), self.world.skew);
        let counted = requests.clone().filter(|it| matches!(it.work, Some(Work::Scheduled { .. })));
        let failures: Vec<_> = counted
            .filter(|it| !it.received.succeeded() && (since..=pause.at).contains(&it.received.at))
            .collect();
        // A success whose worker met trouble may never have been known.
        let successes: Vec<_> = requests
            .filter(|it| it.work.is_some() && it.received.succeeded() && !it.troubled)
            .collect();

        let pairs =
            failures.iter().flat_map(|first| failures.iter().map(move |last| (first, last)));
        let mut runs = pairs.filter(|(first, last)| {
            !successes
                .iter()
                .any(|it| first.surely_precedes(it, skew) && it.surely_precedes(last, skew))
        });
        match pause.reason {
            PauseReason::Manual => true,
            PauseReason::Gone => {
                failures.iter().any(|it| it.received.reply.outcome() == Outcome::Status(410))
            }
            PauseReason::TooManyFailures => runs.any(|(first, last)| {
                let within = failures.iter().filter(|it| {
                    !it.surely_precedes(first, skew) && !last.surely_precedes(it, skew)
                });
                let count = within.count();
                (self.settling_policies(last, pause.at))
                    .any(|it| it.pause_after_failures.is_some_and(|most| count >= most))
            }),
            PauseReason::FailingTooLong => runs.any(|(first, last)| {
                let lasted = last.received.at.since(first.run.started_at) + skew;
                (self.settling_policies(last, pause.at))
                    .any(|it| it.pause_after_seconds.is_some_and(|most| lasted >= most * SECOND))
            }),
        }
    }
}
