//! What pauses an endpoint by itself.

use crate::rig::*;

under_each_preset!(
    async fn five_days_of_failure_pause_only_where_the_preset_says(rig: &Rig) {
        rig.turn_retries_off(json!({})).await;
        let hook = rig.hook([500]).await;
        let start = rig.now();
        rig.emit().await;

        rig.advance_to(start + 5 * DAY - MINUTE).await;
        rig.emit().await;
        assert_has(&hook.read().await, json!({"status": "degraded"}));
        rig.advance_to(start + 5 * DAY).await;
        rig.sweep();
        rig.publish(some_event()).await;
        rig.advance((rig.preset.timeout_seconds + 10) * SECOND).await;

        let expected = match rig.preset.pause_after {
            Some(_) => json!({"status": "paused", "pause_reason": "failing_too_long"}),
            None => json!({"status": "degraded", "pause_reason": null}),
        };
        assert_has(
            &hook.read().await,
            merged(expected, json!({"failing_since": start.to_string()})),
        );
    }

    async fn twenty_failures_in_a_row_pause_only_where_the_preset_says(rig: &Rig) {
        rig.turn_retries_off(json!({})).await;
        let hook = rig.hook([500]).await;

        rig.emit_many(19).await;
        assert_has(&hook.read().await, json!({"status": "degraded"}));
        rig.emit().await;

        let expected = match rig.preset.pause_after_failures {
            Some(_) => json!({"status": "paused", "pause_reason": "too_many_failures"}),
            None => json!({"status": "degraded", "pause_reason": null}),
        };
        assert_has(&hook.read().await, merged(expected, json!({"consecutive_failures": 20})));
    }

    async fn a_pause_takes_hold_within_five_seconds_and_records_when(rig: &Rig) {
        rig.set_policy(json!({"pause_after_failures": 1})).await;
        let hook = rig.hook([500]).await;
        let start = rig.now();

        rig.publish(some_event()).await;
        rig.advance(5 * SECOND).await;

        assert!((start..=rig.now()).contains(&time(&hook.read().await["paused_at"])));
    }

    async fn twenty_five_concurrent_failures_pause_with_one_email(rig: &Rig) {
        rig.set_policy(json!({"pause_after_failures": 20})).await;
        let hook = rig.hook([Answer::status(500).after(SECOND)]).await;

        rig.emit_many(25).await;
        rig.drain().await;

        assert_has(&hook.read().await, json!({"status": "paused"}));
        assert_eq!(hook.received().len(), 25);
        let emails = rig.emails();
        assert!(matches!(&emails[..], [email] if email.subject.contains("paused")), "{emails:?}");
    }

    async fn a_410_pauses_only_with_pause_on_410(rig: &Rig) {
        let hook = rig.hook([410]).await;
        rig.emit().await;
        assert_has(&hook.read().await, json!({"status": "degraded"}));

        rig.set_policy(json!({"pause_on_410": true})).await;
        rig.drain().await;

        assert_has(&hook.read().await, json!({"status": "paused", "pause_reason": "gone"}));
        assert_eq!(hook.received().len(), 2);
    }

    async fn time_passing_alone_does_not_pause(rig: &Rig) {
        rig.turn_retries_off(json!({"pause_after_seconds": 10})).await;
        let hook = rig.hook([500]).await;
        rig.emit().await;

        rig.advance(30 * DAY).await;

        assert_has(&hook.read().await, json!({"status": "degraded"}));
    }

    async fn one_success_restarts_the_clock(rig: &Rig) {
        rig.turn_retries_off(json!({"pause_after_seconds": 86_400})).await;
        let hook = rig.hook([500, 200, 500]).await;

        for _ in 0..4 {
            rig.emit().await;
            rig.advance(20 * HOUR).await;
        }

        let since = hook.received()[2].at.to_string();
        assert_has(&hook.read().await, json!({"status": "degraded", "failing_since": since}));
    }

    async fn a_receiver_that_alternates_is_never_paused(rig: &Rig) {
        rig.turn_retries_off(json!({"pause_after_failures": 2, "pause_after_seconds": 1})).await;
        let hook = rig.hook([200, 500].repeat(36)).await;

        for gap in [MILLISECOND, 300 * MILLISECOND, DAY] {
            for _ in 0..24 {
                rig.publish(some_event()).await;
                rig.advance(gap).await;
            }
        }

        assert_eq!(hook.received().len(), 72);
        assert_has(&hook.read().await, json!({"status": "degraded", "consecutive_failures": 1}));
    }

    async fn only_a_person_resumes_it(rig: &Rig) {
        rig.set_policy(json!({"pause_after_failures": 1})).await;
        let hook = rig.hook([500, 200]).await;
        rig.emit().await;

        hook.post("/test", json!({})).await.expect(200);
        hook.edit(json!({"url": "https://example.com/mended"})).await;
        rig.set_policy(json!({"pause_after_failures": null})).await;
        rig.advance(30 * DAY).await;
        assert_has(&hook.read().await, json!({"status": "paused"}));

        let active = json!({"status": "active", "paused_at": null, "pause_reason": null});
        assert_has(&hook.resume().await, active);
    }

    async fn the_failures_that_paused_it_do_not_pause_it_again(rig: &Rig) {
        rig.turn_retries_off(json!({"pause_after_failures": 3})).await;
        let hook = rig.hook([500]).await;
        rig.emit_many(5).await;

        hook.resume().await;
        rig.emit().await;
        rig.drain().await;

        assert_has(&hook.read().await, json!({"status": "degraded", "consecutive_failures": 1}));
    }
);
