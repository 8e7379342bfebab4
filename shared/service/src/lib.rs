//! The use cases. A route reads its request, calls one of them, and writes the answer. Background
//! jobs call the same ones. `services` lists the types that they belong to.

mod attempt_log;
mod audit;
mod background;
mod backlog;
mod cache;
mod cancellations;
mod catalogue;
mod commit;
mod contention;
mod controls;
mod dead_letters;
mod deliveries;
mod delivery_lists;
mod endpoint_stats;
mod endpoints;
mod erasure;
mod erasures;
mod error;
mod events;
mod external_event_ids;
mod freeze;
mod health;
mod idempotency;
mod ids;
mod keys;
mod late_dead_letters;
mod link_endings;
mod operations;
mod organizations;
mod owners;
mod pacing;
mod paging;
mod payload_reads;
mod platform;
mod publish;
mod replays;
mod requeue;
mod room;
mod sealing;
mod search;
mod services;
mod settings;
mod sign_in;
mod statistics;
mod streams;
mod surveys;
mod test_sends;
mod transfer;
mod transformations;
mod transport;
mod unreadable;
mod waiting_for;
mod withholding;

use std::sync::Mutex;

pub use attempt_log::{AttemptFilter, LoggedAttempt};
pub use audit::AuditFilter;
pub use backlog::Backlog;
pub use commit::{Change, Committed};
pub use dead_letters::{BulkOptions, DeadLetterFilter, Sweep, Swept};
pub use deliveries::DeliveryDetail;
pub use delivery_lists::DeliveryFilter;
pub use endpoints::{EndpointState, NewEndpoint, WantedStatus};
pub use error::Error;
pub use events::{EventFilter, EventPage};
pub use freeze::Working;
pub use hookferry_store::{DumpCursor, DumpedRow, Keyring};
pub use idempotency::{Claimed, RunningRequest};
pub use keys::IssuedKey;
pub use organizations::{Saved, Sought};
pub use pacing::Pass;
pub use paging::{Listed, PageRequest};
pub use platform::{Adapters, Deployment, Platform};
pub use publish::{Identity, Published};
pub use search::{Searched, Sifting};
pub use services::*;
pub use settings::{Settings, Target};
pub use sign_in::{Proof, SignIn, StartedSignIn};
pub use statistics::{Ranking, Row as StatisticsRow};
pub use streams::{Attending, Departure, Member, PollCursor, Polled, Reader};
pub use test_sends::TestSend;
pub use transfer::DumpPage;
pub use transformations::{Preview, PreviewSource, PreviewedRequest, Transformer};
pub use transport::Unsent;
pub use waiting_for::Seen;

/// The target of the one log line for each accepted event and each attempt.
pub const TRAIL: &str = "hookferry::trail";

/// Locks a map whose entries stay valid even if another holder panicked.
fn lock<T>(mutex: &Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
