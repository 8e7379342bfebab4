//! Hands changes to the writer, so that those made at about the same time share one commit.
//!
//! Nothing here waits for a timer: each side only lets other work that is ready go first. A busy
//! machine thus makes large groups, and an idle one commits at once.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

/// Bounds how long the first change of a group waits for the last.
const MAX_GROUP: usize = 512;
/// A group of this size shows that many tasks are writing, so that more changes are about to come.
const BUSY_GROUP: usize = 4;
const MAX_YIELDS: usize = 4;

pub(crate) struct Inbox<T> {
    state: Mutex<State<T>>,
    has_news: Condvar,
}

struct State<T> {
    waiting: VecDeque<T>,
    /// The writer sleeps, and no sender has yet taken on waking it.
    needs_waking: bool,
    is_closed: bool,
    /// How many changes the writer took last.
    last_group: usize,
}

/// Wakes the writer even if the sender's future is dropped.
struct WakeOnDrop<'a>(&'a Condvar);

impl Drop for WakeOnDrop<'_> {
    fn drop(&mut self) {
        self.0.notify_one();
    }
}

impl<T> Inbox<T> {
    pub fn new() -> Arc<Self> {
        let state = State {
            waiting: VecDeque::new(),
            needs_waking: false,
            is_closed: false,
            last_group: 0,
        };
        Arc::new(Self { state: Mutex::new(state), has_news: Condvar::new() })
    }

    /// A closed inbox drops the change.
    pub async fn send(&self, change: T) {
        let needs_waking = {
            let mut state = self.state();
            if !state.is_closed {
                state.waiting.push_back(change);
            }
            std::mem::take(&mut state.needs_waking)
        };
        if needs_waking {
            let _wake = WakeOnDrop(&self.has_news);
            tokio::task::yield_now().await;
        }
    }

    /// The next group, which is empty if nothing has come for `patience`. `None` once the inbox is
    /// closed and empty.
    pub fn take_group(&self, patience: Duration) -> Option<Vec<T>> {
        let mut state = self.state();
        if state.waiting.is_empty() && !state.is_closed {
            state.needs_waking = true;
            state = self
                .has_news
                .wait_timeout(state, patience)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            state.needs_waking = false;
        }
        for _ in 0..MAX_YIELDS {
            let before = state.waiting.len();
            if state.last_group < BUSY_GROUP || before >= MAX_GROUP {
                break;
            }
            drop(state);
            thread::yield_now();
            state = self.state();
            if state.waiting.len() == before {
                break;
            }
        }
        let count = state.waiting.len().min(MAX_GROUP);
        state.last_group = count;
        (count > 0 || !state.is_closed).then(|| state.waiting.drain(..count).collect())
    }

    pub fn close(&self) {
        self.state().is_closed = true;
        self.has_news.notify_one();
    }

    fn state(&self) -> MutexGuard<'_, State<T>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn groups_keep_the_order_and_closing_loses_nothing_that_was_taken_in() {
        let inbox = Inbox::new();
        for change in 0..=MAX_GROUP {
            inbox.send(change).await;
        }
        inbox.close();
        inbox.send(0).await;
        let groups = Vec::from_iter(std::iter::from_fn(|| inbox.take_group(Duration::ZERO)));
        assert_eq!(groups, [Vec::from_iter(0..MAX_GROUP), vec![MAX_GROUP]]);
    }

    #[tokio::test]
    async fn a_sender_that_is_dropped_still_wakes_the_writer() {
        const PATIENCE: Duration = Duration::from_secs(60);
        let inbox = Inbox::new();
        let (writer, (taken, groups)) = (inbox.clone(), std::sync::mpsc::channel());
        thread::spawn(move || taken.send(writer.take_group(2 * PATIENCE)));
        while !inbox.state().needs_waking {
            thread::yield_now();
        }
        assert_eq!(inbox.send(7).now_or_never(), None);
        assert_eq!(groups.recv_timeout(PATIENCE), Ok(Some(vec![7])));
    }
}
