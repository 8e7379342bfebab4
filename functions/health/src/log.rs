//! Reads what health needs of the attempt log: every failure, and one success between any two.

use std::collections::VecDeque;

use hookferry_domain::attempt::Attempt;
use hookferry_domain::health::{Entry, MAX_UNSETTLED, MAX_UNSETTLED_SUCCESSES};
use hookferry_domain::{AttemptId, Place};
use hookferry_ports::{Fault, HealthJob};
use hookferry_store::{Log, Order, Scan, Span, Store, lists};

// Both are well above what a fold leaves unsettled, so that every look moves the checkpoint on.
const FAILURES_PER_LOOK: usize = 8 * MAX_UNSETTLED;
const SUCCESS_READS_PER_LOOK: usize = 16 * MAX_UNSETTLED_SUCCESSES;

const FAILURES_PER_READ: usize = 500;
const SUCCESSES_PER_READ: usize = 16;

pub struct AttemptLog<'a> {
    store: &'a Store,
    job: &'a HealthJob,
    pub last_success: Option<AttemptId>,
}

pub struct Excerpt {
    pub entries: Vec<Entry>,
    pub has_more: bool,
}

impl<'a> AttemptLog<'a> {
    pub async fn open(store: &'a Store, job: &'a HealthJob) -> Result<Self, Fault> {
        let successes = lists::attempts(&job.org, job.endpoint, Log::Successes, Span::default());
        let newest = store.scan(successes, Order::NewestFirst, None).take(1).await?;
        Ok(Self { store, job, last_success: newest.first().map(|attempt| attempt.id) })
    }

    pub async fn after(&self, checkpoint: AttemptId) -> Result<Excerpt, Fault> {
        let failures = self.failures_after(checkpoint).await?;
        let mut successes = self.successes_after(checkpoint).await?;
        let mut entries = Vec::new();
        let mut reads = 0;
        let has_more = failures.len() >= FAILURES_PER_LOOK;
        for failure in failures {
            let place = failure.place();
            if let Some(success) = successes.front().filter(|success| **success < place) {
                entries.push(Entry::Success(*success));
                successes.retain(|success| *success > place);
                if successes.is_empty() {
                    reads += 1;
                    if reads > SUCCESS_READS_PER_LOOK {
                        return Ok(Excerpt { entries, has_more: true });
                    }
                    successes = self.successes_after(place).await?;
                }
            }
            entries.push(failure);
        }
        if !has_more {
            entries.extend(successes.front().copied().map(Entry::Success));
        }
        Ok(Excerpt { entries, has_more })
    }

    /// A part at a time, because an attempt takes many times the memory of its entry.
    async fn failures_after(&self, place: AttemptId) -> Result<Vec<Entry>, Fault> {
        let (mut scan, mut failures) = (self.scan(Log::Failures, place), Vec::new());
        loop {
            let part = scan.take(FAILURES_PER_READ).await?;
            failures.extend(part.iter().map(|failure| Entry::from(&failure.value)));
            if part.len() < FAILURES_PER_READ || failures.len() >= FAILURES_PER_LOOK {
                return Ok(failures);
            }
        }
    }

    async fn successes_after(&self, place: AttemptId) -> Result<VecDeque<AttemptId>, Fault> {
        if self.last_success <= Some(place) {
            return Ok(VecDeque::new());
        }
        let successes = self.scan(Log::Successes, place).take(SUCCESSES_PER_READ).await?;
        Ok(successes.iter().map(|attempt| attempt.id).collect())
    }

    fn scan(&self, log: Log, after: AttemptId) -> Scan<'a, Attempt> {
        let attempts = lists::attempts(&self.job.org, self.job.endpoint, log, Span::default());
        self.store.scan(attempts, Order::OldestFirst, Some(&Place(after.0).to_string()))
    }
}
