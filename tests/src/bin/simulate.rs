//! Runs the simulation over many seeds, or explains one.

use std::process::ExitCode;

use clap::Parser;
use hookferry_tests::simulation::{changes_to_template, simulate, sweep};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
#[command(about = "Runs Hookferry's handlers through simulated faults, and checks its promises.")]
struct Arguments {
    /// How many seeds to run
    #[arg(long, default_value_t = 100_000)]
    seeds: u64,
    /// The first seed
    #[arg(long, default_value_t = 0)]
    from: u64,
    /// Stop after this many seeds have failed
    #[arg(long, default_value_t = 10)]
    failures: usize,
    /// Run this one seed, and print every action, write, message, request and fault
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seeds", "from", "failures"])]
    explain: Option<u64>,
}

fn main() -> ExitCode {
    let Arguments { seeds, from, failures, explain } = Arguments::parse();
    let failures = match explain {
        Some(seed) => Vec::from_iter(simulate(seed, true).err()),
        None => {
            let swept = sweep(from..from.saturating_add(seeds), failures);
            for (what, count) in &swept.tally {
                println!("{count:>10} {what}");
            }
            println!("{:>10} seeds passed", swept.passed);
            // Many seeds reach calls that the tests' few do not.
            for change in changes_to_template(&swept.grants) {
                println!("template.yaml: {change}");
            }
            swept.failures
        }
    };
    for failure in &failures {
        println!("{failure}");
    }
    if failures.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
