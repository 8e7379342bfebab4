//! Sending one delivery again.

use std::time::Duration;

use crate::rig::*;

async fn assert_refused(hook: &Hook, event: &str, options: Value, why: &str) {
    let message = text(&hook.redeliver(event, options).await.expect(409)["error"]["message"]);
    assert!(message.contains(why), "{message}");
}

under_each_preset!(
    async fn a_retrying_delivery_is_sent_at_once_as_a_manual_attempt(rig: &Rig) {
        let hook = rig.hook([500, 200]).await;
        let event = rig.emit().await;
        let asked_at = rig.now();

        hook.redeliver(&event, json!({})).await.expect(202);
        rig.drain().await;

        assert_eq!(hook.received_ids(), [&*event, &event]);
        assert_eq!(hook.last_request().at, asked_at);
        let delivery = hook.delivery(&event).await;
        assert_has(&delivery, json!({"status": "delivered", "attempts_total": 2}));
        assert_eq!(column(rows(&delivery["attempts"]), "trigger"), ["manual", "automatic"]);
    }

    async fn a_dead_letter_gets_one_attempt_or_a_fresh_budget_as_the_preset_says(rig: &Rig) {
        let (hook, budget) = (rig.hook([500]).await, rig.preset.attempts_allowed());
        let event = rig.emit().await;
        rig.drain().await;
        let dead = hook.delivery(&event).await;

        let answer = hook.redeliver(&event, json!({})).await.expect(202);
        rig.drain().await;

        let after = hook.delivery(&event).await;
        assert_has(&after, json!({"status": "failed", "attempts_used": budget}));
        if rig.preset.redelivers_in_full {
            let fresh = json!({"status": "pending", "attempts_used": 0, "last_response": null});
            assert_has(
                &answer,
                merged(fresh, json!({"attempts_total": budget, "settled_at": null})),
            );
            assert_eq!(after["attempts_total"], 2 * budget);
            assert_eq!(
                column(&rows(&after["attempts"])[..budget], "trigger"),
                vec!["manual"; budget]
            );
        } else {
            assert_has(&answer, json!({"status": "failed"}));
            assert_has(
                &after,
                json!({"attempts_total": budget + 1, "settled_at": dead["settled_at"]}),
            );
        }
        assert_eq!(rig.dead_letters().await, [event]);
    }

    async fn full_voids_the_old_timer(rig: &Rig) {
        rig.set_policy(json!({"redelivery": "full"})).await;
        let hook = rig.hook([500]).await;
        let event = rig.emit().await;
        rig.advance(10 * MINUTE).await;
        let earlier = hook.received().len();

        hook.redeliver(&event, json!({})).await.expect(202);
        rig.drain().await;

        assert_eq!(hook.received().len(), earlier + rig.preset.attempts_allowed());
        for (retry, waited) in hook.waits()[earlier..].iter().enumerate() {
            rig.preset.assert_wait(retry, Duration::ZERO, *waited);
        }
    }

    async fn single_leaves_the_schedule_as_it_was(rig: &Rig) {
        rig.set_policy(json!({"redelivery": "single"})).await;
        let hook = rig.hook([500]).await;
        let event = rig.emit().await;
        let due = time(&hook.delivery(&event).await["next_attempt_at"]);

        hook.redeliver(&event, json!({})).await.expect(202);
        rig.drain().await;

        assert_eq!(hook.received().len(), rig.preset.attempts_allowed() + 1);
        assert!((due..=due + LATENESS).contains(&hook.received()[2].at));
    }

    async fn redeliver_fail_and_redeliver_again_makes_two_requests(rig: &Rig) {
        rig.turn_retries_off(json!({})).await;
        let hook = rig.hook([500]).await;
        let event = rig.emit().await;

        for requests in [2, 3] {
            hook.redeliver(&event, json!({})).await.expect(202);
            rig.drain().await;
            assert_eq!(hook.received().len(), requests);
        }
    }

    async fn what_a_pause_ended_can_be_redelivered_only_after_resuming(rig: &Rig) {
        let hook = rig.hook([200]).await;
        hook.pause().await;
        let event = rig.emit().await;
        assert_refused(&hook, &event, json!({"force": true}), "paused").await;

        hook.resume().await;
        hook.redeliver(&event, json!({})).await.expect(202);
        rig.drain().await;

        assert_eq!(hook.received_ids(), [event]);
    }

    async fn a_pending_or_delivered_one_gets_409(rig: &Rig) {
        let hook = rig.hook([200]).await;

        let event = rig.publish(some_event()).await;
        assert_refused(&hook, &event, json!({}), "pending").await;
        rig.settle().await;
        assert_refused(&hook, &event, json!({}), "delivered").await;

        rig.drain().await;
        assert_eq!(hook.received().len(), 1);
    }

    async fn force_sends_a_delivered_one_once_and_it_stays_delivered(rig: &Rig) {
        let hook = rig.hook([200, 500]).await;
        let event = rig.emit().await;
        let settled_at = hook.delivery(&event).await["settled_at"].take();
        rig.advance(HOUR).await;

        hook.redeliver(&event, json!({"force": true})).await.expect(202);
        rig.drain().await;

        assert_eq!(hook.received().len(), 2);
        let delivery = hook.delivery(&event).await;
        assert_has(
            &delivery,
            json!({"status": "delivered", "settled_at": settled_at, "attempts_total": 2}),
        );
        assert_has(&delivery["attempts"][0], json!({"trigger": "manual", "status": "failed"}));
    }

    async fn a_request_that_dies_after_queueing_strands_nothing(rig: &Rig) {
        rig.turn_retries_off(json!({})).await;
        let hook = rig.hook([500, 200]).await;
        let event = rig.emit().await;
        rig.intercept_once(Fate::DieAfter, |_, call| matches!(call, Call::Enqueue(_)));

        hook.redeliver(&event, json!({})).await.expect(502);
        rig.drain().await;

        assert_eq!(hook.accepted_ids(), [event]);
    }
);
