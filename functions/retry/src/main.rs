//! The `retry` function: works the retries queue, and never touches the table.

use std::process::ExitCode;
use std::sync::Arc;

use hookferry_aws::lambda;
use hookferry_ports::SystemClock;
use hookferry_retry::Retries;

fn main() -> ExitCode {
    lambda::serve_jobs(|stack| {
        Ok(Retries::new(stack.queue(), stack.timer()?, Arc::new(SystemClock)))
    })
}
