//! Jobs for tests that care only which queue a job belongs on, and which job is which.

use hookferry_domain::delivery::Work;
use hookferry_domain::{EndpointId, EventId, OrgId, OrgRef, OrgUid, Time, Ulid};
use hookferry_ports::{AttemptJob, HealthJob, Job, Task};

fn org() -> OrgRef {
    OrgRef { id: OrgId::fallback(), uid: OrgUid(Ulid(1)), shards: 4 }
}

fn attempt_job(number: u128) -> AttemptJob {
    AttemptJob {
        org: org(),
        endpoint: EndpointId(Ulid(number)),
        event: EventId(Ulid(number)),
        work: Work::FIRST,
        due: Time::EPOCH,
        slow: false,
        stands_by: false,
        was_released: false,
    }
}

pub fn attempt(number: u128) -> Job {
    Job::Attempt(attempt_job(number))
}

pub fn slow_attempt(number: u128) -> Job {
    Job::Attempt(AttemptJob { slow: true, ..attempt_job(number) })
}

pub fn wait(number: u128) -> Job {
    Job::Wait { job: attempt_job(number), timers: 0 }
}

pub fn health(number: u128) -> Job {
    Job::Health(HealthJob { org: org(), endpoint: EndpointId(Ulid(number)), due: None })
}

pub fn notify(number: u128) -> Job {
    Job::Notify(HealthJob { org: org(), endpoint: EndpointId(Ulid(number)), due: None })
}

pub fn task(number: u128) -> Job {
    Job::Task(Task::ErasePayload { org: org(), event: EventId(Ulid(number)) })
}
