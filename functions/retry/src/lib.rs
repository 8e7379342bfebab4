//! Times the waits that are too long for a queue's delay.
//!
//! A timer is precise only to a minute, so it brings the job back a few minutes early, and a queue's
//! delay covers the rest to the second. That also keeps the attempt in its endpoint's queue group.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hookferry_ports::{Clock, Fault, Handled, Handler, Job, Message, Queue, QueueName, Timer};

const FIRE_EARLY_BY: Duration = Duration::from_secs(300);

pub struct Retries {
    queue: Arc<dyn Queue>,
    timer: Arc<dyn Timer>,
    clock: Arc<dyn Clock>,
}

impl Retries {
    pub fn new(queue: Arc<dyn Queue>, timer: Arc<dyn Timer>, clock: Arc<dyn Clock>) -> Self {
        Self { queue, timer, clock }
    }
}

#[async_trait]
impl Handler for Retries {
    async fn handle(&self, job: Job) -> Result<Handled, Fault> {
        let Some(due) = job.due().filter(|_| job.queue() == QueueName::Retries) else {
            return Err(job.misrouted());
        };
        let message = Message::when_due(job, self.clock.now());
        match message.job.queue() {
            QueueName::Retries => self.timer.set(due - FIRE_EARLY_BY, message.job).await?,
            _ => self.queue.send(vec![message]).await?,
        }
        Ok(Handled::Done)
    }
}
