use std::time::Duration;

use hookferry_ports::{MAX_QUEUE_DELAY, Message, QueueName};

use crate::backends::Queues;
use crate::jobs;

hold! {
    [
        each_job_arrives_on_its_own_queue,
        one_call_takes_any_number_of_messages,
        equal_messages_are_not_merged,
        a_delay_is_never_rounded_down,
        a_delayed_message_does_not_hold_up_its_group,
    ]
    against sqs: aws::queues, sqlite: embedded::queues, fake: fakes::queues
}

async fn each_job_arrives_on_its_own_queue(queues: &Queues) {
    let sent = [jobs::attempt(1), jobs::wait(1), jobs::health(1), jobs::task(1), jobs::notify(1)];
    queues.queue.send(sent.clone().map(Message::now).into()).await.unwrap();
    let mut arrived: Vec<_> =
        queues.receive(5).await.into_iter().map(|it| (it.queue, it.job)).collect();
    arrived.sort_by_key(|(queue, _)| *queue);
    assert_eq!(arrived, Vec::from_iter(QueueName::ALL.into_iter().zip(sent)));
}

async fn one_call_takes_any_number_of_messages(queues: &Queues) {
    let sent: Vec<_> =
        (0..23).flat_map(|number| [jobs::attempt(number), jobs::health(number)]).collect();
    queues.queue.send(Vec::new()).await.unwrap();
    queues.queue.send(sent.iter().cloned().map(Message::now).collect()).await.unwrap();
    let arrived = queues.receive(sent.len()).await;
    assert!(sent.iter().all(|job| arrived.iter().any(|arrival| arrival.job == *job)));
}

/// Health relies on a second prompt leading to a second look.
async fn equal_messages_are_not_merged(queues: &Queues) {
    let prompt = Message::now(jobs::health(1));
    queues.queue.send(vec![prompt.clone(), prompt.clone()]).await.unwrap();
    assert!(queues.receive(2).await.iter().all(|arrival| arrival.job == prompt.job));
}

async fn a_delay_is_never_rounded_down(queues: &Queues) {
    let (sent_at, delay) = (queues.clock.now(), Duration::from_millis(1_400));
    queues.queue.send(vec![Message { job: jobs::attempt(1), delay }]).await.unwrap();
    assert!(queues.receive(1).await[0].at >= sent_at + delay);
}

async fn a_delayed_message_does_not_hold_up_its_group(queues: &Queues) {
    let sent_at = queues.clock.now();
    queues.queue.send(vec![Message { job: jobs::task(1), delay: MAX_QUEUE_DELAY }]).await.unwrap();
    queues.queue.send(vec![Message::now(jobs::task(2))]).await.unwrap();
    let first = queues.receive(1).await.remove(0);
    assert_eq!(first.job, jobs::task(2));
    assert!(first.at < sent_at + MAX_QUEUE_DELAY);
}
