//! One event's way to one endpoint.
//!
//! A delivery changes only by [`Delivery::step`], so `step` is the place to start reading. A job names
//! its [`Work`], and `wait` says what that waits for. `outcome` records how an attempt went, `tickets`
//! and `redelivery` add work that a person asked for, `stopping` takes work away, and `retention` ends it
//! all. `streamed` is the delivery's part in a stream.
//!
//! Jobs repeat, lag and overtake each other, so every change first checks that it still applies, and
//! changes nothing when it does not.

mod alarm;
mod counting;
pub(crate) mod entry;
mod jobs;
mod lease;
mod log;
mod outcome;
mod redelivery;
mod retention;
mod step;
mod stopping;
mod streamed;
mod tickets;
mod wait;
mod work;

pub use alarm::Alarm;
pub use lease::Lease;
pub use redelivery::NotRedeliverable;
use serde::{Deserialize, Serialize};
pub use step::{Input, News, Next, Plan};
pub use streamed::Streamed;
pub use tickets::{Claim, Ending, Followed, Ticket, TicketKind};
use utoipa::ToSchema;
pub(crate) use wait::LONGEST_BETWEEN_PROBES;
pub use wait::{Parked, Wait, WaitingFor, Why};
pub use work::Work;

use self::stopping::Cancelled;
use self::tickets::Tickets;
use self::wait::ParkedWork;
use crate::controls::Stops;
use crate::endpoint::Endpoint;
use crate::event::{Backfilled, Event, EventType, Expiry, Recipient, Retention};
use crate::exchange::Outcome;
use crate::json::is_default;
use crate::policy::Policy;
use crate::{AttemptId, EndpointId, EventId, Position, Time, derived_ulid};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivery {
    pub event: EventId,
    pub endpoint: EndpointId,
    #[serde(rename = "type")]
    pub event_type: EventType,
    pub state: State,
    /// Counts `full` redeliveries. Each begins a fresh budget of attempts, and voids the jobs of
    /// earlier generations.
    #[serde(rename = "budget", default, skip_serializing_if = "is_default")]
    pub generation: u32,
    pub attempts_used: u32,
    pub attempts_allowed: u32,
    pub attempts_total: u32,
    /// The latest attempts, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub attempts: Vec<AttemptId>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub last_response: Option<LastResponse>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub lease: Option<Lease>,
    #[serde(default, skip_serializing_if = "is_default")]
    tickets: Tickets,
    /// The endpoint's [`Notes::retry_epoch`](crate::endpoint::Notes::retry_epoch) when this generation began.
    #[serde(default, skip_serializing_if = "is_default")]
    pub retry_epoch: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    parked: Vec<ParkedWork>,
    /// It has waited so long that it pins its event until its attempts are made.
    #[serde(default, skip_serializing_if = "is_default")]
    renewed: bool,
    /// Format 2 listed some pending deliveries as troubled, and that row still has to be deleted.
    #[serde(rename = "put_off", default, skip_serializing_if = "is_default")]
    was_listed: bool,
    /// The endpoint is in a stream mode.
    #[serde(default, skip_serializing_if = "is_default")]
    pub streamed: Option<Streamed>,
    /// The event was published while the endpoint was paused.
    #[serde(default, skip_serializing_if = "is_default")]
    pub missed: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub payload_erased: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pruned: bool,
    event_retention: Retention,
    /// When the last attempt that may quote the event expires, if the row could otherwise go before it.
    #[serde(default, skip_serializing_if = "is_default")]
    quoted_until: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    deliver_at: Option<Time>,
    #[serde(default, skip_serializing_if = "is_default")]
    backfilled: Option<Backfilled>,
    #[serde(default, skip_serializing_if = "is_default")]
    cancelled: Option<Cancelled>,
    /// The attempt or the note by which the statistics count its latest ending, unless its own rows do.
    #[serde(default, skip_serializing_if = "is_default")]
    pub counted_by: Option<Position>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub alarm: Option<Alarm>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Waiting { due: Time },
    Delivered { at: Time, expires_at: Time },
    Failed { at: Time, reason: FailureReason, expiry: Expiry },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeliveryStatus {
    Pending,
    Retrying,
    Delivered,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureReason {
    RetriesExhausted,
    EndpointInactive,
    PayloadErased,
    /// A person gave it up when it was first in line.
    Skipped,
    /// It waited in a stream for as long as the policy keeps events.
    Expired,
    /// The breaker stayed open as long as its retries would have.
    EndpointUnavailable,
    /// A cancellation selected it.
    Cancelled,
    /// The receiver answered `webhook-delivery: abort-message`.
    Aborted,
}

/// Outlives the attempt log's entry.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LastResponse {
    pub at: Time,
    pub outcome: Outcome,
    pub duration_ms: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub excerpt: Option<String>,
}

/// What a delivery is judged against: its endpoint, that endpoint's policy and the stops, as they are now.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub endpoint: &'a Endpoint,
    pub policy: &'a Policy,
    pub stops: &'a Stops,
    pub now: Time,
}

impl Delivery {
    /// The delivery as it is from publishing until a worker first writes its record.
    pub fn new(event: &Event, recipient: &Recipient, context: Context) -> Self {
        let published_at = event.id.time();
        let mut delivery = Self {
            event: event.id,
            endpoint: recipient.endpoint,
            event_type: event.event_type.clone(),
            state: State::Waiting { due: event.due_for(recipient) },
            generation: 0,
            attempts_used: 0,
            attempts_allowed: context.policy.attempts_allowed(),
            attempts_total: 0,
            attempts: Vec::new(),
            last_response: None,
            lease: None,
            tickets: Tickets::default(),
            retry_epoch: recipient.retry_epoch,
            parked: Vec::new(),
            renewed: false,
            was_listed: false,
            streamed: recipient.streamed.then(|| Streamed::new(event, recipient, context.endpoint)),
            missed: recipient.paused,
            payload_erased: false,
            pruned: false,
            event_retention: event.retention,
            quoted_until: None,
            deliver_at: event.deliver_at,
            backfilled: recipient.backfilled,
            cancelled: None,
            counted_by: None,
            alarm: None,
        };
        if recipient.paused {
            // An event's id can be older than the pause, and a replay starts from the pause.
            let missed_at = published_at.max(recipient.paused_at.unwrap_or_default());
            delivery.fail(FailureReason::EndpointInactive, missed_at, context);
        }
        delivery
    }

    /// As [`Event::due`].
    fn first_due(&self) -> Time {
        self.deliver_at.unwrap_or(self.event.time())
    }

    pub fn status(&self) -> DeliveryStatus {
        match self.state {
            State::Waiting { .. } if self.attempts_used == 0 => DeliveryStatus::Pending,
            State::Waiting { .. } => DeliveryStatus::Retrying,
            State::Delivered { .. } => DeliveryStatus::Delivered,
            State::Failed { .. } => DeliveryStatus::Failed,
        }
    }

    pub fn next_attempt_at(&self) -> Option<Time> {
        match self.state {
            State::Waiting { due } => Some(due),
            _ => None,
        }
    }

    pub fn settled_at(&self) -> Option<Time> {
        match self.state {
            State::Waiting { .. } => None,
            State::Delivered { at, .. } | State::Failed { at, .. } => Some(at),
        }
    }

    pub fn failure_reason(&self) -> Option<FailureReason> {
        match self.state {
            State::Failed { reason, .. } => Some(reason),
            _ => None,
        }
    }

    /// Where a dead letter stands among the others, by when it failed.
    pub fn dead_letter_position(&self) -> Option<Position> {
        let State::Failed { at, .. } = self.state else { return None };
        let parts =
            [self.event.to_string(), self.endpoint.to_string(), self.generation.to_string()];
        Some(Position(derived_ulid(at, &parts.each_ref().map(String::as_str))))
    }

    /// When a pause made the delivery a dead letter, if no replay or redelivery has come upon it since.
    pub fn missed_at(&self) -> Option<Time> {
        let State::Failed { at, reason: FailureReason::EndpointInactive, .. } = self.state else {
            return None;
        };
        let wanted = !self.payload_erased && !self.pruned;
        (wanted && !self.tickets.any_issued_since(at)).then_some(at)
    }

    /// Undelivered after something went wrong, or delayed. These can be listed without reading the rest.
    pub fn is_troubled(&self) -> bool {
        match self.status() {
            DeliveryStatus::Pending => {
                self.generation > 0 || self.deliver_at.is_some() || self.was_listed
            }
            DeliveryStatus::Retrying | DeliveryStatus::Failed => true,
            DeliveryStatus::Delivered => false,
        }
    }

    /// Applies what changed on the endpoint since the record was written. Readers and writers both
    /// call it, so the change shows at once, however late it is stored.
    pub fn catch_up(&mut self, context: Context) {
        // A pause from before a delayed event was due does not concern it.
        let is_concerned = self.deliver_at <= Some(context.endpoint.notes.retry_epoch_began);
        if self.retry_epoch < context.endpoint.notes.retry_epoch && is_concerned {
            let paused_at = context.endpoint.notes.retry_epoch_began.max(self.event.time());
            self.fail(FailureReason::EndpointInactive, paused_at, context);
        }
        if self.next_attempt_at().is_some() {
            // An attempt that is already scheduled is made, even if the policy has shrunk.
            self.attempts_allowed = context.policy.attempts_allowed().max(self.attempts_used + 1);
        }
    }

    fn erase_payload(&mut self, context: Context) {
        self.catch_up(context);
        self.payload_erased = true;
        self.forget_event();
        self.tickets.close_all(self.lease.as_ref());
        self.fail(FailureReason::PayloadErased, context.now, context);
    }

    /// Whether it holds anything that its event brought, or that may quote it.
    pub fn may_quote_event(&self) -> bool {
        self.last_response.as_ref().is_some_and(|it| it.excerpt.is_some())
            || self.streamed.as_ref().is_some_and(|it| it.ordering_key.is_some())
    }

    /// Clears all that [may quote its event](Self::may_quote_event).
    pub fn forget_event(&mut self) {
        self.forget_response_body();
        self.streamed.iter_mut().for_each(|it| it.ordering_key = None);
    }

    pub fn forget_response_body(&mut self) {
        if let Some(response) = &mut self.last_response {
            response.excerpt = None;
        }
    }

    /// Only a waiting delivery can fail.
    fn fail(&mut self, reason: FailureReason, at: Time, context: Context) {
        if let State::Waiting { .. } = self.state {
            let expiry = self.dead_letter_expiry(reason, at, context);
            self.state = State::Failed { at, reason, expiry };
        }
    }
}
