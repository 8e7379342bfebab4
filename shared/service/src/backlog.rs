//! What waits for an endpoint, found with a bounded number of reads.
//!
//! A waiting delivery is in the list of troubled deliveries if it waits for a time, in the waiting room
//! if it is parked, and otherwise in a stream, where it has no row of its own until it is tried.

use std::collections::{BTreeMap, BTreeSet};

use futures::future::{try_join, try_join_all};
use hookferry_domain::delivery::{Delivery, DeliveryStatus, Work};
use hookferry_domain::room::Place;
use hookferry_domain::stream::{Entry, Head, Prompt, StreamKey};
use hookferry_domain::withholding::Audience;
use hookferry_domain::{EventId, Span, Time};
use hookferry_ports::{Fault, Job};
use hookferry_store::{Order, Stored, lists};

use crate::streams::MOST_POLLED;
use crate::{History, Seen, Target};

/// Of each of the three places.
pub(crate) const MOST_COUNTED: usize = 10_000;
const MOST_STREAMS: usize = 1_000;
const STREAMS_AT_ONCE: usize = 25;
const BLOCKED_SHOWN: usize = 25;

pub struct Backlog {
    pub waiting: u64,
    /// `false` if the count stopped at one of its bounds.
    pub is_exact: bool,
    pub oldest_accepted_at: Option<Time>,
    /// Deliveries that are first in line and have failed.
    pub blocked: Vec<Seen>,
}

/// What is in an endpoint's streams, from their cursors on.
pub(crate) struct InStreams {
    /// Each stream's head, and its first entries.
    streams: Vec<(Head, Vec<Entry>)>,
    /// How many entries follow those.
    unread: u64,
    has_all_streams: bool,
}

impl InStreams {
    pub fn events(&self) -> impl Iterator<Item = EventId> {
        self.entries().map(|entry| entry.event)
    }

    pub fn is_whole(&self) -> bool {
        self.has_all_streams && self.unread == 0
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.streams.iter().flat_map(|(_, entries)| entries)
    }
}

impl History {
    pub async fn backlog(&self, target: &Target, audience: Audience) -> Result<Backlog, Fault> {
        let (org, endpoint) = (&target.org, target.endpoint.id);
        let troubled = lists::troubled_deliveries(org, endpoint, Span::default());
        let mut troubled = self.store.scan(troubled, Order::NewestFirst, None);
        let mut places = self.store.scan(lists::places(org, endpoint), Order::OldestFirst, None);
        let (troubled, places) =
            try_join(troubled.take_values(MOST_COUNTED + 1), places.take_values(MOST_COUNTED + 1))
                .await?;
        let in_streams = self.in_streams(target, MOST_COUNTED).await?;

        // Most rows say that their delivery waits. The rest are held against the delivery itself.
        let (mut waiting, mut doubtful) = (BTreeSet::new(), Vec::<(EventId, Option<&Work>)>::new());
        let mut ended = BTreeSet::new();
        for (_, row) in &troubled {
            match row.is_waiting {
                Some(true) if row.retry_epoch >= target.endpoint.notes.retry_epoch => {
                    waiting.insert(row.event);
                }
                Some(false) => drop(ended.insert(row.event)),
                Some(true) | None => doubtful.push((row.event, None)),
            }
        }
        ended.extend(doubtful.iter().map(|(event, _)| *event));
        ended.extend(self.half_acknowledged(target, &in_streams).await?);
        let is_parked = |place: &&Place| !place.was_ended_by_pause(&target.endpoint);
        waiting
            .extend(places.iter().map(|(_, it)| it).filter(is_parked).filter_map(|it| it.event()));
        for Entry { event, work, .. } in in_streams.entries() {
            match *work == Work::FIRST && !ended.contains(event) {
                true => drop(waiting.insert(*event)),
                false => doubtful.push((*event, Some(work))),
            }
        }
        for doubtful in doubtful.chunks(100) {
            let keys =
                Vec::from_iter(doubtful.iter().map(|(event, _)| target.delivery_key(*event)));
            let rows = self.store.get_many::<Delivery>(org, &keys).await?;
            let rows = rows.into_iter().map(|row| target.as_of(row?.value, self.now()));
            let still = doubtful.iter().zip(rows).filter(|((_, work), row)| {
                let waits = |it: &Delivery| {
                    work.map_or(it.next_attempt_at().is_some(), |work| it.waits_in_stream(work))
                };
                row.as_ref().is_some_and(waits)
            });
            waiting.extend(still.map(|((event, _), _)| *event));
        }

        if !places.is_empty() {
            // The room's message may have been lost, and this is how a person gives it another.
            self.streams.prompt_room(target, Time::from_millis(i64::MAX)).await?;
        }
        self.attend_to(target, &in_streams).await?;
        Ok(Backlog {
            waiting: waiting.len() as u64 + in_streams.unread,
            is_exact: troubled.len().max(places.len()) <= MOST_COUNTED
                && in_streams.has_all_streams
                && (in_streams.unread == 0 || ended.is_empty()),
            oldest_accepted_at: waiting.first().map(|event| event.time()),
            blocked: self.blocked(target, in_streams, audience).await?,
        })
    }

    /// An acknowledgement marks a page's deliveries and then moves the cursor. If it dies between the two,
    /// their entries stay in the stream until the consumer acknowledges again.
    async fn half_acknowledged(
        &self,
        target: &Target,
        in_streams: &InStreams,
    ) -> Result<Vec<EventId>, Fault> {
        if !target.endpoint.mode.is_polling() {
            return Ok(Vec::new());
        }
        let first_page = in_streams.events().take(MOST_POLLED as usize).collect::<BTreeSet<_>>();
        let keys = Vec::from_iter(first_page.into_iter().map(|event| target.delivery_key(event)));
        let rows = self.store.get_many::<Delivery>(&target.org, &keys).await?.into_iter().flatten();
        Ok(rows
            .filter(|row| row.status() == DeliveryStatus::Delivered)
            .map(|row| row.event)
            .collect())
    }

    /// Gives a job to each of the endpoint's streams that may have lost its own.
    pub async fn revive_streams(&self, target: &Target) -> Result<(), Fault> {
        self.attend_to(target, &self.in_streams(target, 0).await?).await
    }

    async fn attend_to(&self, target: &Target, in_streams: &InStreams) -> Result<(), Fault> {
        let unattended =
            in_streams.streams.iter().filter(|(head, _)| head.is_unattended(self.now()));
        let job =
            |head: &Head| Job::Drain(self.drain_job(target, head.key.clone(), Prompt::Continue));
        self.enqueue_all(Vec::from_iter(unattended.map(|(head, _)| job(head)))).await
    }

    /// What blocks the streams, oldest first.
    async fn blocked(
        &self,
        target: &Target,
        InStreams { mut streams, .. }: InStreams,
        audience: Audience,
    ) -> Result<Vec<Seen>, Fault> {
        streams.retain(|(head, _)| head.is_blocked());
        streams.sort_by_key(|(_, entries)| entries.first().map(|first| first.event));
        let lines = streams
            .iter()
            .take(BLOCKED_SHOWN)
            .map(|(head, _)| self.streams.line(target, &head.key));
        let (lines, now) = (try_join_all(Vec::from_iter(lines)).await?, self.now());
        let mut blocked =
            Vec::from_iter(lines.iter().filter(|line| line.head.is_blocked()).filter_map(|line| {
                let first =
                    target.as_of(line.first.as_ref()?.delivery.as_ref()?.value.clone(), now)?;
                Some(if first.is_in_line() {
                    line.see(first, target.at(now))
                } else {
                    Seen::ended(first)
                })
            }));
        let shown = blocked.iter_mut().map(|seen| &mut seen.delivery).collect();
        self.withhold_responses(&target.org, audience, shown).await.map(|()| blocked)
    }

    /// Reads at least the first entry of each stream, and no more than `most` beyond that.
    pub(crate) async fn in_streams(
        &self,
        target: &Target,
        most: usize,
    ) -> Result<InStreams, Fault> {
        let (ends, has_all_streams) = self.stream_ends(target).await?;
        let ids = Vec::from_iter(ends.keys().map(|key| target.stream(key.clone())));
        let heads = self.store.get_many::<Head>(&target.org, &ids).await?;
        let (mut left, mut unread, mut reads) = (most, 0, Vec::new());
        for ((key, end), head) in ends.into_iter().zip(heads) {
            let head = head.unwrap_or_else(|| target.new_head(key));
            let count = end.saturating_sub(head.cursor()) as usize;
            let wanted = count.min(left.max(1));
            (left, unread) = (left.saturating_sub(wanted), unread + (count - wanted) as u64);
            reads.extend((wanted > 0).then_some((head, wanted)));
        }
        let read = async |(head, wanted): &(Stored<Head>, usize)| {
            let mut reader = self.streams.reader(target, head, self.now());
            let waiting = reader.read(head.cursor(), *wanted).await?.iter().take(*wanted);
            Ok::<_, Fault>((head.value.clone(), waiting.map(|it| it.entry.clone()).collect()))
        };
        let mut streams = Vec::new();
        for reads in reads.chunks(STREAMS_AT_ONCE) {
            streams.extend(try_join_all(Vec::from_iter(reads.iter().map(&read))).await?);
        }
        Ok(InStreams { streams, unread, has_all_streams })
    }

    /// The number after each stream's last entry, and whether those are all the streams. If they are not,
    /// stalled ones are among them, since those are what a person is looking for.
    async fn stream_ends(
        &self,
        target: &Target,
    ) -> Result<(BTreeMap<StreamKey, u64>, bool), Fault> {
        let (org, endpoint) = (&target.org, target.endpoint.id);
        let (mut ends, rest) = self.store.stream_ends(org, endpoint, None, MOST_STREAMS).await?;
        let has_all = rest.is_none();
        if !has_all {
            let stalled =
                self.store.first(lists::stalled_streams(org, endpoint), MOST_STREAMS / 4).await?;
            let unseen = Vec::from_iter(stalled.into_iter().filter(|key| !ends.contains_key(key)));
            for keys in unseen.chunks(STREAMS_AT_ONCE) {
                let end_of = |key| self.store.stream_end(org, target.stream(key));
                let found =
                    try_join_all(Vec::from_iter(keys.iter().map(|it| end_of(it.value.clone()))))
                        .await?;
                ends.extend(keys.iter().map(|key| key.value.clone()).zip(found));
            }
        }
        Ok((ends, has_all))
    }
}
