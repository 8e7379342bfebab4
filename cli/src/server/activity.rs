//! Whether the server is working for a connection. Only a connection that it is not working for may
//! be reclaimed, so that a request is never stopped between two of its writes.

use tokio::sync::watch;
use tokio::time::Instant;

#[derive(Clone, Copy, PartialEq)]
enum State {
    /// The connection is between requests, sending headers, waiting at the gate or taking an answer.
    IdleSince(Instant),
    Working,
    /// The connection is to be closed. No other state follows this one.
    Reclaimed,
}

/// Every request carries its connection's in its extensions.
#[derive(Clone)]
pub struct Activity(watch::Sender<State>);

/// The connection is idle again when this is dropped.
pub struct Working<'a>(&'a Activity);

impl Default for Activity {
    fn default() -> Self {
        Self(watch::Sender::new(State::IdleSince(Instant::now())))
    }
}

impl Activity {
    pub fn idle_since(&self) -> Option<Instant> {
        match *self.0.borrow() {
            State::IdleSince(since) => Some(since),
            State::Working | State::Reclaimed => None,
        }
    }

    /// `None` if the connection has been reclaimed.
    pub fn work(&self) -> Option<Working<'_>> {
        self.enter(State::Working).then(|| Working(self))
    }

    /// Does nothing if the connection has begun to work meanwhile.
    pub fn reclaim(&self) {
        self.enter(State::Reclaimed);
    }

    pub async fn reclaimed(&self) {
        let _ = self.0.subscribe().wait_for(|state| *state == State::Reclaimed).await;
    }

    /// Says whether the change was allowed. Only reclaiming wakes those who wait.
    fn enter(&self, next: State) -> bool {
        let mut allowed = false;
        self.0.send_if_modified(|state| {
            allowed = !matches!(
                (*state, next),
                (State::Reclaimed, _) | (State::Working, State::Reclaimed)
            );
            if allowed {
                *state = next;
            }
            allowed && next == State::Reclaimed
        });
        allowed
    }
}

impl Drop for Working<'_> {
    fn drop(&mut self) {
        self.0.enter(State::IdleSince(Instant::now()));
    }
}
