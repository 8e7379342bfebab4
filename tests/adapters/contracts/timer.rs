use hookferry_domain::time::{DAY, SECOND};
use hookferry_ports::QueueName;

use crate::backends::Queues;
use crate::jobs;

hold! {
    [
        a_timer_puts_its_job_on_the_retry_queue_when_it_is_due,
        setting_a_timer_again_is_no_fault,
        different_jobs_at_one_time_have_a_timer_each,
    ]
    against scheduler: aws::queues, sqlite: embedded::queues, fake: fakes::queues
}

async fn a_timer_puts_its_job_on_the_retry_queue_when_it_is_due(queues: &Queues) {
    let now = queues.clock.now();
    let soon = now.next_second() + SECOND;
    queues.timer.set(now + 7 * DAY, jobs::wait(1)).await.unwrap();
    queues.timer.set(soon, jobs::wait(2)).await.unwrap();
    let first = queues.receive(1).await.remove(0);
    assert_eq!((first.queue, first.job), (QueueName::Retries, jobs::wait(2)));
    assert!(first.at >= soon);
}

async fn setting_a_timer_again_is_no_fault(queues: &Queues) {
    let soon = queues.clock.now() + 3 * SECOND;
    queues.timer.set(soon, jobs::wait(1)).await.unwrap();
    queues.timer.set(soon, jobs::wait(1)).await.unwrap();
    assert_eq!(queues.receive(1).await[0].job, jobs::wait(1));
}

async fn different_jobs_at_one_time_have_a_timer_each(queues: &Queues) {
    let soon = queues.clock.now() + 2 * SECOND;
    queues.timer.set(soon, jobs::wait(1)).await.unwrap();
    queues.timer.set(soon, jobs::wait(2)).await.unwrap();
    let arrived = queues.receive(2).await;
    assert_ne!(arrived[0].job, arrived[1].job);
}
