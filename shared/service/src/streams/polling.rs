//! Fetching and acknowledging the events of a `polling` endpoint.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{select, try_join_all};
use hookferry_domain::delivery::Input;
use hookferry_domain::stream::{Head, Item, StreamKey, Waiting};
use hookferry_domain::{EndpointId, EventId, Invalid, check_range};
use hookferry_ports::Fault;
use hookferry_store::{Operator, PollingEndpoint, Stored};
use serde::{Deserialize, Serialize};

use crate::{Deliveries, Directory, Error, Target};

const DEFAULT_LIMIT: u32 = 100;
pub(crate) const MOST_POLLED: u32 = 1_000;
const MAX_WAIT_SECONDS: u32 = 20;
const MAX_PAGE_BYTES: u32 = 2 * 1024 * 1024;

/// A page is read in parts, so that one is worked on while the table is busy with another.
const EVENTS_PER_PART: usize = 100;

/// Room for what stands around a page's items.
const PAGE_FRAME_BYTES: u32 = 256;

/// A waiting poll hears at once of its own process's appends, and looks this often for others'.
const LOOK_EVERY: Duration = Duration::from_millis(500);

/// A position in a polling endpoint's stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PollCursor {
    endpoint: EndpointId,
    /// The last entry that was given, by its number and event. The event proves the number.
    last: Option<(u64, EventId)>,
}

pub struct Polled {
    pub items: Vec<Item>,
    pub cursor: PollCursor,
}

/// The first entries, as many as one page takes. One that no page has room for goes alone.
fn page(waiting: &[Waiting], limit: usize) -> &[Waiting] {
    let mut bytes = PAGE_FRAME_BYTES;
    let fitting = waiting.iter().take(limit).take_while(|it| {
        bytes += it.entry.bytes;
        bytes <= MAX_PAGE_BYTES
    });
    &waiting[..fitting.count().max(1).min(waiting.len())]
}

impl Directory {
    /// The polling endpoint, if `token` is one of its valid secrets.
    pub async fn consumer_of(
        &self,
        id: EndpointId,
        token: &str,
    ) -> Result<Option<Arc<Target>>, Fault> {
        let Some(owner) = self.store.get::<PollingEndpoint>(&Operator, &id).await? else {
            return Ok(None);
        };
        let target = self.target(&owner.org, id).await?;
        Ok(target.filter(|target| target.endpoint.secrets.accepts(token, self.now())))
    }
}

impl Deliveries {
    /// Gives what follows `after`, or else what follows the last acknowledged event.
    pub async fn poll(
        &self,
        target: &Target,
        after: Option<PollCursor>,
        limit: Option<u32>,
        wait_seconds: Option<u32>,
    ) -> Result<Polled, Error> {
        let limit = check_range("limit", limit.unwrap_or(DEFAULT_LIMIT), 1..=MOST_POLLED)? as usize;
        let wait = check_range("wait_seconds", wait_seconds.unwrap_or(0), 0..=MAX_WAIT_SECONDS)?;
        let deadline = self.now() + Duration::from_secs(wait.into());
        let head = self.polled_head(target).await?;
        let mut cursor = after.unwrap_or(PollCursor { endpoint: target.endpoint.id, last: None });
        let mut from = self.check_cursor(target, &head, cursor, "after").await?;

        let (stream, mut reader) =
            (target.stream(StreamKey::shared()), self.streams.reader(target, &head, self.now()));
        loop {
            let appended = self.streams.listen_for_append(&stream);
            // Read anew each time, since the endpoint may be paused or deleted during the wait.
            let target = self
                .directory
                .target(&target.org, stream.endpoint)
                .await?
                .ok_or(Error::NotFound("webhook"))?;
            let waiting = if target.endpoint.is_paused() || target.stops.is_held() {
                &[]
            } else {
                page(reader.read(from, limit).await?, limit)
            };
            let parts =
                waiting.chunks(EVENTS_PER_PART).map(|part| self.live_members(&target, part));
            let (parts, now) = (try_join_all(Vec::from_iter(parts)).await?, self.now());
            let mut live = Vec::from_iter(parts.into_iter().flatten());
            self.load_members(&target, &mut live).await?;
            let live = live.into_iter();
            let items = Vec::from_iter(
                live.filter_map(|it| Some(Item::new(it.event?, it.waiting.sequence))),
            );
            if let Some(last) = waiting.last() {
                (cursor.last, from) = (Some((last.number, last.entry.event)), last.number + 1);
            }
            if !items.is_empty() || waiting.is_empty() && deadline <= now {
                return Ok(Polled { items, cursor });
            }
            if waiting.is_empty() {
                select(appended, pin!(self.clock.sleep(deadline.since(now).min(LOOK_EVERY)))).await;
            }
        }
    }

    /// Makes everything up to `cursor` delivered, and says how many events that was.
    pub async fn acknowledge(&self, target: &Target, cursor: PollCursor) -> Result<usize, Error> {
        let mut head = self.polled_head(target).await?;
        let end = self.check_cursor(target, &head, cursor, "cursor").await?;
        let (mut reader, mut count) = (self.streams.reader(target, &head, self.now()), 0);
        while head.cursor() < end {
            let wanted = (end - head.cursor()).min(MOST_POLLED.into()) as usize;
            let waiting = page(reader.read(head.cursor(), wanted).await?, wanted);
            let waiting = &waiting[..waiting.partition_point(|it| it.number < end)];
            let Some(last) = waiting.last() else { break };
            let parts =
                waiting.chunks(EVENTS_PER_PART).map(|part| self.deliver_polled(target, part));
            count += try_join_all(Vec::from_iter(parts)).await?.into_iter().sum::<usize>();
            let passed = self.update(&target.org, head, |head: &mut Head| head.pass(last)).await?;
            head = passed.ok_or(Error::NotFound("webhook"))?.0;
        }
        Ok(count)
    }

    async fn deliver_polled(&self, target: &Target, waiting: &[Waiting]) -> Result<usize, Fault> {
        let live = self.live_members(target, waiting).await?;
        self.commit_members(target, &live, |it| Input::Acknowledged(&it.waiting.entry.work))
            .await?;
        Ok(live.len())
    }

    /// The stream's head, which has noted that a consumer is there.
    async fn polled_head(&self, target: &Target) -> Result<Stored<Head>, Error> {
        if !target.endpoint.mode.is_polling() {
            return Err(Invalid::new("webhook_id", "is not a polling endpoint").into());
        }
        let head = self.streams.head(target, &StreamKey::shared()).await?;
        if head.unpolled_at(&target.endpoint).is_none() {
            return Ok(head);
        }
        let note = |head: &mut Head| head.note_poll(&target.endpoint, self.now());
        Ok(self.update(&target.org, head, note).await?.ok_or(Error::NotFound("webhook"))?.0)
    }

    /// The number after the cursor's, but never one that has been acknowledged.
    async fn check_cursor(
        &self,
        target: &Target,
        head: &Stored<Head>,
        cursor: PollCursor,
        param: &'static str,
    ) -> Result<u64, Error> {
        if cursor.endpoint != target.endpoint.id {
            return Err(Error::ForeignCursor(param));
        }
        let Some((number, event)) = cursor.last.filter(|(number, _)| *number >= head.cursor())
        else {
            return Ok(head.cursor());
        };
        let mut reader = self.streams.reader(target, head, self.now());
        let found = reader.read(number, 1).await?.first().map(|it| (it.number, it.entry.event));
        if found == Some((number, event)) {
            Ok(number + 1)
        } else {
            Err(Error::ForeignCursor(param))
        }
    }
}
