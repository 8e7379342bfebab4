//! Hookferry's fakes, the world that runs the real handlers over them, and the simulation.

pub mod cost;
pub mod fakes;
pub mod on_sqlite;
pub mod simulation;
pub mod snapshot;
pub mod template;
pub mod world;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use world::World;

/// A test that panics while it holds a lock should report that panic, not a poisoned lock.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
