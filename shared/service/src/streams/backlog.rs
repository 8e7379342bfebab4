//! What waits for an endpoint, found with a bounded number of reads.

use std::collections::BTreeSet;

use futures::future::try_join_all;
use hookferry_domain::Time;
use hookferry_domain::delivery::Delivery;
use hookferry_domain::stream::{Head, Prompt, RELEASE_PAGE, StreamKey};
use hookferry_ports::{Fault, Job};
use hookferry_store::lists;

use crate::{Core, Target};

/// Of the stalled streams, and again of all streams.
const STREAMS_COUNTED: usize = 250;
const STREAMS_AT_ONCE: usize = 25;
const BLOCKED_SHOWN: usize = 25;

#[derive(Default)]
pub struct Backlog {
    pub waiting: u64,
    /// `false` if the endpoint has more streams than were counted.
    pub is_exact: bool,
    pub oldest_accepted_at: Option<Time>,
    /// Deliveries that are first in line and have failed.
    pub blocked: Vec<Delivery>,
}

impl Core {
    pub async fn backlog(&self, target: &Target) -> Result<Backlog, Fault> {
        let (org, endpoint) = (&target.org, target.endpoint.id);
        let stalled =
            self.store.first(lists::stalled_streams(org, endpoint), STREAMS_COUNTED).await?;
        let known = self.store.first(lists::heads(org, endpoint), STREAMS_COUNTED + 1).await?;
        let mut backlog =
            Backlog { is_exact: known.len() <= STREAMS_COUNTED, ..Backlog::default() };

        let keys = stalled
            .into_iter()
            .map(|key| key.value)
            .chain(known.into_iter().map(|head| head.value.key));
        let keys: BTreeSet<StreamKey> = keys.chain([StreamKey::shared()]).collect();
        let (mut blocked, mut overdue) = (Vec::new(), Vec::new());
        for keys in Vec::from_iter(keys).chunks(STREAMS_AT_ONCE) {
            let counts = Vec::from_iter(keys.iter().map(|key| self.count_stream(target, key)));
            for (head, waiting, oldest) in try_join_all(counts).await? {
                backlog.waiting += waiting;
                backlog.oldest_accepted_at =
                    backlog.oldest_accepted_at.into_iter().chain(oldest).min();
                // A job is harmless, and the stream's own may have been lost.
                if waiting > 0 && head.is_unattended(self.now()) {
                    overdue.push(Job::Drain(self.drain_job(
                        target,
                        head.key.clone(),
                        Prompt::Continue,
                    )));
                }
                blocked.extend(head.is_blocked().then_some((oldest, head.key)));
            }
        }

        self.enqueue_all(overdue).await?;
        blocked.sort();
        for (_, key) in blocked.into_iter().take(BLOCKED_SHOWN) {
            let first = self.first_in_line(target, key).await?.and_then(|first| first.delivery);
            backlog.blocked.extend(first.and_then(|first| target.as_of(first.value, self.now())));
        }
        Ok(backlog)
    }

    /// A stream's head, how many entries wait, and when the first of their events was accepted.
    async fn count_stream(
        &self,
        target: &Target,
        key: &StreamKey,
    ) -> Result<(Head, u64, Option<Time>), Fault> {
        let head = self.head(target, key).await?.value;
        let mut reader = self.reader(target, key.clone());
        let end = reader.end_of_stream().await?.unwrap_or(0);
        let wanted = if key.is_rate_limited() { RELEASE_PAGE } else { 1 };
        let waiting =
            if head.cursor() < end { reader.read(head.cursor(), wanted).await? } else { &[] };
        let gone = waiting.iter().take_while(|it| head.has_had_its_turn(it, self.now())).count();
        let count = waiting.first().map_or(0, |it| end.saturating_sub(it.number + gone as u64));
        Ok((head, count, waiting.get(gone).map(|first| first.entry.event.time())))
    }
}
