//! How much of its core a script gets, in all and at a stretch.

use std::cell::Cell;
use std::rc::Rc;
use std::time::Duration;

use cpu_time::ThreadTime;

/// The processor time after which a script first gives way. Most scripts have ended by then.
const FIRST_STRETCH: Duration = Duration::from_millis(2);
/// Giving way can cost a script its core for milliseconds, so shorter stretches starve it on a busy machine.
const LATER_STRETCHES: Duration = Duration::from_micros(200);

/// What this thread has used.
pub(crate) fn processor_time() -> Duration {
    ThreadTime::now().as_duration()
}

/// The [`processor_time`] at which the script is stopped. Clones share it.
#[derive(Clone)]
pub(crate) struct Deadline(Rc<Cell<Duration>>);

impl Deadline {
    pub fn none() -> Self {
        Self(Rc::new(Cell::new(Duration::MAX)))
    }

    pub fn set(&self, at: Duration) {
        self.0.set(at);
    }

    pub fn extend(&self, by: Duration) {
        self.0.set(self.0.get().saturating_add(by));
    }

    pub fn has_passed(&self) -> bool {
        processor_time() > self.0.get()
    }

    /// For the engine to ask, every few thousand steps, whether to stop. A script that runs long also gives
    /// way here to whatever waits for its core, which the system would keep waiting for milliseconds.
    pub fn interrupter(self) -> impl FnMut() -> bool {
        let mut gives_way_at = processor_time() + FIRST_STRETCH;
        move || {
            let used = processor_time();
            if used > gives_way_at {
                std::thread::yield_now();
                gives_way_at = used + LATER_STRETCHES;
            }
            used > self.0.get()
        }
    }
}
