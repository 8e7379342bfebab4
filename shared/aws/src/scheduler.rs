//! Timers as one-time schedules of EventBridge Scheduler.

use async_trait::async_trait;
use aws_sdk_scheduler::Client;
use aws_sdk_scheduler::operation::create_schedule::CreateScheduleError;
use aws_sdk_scheduler::types::{
    ActionAfterCompletion, DeadLetterConfig, FlexibleTimeWindow, FlexibleTimeWindowMode,
    RetryPolicy, Target,
};
use hookferry_domain::Time;
use hookferry_ports::{Fault, Job, Timer};

use crate::Sdk;
use crate::failure::fault;

const SERVICE: &str = "Scheduler";

/// Where schedules are kept, and where they deliver.
pub struct ScheduleTarget {
    pub group: String,
    pub queue_arn: String,
    pub dead_letter_queue_arn: String,
    /// The role under which Scheduler sends to both queues.
    pub role_arn: String,
}

pub struct SchedulerTimer {
    client: Client,
    target: ScheduleTarget,
}

impl SchedulerTimer {
    pub fn new(sdk: &Sdk, target: ScheduleTarget) -> Self {
        Self { client: Client::new(&sdk.config), target }
    }

    fn target(&self, job: &Job) -> Target {
        // The most that Scheduler allows.
        let retries =
            RetryPolicy::builder().maximum_retry_attempts(185).maximum_event_age_in_seconds(86_400);
        Target::builder()
            .arn(&self.target.queue_arn)
            .role_arn(&self.target.role_arn)
            .input(job.encode())
            .retry_policy(retries.build())
            .dead_letter_config(
                DeadLetterConfig::builder().arn(&self.target.dead_letter_queue_arn).build(),
            )
            .build()
            .expect("both ARNs are set")
    }
}

#[async_trait]
impl Timer for SchedulerTimer {
    async fn set(&self, at: Time, job: Job) -> Result<(), Fault> {
        let at = jiff::Timestamp::from_second(at.seconds())
            .map_err(|error| Fault::refused(SERVICE, error))?;
        let window = FlexibleTimeWindow::builder().mode(FlexibleTimeWindowMode::Off);
        let call = self
            .client
            .create_schedule()
            .group_name(&self.target.group)
            .name(job.name())
            // In UTC, though the expression takes no `Z`.
            .schedule_expression(at.strftime("at(%Y-%m-%dT%H:%M:%S)").to_string())
            .flexible_time_window(window.build().expect("the mode is set"))
            .action_after_completion(ActionAfterCompletion::Delete)
            .target(self.target(&job));
        let Err(error) = call.send().await else { return Ok(()) };
        match error.as_service_error() {
            // The name comes from the job, so this very timer is set already.
            Some(CreateScheduleError::ConflictException(_)) => Ok(()),
            _ => Err(fault(SERVICE, &error)),
        }
    }
}
