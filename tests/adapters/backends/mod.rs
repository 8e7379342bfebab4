//! A fresh instance of each adapter, with a view of what comes out at its far end.

pub mod aws;
pub mod embedded;
pub mod fakes;
mod smtp_server;

use std::any::Any;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::Time;
use hookferry_ports::{Clock, Email, Job, Mailer, Queue, QueueName, Timer};
use tokio::sync::{Mutex, mpsc};

/// An adapter, and whatever must last as long as it does.
pub struct Backend<T: ?Sized> {
    adapter: Arc<T>,
    _kept: Box<dyn Any>,
}

impl<T: ?Sized> Backend<T> {
    fn new(adapter: Arc<T>, kept: impl Any) -> Self {
        Self { adapter, _kept: Box::new(kept) }
    }
}

impl<T: ?Sized> Deref for Backend<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.adapter
    }
}

pub struct Arrival {
    pub queue: QueueName,
    pub job: Job,
    pub at: Time,
}

pub struct Queues {
    pub queue: Arc<dyn Queue>,
    pub timer: Arc<dyn Timer>,
    pub clock: Arc<dyn Clock>,
    arrivals: Mutex<mpsc::UnboundedReceiver<Arrival>>,
}

impl Queues {
    /// The next jobs that a consumer of all four queues gets.
    pub async fn receive(&self, count: usize) -> Vec<Arrival> {
        let (mut arrivals, mut received) = (self.arrivals.lock().await, Vec::new());
        while received.len() < count {
            let next = tokio::time::timeout(Duration::from_secs(60), arrivals.recv()).await;
            received.push(next.expect("a job should arrive").expect("the consumer should last"));
        }
        received
    }
}

#[async_trait]
pub trait Mail {
    fn mailer(&self) -> &dyn Mailer;

    async fn received(&self) -> Vec<Email>;
}
