//! The `attempt` function: works the attempts queue.

use std::process::ExitCode;
use std::sync::Arc;

use hookferry_attempt::Attempts;
use hookferry_aws::{extra_ca, lambda, setting};
use hookferry_sender::HttpSender;

fn main() -> ExitCode {
    lambda::serve_jobs(|stack| {
        let sender = HttpSender::new(setting("HOOKFERRY_ALLOW_NETWORKS")?, extra_ca().as_deref())?;
        Ok(Attempts::new(stack.core()?, Arc::new(sender)))
    })
}
