//! How long attempts, deliveries and events last.

use hookferry_domain::Time;

use crate::rig::*;

/// Checks that what `is_there` looks for lasts until `expiry` to the millisecond, whether or not
/// expired rows linger.
async fn assert_lasts_until(rig: &Rig, expiry: Time, is_there: impl AsyncFn() -> bool) {
    rig.advance_to(expiry - MILLISECOND).await;
    rig.sweep();
    assert!(is_there().await, "gone before {expiry}");
    rig.advance(MILLISECOND).await;
    assert!(!is_there().await, "still there at {expiry}");
}

/// Whether an event is found, which must be the same by its id and in the list.
async fn has_event(rig: &Rig, event: &str) -> bool {
    let found = rig.api.get(&format!("/v1/events/{event}")).await.status == 200;
    assert_eq!(column(&rig.list("/v1/events").await, "id").contains(&event.to_owned()), found);
    found
}

/// Whether an endpoint's only delivery is found, which must be the same wherever it shows.
async fn has_delivery(hook: &Hook, event: &str) -> bool {
    let found = hook.has_delivery(event).await;
    assert_eq!(hook.list("/deliveries").await.len(), usize::from(found));
    assert_eq!(hook.get("/stats").await.expect(200)["sample_size"], usize::from(found));
    found
}

under_each_preset!(
    async fn an_attempt_lasts_the_presets_days_from_its_own_start(rig: &Rig) {
        let hook = rig.hook([500, 200]).await;
        rig.emit().await;
        rig.drain().await;

        for (request, left) in hook.received().iter().zip([2, 1]) {
            let expiry = request.at + rig.preset.attempt_retention_days * DAY;
            assert_lasts_until(rig, expiry, async || hook.list("/attempts").await.len() == left)
                .await;
        }
    }

    async fn a_delivered_event_lasts_the_presets_days_from_acceptance(rig: &Rig) {
        let hook = rig.hook([500, 500, 200]).await;
        let expiry = rig.now() + rig.preset.delivered_retention_days * DAY;
        let event = rig.emit().await;

        let is_there = async || {
            let found = has_event(rig, &event).await;
            assert_eq!(has_delivery(&hook, &event).await, found);
            found
        };
        assert_lasts_until(rig, expiry, is_there).await;
    }

    async fn a_dead_letter_and_its_event_last_the_presets_days_or_until_pruned(rig: &Rig) {
        let (hook, accepted_at) = (rig.hook([500]).await, rig.now());
        let event = rig.emit().await;
        let is_there = async || {
            let found = has_delivery(&hook, &event).await;
            assert_eq!(rig.dead_letters().await.len(), usize::from(found));
            assert_eq!(has_event(rig, &event).await, found);
            found
        };

        if let Some(days) = rig.preset.failed_retention_days {
            assert_lasts_until(rig, accepted_at + days * DAY, is_there).await;
        } else {
            rig.advance(700 * DAY).await;
            rig.sweep();
            assert!(is_there().await);
            let everything = json!({"before": rig.now().to_string()});
            rig.api.post("/v1/dead-letters/prune", everything).await.expect(200);
            assert!(!is_there().await);
        }
        hook.redeliver(&event, json!({})).await.expect(404);
    }

    async fn a_record_keeps_the_retention_of_the_policy_it_was_written_under(rig: &Rig) {
        let (hook, accepted_at) = (rig.hook([200]).await, rig.now());
        let old = rig.emit().await;
        rig.set_policy(json!({"attempt_retention_days": 1, "delivered_retention_days": 1})).await;
        let new = rig.emit().await;

        rig.advance(DAY).await;
        rig.set_policy(json!({"delivered_retention_days": 365})).await;

        assert_eq!(column(&hook.list("/attempts").await, "event_id"), [&*old]);
        assert!(!has_event(rig, &new).await && !hook.has_delivery(&new).await);
        let expiry = accepted_at + rig.preset.delivered_retention_days * DAY;
        assert_lasts_until(rig, expiry, async || has_event(rig, &old).await).await;
    }

    async fn a_delivery_never_expires_while_it_has_attempts_to_make(rig: &Rig) {
        let policy = json!({
            "retry_delays_seconds": vec![604_800; 5],
            "jitter": 0,
            "pause_after_seconds": null,
            "delivered_retention_days": 1,
            "failed_retention_days": 1,
        });
        rig.set_policy(policy).await;
        let hook = rig.hook([500, 500, 500, 500, 500, 200]).await;
        let event = rig.emit().await;

        for _ in 0..34 {
            rig.advance(DAY).await;
            rig.sweep();
            assert!(has_delivery(&hook, &event).await && has_event(rig, &event).await);
        }
        rig.drain().await;

        assert_eq!(hook.last_request().body, hook.received()[0].body);
        assert!(hook.last_request().succeeded());
        assert!(!has_delivery(&hook, &event).await && !has_event(rig, &event).await);
    }

    async fn a_delivery_keeps_its_last_response_when_its_attempts_have_expired(rig: &Rig) {
        rig.turn_retries_off(json!({"failed_retention_days": 365})).await;
        let hook = rig.hook([Answer::status(502).body(None, "no upstream")]).await;
        let event = rig.emit().await;

        rig.advance(rig.preset.attempt_retention_days * DAY).await;

        let last_response = json!({"response_status_code": 502, "response_body": "no upstream"});
        assert_has(
            &hook.delivery(&event).await,
            json!({"attempts": [], "last_response": last_response}),
        );
    }

    async fn an_event_lasts_longer_while_a_dead_letter_needs_it(rig: &Rig) {
        let policy = json!({"delivered_retention_days": 1, "failed_retention_days": 60});
        rig.turn_retries_off(policy).await;
        let (delivered, dead) = (rig.hook([200]).await, rig.hook([500, 200]).await);
        let event = rig.publish(merged(some_event(), json!({"tags": ["order-1234"]}))).await;

        rig.advance(59 * DAY).await;
        rig.sweep();

        assert!(!delivered.has_delivery(&event).await);
        assert_eq!(rig.list("/v1/events?tag=order-1234").await.len(), 1);
        dead.redeliver(&event, json!({})).await.expect(202);
        rig.settle().await;
        assert_eq!(dead.last_request().body, delivered.last_request().body);
        assert!(dead.last_request().succeeded() && !has_event(rig, &event).await);
    }

    async fn in_the_end_no_row_of_an_event_is_left(rig: &Rig) {
        rig.turn_retries_off(json!({"failed_retention_days": 200})).await;
        rig.hook([200]).await;
        rig.hook([Answer::status(500).body(None, "no")]).await;
        let tagged = merged(some_event(), json!({"tags": ["order-1234"]}));
        let accepted = rig.api.with_idempotency_key("k").post("/v1/events", tagged).await;

        rig.advance(200 * DAY + SECOND).await;
        rig.sweep();

        assert_eq!(rig.rows_mentioning(&text(&accepted.json["id"])), [""; 0]);
    }
);
