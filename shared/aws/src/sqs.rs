//! The queues on SQS.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_lambda_events::sqs::SqsMessage;
use aws_sdk_sqs::Client;
use aws_sdk_sqs::types::{BatchResultErrorEntry, SendMessageBatchRequestEntry};
use futures::{StreamExt, TryStreamExt, stream};
use hookferry_ports::{Fault, Message, Queue, QueueName, SLOW_QUEUE, wait_after_fault};

use crate::Sdk;
use crate::failure::{Backoff, describe, fault, is_passing};
use crate::sdk::CONCURRENT_CALLS;

const SERVICE: &str = "SQS";
/// Jobs only name records, so this many stay far below a batch's 1 MiB.
const MESSAGES_PER_BATCH: usize = 10;

pub struct SqsQueue {
    client: Client,
    /// By [`Job::aws_queue`](hookferry_ports::Job::aws_queue).
    urls: BTreeMap<&'static str, String>,
}

impl SqsQueue {
    pub fn new(sdk: &Sdk, urls: BTreeMap<QueueName, String>, slow_url: String) -> Self {
        let named = urls.into_iter().map(|(queue, url)| (queue.as_str(), url));
        let urls = named.chain([(SLOW_QUEUE, slow_url)]).collect();
        Self { client: Client::new(&sdk.config), urls }
    }

    /// Has a received message come again sooner than its queue's visibility timeout would.
    pub async fn bring_back(&self, message: &SqsMessage) -> Result<(), Fault> {
        // The message's own queue may not be its job's, but all of a stack's URLs start alike.
        let name = message.event_source_arn.as_deref().and_then(|arn| arn.rsplit(':').next());
        let base = self.urls[SLOW_QUEUE].rsplit_once('/').map(|(base, _)| base);
        let receives = message.attributes.get("ApproximateReceiveCount");
        let wait = wait_after_fault(receives.and_then(|count| count.parse().ok()).unwrap_or(1));
        let call = self
            .client
            .change_message_visibility()
            .set_queue_url(base.zip(name).map(|(base, name)| format!("{base}/{name}")))
            .set_receipt_handle(message.receipt_handle.clone())
            .visibility_timeout(wait.as_secs() as i32);
        call.send().await.map(drop).map_err(|error| fault(SERVICE, &error))
    }

    async fn send_batch(&self, queue: &str, messages: &[Message]) -> Result<(), Fault> {
        let mut entries: Vec<_> = messages.iter().enumerate().map(entry).collect();
        let mut backoff = Backoff::new(SERVICE);
        loop {
            let call = self
                .client
                .send_message_batch()
                .set_queue_url(self.urls.get(queue).cloned())
                .set_entries(Some(entries.clone()));
            let failed = call.send().await.map_err(|error| fault(SERVICE, &error))?.failed;
            let cause =
                |failure: &BatchResultErrorEntry| describe(failure.code(), failure.message());
            if let Some(refusal) = failed.iter().find(|f| f.sender_fault && !is_passing(f.code())) {
                return Err(Fault::refused(SERVICE, cause(refusal)));
            }
            let Some(first) = failed.first() else { return Ok(()) };
            entries.retain(|entry| failed.iter().any(|failure| failure.id == entry.id));
            backoff.pause(&cause(first)).await?;
        }
    }
}

#[async_trait]
impl Queue for SqsQueue {
    async fn send(&self, messages: Vec<Message>) -> Result<(), Fault> {
        let mut by_queue = BTreeMap::<&str, Vec<Message>>::new();
        for message in messages {
            by_queue.entry(message.job.aws_queue()).or_default().push(message);
        }
        let mut calls = Vec::new();
        for (queue, messages) in &by_queue {
            calls.extend(
                messages.chunks(MESSAGES_PER_BATCH).map(|batch| self.send_batch(queue, batch)),
            );
        }
        stream::iter(calls).buffer_unordered(CONCURRENT_CALLS).try_collect().await
    }
}

fn entry((index, message): (usize, &Message)) -> SendMessageBatchRequestEntry {
    SendMessageBatchRequestEntry::builder()
        .id(index.to_string())
        .message_body(message.job.encode())
        // On a standard queue this turns on fair queuing, which a message without it escapes.
        .message_group_id(message.job.group())
        .delay_seconds(message.delay.as_secs_f64().ceil() as i32)
        .build()
        .expect("the id and the body are set")
}
