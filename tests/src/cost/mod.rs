//! What the AWS runtime would cost. The real handlers' calls are counted, and durations, batching
//! and prices are assumed. `docs/performance.md` has the results.

mod bill;
mod meter;
mod workload;

pub use bill::{Bill, idle_month};
pub use meter::{Units, Usage};
pub use workload::{DEAD_ENDPOINT, HANGING_ENDPOINT, IN_BATCHES, SINGLY, TRICKLE, Workload};
