//! The jobs, and the versioned text in which queues and schedules carry them.
//! A job names records; it never holds a payload or a secret.

use hookferry_domain::audit::Author;
use hookferry_domain::delivery::Work;
use hookferry_domain::operations::Report;
use hookferry_domain::recovery::Recovery;
use hookferry_domain::replay::Replay;
use hookferry_domain::statistics::Part;
use hookferry_domain::stream::{Prompt, StreamKey};
use hookferry_domain::{
    AuditId, CancellationId, EndpointId, ErasureId, EventId, Hour, OrgRef, ReplayId, SurveyId,
    Time, fingerprint,
};
use serde::{Deserialize, Serialize};

use crate::Fault;

const FORMAT: u32 = 1;

/// See [`Job::is_slow`].
pub const SLOW_QUEUE: &str = "slow";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Attempt(AttemptJob),
    /// An attempt too far off for a queue's delay.
    Wait {
        job: AttemptJob,
        /// How many timers it has been through. A timer that fires early leads to one with another
        /// name, which cannot be mistaken for the one still being deleted.
        timers: u32,
    },
    Drain(DrainJob),
    /// As `Wait`.
    WaitToDrain {
        job: DrainJob,
        timers: u32,
    },
    Room(RoomJob),
    /// As `Wait`.
    WaitForRoom {
        job: RoomJob,
        timers: u32,
    },
    Health(HealthJob),
    /// Sends the notices that an endpoint's health owes. Mail can hang, so it has its own queue.
    Notify(HealthJob),
    Task(Task),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttemptJob {
    pub org: OrgRef,
    pub endpoint: EndpointId,
    pub event: EventId,
    pub work: Work,
    /// The attempt does not start before this.
    pub due: Time,
    /// Its endpoint was sidelined when the job was queued.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub slow: bool,
    /// It was queued before the write that it finishes, in case that write's worker dies.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stands_by: bool,
    /// A job of format 2 whose work had waited in a stream. It is due whatever its delivery says.
    #[serde(rename = "released", default, skip_serializing_if = "std::ops::Not::not")]
    pub was_released: bool,
}

/// Prompts a look at an endpoint's waiting room.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RoomJob {
    pub org: OrgRef,
    pub endpoint: EndpointId,
    /// Tells this job, and its repeats, from the room's other jobs.
    pub token: u64,
    pub due: Time,
}

/// Prompts a reading of one stream. The stream's head says what there is to do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DrainJob {
    pub org: OrgRef,
    pub endpoint: EndpointId,
    pub key: StreamKey,
    /// Tells this job, and its repeats, from the stream's other jobs.
    pub token: u64,
    pub prompt: Prompt,
    pub due: Time,
    /// The most payload that it holds at once, for a runtime that shares out memory.
    pub bytes: u32,
    /// As an attempt's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub slow: bool,
}

/// Prompts a look at an endpoint's attempt log. It says nothing of what is in there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct HealthJob {
    pub org: OrgRef,
    pub endpoint: EndpointId,
    /// Set if the health record counts on a look at this time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Time>,
}

/// Long work, done a page at a time. A request queues its task before it writes, and the task
/// repeats that write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    /// `replay` is as it was requested; its progress is in the table.
    Replay {
        org: OrgRef,
        replay: Replay,
        /// Set if the replay's record counts on a page at this time.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        due: Option<Time>,
    },
    Recovery(Recovery),
    /// Without `org`, the operator's. Its request stores the record, and without one there is nothing to do.
    Cancel {
        org: Option<OrgRef>,
        id: CancellationId,
    },
    /// As `Cancel`. What it searches for is in its record alone.
    Erase {
        org: Option<OrgRef>,
        id: ErasureId,
    },
    /// As `Cancel`.
    Survey {
        id: SurveyId,
    },
    /// Publishes the operational events of a change, if the audit log has its `entry`.
    Report {
        org: OrgRef,
        entry: AuditId,
        reports: Vec<Report>,
    },
    /// The hourly task. It has each finished hour counted, and queues the other work that goes by the clock.
    #[serde(rename = "count_usage")]
    Count {
        /// When the first of those hours began. The embedded runtime keeps the rows that have expired since.
        #[serde(default)]
        due: Option<Time>,
    },
    /// Counts what one mark stands for.
    CountPart {
        part: Part,
        hour: Hour,
    },
    /// Replaces the messages that were lost, and deletes the parts of payloads that have expired.
    Daily {},
    /// After a hold, wakes the streams of the organizations from after `after` on.
    WakeOrganizations {
        after: Option<String>,
    },
    /// `key` is the id of the encryption key to seal with.
    Reseal {
        id: ReplayId,
        key: String,
    },
    /// As `Cancel`.
    Requeue {
        id: ReplayId,
    },
    /// Records the failure of the deliveries that a pause ended, from after `after` on.
    EndRetries {
        org: OrgRef,
        endpoint: EndpointId,
        after: Option<String>,
    },
    /// Has the deliveries in a waiting room pin their events where that is due, from after `after` on.
    ReviewRoom {
        org: OrgRef,
        endpoint: EndpointId,
        /// The embedded runtime keeps the rows that have expired since.
        due: Time,
        after: Option<String>,
    },
    /// As `ReviewRoom`, for a stream's entries from the number `from` on.
    ReviewStream {
        org: OrgRef,
        endpoint: EndpointId,
        key: StreamKey,
        due: Time,
        from: u64,
    },
    /// Queues a look at an endpoint's waiting room and the readers of its stalled streams, from after `after` on.
    WakeStreams {
        org: OrgRef,
        endpoint: EndpointId,
        prompt: Prompt,
        after: Option<String>,
    },
    /// Queues a reader for each of an endpoint's streams that may have lost its own.
    ReviveStreams {
        org: OrgRef,
        endpoint: EndpointId,
    },
    /// An erasure first completes the deletion, and comes back for the rows with `workers_ended`.
    EraseEndpoint {
        org: OrgRef,
        endpoint: EndpointId,
        workers_ended: bool,
        /// Who asked for the deletion.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<Author>,
    },
    EraseOrganization {
        org: OrgRef,
        workers_ended: bool,
        /// Who asked for the deletion.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        by: Option<Author>,
    },
    /// Erases the payloads in one shard whose own retention has ended, from after `after` on.
    ExpirePayloads {
        shard: u8,
        after: Option<String>,
    },
    ErasePayload {
        org: OrgRef,
        event: EventId,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum QueueName {
    Attempts,
    Retries,
    Health,
    Replays,
    Notices,
}

impl QueueName {
    pub const ALL: [Self; 5] =
        [Self::Attempts, Self::Retries, Self::Health, Self::Replays, Self::Notices];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Attempts => "attempts",
            Self::Retries => "retries",
            Self::Health => "health",
            Self::Replays => "replays",
            Self::Notices => "notices",
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Envelope<J> {
    format: u32,
    job: J,
}

impl Job {
    pub fn queue(&self) -> QueueName {
        match self {
            Self::Attempt(_) | Self::Drain(_) | Self::Room(_) => QueueName::Attempts,
            Self::Wait { .. } | Self::WaitToDrain { .. } | Self::WaitForRoom { .. } => {
                QueueName::Retries
            }
            Self::Health(_) => QueueName::Health,
            Self::Notify(_) => QueueName::Notices,
            Self::Task(_) => QueueName::Replays,
        }
    }

    /// Whether, on AWS, it takes the `slow` queue in place of `attempts`. The same function works
    /// both, with separate concurrency.
    pub fn is_slow(&self) -> bool {
        matches!(
            self,
            Self::Attempt(AttemptJob { slow: true, .. }) | Self::Drain(DrainJob { slow: true, .. })
        )
    }

    /// The name of its queue on AWS.
    pub fn aws_queue(&self) -> &'static str {
        if self.is_slow() { SLOW_QUEUE } else { self.queue().as_str() }
    }

    /// Whose job it is. `None` for the operator's own.
    pub fn organization(&self) -> Option<&OrgRef> {
        self.subject().0
    }

    /// The organization, endpoint and event that the job is about.
    pub fn subject(&self) -> (Option<&OrgRef>, Option<EndpointId>, Option<EventId>) {
        let (org, endpoint, event) = match self {
            Self::Attempt(job) | Self::Wait { job, .. } => {
                (&job.org, Some(job.endpoint), Some(job.event))
            }
            Self::Drain(job) | Self::WaitToDrain { job, .. } => {
                (&job.org, Some(job.endpoint), None)
            }
            Self::Room(job) | Self::WaitForRoom { job, .. } => (&job.org, Some(job.endpoint), None),
            Self::Health(job) | Self::Notify(job) => (&job.org, Some(job.endpoint), None),
            Self::Task(Task::Replay { org, replay, .. }) => (org, Some(replay.endpoint), None),
            Self::Task(
                Task::EndRetries { org, endpoint, .. }
                | Task::ReviewRoom { org, endpoint, .. }
                | Task::ReviewStream { org, endpoint, .. }
                | Task::WakeStreams { org, endpoint, .. }
                | Task::ReviveStreams { org, endpoint }
                | Task::EraseEndpoint { org, endpoint, .. },
            ) => (org, Some(*endpoint), None),
            Self::Task(Task::EraseOrganization { org, .. } | Task::Report { org, .. }) => {
                (org, None, None)
            }
            Self::Task(Task::CountPart { part, .. }) => (&part.org, None, None),
            Self::Task(Task::ErasePayload { org, event }) => (org, None, Some(*event)),
            Self::Task(Task::Cancel { org, .. } | Task::Erase { org, .. }) => {
                return (org.as_ref(), None, None);
            }
            Self::Task(
                Task::Recovery(_)
                | Task::Reseal { .. }
                | Task::Requeue { .. }
                | Task::Survey { .. }
                | Task::Count { .. }
                | Task::Daily {}
                | Task::ExpirePayloads { .. }
                | Task::WakeOrganizations { .. },
            ) => return (None, None, None),
        };
        (Some(org), endpoint, event)
    }

    /// The group that the job shares its queue fairly in: its endpoint, or for a task its owner.
    pub fn group(&self) -> String {
        match (self, self.subject()) {
            (Self::Task(Task::Recovery(Recovery { id, .. }) | Task::Reseal { id, .. }), _) => {
                id.to_string()
            }
            (Self::Task(Task::Cancel { id, .. }), _) => id.to_string(),
            (Self::Task(Task::Erase { id, .. }), _) => id.to_string(),
            (Self::Task(Task::Survey { id }), _) => id.to_string(),
            // Thousands come at once, and must not crowd out what people have asked for.
            (Self::Task(Task::CountPart { .. }), _) => "count".to_owned(),
            (Self::Task(_), (org, ..)) => {
                org.map_or("operator".to_owned(), |org| org.uid.to_string())
            }
            (_, (_, endpoint, _)) => endpoint.map(|id| id.to_string()).unwrap_or_default(),
        }
    }

    /// For a job that must not run early, or that waits for such a job: when that is due.
    pub fn due(&self) -> Option<Time> {
        match self {
            Self::Attempt(job) | Self::Wait { job, .. } => Some(job.due),
            Self::Drain(job) | Self::WaitToDrain { job, .. } => Some(job.due),
            Self::Room(job) | Self::WaitForRoom { job, .. } => Some(job.due),
            Self::Task(Task::ReviewRoom { due, .. } | Task::ReviewStream { due, .. }) => Some(*due),
            Self::Health(HealthJob { due, .. })
            | Self::Task(Task::Count { due } | Task::Replay { due, .. }) => *due,
            Self::Task(Task::Recovery(recovery)) => recovery.reminder.due(),
            Self::Notify(_) | Self::Task(_) => None,
        }
    }

    /// The job as it waits on the retry queue, where each further call counts a timer.
    pub fn waiting(self) -> Self {
        match self {
            Self::Attempt(job) => Self::Wait { job, timers: 0 },
            Self::Wait { job, timers } => Self::Wait { job, timers: timers + 1 },
            Self::Drain(job) => Self::WaitToDrain { job, timers: 0 },
            Self::WaitToDrain { job, timers } => Self::WaitToDrain { job, timers: timers + 1 },
            Self::Room(job) => Self::WaitForRoom { job, timers: 0 },
            Self::WaitForRoom { job, timers } => Self::WaitForRoom { job, timers: timers + 1 },
            other => other,
        }
    }

    /// The job as it is once its wait is over.
    pub fn woken(self) -> Self {
        match self {
            Self::Wait { job, .. } => Self::Attempt(job),
            Self::WaitToDrain { job, .. } => Self::Drain(job),
            Self::WaitForRoom { job, .. } => Self::Room(job),
            other => other,
        }
    }

    /// 40 hexadecimal digits that equal jobs share, to name a timer by.
    pub fn name(&self) -> String {
        fingerprint(&[&self.encode()])
    }

    pub fn encode(&self) -> String {
        serde_json::to_string(&Envelope { format: FORMAT, job: self })
            .expect("a job is plain data with text keys")
    }

    pub fn decode(text: &str) -> Result<Self, Fault> {
        let unreadable = |error| Fault::unreadable_json("a message", &error);
        let envelope: Envelope<&serde_json::value::RawValue> =
            serde_json::from_str(text).map_err(unreadable)?;
        if envelope.format != FORMAT {
            let cause =
                format!("it is in format {}, and this version reads {FORMAT}", envelope.format);
            return Err(Fault::unreadable("a message", cause));
        }
        serde_json::from_str(envelope.job.get()).map_err(unreadable)
    }

    /// The fault for a job that reached a function which does not do it.
    pub fn misrouted(&self) -> Fault {
        Fault::unreadable("a message", format!("it belongs on the {} queue", self.queue().as_str()))
    }
}
