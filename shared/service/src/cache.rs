//! Caches that never hide an acknowledged change.
//!
//! An entry is used for 250 ms from before it was read, and a change is acknowledged only 250 ms
//! after it was written. A process that has the table to itself drops its entries instead of waiting.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use hookferry_domain::access::ApiKey;
use hookferry_domain::event::EventType;
use hookferry_domain::{OrgId, OrgRef, Time};
use hookferry_ports::Fault;

use crate::directories::CompiledSchema;
use crate::{Core, Deployment, Settings, lock};

const FRESH_FOR: Duration = Duration::from_millis(250);

/// A cache is emptied at this size, so that made-up keys cannot fill the memory.
const MAX_ENTRIES: usize = 10_000;

#[derive(Default)]
pub(crate) struct Caches {
    /// Counts this process's own changes.
    changes: AtomicU64,
    pub settings: Cache<OrgId, Arc<Settings>>,
    pub keys: Cache<String, Arc<ApiKey>>,
    pub schemas: Cache<EventType, Arc<CompiledSchema>>,
    pub operations: Cache<(), OrgRef>,
}

pub(crate) struct Cache<K, V>(Mutex<HashMap<K, Arc<Slot<V>>>>);

impl<K, V> Default for Cache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

struct Slot<V> {
    entry: Mutex<Option<(Moment, Option<V>)>>,
    /// Held while loading, so that callers who miss together share one read.
    loading: futures::lock::Mutex<()>,
}

#[derive(Clone, Copy)]
struct Moment {
    time: Time,
    changes: u64,
}

impl<K: Clone + Eq + Hash, V> Cache<K, V> {
    fn slot(&self, key: &K) -> Arc<Slot<V>> {
        let mut slots = lock(&self.0);
        if let Some(slot) = slots.get(key) {
            return slot.clone();
        }
        if slots.len() >= MAX_ENTRIES {
            slots.clear();
        }
        let slot = Slot { entry: Mutex::new(None), loading: futures::lock::Mutex::new(()) };
        slots.entry(key.clone()).or_insert(Arc::new(slot)).clone()
    }
}

impl Core {
    fn moment(&self) -> Moment {
        Moment { time: self.now(), changes: self.caches.changes.load(Ordering::SeqCst) }
    }

    /// The cached value, or else what `load` makes of the outdated one.
    pub(crate) async fn cached<K, V, F>(
        &self,
        cache: &Cache<K, V>,
        key: &K,
        load: impl FnOnce(Option<V>) -> F,
    ) -> Result<Option<V>, Fault>
    where
        K: Clone + Eq + Hash,
        V: Clone,
        F: Future<Output = Result<Option<V>, Fault>>,
    {
        let asked = self.moment();
        let slot = cache.slot(key);
        let look = || match lock(&slot.entry).clone() {
            // An entry from the future means that the clock was set back.
            Some((read, value))
                if read.changes >= asked.changes
                    && asked.time < read.time + FRESH_FOR
                    && read.time <= self.now() =>
            {
                Ok(value)
            }
            outdated => Err(outdated.and_then(|(_, value)| value)),
        };
        if let Ok(value) = look() {
            return Ok(value);
        }
        let _loading = slot.loading.lock().await;
        let outdated = match look() {
            Ok(value) => return Ok(value),
            Err(outdated) => outdated,
        };
        let read = self.moment();
        let value = load(outdated).await?;
        *lock(&slot.entry) = Some((read, value.clone()));
        Ok(value)
    }

    /// Call it after writing anything that is cached. It returns once no cache can hide the write.
    pub async fn outlast_caches(&self) {
        self.caches.changes.fetch_add(1, Ordering::SeqCst);
        if self.deployment == Deployment::Distributed {
            self.clock.sleep(FRESH_FOR).await;
        }
    }
}
