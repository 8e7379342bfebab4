//! Divides the file descriptors that the system grants between the parts of the server that open
//! sockets. Each part keeps to its number, so none can leave another without descriptors.

use std::thread::available_parallelism;

use hookferry_embedded::MAX_ATTEMPT_SLOTS;

/// More than [`Capacity::FULL`] needs on any machine.
const FILES_ASKED_FOR: u64 = 65_536;
/// Taken as the limit if the system will not say. It is the lowest common default, macOS's.
const FILES_ASSUMED: usize = 256;
/// For the standard streams, the listener, SQLite's writer and its scans, email, name lookups
/// and the pipes of the processes that run scripts.
const FILES_RESERVED: usize = 64;
/// Each thread reads SQLite on a connection of its own, which opens the database and its log.
const FILES_PER_THREAD: usize = 2;

/// Each number is a count of sockets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capacity {
    /// Attempts under way.
    pub attempt_slots: usize,
    /// Connections to receivers that are kept for later attempts.
    pub idle_connections: usize,
    /// Connections from clients.
    pub connections: usize,
    /// Requests being worked on. Each may be a direct test, which connects to a receiver. They are
    /// fewer than `connections`, so a full server always has a connection that it can reclaim.
    pub requests: usize,
}

impl Capacity {
    const FULL: Self = Self {
        attempt_slots: MAX_ATTEMPT_SLOTS,
        idle_connections: 4096,
        connections: 4096,
        requests: 1024,
    };

    /// Raises the limit on open files as far as the system allows, and divides what is granted.
    pub fn claim() -> Self {
        let files = rlimit::increase_nofile_limit(FILES_ASKED_FOR).map_or_else(
            |error| {
                tracing::warn!(%error, "cannot raise the limit on open files");
                FILES_ASSUMED
            },
            |granted| granted.min(FILES_ASKED_FOR) as usize,
        );
        let capacity = Self::within(files, available_parallelism().map_or(1, usize::from));
        if capacity.attempt_slots < Self::FULL.attempt_slots {
            let Self { attempt_slots, connections, .. } = capacity;
            tracing::warn!(
                files,
                attempt_slots,
                connections,
                "few open files are allowed, so less runs at once; raise `ulimit -n` to 16384"
            );
        }
        capacity
    }

    fn within(files: usize, threads: usize) -> Self {
        let sockets = files.saturating_sub(FILES_RESERVED + threads * FILES_PER_THREAD).max(16);
        let sixteenths = |count: usize| count * (sockets / 16);
        let attempt_slots = Self::FULL.attempt_slots.min(sixteenths(6));
        let connections = Self::FULL.connections.min(sixteenths(5));
        let requests = Self::FULL.requests.min(sixteenths(3));
        let left = sockets - attempt_slots - connections - requests;
        let idle_connections = Self::FULL.idle_connections.min(left);
        Self { attempt_slots, idle_connections, connections, requests }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_fit_any_limit_and_none_is_empty() {
        for files in 100..20_000 {
            let Capacity { attempt_slots, idle_connections, connections, requests } =
                Capacity::within(files, 8);
            let parts = [attempt_slots, idle_connections, connections, requests];
            assert!(parts.iter().sum::<usize>() + FILES_RESERVED + 8 * FILES_PER_THREAD <= files);
            assert!(!parts.contains(&0) && requests < connections, "{files}: {parts:?}");
        }
    }

    #[test]
    fn the_limit_that_the_warning_advises_gives_the_full_capacity() {
        assert_eq!(Capacity::within(16_384, 256), Capacity::FULL);
    }
}
