//! The idle connections, bounded over all origins together.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::time::Instant;

use crate::connection::{Connection, KEEP_IDLE_FOR};

/// A scheme, a host and a port. Requests share a connection only if their origins are equal.
pub(crate) type Origin = Arc<str>;

pub(crate) struct Pool {
    most: usize,
    idle: Mutex<Idle>,
}

/// Both maps hold the same connections, each under a number that rises with the time it was kept.
#[derive(Default)]
struct Idle {
    by_origin: BTreeMap<(Origin, u64), Connection>,
    by_age: BTreeMap<u64, (Origin, Instant)>,
    next_number: u64,
}

impl Pool {
    pub fn new(most: usize) -> Self {
        Self { most, idle: Mutex::default() }
    }

    /// The origin's newest connection, which the receiver is least likely to have closed.
    pub fn take(&self, origin: &Origin) -> Option<Connection> {
        let mut idle = self.lock();
        let all = (origin.clone(), 0)..(origin.clone(), u64::MAX);
        let newest = idle.by_origin.range(all).next_back()?.0.clone();
        idle.by_age.remove(&newest.1);
        idle.by_origin.remove(&newest)
    }

    /// Keeps `connection`, and closes the oldest ones that are too many or too old.
    pub fn keep(&self, origin: Origin, connection: Connection) {
        let now = Instant::now();
        let Idle { by_origin, by_age, next_number } = &mut *self.lock();
        by_age.insert(*next_number, (origin.clone(), now));
        by_origin.insert((origin, *next_number), connection);
        *next_number += 1;
        while let Some(oldest) = by_age.first_entry()
            && (by_origin.len() > self.most || oldest.get().1 + KEEP_IDLE_FOR < now)
        {
            let (number, (origin, _)) = oldest.remove_entry();
            by_origin.remove(&(origin, number));
        }
    }

    fn lock(&self) -> MutexGuard<'_, Idle> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
