//! Listing, redelivering and pruning dead letters in bulk.

use crate::rig::*;

async fn redeliver(rig: &Rig, options: Value) -> Value {
    let answer = rig.api.post("/v1/dead-letters/redeliver", options).await.expect(202);
    rig.settle().await;
    answer
}

async fn prune(rig: &Rig, options: Value) -> Value {
    let options = merged(json!({"before": rig.now().to_string()}), options);
    rig.api.post("/v1/dead-letters/prune", options).await.expect(200)
}

/// An endpoint whose failures make dead letters at once, however many there are.
async fn failing(rig: &Rig) -> Hook {
    rig.turn_retries_off(json!({"pause_after_failures": null})).await;
    rig.hook([500]).await
}

under_each_preset!(
    async fn they_are_listed_by_when_they_failed_for_all_endpoints_or_one(rig: &Rig) {
        let slow = rig.hook_with(json!({"policy": {"retry_delays_seconds": [600]}})).await;
        slow.answer([500, 200, 500]);
        let first = rig.emit().await;
        let quick = failing(rig).await;
        let second = rig.emit().await;
        rig.drain().await;

        assert_eq!(rig.dead_letters().await, [first, second.clone()]);
        let own = rig.list(&format!("/v1/dead-letters?webhook_id={}", quick.id)).await;
        assert_eq!(column(&own, "event_id"), [second]);
        assert!(rig.neighbour("other").await.dead_letters().await.is_empty());
    }

    async fn bulk_redelivery_takes_by_default_what_failed_in_the_last_24_hours(rig: &Rig) {
        let (hook, since) = (failing(rig).await, rig.now().to_string());
        let old = rig.emit().await;
        rig.set_policy(json!({"retry_delays_seconds": [7_200]})).await;
        let failed_later = rig.emit().await;
        rig.advance(25 * HOUR).await;
        hook.answer([200]);

        assert_eq!(redeliver(rig, json!({})).await, json!({"requeued": 1, "next_cursor": null}));
        assert_eq!(hook.accepted_ids(), [&*failed_later]);
        redeliver(rig, json!({"since": since, "until": since})).await;
        assert_eq!(hook.accepted_ids(), [old, failed_later]);
    }

    async fn bulk_redelivery_skips_paused_endpoints_and_those_not_named(rig: &Rig) {
        let hooks = [failing(rig).await, failing(rig).await, failing(rig).await];
        rig.emit().await;
        hooks[2].pause().await;

        assert_eq!(redeliver(rig, json!({"webhook_id": hooks[0].id})).await["requeued"], 1);
        assert_eq!(redeliver(rig, json!({})).await["requeued"], 2);

        assert_eq!(hooks.map(|hook| hook.received().len()), [3, 2, 1]);
    }

    /// The receiver still fails, so a window that moved on would meet the same letters again.
    async fn bulk_redelivery_takes_the_oldest_500_and_its_cursor_fixes_the_window(rig: &Rig) {
        let hook = failing(rig).await;
        let oldest = rig.emit_many(500).await;
        let rest = rig.emit_many(20).await;
        hook.answer([Answer::status(500).after(MILLISECOND)]);

        let first = redeliver(rig, json!({})).await;
        assert_eq!(first["requeued"], 500);
        assert_eq!(sorted(hook.received_ids().split_off(520)), oldest);

        rig.advance(2 * DAY).await;
        let second = redeliver(rig, json!({"starting_after": first["next_cursor"]})).await;
        assert_eq!(second, json!({"requeued": 20, "next_cursor": null}));
        assert_eq!(sorted(hook.received_ids().split_off(1_020)), rest);
    }

    async fn pruning_removes_what_failed_before_a_time_for_good(rig: &Rig) {
        let (hook, spared) = (failing(rig).await, failing(rig).await);
        let pruned = rig.emit().await;
        let before = rig.now().to_string();
        let kept = rig.emit().await;

        let answer = prune(rig, json!({"before": before, "webhook_id": hook.id})).await;
        rig.sweep();

        assert_eq!(answer, json!({"pruned": 1, "next_cursor": null}));
        assert!(!hook.has_delivery(&pruned).await && spared.has_delivery(&pruned).await);
        assert_eq!(column(&hook.list("/deliveries").await, "event_id"), [&*kept]);
        hook.answer([200]);
        hook.replay(json!({})).await;
        assert_eq!(hook.accepted_ids(), [kept]);
    }
);

under_the_default_preset!(
    async fn pruning_goes_on_from_its_cursor(rig: &Rig) {
        failing(rig).await;
        rig.emit_many(501).await;

        let first = prune(rig, json!({})).await;
        let second = prune(rig, json!({"starting_after": first["next_cursor"]})).await;

        assert_eq!(first["pruned"], 500);
        assert_eq!(second, json!({"pruned": 1, "next_cursor": null}));
        assert!(rig.dead_letters().await.is_empty());
    }
);
