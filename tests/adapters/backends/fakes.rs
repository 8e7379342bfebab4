//! The simulation's fakes, which prove something only while they behave as the real adapters do.

use std::sync::Arc;

use async_trait::async_trait;
use hookferry_ports::{Clock, Email, Mailer, Table};
use hookferry_tests::fakes::{MemoryMailer, MemoryQueues, MemoryTable, VirtualClock};
use tokio::sync::mpsc;

use super::{Arrival, Mail, Queues};

pub async fn table() -> Arc<dyn Table> {
    Arc::new(MemoryTable::default())
}

pub async fn queues() -> Arc<Queues> {
    tokio::time::pause();
    let clock = Arc::new(VirtualClock::default());
    let fake = Arc::new(MemoryQueues::new(clock.clone(), Arc::default()));
    let (arrived, arrivals) = mpsc::unbounded_channel();
    let queues = Queues {
        queue: fake.clone(),
        timer: fake.clone(),
        clock: clock.clone(),
        arrivals: arrivals.into(),
    };
    tokio::spawn(async move {
        loop {
            let job = fake.receive().await.job;
            arrived.send(Arrival { queue: job.queue(), job, at: clock.now() }).ok();
        }
    });
    Arc::new(queues)
}

pub async fn mail() -> Arc<dyn Mail> {
    Arc::new(MemoryMailer::default())
}

#[async_trait]
impl Mail for MemoryMailer {
    fn mailer(&self) -> &dyn Mailer {
        self
    }

    async fn received(&self) -> Vec<Email> {
        self.sent()
    }
}
