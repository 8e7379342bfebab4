//! The idle connections, bounded over all origins together.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::time::Instant;

use crate::connection::{Connection, KEEP_IDLE_FOR};

/// Requests share a connection only if all of this is equal.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Kind {
    /// A scheme, a host and a port.
    pub origin: Arc<str>,
    /// A kept connection may have to dial again, within the timeout that it was made with.
    pub dial_seconds: u64,
    pub is_guarded: bool,
    /// The fingerprint of an endpoint's own identity and trust.
    pub own_tls: Option<[u8; 32]>,
}

pub(crate) struct Pool {
    most: usize,
    idle: Mutex<Idle>,
}

/// Both maps hold the same connections, each under a number that rises with the time it was kept.
#[derive(Default)]
struct Idle {
    by_kind: BTreeMap<(Kind, u64), Connection>,
    by_age: BTreeMap<u64, (Kind, Instant)>,
    next_number: u64,
}

impl Pool {
    pub fn new(most: usize) -> Self {
        Self { most, idle: Mutex::default() }
    }

    /// The kind's newest connection, which the receiver is least likely to have closed.
    pub fn take(&self, kind: &Kind) -> Option<Connection> {
        let mut idle = self.lock();
        let all = (kind.clone(), 0)..(kind.clone(), u64::MAX);
        let newest = idle.by_kind.range(all).next_back()?.0.clone();
        idle.by_age.remove(&newest.1);
        idle.by_kind.remove(&newest)
    }

    /// Keeps `connection`, and closes the oldest ones that are too many or too old.
    pub fn keep(&self, kind: Kind, connection: Connection) {
        let now = Instant::now();
        let Idle { by_kind, by_age, next_number } = &mut *self.lock();
        by_age.insert(*next_number, (kind.clone(), now));
        by_kind.insert((kind, *next_number), connection);
        *next_number += 1;
        while let Some(oldest) = by_age.first_entry()
            && (by_kind.len() > self.most || oldest.get().1 + KEEP_IDLE_FOR < now)
        {
            let (number, (kind, _)) = oldest.remove_entry();
            by_kind.remove(&(kind, number));
        }
    }

    fn lock(&self) -> MutexGuard<'_, Idle> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
