//! A delivery's part in a stream. The stream's head decides when the delivery is sent, and the
//! delivery's record only follows.

use serde::{Deserialize, Serialize};

use super::entry::{Entry, Verdict};
use super::{Context, Delivery, Ending, FailureReason, Next, State, Wait, Why, Work};
use crate::attempt::Attempt;
use crate::endpoint::Endpoint;
use crate::event::{Event, Recipient};
use crate::json::is_default;
use crate::message::Item;
use crate::mode::StreamKey;
use crate::{EventId, Time};

/// What a delivery to a stream-mode endpoint keeps, so that it can join its stream again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Streamed {
    #[serde(default, skip_serializing_if = "is_default")]
    pub ordering_key: Option<String>,
    bytes: u32,
    /// The first events of the batches in which it failed. Their response bodies may quote it.
    #[serde(default, skip_serializing_if = "is_default")]
    pub quoted_under: Vec<EventId>,
    /// The stream that it joins at its `deliver_at`, until it has.
    #[serde(default, skip_serializing_if = "is_default")]
    delayed_for: Option<StreamKey>,
}

impl Streamed {
    pub(super) fn new(event: &Event, recipient: &Recipient, endpoint: &Endpoint) -> Self {
        let is_delayed = event.deliver_at > recipient.backfilled.map(|it| it.at);
        Self {
            ordering_key: event.ordering_key.clone(),
            bytes: Item::most_bytes(event),
            quoted_under: Vec::new(),
            delayed_for: is_delayed
                .then(|| endpoint.mode.stream_for(event.ordering_key.as_deref())),
        }
    }
}

impl Delivery {
    pub fn stream_key(&self, endpoint: &Endpoint) -> StreamKey {
        endpoint.mode.stream_for(self.streamed.as_ref().and_then(|it| it.ordering_key.as_deref()))
    }

    /// The stream that a delayed delivery has yet to join, and the entry by which it will.
    pub fn delayed_entry(&self) -> Option<(&StreamKey, Entry)> {
        let key = self.streamed.as_ref()?.delayed_for.as_ref()?;
        self.awaits(&Work::FIRST).then(|| (key, self.first_entry()))
    }

    /// Whether it waits in its stream, where only the stream's head knows what for.
    pub fn is_in_line(&self) -> bool {
        self.delayed_entry().is_none() && self.wait(&self.next_scheduled()) == Some(Wait::InLine)
    }

    /// The entry of the first attempt.
    pub fn first_entry(&self) -> Entry {
        let joined_at = self.deliver_at.max(self.backfilled.map(|it| it.at));
        self.entry(&Work::FIRST, joined_at, self.event_retention.0)
    }

    fn entry(&self, work: &Work, joined_at: Option<Time>, until: Time) -> Entry {
        let bytes = self.streamed.as_ref().map_or(0, |streamed| streamed.bytes);
        Entry { event: self.event, work: work.clone(), joined_at, until, bytes }
    }

    /// How `work`, which the delivery awaits, gets into the stream. A stream takes an entry only once.
    pub(super) fn line_up(&self, work: &Work, context: Context) -> Next {
        let joined_at = match (work, self.delayed_entry()) {
            (_, Some((_, entry))) if entry.since() <= context.now => return Next::Join,
            (_, Some((_, entry))) => return Next::Job(work.clone(), entry.since()),
            (Work::Scheduled { attempt: 1.., .. }, _) => return Next::Nothing,
            (Work::Scheduled { generation: 0, .. }, _) => return Next::Append(self.first_entry()),
            (Work::Scheduled { .. }, _) => self.next_attempt_at().unwrap_or(context.now),
            (Work::Extra(ticket), _) => ticket.id.time(),
        };
        // A delayed event can be asked for early, and its retention still runs from when it is due.
        let until = context.policy.delivered_expiry(joined_at.max(self.first_due()));
        Next::Append(self.entry(work, Some(joined_at), until))
    }

    pub(super) fn join_stream(&mut self) {
        self.streamed.iter_mut().for_each(|streamed| streamed.delayed_for = None);
    }

    /// Whether the delivery still waits in its stream for the entry with this work.
    pub fn waits_in_stream(&self, work: &Work) -> bool {
        match *work {
            Work::Scheduled { generation, .. } => {
                generation == self.generation && self.next_attempt_at().is_some()
            }
            // A request that was under way may have delivered it since a replay took it.
            Work::Extra(ref ticket) => self.awaits(work) && !self.makes_needless(ticket),
        }
    }

    /// Ends the wait for `work`, with nothing more sent.
    pub(super) fn give_up(&mut self, work: &Work, reason: FailureReason, context: Context) {
        match work {
            Work::Extra(ticket) => {
                let has_failed = reason == FailureReason::RetriesExhausted;
                self.tickets.close(ticket.id, has_failed.then_some(Ending::Failed))
            }
            Work::Scheduled { .. } if self.waits_in_stream(work) => {
                self.fail(reason, context.now, context)
            }
            Work::Scheduled { .. } => {}
        }
    }

    pub(super) fn close_if_needless(&mut self, work: &Work) {
        if let Work::Extra(ticket) = work
            && self.makes_needless(ticket)
        {
            self.tickets.close(ticket.id, None);
        }
    }

    /// Writes down why an entry is not sent.
    pub(super) fn dismiss(
        &mut self,
        entry: &Entry,
        event: Option<&Event>,
        context: Context,
    ) -> Next {
        if let Some(event) = event {
            self.obey_cancellations(event, context);
        }
        self.close_if_needless(&entry.work);
        if !entry.has_expired(context) {
            if event.is_none() {
                self.erase_payload(context);
            }
        } else if context.stops.is_held()
            && entry.work.is_scheduled()
            && self.waits_in_stream(&entry.work)
        {
            // A dead letter made now could expire before the hold ends, and the stream's rows will. The
            // waiting room keeps the delivery and its event until the release.
            self.join_stream();
            return self.park(&self.next_scheduled(), Why::Hold, context);
        } else {
            self.give_up(&entry.work, FailureReason::Expired, context);
        }
        Next::Nothing
    }

    /// Records an attempt that carried the entry with this work.
    pub(super) fn record_in_stream(
        &mut self,
        work: &Work,
        attempt: &Attempt,
        body: Option<&str>,
        verdict: Verdict,
        context: Context,
    ) {
        let was_waiting = self.waits_in_stream(work);
        let is_new = self.list_attempt(attempt);
        if is_new {
            self.keep_stream_response(work, attempt, body);
            self.attempts_used += u32::from(was_waiting && work.is_scheduled());
        }
        match (verdict, work) {
            (Verdict::Delivered, _) => self.acknowledge(work, attempt.ended_at, context),
            (Verdict::GiveUp(_), Work::Extra(ticket)) => {
                self.tickets.close(ticket.id, Some(Ending::Failed))
            }
            (Verdict::GiveUp(reason), _) if was_waiting => {
                self.fail(reason, attempt.ended_at, context)
            }
            (Verdict::RetryAt(due), Work::Scheduled { .. }) if was_waiting && is_new => {
                self.state = State::Waiting { due }
            }
            _ => {}
        }
        self.catch_up(context);
    }

    /// A batch's response may quote any of its events, so only the log keeps it, where erasing any of
    /// them finds it.
    fn keep_stream_response(&mut self, work: &Work, attempt: &Attempt, body: Option<&str>) {
        let is_shared = attempt.batch.is_some_and(|batch| batch.events > 1);
        self.keep_response(work, attempt, body.filter(|_| !is_shared));
        if let Some(streamed) = self.streamed.as_mut().filter(|_| attempt.has_body)
            && attempt.event != self.event
            && !streamed.quoted_under.contains(&attempt.event)
        {
            streamed.quoted_under.push(attempt.event);
        }
    }

    /// The receiver has taken the entry with this work.
    pub(super) fn acknowledge(&mut self, work: &Work, at: Time, context: Context) {
        if let Work::Extra(ticket) = work {
            self.tickets.close(ticket.id, Some(Ending::Delivered));
        }
        self.deliver(at, context);
    }
}
