//! Following a log that is ordered by when attempts start, but written when they end.
//!
//! A slow attempt appears behind ones that were already read. So the end of the log is read again
//! until nothing more can appear in it, and what has been seen there is remembered.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use hookferry_domain::Time;

/// The longest timeout is 30 s. The rest is for writing the attempt down.
const LOGGED_WITHIN: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Tail {
    /// The start of each attempt seen since `settled_before`, by its id.
    seen: HashMap<String, Time>,
    /// The latest start seen, and when. The server's clock was at least that far then, which
    /// tells its time without trusting that this machine's agrees.
    latest: Option<(Time, Instant)>,
    settled_before: Option<Time>,
}

impl Tail {
    /// Where the next reading of the log has to begin.
    pub fn settled_before(&self) -> Option<Time> {
        self.settled_before
    }

    /// Notes an attempt, and says whether it is new.
    pub fn see(&mut self, id: String, started: Time, now: Instant) -> bool {
        if self.latest.is_none_or(|(latest, _)| started > latest) {
            self.latest = Some((started, now));
        }
        self.seen.insert(id, started).is_none()
    }

    /// Every attempt that started before this had been logged at `moment`.
    pub fn complete_before(&self, moment: Instant) -> Option<Time> {
        let (latest, seen_at) = self.latest?;
        // One of the two differences is zero.
        let on_server = latest + moment.duration_since(seen_at) - seen_at.duration_since(moment);
        Some(on_server - LOGGED_WITHIN)
    }

    /// Ends a reading of the log that `began` then.
    pub fn settle(&mut self, began: Instant) {
        self.settled_before = self.settled_before.max(self.complete_before(began));
        self.seen.retain(|_, started| Some(*started) >= self.settled_before);
    }
}

#[cfg(test)]
mod tests {
    use hookferry_domain::time::SECOND;

    use super::*;

    #[test]
    fn each_attempt_is_seen_once_however_late_it_is_logged() {
        let (zero, on_server) = (Instant::now(), |second: u32| Time::EPOCH + SECOND * second);
        // One starts each second for ten minutes, and takes from 0 to 45 seconds to be logged.
        let logged_at = |start: u32| start + start * 17 % 46;
        let (mut tail, mut printed) = (Tail::default(), Vec::new());

        for second in 0..800 {
            let (now, from) = (zero + SECOND * second, tail.settled_before());
            let log = (0..600).rev().filter(|start| logged_at(*start) <= second);
            let read = log.filter(|start| Some(on_server(*start)) >= from);
            printed
                .extend(read.filter(|start| tail.see(start.to_string(), on_server(*start), now)));
            tail.settle(now);
            assert!(tail.seen.len() <= 120);
        }

        printed.sort_unstable();
        assert_eq!(printed, Vec::from_iter(0..600));
        assert!(tail.seen.is_empty(), "an idle log is not read again and again");
    }
}
