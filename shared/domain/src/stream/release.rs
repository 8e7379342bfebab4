//! Emptying the streams in which a `parallel` endpoint's deliveries wait: for a hold or a halt to end, or
//! for a rate limit. The reader sends nothing itself. It releases an entry by queueing the delivery's job.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::head::Holder;
use super::{Entry, Head, StreamKey, Waiting};
use crate::delivery::{Context, Lease, Work};
use crate::policy::Policy;
use crate::time::{MINUTE, SECOND};
use crate::{AttemptId, EventId, Time};

/// The most entries that one step looks at.
pub const RELEASE_PAGE: usize = 250;

const FIRST_PROBE_AFTER: Duration = Duration::from_secs(5);
const LONGEST_PROBE_INTERVAL: Duration = MINUTE.saturating_mul(5);

/// After a hold, this many are released in the first second. That doubles with each second in which
/// the receiver keeps up, and halves with each in which it fails.
const FIRST_PER_SECOND: u32 = 4;
const MOST_PER_SECOND: u32 = 2_000;

/// Entries whose wait is over are passed no more often than this, many at a time.
const TIDYING_INTERVAL: Duration = Duration::from_secs(5);

/// How fast the entries of a hold are let out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Pace {
    /// The hold that the other fields are about.
    hold: Option<Time>,
    probes: u32,
    /// The delivery that was last sent as a probe.
    probe: Option<EventId>,
    per_second: u32,
    /// How many more may go before `renewed_at`.
    allowance: u32,
    renewed_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// The delivery's job is queued. Unless it waited for a halt, the breaker does not hold it back again.
    Release,
    /// The delivery's own job has come due, and sees to it.
    Pass,
    /// The delivery's retry schedule would have ended by now.
    Unavailable,
}

impl Head {
    /// The last probe. No other goes while its request is under way.
    pub fn probe(&self) -> Option<EventId> {
        self.pace.probe
    }

    /// Takes the lease, unless this job has it already. Without one, every job that came at
    /// once would release the same entries, and queue a successor. Says whether the head has changed.
    pub fn lease_for_release(&mut self, token: u64, id: AttemptId, policy: &Policy) -> bool {
        let lease = Lease { attempt: id, work: Work::FIRST, until: Lease::end(id, policy) };
        let is_free = self.holder.is_none();
        self.holder.get_or_insert(Holder { token, lease, left_out: Vec::new() });
        is_free
    }

    /// Whether the stream is the breaker's, and the breaker holds.
    pub fn is_held(&self, context: Context) -> bool {
        self.key == StreamKey::shared() && context.endpoint.holding_since(context.policy).is_some()
    }

    /// Whether a wait for a rate limit is over. The delivery's own job has then gone ahead, however
    /// late the reader comes to pass the entry.
    pub fn has_had_its_turn(&self, waiting: &Waiting, now: Time) -> bool {
        self.key.is_rate_limited() && waiting.entry.until <= now
    }

    /// How many of `waiting` one step looks at. During a hold most stay, and each costs a read.
    pub fn to_look_at(&self, waiting: &[Waiting], context: Context) -> usize {
        let expired = waiting.iter().take_while(|it| it.entry.until <= context.now).count();
        let most = if self.is_held(context) && !context.endpoint.is_paused() {
            expired + 2
        } else {
            RELEASE_PAGE
        };
        most.min(RELEASE_PAGE).min(waiting.len())
    }

    /// Decides the fates of the first entries and passes them. Each entry comes with whether its
    /// delivery still awaits that work. Also returns when to go on, if not at once.
    pub fn release(
        &mut self,
        waiting: &[(&Waiting, bool)],
        is_probing: bool,
        context: Context,
    ) -> (Vec<Fate>, Option<Time>) {
        if self.key == StreamKey::shared() {
            self.pace.renew(is_probing, context);
        }
        let mut fates = Vec::new();
        for &(waiting, is_awaited) in waiting {
            let decided = match &self.key {
                key if key.is_rate_limited() => fate_in_line(waiting, context),
                _ if context.stops.is_halted => fate_in_halt(waiting, is_awaited, context.now),
                key if key.is_halted() => fate_after_halt(waiting, context.now),
                _ => self.pace.fate(waiting, is_awaited, context),
            };
            match decided {
                Ok(fate) => fates.push(fate),
                Err(wake) => return (fates, Some(wake)),
            }
            self.pass(waiting);
        }
        (fates, None)
    }
}

/// A turn is void once the limit has changed, and the delivery asks for another.
fn fate_in_line(waiting: &Waiting, context: Context) -> Result<Fate, Time> {
    match &waiting.entry {
        entry if entry.until <= context.now => Ok(Fate::Pass),
        entry if entry.limit_epoch < context.endpoint.limit_epoch => Ok(Fate::Release),
        entry => Err(entry.until.max(context.now + TIDYING_INTERVAL)),
    }
}

/// No probe goes and no wait ends in failure. A job that is let out finds the halt, and waits anew.
fn fate_in_halt(waiting: &Waiting, is_awaited: bool, now: Time) -> Result<Fate, Time> {
    match waiting.entry.until {
        until if is_awaited && now < until => Err(until.max(now + TIDYING_INTERVAL)),
        _ => Ok(Fate::Release),
    }
}

/// Whoever made a fresh entry may still see the halt in its cache, and would send the job straight back.
fn fate_after_halt(waiting: &Waiting, now: Time) -> Result<Fate, Time> {
    let caches_agree_at = waiting.entry.since() + SECOND;
    if now < caches_agree_at { Err(caches_agree_at) } else { Ok(Fate::Release) }
}

/// Each waking costs as much as an event, and a wait of days need not end to the second.
fn time_to_give_up(entry: &Entry, now: Time) -> Time {
    let interval = (entry.until.since(entry.since()) / 1_000).clamp(TIDYING_INTERVAL, MINUTE);
    entry.until.max(now + interval)
}

impl Pace {
    fn renew(&mut self, is_probing: bool, context: Context) {
        let Context { endpoint, policy, now, .. } = context;
        let hold = endpoint.holding_since(policy).filter(|_| !endpoint.is_paused());
        if hold != self.hold {
            let renewed_at = hold.map_or(now, |since| since + FIRST_PROBE_AFTER);
            *self = Self { hold, renewed_at, ..Self::default() };
        }
        if now < self.renewed_at {
            return;
        }
        if hold.is_some() {
            // The interval begins when the probe goes, which may be long after it was allowed to.
            self.allowance = u32::from(!is_probing);
            return;
        }
        let keeps_up = !endpoint.failing || endpoint.is_paused();
        let wanted = if keeps_up { 2 * self.per_second } else { self.per_second / 2 };
        let most = endpoint.rate_limit_per_second.unwrap_or(MOST_PER_SECOND);
        self.per_second = wanted.max(FIRST_PER_SECOND).min(most);
        (self.allowance, self.renewed_at) = (self.per_second, now + SECOND);
    }

    /// `Err` says until when the entry has to wait at least.
    fn fate(
        &mut self,
        waiting: &Waiting,
        is_awaited: bool,
        context: Context,
    ) -> Result<Fate, Time> {
        let (entry, now) = (&waiting.entry, context.now);
        if !is_awaited {
            // Its job sends nothing, and finishes whatever ended the delivery.
            return Ok(Fate::Release);
        }
        if self.allowance > 0 {
            self.allowance -= 1;
            if self.hold.is_some() {
                self.probes += 1;
                let interval = FIRST_PROBE_AFTER * (1 << self.probes.min(16));
                (self.probe, self.renewed_at) =
                    (Some(entry.event), now + interval.min(LONGEST_PROBE_INTERVAL));
            }
            return Ok(Fate::Release);
        }
        match self.hold {
            Some(_) if entry.until <= now => Ok(Fate::Unavailable),
            Some(_) => Err(self.renewed_at.max(now + SECOND).min(time_to_give_up(entry, now))),
            None => Err(self.renewed_at),
        }
    }
}
