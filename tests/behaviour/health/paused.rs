//! What becomes of a paused endpoint's deliveries.

use crate::rig::*;

fn inactive(attempts: u32) -> Value {
    json!({"status": "failed", "failure_reason": "endpoint_inactive", "attempts_total": attempts})
}

under_each_preset!(
    async fn an_event_published_meanwhile_fails_with_no_attempt(rig: &Rig) {
        let hook = rig.hook([200]).await;
        assert_has(&hook.pause().await, json!({"status": "paused", "pause_reason": "manual"}));

        let event = rig.emit().await;

        assert_has(&hook.delivery(&event).await, inactive(0));
        assert_eq!(rig.dead_letters().await, [event]);
        assert_eq!(hook.received(), []);
    }

    async fn a_retry_that_comes_due_fails_with_no_attempt(rig: &Rig) {
        let hook = rig.hook([500, 200]).await;
        let event = rig.emit().await;

        hook.pause().await;
        rig.drain().await;

        assert_has(&hook.delivery(&event).await, inactive(1));
        assert_eq!(rig.dead_letters().await, [event]);
        assert_eq!(hook.received().len(), 1);
    }

    async fn only_what_came_due_counts_against_the_success_rate(rig: &Rig) {
        let hook = rig.hook([200, 500]).await;
        rig.emit_many(2).await;

        hook.pause().await;
        rig.emit_many(5).await;
        rig.drain().await;

        let stats = hook.get("/stats").await.expect(200);
        assert_has(&stats, json!({"success_rate": 0.5, "counts": {"delivered": 1, "failed": 6}}));
    }

    async fn resuming_sends_nothing_that_failed_but_a_replay_does(rig: &Rig) {
        let hook = rig.hook([500, 200]).await;
        let came_due = rig.emit().await;
        hook.pause().await;
        rig.drain().await;
        let missed = rig.publish(some_event()).await;

        hook.resume().await;
        rig.drain().await;
        assert_eq!(hook.received().len(), 1);

        hook.replay(json!({})).await;
        assert_eq!(hook.accepted_ids(), [came_due, missed]);
    }

    async fn a_retry_outlives_a_short_pause_unless_pauses_end_retries(rig: &Rig) {
        let hook = rig.hook([Answer::status(500).retry_after(600), Answer::status(200)]).await;
        let event = rig.emit().await;

        let paused_at = hook.pause().await["paused_at"].take();
        let during = hook.delivery(&event).await;
        hook.resume().await;
        rig.drain().await;

        let after = hook.delivery(&event).await;
        if rig.preset.pause_ends_retries {
            assert_has(&during, merged(inactive(1), json!({"settled_at": paused_at})));
            assert_eq!(after, during);
        } else {
            assert_has(&during, json!({"status": "retrying"}));
            assert_has(&after, json!({"status": "delivered"}));
        }
    }

    async fn the_retries_that_an_automatic_pause_ends_are_dead_letters_at_once(rig: &Rig) {
        rig.set_policy(json!({"pause_ends_retries": true, "pause_after_failures": 100})).await;
        rig.hook([Answer::status(500).retry_after(3_600)]).await;

        let events = rig.emit_many(150).await;

        assert_eq!(sorted(rig.dead_letters().await), events);
    }

    async fn a_retry_whose_attempt_was_under_way_at_the_pause_is_a_dead_letter_too(rig: &Rig) {
        rig.set_policy(json!({"pause_ends_retries": true})).await;
        let hook = rig.hook([Answer::status(500).retry_after(3_600).after(3 * SECOND)]).await;
        let event = rig.publish(some_event()).await;
        rig.advance(SECOND).await;

        hook.pause().await;
        rig.settle().await;

        assert_has(&hook.delivery(&event).await, inactive(1));
        assert_eq!(rig.dead_letters().await, [event]);
    }

    async fn a_backlog_that_a_pause_ends_can_be_replayed_at_once(rig: &Rig) {
        rig.set_policy(json!({"pause_ends_retries": true})).await;
        let hook = rig.hook_with(json!({"rate_limit_per_second": 1})).await;
        let events = rig.publish_many(30).await;
        rig.advance(3 * SECOND).await;

        hook.pause().await;
        hook.resume().await;
        hook.replay(json!({})).await;
        rig.drain().await;

        assert_eq!(hook.accepted_ids(), events);
    }
);
