//! An endpoint's rate limit, kept by two counters that all workers share.
//!
//! The gate counts the requests of one clock second, and is what keeps the limit. The line hands
//! each job that the gate refused a turn, a later second to come back in, so that a backlog drains at the
//! limit's pace without every job asking again every second.

use std::time::Duration;

use crate::Time;

/// After this much of a second, a worker waits for the next one rather than try the gate.
const LAST_TRY_MS: i64 = 700;

/// The same for a job in the second of its turn.
const LAST_TRY_IN_TURN_MS: i64 = 800;

/// After this much of a second, a request might reach the receiver in the next one.
const LAST_START_MS: i64 = 900;

/// How long to wait before trying the gate.
pub fn wait_before_gate(now: Time) -> Duration {
    if now.millis() % 1_000 < LAST_TRY_MS { Duration::ZERO } else { now.next_second().since(now) }
}

/// Whether a job is in the second of its turn, with time to try the gate at once. A queue's delay and a
/// clock that is ahead can bring it after [`LAST_TRY_MS`], and waiting would take the next job's second.
pub fn is_in_turn(due: Time, now: Time) -> bool {
    let is_turn = due.millis() % 1_000 == LAST_TRY_MS;
    is_turn && now.seconds() == due.seconds() + 1 && now.millis() % 1_000 < LAST_TRY_IN_TURN_MS
}

/// Whether a request that passed the gate of `second` may still start.
pub fn may_start(second: i64, now: Time) -> bool {
    now.millis() < second * 1_000 + LAST_START_MS
}

/// Turns are numbered from the epoch, `limit` of them to a second. This is how many lie before the
/// next second.
pub fn turns_gone(limit: u32, now: Time) -> i64 {
    now.next_second().seconds() * i64::from(limit)
}

/// When the job with this turn, counted from 1, is due. A queue brings it up to a second later, so it is
/// due as soon as it would wait for the turn's second. Later, it could miss that second.
pub fn time_of_turn(turn: i64, limit: u32) -> Time {
    Time::from_millis(((turn - 1) / i64::from(limit) - 1) * 1_000 + LAST_TRY_MS)
}
