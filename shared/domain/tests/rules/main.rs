//! The rules that can be checked with no storage and no clock: parsers, limits and the guard.

mod filter;
mod guard;
mod ids;
mod input;
mod retry_after;
mod signatures;
mod time;
mod url;

use hookferry_domain::json::RawJson;
use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

fn raw(text: &str) -> RawJson {
    serde_json::from_str(text).unwrap()
}
