//! Logs go to standard error, leaving standard output to what the start announces.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

#[derive(clap::Args)]
#[command(next_help_heading = "Logs")]
pub struct Logs {
    /// Log each accepted event and successful attempt, as well as what fails
    #[arg(long, env = "HOOKFERRY_LOG_SUCCESSES", value_parser = super::switch())]
    log_successes: bool,
    /// Write each line as a JSON object
    #[arg(long, env = "HOOKFERRY_LOG_JSON", value_parser = super::switch())]
    log_json: bool,
}

impl Logs {
    pub fn start(&self) {
        let filter = Targets::new()
            .with_default(Level::WARN)
            .with_target("hookferry", Level::INFO)
            .with_target(
                "hookferry::trail",
                if self.log_successes { Level::INFO } else { Level::WARN },
            );
        // A log on a full disk must not take the server down: reporting that error would panic.
        let lines = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .log_internal_errors(false);
        let lines = if self.log_json {
            lines.json().flatten_event(true).with_span_list(false).boxed()
        } else {
            lines.with_target(false).boxed()
        };
        tracing_subscriber::registry().with(lines).with(filter).init();
    }
}
