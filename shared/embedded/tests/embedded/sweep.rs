use futures::future::join_all;
use hookferry_domain::delivery::Delivery;
use hookferry_domain::time::{DAY, HOUR, SECOND};
use hookferry_ports::{AttemptJob, Clock, Fault, Handled, Job, Message, Queue, Table, Timer};
use hookferry_store::{DeliveryKey, Record};

use crate::rig::{Rig, START, attempt, event_key, key};

async fn has(rig: &Rig, sort: &str) -> bool {
    rig.database.get(&key(sort)).await.unwrap().is_some()
}

#[tokio::test]
async fn only_expired_rows_and_counters_are_deleted() {
    let rig = Rig::new();
    for (name, expires) in [("due", Some(START)), ("later", Some(START + SECOND)), ("never", None)]
    {
        rig.put(key(name), vec![1], expires).await;
    }
    rig.database.add(&key("counter"), 5, 0, START.seconds()).await.unwrap();

    assert_eq!(rig.database.sweep().await, Ok(2));
    assert_eq!(
        [has(&rig, "due").await, has(&rig, "later").await, has(&rig, "never").await],
        [false, true, true]
    );
}

#[tokio::test]
async fn new_rows_take_the_space_of_swept_ones() {
    let plain_key = |row: usize| key(format!("{row:04}"));
    for key_of in [plain_key, event_key] {
        let rig = Rig::new();
        let mut random = fastrand::Rng::with_seed(1);
        let mut sizes = Vec::new();
        for day in 0..4 {
            let expires = Some(rig.clock.now() + DAY);
            let put = |row: usize| {
                rig.put(key_of(day * 1_000 + row), vec![b'x'; random.usize(800..1_800)], expires)
            };
            join_all((0..1_000).map(put)).await;
            sizes.push(rig.database.bytes_and_free_bytes().await.unwrap().0);
            rig.clock.advance(DAY);
            assert_eq!(rig.database.sweep().await, Ok(1_000));
        }
        assert!(sizes[0] > 1_300_000 && sizes[3] < sizes[0] * 11 / 10, "{sizes:?}");
    }
}

#[tokio::test]
async fn after_weeks_off_the_rows_that_overdue_attempts_need_are_kept_until_they_are_made() {
    let rig = Rig::new();
    let retry = AttemptJob { due: START + HOUR, ..attempt(1, 0) };
    rig.database.set(retry.due, Job::Wait { job: retry.clone(), timers: 1 }).await.unwrap();
    rig.put(key("expired before"), vec![1], Some(START)).await;
    rig.put(key("needed"), vec![1], Some(START + DAY)).await;
    rig.clock.advance(40 * DAY);
    assert_eq!(rig.database.sweep().await, Ok(1));

    // The timer becomes a message that is new, for an attempt that is as overdue as before.
    let mut jobs = rig.dispatch();
    let timer = jobs.next().await;
    rig.database.send(vec![Message::now(Job::Attempt(retry))]).await.unwrap();
    timer.end(Ok(Handled::Done));
    let running = jobs.next().await;
    assert_eq!(rig.database.sweep().await, Ok(0));
    assert!(has(&rig, "needed").await);

    running.end(Ok(Handled::Done));
    rig.until(|backlog| backlog.messages == 0).await;
    assert_eq!(rig.database.sweep().await, Ok(1));
}

#[tokio::test]
async fn a_parked_attempt_keeps_its_own_event_and_delivery_and_nothing_else() {
    // More rows are kept than one change of the sweep looks at, and they expire first.
    const PARKED: usize = 120;
    let rig = Rig::new();
    let mut needed = Vec::new();
    for number in 0..PARKED {
        let AttemptJob { org, endpoint, event, .. } = attempt(1, number as u128);
        needed.extend([event_key(number), Delivery::key(&org, &DeliveryKey { endpoint, event })]);
    }
    join_all(needed.iter().map(|key| rig.put(key.clone(), vec![1], Some(START + DAY)))).await;
    rig.put(event_key(PARKED), vec![1], Some(START + DAY)).await;
    rig.put(key("other"), vec![1], Some(START + 2 * DAY)).await;
    rig.send(1, PARKED as u128).await;
    let mut jobs = rig.dispatch();
    for _fault in 0..10 {
        for _ in 0..PARKED {
            jobs.next().await.end(Err(Fault::refused("a test", "on purpose")));
        }
        rig.until(|backlog| backlog.due == 0).await;
        rig.clock.advance(4 * DAY);
    }
    rig.until(|backlog| backlog.parked == PARKED as u64).await;

    assert_eq!(rig.database.sweep().await, Ok(2));
    assert_eq!(rig.database.get_many(&needed).await.unwrap().len(), needed.len());

    for _ in 0..PARKED {
        jobs.next().await.end(Ok(Handled::Done));
    }
    rig.until(|backlog| backlog.messages == 0).await;
    assert_eq!(rig.database.sweep().await, Ok(needed.len()));
}
