use std::time::Duration;

use hookferry_aws::SqsQueue;
use hookferry_aws::lambda::bring_back;
use hookferry_ports::{Message, Queue, QueueName};
use serde_json::{Value, json};

use super::{Reply, Service, assert_refused, assert_unavailable, error, ok};
use crate::jobs;

async fn queue<const N: usize>(replies: [Reply; N]) -> (SqsQueue, Service) {
    let service = Service::replying(replies).await;
    let urls = QueueName::ALL.map(|queue| (queue, queue.as_str().to_owned()));
    (SqsQueue::new(&service.sdk, urls.into(), "https://sqs.example.com/1/slow".to_owned()), service)
}

fn attempts(count: u128) -> Vec<Message> {
    (0..count).map(jobs::attempt).map(Message::now).collect()
}

fn all_sent() -> Reply {
    ok(json!({ "Successful": [] }))
}

fn entry_failed(id: &str, code: &str, sender_fault: bool) -> Reply {
    ok(json!({ "Failed": [{ "Id": id, "Code": code, "SenderFault": sender_fault }] }))
}

/// One field of every entry, call by call.
fn sent(service: &Service, field: &str) -> Vec<Vec<Value>> {
    let of_call = |body: &Value| {
        body["Entries"].as_array().unwrap().iter().map(|entry| entry[field].clone()).collect()
    };
    service.bodies().iter().map(of_call).collect()
}

#[tokio::test]
async fn messages_go_in_full_batches() {
    let (queue, service) = queue([all_sent()]).await;
    queue.send(attempts(23)).await.unwrap();
    let mut sizes: Vec<_> = sent(&service, "Id").iter().map(Vec::len).collect();
    sizes.sort_unstable();
    assert_eq!(sizes, [3, 10, 10]);
}

#[tokio::test]
async fn every_message_carries_its_group() {
    for job in [jobs::attempt(1), jobs::wait(2), jobs::health(3), jobs::task(4)] {
        let (queue, service) = queue([all_sent()]).await;
        queue.send(vec![Message::now(job.clone())]).await.unwrap();
        assert_eq!(sent(&service, "MessageGroupId"), [[job.group()]]);
    }
}

#[tokio::test]
async fn delays_round_up_to_whole_seconds() {
    let (queue, service) = queue([all_sent()]).await;
    let after = |millis| Message { job: jobs::attempt(1), delay: Duration::from_millis(millis) };
    queue.send([1, 1_000, 1_001, 899_001, 900_000].map(after).into()).await.unwrap();
    assert_eq!(sent(&service, "DelaySeconds"), [[1, 1, 2, 900, 900]]);
}

#[tokio::test]
async fn only_the_failed_entries_are_sent_again() {
    for failure in
        [entry_failed("1", "InternalError", false), entry_failed("1", "RequestThrottled", true)]
    {
        let (queue, service) = queue([failure, all_sent()]).await;
        queue.send(attempts(3)).await.unwrap();
        assert_eq!(sent(&service, "MessageBody")[1..], [[jobs::attempt(1).encode()]]);
    }
}

#[tokio::test]
async fn an_entry_that_keeps_failing_is_a_fault() {
    let (queue, _) = queue([entry_failed("0", "InternalError", false)]).await;
    assert_unavailable(queue.send(attempts(2)).await, "InternalError");
}

#[tokio::test]
async fn an_entry_that_is_our_fault_is_refused_at_once() {
    let (queue, service) = queue([entry_failed("0", "InvalidParameterValue", true)]).await;
    assert_refused(queue.send(attempts(2)).await, "InvalidParameterValue");
    assert_eq!(service.calls().len(), 1);
}

#[tokio::test]
async fn a_throttled_batch_is_sent_again() {
    let (queue, service) = queue([error(400, "RequestThrottled"), all_sent()]).await;
    queue.send(attempts(2)).await.unwrap();
    assert_eq!(service.calls().len(), 2);
}

#[tokio::test]
async fn a_throttled_key_may_pass_but_a_disabled_one_does_not() {
    let (queue, _) = queue([error(400, "KmsThrottled"), error(400, "KmsDisabled")]).await;
    assert_unavailable(queue.send(attempts(1)).await, "KmsThrottled");
    assert_refused(queue.send(attempts(1)).await, "KmsDisabled");
}

#[tokio::test]
async fn a_sidelined_endpoints_job_takes_the_slow_queue() {
    let (queue, service) = queue([all_sent()]).await;
    queue.send(vec![Message::now(jobs::slow_attempt(1))]).await.unwrap();
    queue.send(attempts(1)).await.unwrap();
    let urls = Vec::from_iter(service.bodies().iter().map(|body| body["QueueUrl"].clone()));
    assert_eq!(urls, ["https://sqs.example.com/1/slow", "attempts"]);
}

/// Reports the second of two messages as failed, and returns the calls that follow.
async fn calls_after_fault(receives: u32, reply: Reply) -> Vec<Value> {
    let (queue, service) = queue([reply]).await;
    let records = ["done", "failed"].map(|id| {
        json!({
            "messageId": id,
            "receiptHandle": format!("handle of {id}"),
            "eventSourceARN": "arn:aws:sqs:us-east-1:1:stack-health",
            "attributes": { "ApproximateReceiveCount": receives.to_string() },
        })
    });
    let batch = serde_json::from_value(json!({ "Records": records })).unwrap();
    let answer = json!({ "batchItemFailures": [{ "itemIdentifier": "failed" }] });
    bring_back(&queue, &batch, &serde_json::from_value(answer).unwrap()).await;
    service.bodies()
}

#[tokio::test]
async fn a_failed_message_returns_in_seconds_and_then_ever_later() {
    for (receives, seconds) in [(1, 2), (2, 6), (6, 486), (9, 900), (500, 900)] {
        let call = json!({
            "QueueUrl": "https://sqs.example.com/1/stack-health",
            "ReceiptHandle": "handle of failed",
            "VisibilityTimeout": seconds,
        });
        assert_eq!(calls_after_fault(receives, ok(json!({}))).await, [call]);
    }
}

#[tokio::test]
async fn a_silent_queue_is_not_waited_for_until_the_function_times_out() {
    assert_eq!(calls_after_fault(1, Reply::Silence).await.len(), 1);
}
