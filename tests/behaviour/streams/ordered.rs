//! One request an event, in order for each key.

use crate::rig::*;

async fn ordered(rig: &Rig, on_exhausted: &str) -> Hook {
    rig.hook_with(json!({"delivery": {"mode": "ordered", "on_exhausted": on_exhausted}})).await
}

async fn keyed(rig: &Rig, key: &str) -> String {
    rig.publish(merged(some_event(), json!({"ordering_key": key}))).await
}

fn sequences(hook: &Hook) -> Vec<u64> {
    hook.received()
        .iter()
        .map(|it| it.header("webhook-sequence").unwrap().parse().unwrap())
        .collect()
}

under_each_preset!(
    async fn events_wait_for_the_first_in_line_and_other_keys_do_not(rig: &Rig) {
        let hook = ordered(rig, "block").await;
        hook.answer([Answer::status(500).retry_after(100), Answer::status(200)]);
        let (first, second) = (keyed(rig, "a").await, keyed(rig, "a").await);
        rig.settle().await;
        let other = keyed(rig, "b").await;
        rig.settle().await;

        assert_has(
            &hook.delivery(&second).await,
            json!({"status": "pending", "ordering_key": "a"}),
        );
        let backlog = hook.get("/backlog").await.expect(200);
        assert_has(&backlog, json!({"waiting": 2, "waiting_is_exact": true}));
        assert_eq!(column(rows(&backlog["blocked"]), "event_id"), [&*first]);
        rig.drain().await;

        assert_eq!(hook.received_ids(), [&*first, &other, &first, &second]);
        assert_eq!(sequences(&hook), [1, 1, 1, 2]);
        let received = hook.received();
        assert_eq!(received[2].at.since(received[0].ends_at), 100 * SECOND);
    }

    async fn a_pause_keeps_events_and_resuming_sends_them_at_once_in_order(rig: &Rig) {
        let hook = ordered(rig, "block").await;
        hook.answer([Answer::status(500).retry_after(86_400), Answer::status(200)]);
        let mut events = vec![rig.emit().await];
        hook.pause().await;
        events.extend(rig.emit_many(3).await);
        rig.advance(HOUR).await;
        assert_has(&hook.get("/backlog").await.expect(200), json!({"waiting": 4}));

        hook.resume().await;
        rig.settle().await;

        assert_eq!(hook.received_ids()[1..], events);
        assert!(rig.dead_letters().await.is_empty());
    }

    async fn skip_goes_on_and_a_dead_letter_rejoins_at_the_end(rig: &Rig) {
        rig.set_policy(json!({"retry_delays_seconds": [1]})).await;
        let hook = ordered(rig, "skip").await;
        hook.answer([500, 500, 500, 500, 200]);
        let events = rig.emit_many(3).await;
        rig.drain().await;
        assert_eq!(sorted(rig.dead_letters().await), events[..2]);

        let replay = hook.replay(json!({})).await;
        rig.drain().await;
        hook.redeliver(&events[2], json!({"force": true})).await.expect(202);
        rig.drain().await;

        assert_eq!(sequences(&hook), [1, 1, 2, 2, 3, 4, 5, 6]);
        assert_eq!(hook.received_ids()[5..], events);
        assert_has(&hook.replay_record(&replay).await, json!({"queued": 2, "delivered": 2}));
    }

    async fn a_person_can_skip_or_hurry_only_the_first_in_line(rig: &Rig) {
        rig.set_policy(json!({"retry_delays_seconds": [3_000]})).await;
        let hook = ordered(rig, "block").await;
        hook.answer([500, 500, 200]);
        let events = rig.emit_many(2).await;
        rig.advance(2 * MINUTE).await;
        let skip = |event: &String| format!("/deliveries/{event}/skip");

        hook.post(&skip(&events[1]), json!({})).await.expect(409);
        hook.redeliver(&events[1], json!({})).await.expect(409);
        assert_has(&hook.replay(json!({})).await, json!({"queued": 0, "skipped": 1}));
        hook.redeliver(&events[0], json!({})).await.expect(202);
        rig.settle().await;
        assert_eq!(hook.delivery(&events[0]).await["attempts"][0]["trigger"], "manual");
        let skipped = hook.post(&skip(&events[0]), json!({})).await.expect(200);
        rig.settle().await;
        assert_has(&skipped, json!({"status": "failed", "failure_reason": "skipped"}));
        hook.redeliver(&events[0], json!({})).await.expect(202);
        rig.drain().await;

        assert_eq!(sequences(&hook), [1, 1, 2, 3]);
        assert_eq!(hook.accepted_ids(), events);
    }
);

under_the_default_preset!(
    async fn block_retries_at_the_last_delay_until_the_event_expires(rig: &Rig) {
        rig.set_policy(
            json!({"retry_delays_seconds": [1, 7_200], "jitter": 0, "delivered_retention_days": 1}),
        )
        .await;
        let hook = ordered(rig, "block").await;
        hook.answer([500]);
        let events = rig.emit_many(2).await;
        rig.advance(23 * HOUR).await;
        assert_has(&hook.delivery(&events[0]).await, json!({"status": "retrying"}));

        rig.drain().await;

        assert_eq!(hook.waits()[..4], [SECOND, 2 * HOUR, HOUR, HOUR]);
        assert!(sequences(&hook).iter().all(|sequence| *sequence == 1));
        for event in events {
            assert_has(&hook.delivery(&event).await, json!({"failure_reason": "expired"}));
        }
    }

    async fn erasing_the_first_in_line_leaves_a_gap_and_lets_the_next_go(rig: &Rig) {
        let hook = ordered(rig, "block").await;
        hook.answer([Answer::status(500).retry_after(3_600), Answer::status(200)]);
        let events = rig.emit_many(3).await;

        for erased in &events[..2] {
            rig.api.delete(&format!("/v1/events/{erased}/payload")).await.expect(204);
        }
        rig.settle().await;

        assert_eq!(hook.accepted_ids().last(), events.last());
        assert_eq!(sequences(&hook).last(), Some(&3));
    }

    async fn a_repeated_publish_has_one_place_and_an_idle_key_starts_again(rig: &Rig) {
        let hook = ordered(rig, "block").await;
        let producer = rig.api.with_idempotency_key("once");
        let publish = || producer.post("/v1/events", some_event());
        futures::join!(publish(), publish());
        rig.emit().await;
        publish().await.expect(202);
        for idle_days in [29, 30, 60] {
            rig.advance(idle_days * DAY).await;
            rig.sweep();
            rig.emit_many(2).await;
        }
        assert_eq!(sequences(&hook), [1, 2, 3, 4, 1, 2, 1, 2]);
    }

    async fn a_stream_that_lost_its_job_is_woken_by_a_look_at_its_backlog(rig: &Rig) {
        let hook = ordered(rig, "block").await;
        hook.answer([500, 200]);
        let events = rig.emit_many(2).await;
        rig.queues.lose(|_| true);
        rig.advance(HOUR).await;

        hook.get("/backlog").await.expect(200);
        rig.settle().await;

        assert_eq!(hook.accepted_ids(), events);
    }

    async fn a_stream_keeps_to_its_rate_limit(rig: &Rig) {
        let hook = rig
            .hook_with(json!({"delivery": {"mode": "ordered"}, "rate_limit_per_second": 2}))
            .await;
        let (events, start) = (rig.publish_many(10).await, rig.now());
        rig.drain().await;

        assert_eq!(hook.received_ids(), events);
        assert!((4..=5).contains(&(hook.last_request().at.seconds() - start.seconds())));
    }

    async fn bad_settings_name_their_field(rig: &Rig) {
        let table = [
            (json!({"delivery": {"mode": "sorted"}}), "delivery.mode"),
            (json!({"delivery": {"mode": "ordered", "max_events": 5}}), "delivery.max_events"),
            (json!({"delivery": {"on_exhausted": "skip"}}), "delivery.on_exhausted"),
            (json!({"delivery": {"mode": "batched", "max_events": 1_001}}), "delivery.max_events"),
            (
                json!({"delivery": {"mode": "batched", "max_wait_seconds": 61}}),
                "delivery.max_wait_seconds",
            ),
            (json!({"delivery": {"mode": "batched", "max_bytes": 524_287}}), "delivery.max_bytes"),
            (json!({"delivery": {"mode": "polling"}}), "url"),
            (json!({"url": null}), "url"),
            (json!({"policy": {"hold_after_failures": 0}}), "policy.hold_after_failures"),
            (
                json!({"delivery": {"mode": "ordered"}, "policy": {"hold_after_failures": 1}}),
                "policy.hold_after_failures",
            ),
        ];
        for (settings, param) in table {
            let new = merged(json!({"url": "https://example.com/", "events": ["*"]}), settings);
            assert_invalid(rig.api.post("/v1/webhooks", new).await, param);
        }
        let (path, batched) =
            (ordered(rig, "skip").await.path(""), json!({"delivery": {"mode": "batched"}}));
        assert_invalid(rig.api.patch(&path, batched).await, "delivery.mode");
        for key in [String::new(), "k".repeat(129)] {
            let event = merged(some_event(), json!({"ordering_key": key}));
            assert_invalid(rig.api.post("/v1/events", event).await, "ordering_key");
        }
    }

    async fn deleting_the_endpoint_erases_its_streams(rig: &Rig) {
        let hook = ordered(rig, "block").await;
        hook.answer([500]);
        rig.emit_many(3).await;
        hook.delete().await;
        rig.drain().await;
        assert!(rig.has_forgotten(&hook.id));
    }
);
