//! What degrades an endpoint, and what clears it.

use crate::rig::*;

/// An endpoint that has failed twice with no retries left, and the second of those events.
async fn degraded(rig: &Rig) -> (Hook, String) {
    rig.turn_retries_off(json!({"redelivery": "single"})).await;
    let hook = rig.hook([500]).await;
    rig.emit().await;
    let event = rig.emit().await;
    assert_unchanged(rig, &hook).await;
    (hook, event)
}

/// Checks an endpoint from [`degraded`], once every look at its health has been taken.
async fn assert_unchanged(rig: &Rig, hook: &Hook) {
    rig.drain().await;
    let since = hook.received()[0].at.to_string();
    let degraded = json!({"status": "degraded", "consecutive_failures": 2, "failing_since": since});
    assert_has(&hook.read().await, degraded);
}

async fn assert_cleared(rig: &Rig, hook: &Hook) {
    let clear = json!({"status": "active", "consecutive_failures": 0, "failing_since": null});
    assert_has(&hook.read().await, clear.clone());
    rig.drain().await;
    assert_has(&hook.read().await, clear);
    assert!(rig.list("/v1/operator/webhooks").await.is_empty());
}

under_each_preset!(
    async fn one_failure_degrades_within_five_seconds(rig: &Rig) {
        let hook = rig.hook([500]).await;

        rig.publish(some_event()).await;
        rig.advance(5 * SECOND).await;

        assert_has(&hook.read().await, json!({"status": "degraded", "paused_at": null}));
    }

    async fn a_higher_threshold_takes_that_many_failures_across_events(rig: &Rig) {
        rig.turn_retries_off(json!({"degrade_after_failures": 3})).await;
        let hook = rig.hook([500]).await;

        for (failures, status) in [(1, "active"), (2, "active"), (3, "degraded")] {
            rig.emit().await;
            assert_has(
                &hook.read().await,
                json!({"status": status, "consecutive_failures": failures}),
            );
        }
    }

    async fn deliveries_and_retries_go_on_while_degraded(rig: &Rig) {
        let hook = rig.hook([500]).await;

        let events = [rig.emit().await, rig.emit().await];
        assert_has(&hook.read().await, json!({"status": "degraded"}));
        hook.answer([200]);
        rig.drain().await;

        assert_eq!(hook.accepted_ids(), events);
    }

    async fn failures_count_in_the_order_they_started(rig: &Rig) {
        rig.turn_retries_off(json!({})).await;
        let slow = |status| Answer::status(status).after(4 * SECOND);
        let failed_first = rig.hook([slow(500), Answer::status(200)]).await;
        let failed_last = rig.hook([slow(200), Answer::status(500)]).await;

        rig.publish(some_event()).await;
        rig.advance(SECOND).await;
        rig.emit().await;

        assert_has(
            &failed_first.read().await,
            json!({"status": "active", "consecutive_failures": 0}),
        );
        assert_has(
            &failed_last.read().await,
            json!({"status": "degraded", "consecutive_failures": 1}),
        );
    }

    async fn a_success_clears_it_within_five_seconds(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        hook.answer([200]);

        rig.publish(some_event()).await;
        rig.advance(5 * SECOND).await;

        assert_cleared(rig, &hook).await;
    }

    async fn a_successful_replay_attempt_clears_it(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        hook.answer([200]);
        hook.replay(json!({})).await;
        assert_cleared(rig, &hook).await;
    }

    async fn a_successful_test_send_clears_it(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        hook.answer([200]);
        hook.post("/test", json!({})).await.expect(200);
        assert_cleared(rig, &hook).await;
    }

    async fn a_changed_url_clears_it(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        hook.edit(json!({"url": "https://example.com/mended"})).await;
        assert_cleared(rig, &hook).await;
    }

    async fn resuming_from_a_pause_clears_it(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        hook.pause().await;
        hook.resume().await;
        assert_cleared(rig, &hook).await;
    }

    async fn a_failure_at_the_old_url_does_not_count_against_the_new_one(rig: &Rig) {
        rig.turn_retries_off(json!({})).await;
        let hook = rig.hook([Answer::hang()]).await;
        rig.publish(some_event()).await;
        rig.advance(SECOND).await;

        hook.edit(json!({"url": "https://example.com/mended"})).await;

        assert_cleared(rig, &hook).await;
        assert_eq!(rig.emails(), []);
    }

    async fn other_edits_leave_it_degraded(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        hook.edit(json!({"description": "new", "events": ["a.*"], "headers": {"a": "b"}})).await;
        hook.post("/rotate-secret", json!({})).await.expect(200);
        assert_unchanged(rig, &hook).await;
    }

    async fn the_same_url_again_leaves_it_degraded(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        hook.edit(json!({"url": hook.url})).await;
        hook.edit(json!({"url": hook.url.replace("example.com", "EXAMPLE.com:443")})).await;
        assert_unchanged(rig, &hook).await;
    }

    async fn status_active_leaves_it_degraded(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        assert_eq!(hook.resume().await["status"], "degraded");
        assert_unchanged(rig, &hook).await;
    }

    async fn a_failed_test_send_leaves_health_untouched(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        assert_eq!(hook.post("/test", json!({})).await.expect(200)["status"], "failed");
        assert_unchanged(rig, &hook).await;
    }

    async fn a_failed_replay_attempt_leaves_health_untouched(rig: &Rig) {
        let (hook, _) = degraded(rig).await;
        assert_eq!(hook.replay(json!({})).await["queued"], 2);
        assert_unchanged(rig, &hook).await;
    }

    async fn a_failed_single_redelivery_leaves_health_untouched(rig: &Rig) {
        let (hook, event) = degraded(rig).await;
        hook.redeliver(&event, json!({})).await.expect(202);
        assert_unchanged(rig, &hook).await;
        assert_eq!(hook.received().len(), 3);
    }
);
