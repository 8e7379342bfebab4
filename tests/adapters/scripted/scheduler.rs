use hookferry_aws::{ScheduleTarget, SchedulerTimer};
use hookferry_ports::{Fault, Timer};
use serde_json::json;

use super::{Reply, Service, assert_refused, assert_unavailable, error, ok};
use crate::jobs;

async fn set_timer<const N: usize>(replies: [Reply; N]) -> (Result<(), Fault>, Service) {
    let service = Service::replying(replies).await;
    let target = ScheduleTarget {
        group: "group".to_owned(),
        queue_arn: "retries".to_owned(),
        dead_letter_queue_arn: "dead-letters".to_owned(),
        role_arn: "role".to_owned(),
    };
    let at = "2031-02-03T06:05:06.789+02:00".parse().unwrap();
    (SchedulerTimer::new(&service.sdk, target).set(at, jobs::wait(1)).await, service)
}

fn created() -> Reply {
    ok(json!({ "ScheduleArn": "schedule" }))
}

/// The emulator accepts expressions and names that AWS refuses.
#[tokio::test]
async fn a_schedule_is_spelled_as_aws_demands_and_deletes_itself() {
    let (outcome, service) = set_timer([created()]).await;
    assert_eq!(outcome, Ok(()));
    let name = service.calls()[0].path.replace("/schedules/", "");
    assert!(name.len() <= 64 && name.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{name}");
    let schedule = &service.bodies()[0];
    assert_eq!(schedule["ScheduleExpression"], "at(2031-02-03T04:05:06)");
    assert_eq!(schedule["GroupName"], "group");
    assert_eq!(schedule["ActionAfterCompletion"], "DELETE");
    assert_eq!(schedule["Target"]["DeadLetterConfig"]["Arn"], "dead-letters");
}

#[tokio::test]
async fn an_existing_schedule_counts_as_set() {
    assert_eq!(set_timer([error(409, "ConflictException")]).await.0, Ok(()));
}

#[tokio::test]
async fn a_throttled_call_is_made_again() {
    assert_eq!(set_timer([error(429, "ThrottlingException"), created()]).await.0, Ok(()));
}

#[tokio::test]
async fn lasting_throttling_is_unavailability() {
    assert_unavailable(set_timer([error(429, "ThrottlingException")]).await.0, "Throttling");
}

#[tokio::test]
async fn a_spent_quota_or_a_bad_role_is_a_refusal() {
    for (status, code) in [(402, "ServiceQuotaExceededException"), (400, "ValidationException")] {
        assert_refused(set_timer([error(status, code)]).await.0, code);
    }
}
