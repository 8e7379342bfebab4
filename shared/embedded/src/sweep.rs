//! Deletes expired rows. New rows take their pages and slots.

use std::convert::Infallible;
use std::time::Duration;

use hookferry_domain::Time;
use hookferry_ports::Fault;
use rusqlite::Connection;

use crate::{Database, table};

const INTERVAL: Duration = Duration::from_secs(300);
/// Small, because the changes that share a commit with these deletions wait for them.
const ROWS_PER_CHANGE: usize = 200;

impl Database {
    /// Sweeps now and then, for as long as it is polled.
    pub async fn keep_sweeping(&self) -> Infallible {
        loop {
            match self.sweep().await {
                Ok(0) => {}
                Ok(rows) => tracing::info!(rows, "deleted expired rows"),
                Err(fault) => tracing::warn!(%fault, "cannot delete expired rows"),
            }
            self.clock.sleep(INTERVAL).await;
        }
    }

    /// Returns how many rows it deleted.
    ///
    /// It goes no further than the oldest attempt that is still to be made. A row is written to
    /// outlast the attempts that need it, but only if they are on time, and after a server has
    /// been off for weeks they are not.
    pub async fn sweep(&self) -> Result<usize, Fault> {
        let now = self.clock.now().millis();
        let oldest_attempt = move |connection: &Connection| {
            let sql = "SELECT min(?1, coalesce(min(attempt_due), ?1)) FROM messages";
            connection.query_row(sql, [now], |row| row.get(0))
        };
        let horizon = Time::from_millis(self.readers.scan(oldest_attempt).await?).seconds();

        let delete_some = move |connection: &Connection| {
            let expired: Vec<(i64, Option<i64>)> = connection
                .prepare_cached("SELECT rowid, slot FROM items WHERE expires_at <= ? LIMIT ?")?
                .query_map((horizon, ROWS_PER_CHANGE), |row| row.try_into())?
                .collect::<Result<_, _>>()?;
            for (rowid, slot) in &expired {
                table::delete_row(connection, *rowid, *slot)?;
            }
            Ok(expired.len())
        };
        let mut total = 0;
        loop {
            let deleted = self.writer.commit(delete_some).await?;
            total += deleted;
            if deleted < ROWS_PER_CHANGE {
                return Ok(total);
            }
        }
    }
}
