//! Empties the write-ahead log into the database file, mostly while the writer goes on committing.
//!
//! SQLite starts the log anew only if no commit came during a copy. So a thread of its own copies the
//! bulk, and the writer then stops only for the few pages that it has added meanwhile.

use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rusqlite::Connection;

/// In a long log, a page that changes often is copied less often.
const PAGES_TO_COPY: i64 = 4_000;
/// The log holds old versions of pages, erased payloads among them, until it is truncated.
const TRUNCATION_INTERVAL: Duration = Duration::from_secs(30);
/// A truncation holds up writes while it waits for readers, and a backup reads for minutes.
const BRIEF_WAIT_FOR_READERS: Duration = Duration::from_millis(20);

pub(crate) struct Wal {
    /// SQLite refuses a second copy at once, so all copies take turns at this connection.
    connection: Mutex<Connection>,
    /// Dropped after every connection, since closing any descriptor of a file gives up SQLite's locks on it.
    database_file: File,
}

impl Wal {
    pub fn new(connection: Connection, database_file: File) -> Arc<Self> {
        Arc::new(Self { connection: Mutex::new(connection), database_file })
    }

    /// Does what it can while a long read is open. The next truncation does the rest.
    pub fn truncate(&self) -> rusqlite::Result<()> {
        self.truncate_within(BRIEF_WAIT_FOR_READERS).map(drop)
    }

    /// `false` if a read outlasted `wait`, and the log is not empty.
    pub fn truncate_within(&self, wait: Duration) -> rusqlite::Result<bool> {
        let connection = self.connection();
        connection.busy_timeout(wait)?;
        connection
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))
            .map(|is_busy: bool| !is_busy)
    }

    /// Waits for no reader or writer. A failure loses nothing, and the next truncation reports it.
    fn copy(&self) {
        let _ = self.connection().execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
    }

    /// SQLite syncs the file only after the log's last page, which would leave it all to the writer.
    fn copy_and_sync(&self) {
        self.copy();
        let _ = self.database_file.sync_data();
    }

    fn is_long(&self) -> bool {
        let pages =
            self.connection().query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.get(1));
        pages.is_ok_and(|pages: i64| pages >= PAGES_TO_COPY)
    }

    fn connection(&self) -> MutexGuard<'_, Connection> {
        self.connection.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The writer's part. Dropping it truncates the log.
pub(crate) struct Upkeep {
    wal: Arc<Wal>,
    copier: Option<JoinHandle<()>>,
    truncated_at: Instant,
}

impl Upkeep {
    pub fn new(wal: Arc<Wal>) -> Self {
        Self { wal, copier: None, truncated_at: Instant::now() }
    }

    /// For the writer to call between two commits.
    pub fn step(&mut self) {
        if self.copier.is_none() {
            if !self.is_truncation_due() && !self.wal.is_long() {
                return;
            }
            let (wal, thread) =
                (self.wal.clone(), thread::Builder::new().name("sqlite-copier".into()));
            self.copier = thread.spawn(move || wal.copy_and_sync()).ok();
        }
        if self.copier.as_ref().is_some_and(|copier| !copier.is_finished()) {
            return;
        }
        self.copier = None;
        if self.is_truncation_due() { self.truncate() } else { self.wal.copy() }
    }

    fn is_truncation_due(&self) -> bool {
        self.truncated_at.elapsed() >= TRUNCATION_INTERVAL
    }

    fn truncate(&mut self) {
        if let Err(error) = self.wal.truncate() {
            tracing::warn!(%error, "cannot move the write-ahead log into the database");
        }
        self.truncated_at = Instant::now();
    }
}

impl Drop for Upkeep {
    fn drop(&mut self) {
        let _ = self.copier.take().map(JoinHandle::join);
        self.truncate();
    }
}
