use std::fs;

use hookferry_ports::Table;

use crate::rig::{Rig, key};

const ROW_BYTES: usize = 256 << 10;
/// With [`ROW_BYTES`], more than the log holds before it is copied.
const ROWS_A_ROUND: usize = 70;

/// SQLite's header counts how often the log has started anew. A truncated log has no header.
fn restarts(rig: &Rig) -> u32 {
    let log = fs::read(rig.directory.path().join("hookferry.db-wal")).unwrap();
    log.get(12..16).map_or(0, |count| u32::from_be_bytes(count.try_into().unwrap()))
}

#[tokio::test]
async fn the_log_starts_anew_though_writes_never_stop() {
    let (rig, mut round) = (Rig::new(), 0);
    while restarts(&rig) < 2 {
        round += 1;
        assert!(round <= 20, "the log only grows");
        for row in 0..ROWS_A_ROUND {
            rig.put(key(row), vec![round; ROW_BYTES], None).await;
        }
    }
    let first = rig.database.get(&key("0")).await.unwrap().unwrap();
    assert_eq!(first.value, vec![round; ROW_BYTES]);
}
