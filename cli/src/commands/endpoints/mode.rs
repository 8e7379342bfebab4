//! The flags for how an endpoint gets its events.

use serde_json::Value;

use crate::api::Call;
use crate::input::given;
use crate::input::time::parse_seconds;

#[derive(clap::Args)]
#[command(next_help_heading = "Delivery mode")]
pub struct ModeFlags {
    /// How the endpoint gets its events; fixed at creation [default: parallel]
    #[arg(long, value_parser = ["parallel", "ordered", "batched", "polling"])]
    mode: Option<String>,
    /// What the first in line does once its retries are used up [default: block]
    #[arg(long, value_parser = ["block", "skip"])]
    on_exhausted: Option<String>,
    /// The most events in a batch [default: 100]
    #[arg(long, value_name = "N")]
    max_events: Option<u32>,
    /// How long a batch waits to fill [default: 5s]
    #[arg(long, value_name = "DURATION", value_parser = parse_seconds)]
    max_wait: Option<u64>,
    /// The most bytes in a batch [default: 1048576]
    #[arg(long, value_name = "N")]
    max_bytes: Option<u32>,
}

impl ModeFlags {
    pub fn add_to(self, call: Call) -> Call {
        let fields = [
            ("mode", Value::from(self.mode)),
            ("on_exhausted", self.on_exhausted.into()),
            ("max_events", self.max_events.into()),
            ("max_wait_seconds", self.max_wait.into()),
            ("max_bytes", self.max_bytes.into()),
        ];
        call.members("delivery", given(fields))
    }
}
