//! Read-only connections. In WAL mode they see every finished commit and never wait for the writer.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use hookferry_ports::Fault;
use rusqlite::{Connection, OpenFlags};
use tokio::sync::Semaphore;

use crate::STORAGE;

const MAX_SCANS: usize = 4;

pub(crate) struct Readers {
    path: PathBuf,
    /// At most one for each thread that reads.
    idle: Mutex<Vec<Connection>>,
    scans: Semaphore,
}

impl Readers {
    pub(crate) fn new(path: PathBuf) -> Self {
        Self { path, idle: Mutex::default(), scans: Semaphore::new(MAX_SCANS) }
    }

    /// Reads a few rows on the caller's thread, which is quicker than waking another.
    pub(crate) fn look_up<T>(
        &self,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, Fault> {
        let unavailable = |error| Fault::unavailable(STORAGE, error);
        let idle = self.idle().pop();
        let connection = idle.map_or_else(|| self.connect(), Ok).map_err(unavailable)?;
        let result = read(&connection);
        self.idle().push(connection);
        result.map_err(unavailable)
    }

    /// Reads any number of rows on a thread that may block.
    pub(crate) async fn scan<T: Send + 'static>(
        self: &Arc<Self>,
        read: impl FnOnce(&Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let _permit = self.scans.acquire().await;
        let readers = self.clone();
        let scan = tokio::task::spawn_blocking(move || readers.look_up(read));
        scan.await.map_err(|error| Fault::unavailable(STORAGE, error))?
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Connection>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn connect(&self) -> rusqlite::Result<Connection> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(&self.path, flags)?;
        // Every commit empties a reader's cache, so a large one would only hold memory.
        connection.pragma_update(None, "cache_size", -256)?;
        Ok(connection)
    }
}
