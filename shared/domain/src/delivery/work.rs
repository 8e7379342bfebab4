//! Which attempt a job stands for, and whether a delivery still awaits that attempt.

use serde::{Deserialize, Serialize};

use super::{Delivery, Ticket, TicketKind};
use crate::Time;
use crate::attempt::Trigger;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Work {
    /// An attempt of the retry schedule. Generations and their attempts are counted from 0.
    Scheduled {
        #[serde(rename = "budget")]
        generation: u32,
        attempt: u32,
    },
    /// One attempt outside the schedule.
    Extra(Ticket),
}

impl Default for Work {
    fn default() -> Self {
        Self::FIRST
    }
}

impl Work {
    pub const FIRST: Self = Self::Scheduled { generation: 0, attempt: 0 };

    pub fn is_scheduled(&self) -> bool {
        matches!(self, Self::Scheduled { .. })
    }

    /// Everything but a dry run needs a job.
    pub fn sends(&self) -> bool {
        !matches!(self, Self::Extra(Ticket { kind: TicketKind::DryRun, .. }))
    }

    pub fn trigger(&self) -> Trigger {
        match self {
            Self::Scheduled { generation: 0, .. } => Trigger::Automatic,
            Self::Extra(Ticket { kind: TicketKind::Replay, .. }) => Trigger::Replay,
            _ => Trigger::Manual,
        }
    }
}

impl Delivery {
    /// The one attempt of the schedule that can be made next.
    pub(super) fn next_scheduled(&self) -> Work {
        Work::Scheduled { generation: self.generation, attempt: self.attempts_used }
    }

    /// Whether `work` is an attempt that is still to be made. A job for any other work is stale.
    pub fn awaits(&self, work: &Work) -> bool {
        match work {
            Work::Scheduled { .. } => {
                self.next_attempt_at().is_some() && *work == self.next_scheduled()
            }
            Work::Extra(ticket) => self.tickets.is_open(ticket.id),
        }
    }

    /// The retry that follows `work`, and when that retry is due. The answer stays the same until
    /// the retry has been made, so a repeated job can queue it again.
    pub fn retry_following(&self, work: &Work) -> Option<(Work, Time)> {
        let Work::Scheduled { generation, attempt } = *work else { return None };
        let retry = Work::Scheduled { generation, attempt: attempt + 1 };
        self.next_attempt_at().filter(|_| self.awaits(&retry)).map(|due| (retry, due))
    }
}
