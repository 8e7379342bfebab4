//! Counts what is on the queues, for monitoring.

use std::time::Duration;

use hookferry_domain::Time;
use hookferry_ports::{Fault, QueueName};
use rusqlite::Connection;

use crate::Database;
use crate::queue::FAULTS_TO_PARK;

/// What is on one queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backlog {
    pub queue: QueueName,
    /// All of them: running, due, delayed and parked.
    pub messages: u64,
    /// Running, or waiting for a worker.
    pub due: u64,
    pub parked: u64,
    /// How long ago the oldest came due.
    pub lag: Duration,
}

impl Database {
    /// Counts the messages of each queue, which reads them all.
    pub async fn backlogs(&self) -> Result<Vec<Backlog>, Fault> {
        let sql = "SELECT count(*), count(*) FILTER (WHERE due <= ?2),
                          count(*) FILTER (WHERE faults >= ?3), coalesce(min(due), ?2)
                   FROM messages WHERE queue = ?1";
        let now = self.clock.now();
        let read = move |connection: &Connection| {
            let backlog = |queue: QueueName| {
                let values = (queue.as_str(), now.millis(), FAULTS_TO_PARK);
                let (messages, due, parked, first) =
                    connection.query_row(sql, values, |row| row.try_into())?;
                Ok(Backlog {
                    queue,
                    messages,
                    due,
                    parked,
                    lag: now.since(Time::from_millis(first)),
                })
            };
            QueueName::ALL.into_iter().map(backlog).collect()
        };
        self.readers.scan(read).await
    }
}
