//! The embedded adapters, each in a temporary directory.

use std::fs;
use std::sync::Arc;

use async_trait::async_trait;
use hookferry_embedded::{Database, Dispatcher, Handlers, Mailbox, Outbox, Smtp};
use hookferry_ports::{
    Clock, Email, Fault, Handled, Handler, Job, Mailer, QueueName, SystemClock, Table,
};
use mail_parser::MessageParser;
use tempfile::TempDir;
use tokio::sync::mpsc;

use super::smtp_server::SmtpServer;
use super::{Arrival, Backend, Mail, Queues};

fn database() -> (Arc<Database>, TempDir) {
    let directory = TempDir::new().unwrap();
    (Database::open(directory.path(), Arc::new(SystemClock)).unwrap(), directory)
}

pub async fn table() -> Backend<dyn Table> {
    let (database, directory) = database();
    Backend::new(database, directory)
}

pub async fn queues() -> Backend<Queues> {
    let (database, directory) = database();
    let (arrived, arrivals) = mpsc::unbounded_channel();
    let consumer = |queue| Arc::new(Consumer { queue, arrived: arrived.clone() });
    let handlers = Handlers {
        attempts: consumer(QueueName::Attempts),
        retries: consumer(QueueName::Retries),
        health: consumer(QueueName::Health),
        replays: consumer(QueueName::Replays),
    };
    tokio::spawn(
        Dispatcher::new(database.clone(), handlers, Arc::default()).run(std::future::pending()),
    );
    let queues = Queues {
        queue: database.clone(),
        timer: database,
        clock: Arc::new(SystemClock),
        arrivals: arrivals.into(),
    };
    Backend::new(Arc::new(queues), directory)
}

struct Consumer {
    queue: QueueName,
    arrived: mpsc::UnboundedSender<Arrival>,
}

#[async_trait]
impl Handler for Consumer {
    async fn handle(&self, job: Job) -> Result<Handled, Fault> {
        // One handler works both the health queue and the notices queue.
        let queue = if matches!(job, Job::Notify(_)) { QueueName::Notices } else { self.queue };
        self.arrived.send(Arrival { queue, job, at: SystemClock.now() }).ok();
        Ok(Handled::Done)
    }
}

pub async fn smtp() -> Arc<dyn Mail> {
    let server = SmtpServer::start().await;
    Arc::new((Smtp::new(&server.url, sender(), None).unwrap(), server))
}

#[async_trait]
impl Mail for (Smtp, SmtpServer) {
    fn mailer(&self) -> &dyn Mailer {
        &self.0
    }

    async fn received(&self) -> Vec<Email> {
        // It is the envelope, not the header, that says who gets an email.
        self.1
            .received()
            .into_iter()
            .map(|(to, data)| Email { to, ..parse(data.as_bytes()) })
            .collect()
    }
}

pub async fn outbox() -> Arc<dyn Mail> {
    let folder = TempDir::new().unwrap();
    Arc::new((Outbox::new(folder.path().into(), sender()), folder))
}

#[async_trait]
impl Mail for (Outbox, TempDir) {
    fn mailer(&self) -> &dyn Mailer {
        &self.0
    }

    async fn received(&self) -> Vec<Email> {
        let files = fs::read_dir(&self.1).unwrap();
        files.map(|file| parse(&fs::read(file.unwrap().path()).unwrap())).collect()
    }
}

fn sender() -> Mailbox {
    "webhooks@example.com".parse().unwrap()
}

fn parse(mime: &[u8]) -> Email {
    let message = MessageParser::default().parse(mime).unwrap();
    Email {
        to: message.to().unwrap().iter().map(|to| to.address().unwrap().to_owned()).collect(),
        subject: message.subject().unwrap().to_owned(),
        text: message.body_text(0).unwrap().replace("\r\n", "\n"),
        html: message.body_html(0).unwrap().into_owned(),
    }
}
