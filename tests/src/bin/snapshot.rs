//! Prints a snapshot of this version's records and messages. When a format changes, add one to
//! `tests/formats`, and leave the earlier ones as they are.

use hookferry_tests::snapshot::Snapshot;

#[tokio::main(flavor = "current_thread", start_paused = true)]
async fn main() -> serde_json::Result<()> {
    println!("{}", serde_json::to_string_pretty(&Snapshot::take().await)?);
    Ok(())
}
