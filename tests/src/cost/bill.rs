//! Prices a metered workload, at us-east-1 list prices and with no free tier.

use super::{Usage, Workload};
use crate::world::Function;

// Dollars for a million.
const HTTP_API_REQUESTS: f64 = 1.00;
const LAMBDA_REQUESTS: f64 = 0.20;
const ARM64_GB_SECONDS: f64 = 13.33;
const WRITE_UNITS: f64 = 0.625;
const READ_UNITS: f64 = 0.125;
const SQS_REQUESTS: f64 = 0.40;
const FAIR_QUEUING: f64 = 0.10;
const SCHEDULES: f64 = 1.00;

// Dollars for a GB.
const STORAGE_MONTH: f64 = 0.25;
const LOGS: f64 = 0.50;
const TRAFFIC_OUT: f64 = 0.09;

const MILLION: f64 = 1e6;
const GB: f64 = (1 << 30) as f64;

/// Assumed for each event or job, beside its calls. A small function has a fraction of a core.
const COMPUTING_SECONDS: f64 = 0.005;

/// One line for each event and each attempt, and one of metrics for each invocation, with the 26
/// bytes that CloudWatch adds to each.
const EVENT_LOG_BYTES: f64 = 250.0;
const ATTEMPT_LOG_BYTES: f64 = 280.0;
const METRICS_LOG_BYTES: f64 = 200.0;

const TEMPLATE: &str = include_str!("../../../template.yaml");

/// Dollars for a million events, by service.
pub struct Bill(pub [(&'static str, f64); 9]);

impl Bill {
    pub fn new(workload: &Workload, usage: &Usage) -> Self {
        let (requests, _) = usage.runs_of(Function::Ingest);
        let (mut invocations, mut gb_seconds) = (0.0, 0.0);
        for function in [Function::Ingest, Function::Attempt, Function::Retry, Function::Health] {
            let (count, seconds) = workload.invocations(usage, function);
            invocations += count;
            gb_seconds += seconds * memory_gb(function);
        }
        // Each worker's invocation is one receive and one delete.
        let queue_requests = usage.sends as f64 + 2.0 * (invocations - requests as f64);
        let log_bytes = usage.events as f64 * EVENT_LOG_BYTES
            + usage.requests as f64 * ATTEMPT_LOG_BYTES
            + (requests as f64 + workload.invocations(usage, Function::Attempt).0)
                * METRICS_LOG_BYTES;
        let lines = [
            ("API Gateway", requests as f64 * HTTP_API_REQUESTS),
            ("Lambda", invocations * LAMBDA_REQUESTS + gb_seconds * ARM64_GB_SECONDS),
            ("table writes", usage.units.write as f64 * WRITE_UNITS),
            ("table reads", usage.units.read as f64 * READ_UNITS),
            ("table storage", usage.byte_days / 30.0 * STORAGE_MONTH * MILLION / GB),
            ("SQS", queue_requests * (SQS_REQUESTS + FAIR_QUEUING)),
            ("Scheduler", usage.schedules as f64 * SCHEDULES),
            ("logs", log_bytes * LOGS * MILLION / GB),
            ("traffic out", usage.bytes_out as f64 * TRAFFIC_OUT * MILLION / GB),
        ];
        Self(lines.map(|(service, dollars)| (service, dollars / usage.events as f64)))
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|(_, dollars)| dollars).sum()
    }
}

impl Workload {
    /// How many invocations a function has, and how long they run together. The jobs of one
    /// invocation wait side by side and compute in turn.
    pub fn invocations(&self, usage: &Usage, function: Function) -> (f64, f64) {
        let (runs, waiting) = usage.runs_of(function);
        let (together, computations) = match function {
            Function::Ingest => (1.0, usage.events),
            _ => (self.jobs_per_invocation as f64, runs),
        };
        (runs as f64 / together, waiting / together + computations as f64 * COMPUTING_SECONDS)
    }
}

/// The function's own `MemorySize` in the template, or else the one in `Globals`.
fn memory_gb(function: Function) -> f64 {
    let size_in = |section: &str, next: &str| {
        let (_, from) = TEMPLATE.split_once(section)?;
        let (_, size) = from.split_once(next)?.0.split_once("MemorySize:")?;
        size.split_whitespace().next()?.parse::<f64>().ok()
    };
    let own = size_in(&format!("\n  {function:?}Function:"), &format!("\n  {function:?}Role:"));
    own.or_else(|| size_in("\nGlobals:", "\nResources:")).expect("the template sets a size")
        / 1_024.0
}

/// With no events, Lambda still keeps five long polls of 20 seconds open on each of four queues.
pub fn idle_month() -> f64 {
    let polls = 5.0 * 4.0 * 30.0 * 86_400.0 / 20.0;
    polls / MILLION * SQS_REQUESTS
}
