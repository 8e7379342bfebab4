//! Prints the AWS cost and scale figures of `docs/performance.md`.

use hookferry_tests::cost::{
    Bill, DEAD_ENDPOINT, IN_BATCHES, SINGLY, TRICKLE, Usage, Workload, idle_month,
};
use hookferry_tests::world::Function;

const MODELLED_EVENTS_PER_SECOND: f64 = 100_000.0;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() {
    let mut metered = Vec::new();
    for workload in [SINGLY, IN_BATCHES, TRICKLE, DEAD_ENDPOINT] {
        let usage = workload.meter().await;
        metered.push((Bill::new(&workload, &usage), usage));
    }
    let row = |label: &str, cell: &dyn Fn(&Bill, &Usage) -> f64| {
        let cells: Vec<_> =
            metered.iter().map(|(bill, usage)| format!("{:.2}", cell(bill, usage))).collect();
        println!("| {label} | {} |", cells.join(" | "));
    };
    println!(
        "| dollars for a million events | singly | in batches | trickle | dead endpoint |\n|---|--:|--:|--:|--:|"
    );
    for (index, (service, _)) in metered[0].0.0.iter().enumerate() {
        row(service, &|bill, _| bill.0[index].1);
    }
    row("**total**", &|bill, _| bill.total());
    row("write units for each event", &|_, usage| usage.units.write as f64 / usage.events as f64);
    row("read units for each event", &|_, usage| usage.units.read as f64 / usage.events as f64);
    let largest = metered.iter().map(|(_, usage)| usage.largest_message).max().unwrap_or(0);
    println!(
        "\nThe largest message has {largest} bytes. An idle month's polling costs ${:.2}.",
        idle_month()
    );

    let hot = Workload::two_thousand_a_second().meter().await.hottest();
    println!(
        "At 2,000 events a second the hottest keys take {} write and {} read units a second.",
        hot.write, hot.read
    );
    print_quotas().await;
}

/// Spread over 10,000 organizations, traffic finds the caches of settings as cold as a trickle does.
async fn print_quotas() {
    let workload = Workload { idempotency_keys: true, jobs_per_invocation: 10, ..TRICKLE };
    let usage = workload.meter().await;
    let busy = |function| workload.invocations(&usage, function).1;
    println!("\n| quota | default | needed | reached at, events a second |\n|---|--:|--:|--:|");
    for (quota, default, used) in [
        ("the table's write units a second", 40_000.0, usage.units.write as f64),
        ("the table's read units a second", 40_000.0, usage.units.read as f64),
        ("API Gateway's requests a second", 10_000.0, usage.runs_of(Function::Ingest).0 as f64),
        ("Lambda's concurrency", 1_000.0, busy(Function::Ingest) + busy(Function::Attempt)),
        ("invocations at once from one queue", 1_000.0, busy(Function::Attempt)),
    ] {
        let each = used / usage.events as f64;
        println!(
            "| {quota} | {default} | {:.0} | {:.0} |",
            each * MODELLED_EVENTS_PER_SECOND,
            default / each
        );
    }
}
