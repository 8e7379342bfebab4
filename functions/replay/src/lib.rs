//! Runs Hookferry's replays, recoveries and erasures.
