//! The producers: each publishes one event at a time on a connection of its own.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use futures::future::try_join_all;
use hyper::Method;

use crate::Result;
use crate::client::Organization;

const CONNECTIONS: usize = 64;

#[derive(Clone, Copy)]
pub struct Load {
    pub events: usize,
    /// Letters in each event's `data`.
    pub padding: usize,
    /// Without one, events are published as fast as they are accepted.
    pub interval: Option<Duration>,
}

impl Load {
    pub const fn of(events: usize) -> Self {
        Self { events, padding: 1_000, interval: None }
    }

    /// Returns when each event, by its sequence number, was sent.
    pub async fn publish(self, organization: &Organization) -> Result<Vec<Instant>> {
        // One repeated byte would flatter a store that compresses.
        let mut random = fastrand::Rng::with_seed(1);
        let padding: String = (0..self.padding).map(|_| random.lowercase()).collect();
        let started = Instant::now();
        let sent = RefCell::new(Vec::with_capacity(self.events));
        let claim = || {
            let mut sent = sent.borrow_mut();
            (sent.len() < self.events).then(|| {
                sent.push(started);
                sent.len() - 1
            })
        };
        let producer = async || -> Result {
            let mut client = organization.connect().await?;
            while let Some(sequence) = claim() {
                if let Some(interval) = self.interval {
                    tokio::time::sleep_until((started + interval * sequence as u32).into()).await;
                }
                let body =
                    format!(r#"{{"type":"bench","data":{{"seq":{sequence},"pad":"{padding}"}}}}"#);
                sent.borrow_mut()[sequence] = Instant::now();
                client.call(Method::POST, "/v1/events", body).await?;
            }
            Ok(())
        };
        try_join_all((0..CONNECTIONS).map(|_| producer())).await?;
        Ok(sent.into_inner())
    }
}
