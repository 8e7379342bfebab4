//! A payload is stored once, and can be erased.

use crate::rig::*;

const PRIVATE: &str = "a patient's diagnosis";

fn private_event() -> Value {
    json!({"type": "record.updated", "data": {"note": PRIVATE}, "tags": ["record-7"]})
}

/// A failure that quotes the payload.
fn quoting() -> Answer {
    Answer::status(400).body(None, format!("cannot store {PRIVATE}"))
}

async fn erase(rig: &Rig, event: &str) {
    rig.api.delete(&format!("/v1/events/{event}/payload")).await.expect(204);
}

under_each_preset!(
    async fn a_payload_is_in_one_row_and_in_no_message_or_schedule(rig: &Rig) {
        rig.hook([500]).await;
        rig.hook([200]).await;
        rig.observe(|effect| match effect.call {
            Call::Enqueue(messages) => {
                assert!(messages.iter().all(|m| !m.job.encode().contains(PRIVATE)))
            }
            Call::SetTimer(_, job) => assert!(!job.encode().contains(PRIVATE)),
            _ => {}
        });

        rig.api.with_idempotency_key("k").post("/v1/events", private_event()).await.expect(202);
        rig.drain().await;

        assert_eq!(rig.rows_mentioning(PRIVATE).len(), 1);
    }

    async fn erasing_leaves_its_bytes_in_no_row(rig: &Rig) {
        let hook = rig.hook([quoting()]).await;
        let event = rig.publish(private_event()).await;
        rig.advance(10 * MINUTE).await;
        let redeliver = hook.path(&format!("/deliveries/{event}/redeliver"));
        rig.api.with_idempotency_key("k").post(&redeliver, "").await.expect(202);
        rig.settle().await;
        assert!(rig.rows_mentioning(PRIVATE).len() > 3);

        erase(rig, &event).await;

        assert_eq!(rig.rows_mentioning(PRIVATE), [""; 0]);
        let stored = rig.api.get(&format!("/v1/events/{event}")).await.expect(200);
        assert_has(&stored, json!({"data": null, "payload_erased": true, "tags": ["record-7"]}));
        let delivery = hook.delivery(&event).await;
        assert_has(&delivery, json!({"payload": null, "last_response": {"response_body": null}}));
        assert_has(
            &delivery["attempts"][0],
            json!({"response_status_code": 400, "response_body": null}),
        );
    }

    async fn erasing_fails_waiting_deliveries_and_nothing_sends_them_again(rig: &Rig) {
        let (waiting, delivered) = (rig.hook([500, 200]).await, rig.hook([200]).await);
        let event = rig.emit().await;

        erase(rig, &event).await;

        let failed = json!({"status": "failed", "failure_reason": "payload_erased"});
        assert_has(&waiting.delivery(&event).await, failed);
        assert_has(&delivered.delivery(&event).await, json!({"status": "delivered"}));
        for hook in [&waiting, &delivered] {
            hook.redeliver(&event, json!({"force": true})).await.expect(409);
        }
        assert_eq!(waiting.replay(json!({})).await["queued"], 0);
        assert_eq!(rig.api.post("/v1/dead-letters/redeliver", "").await.expect(202)["requeued"], 0);
        rig.drain().await;
        assert_eq!(rig.receivers.all().len(), 2);
    }

    async fn an_event_erased_before_its_first_attempt_is_never_sent(rig: &Rig) {
        let hook = rig.hook([200]).await;
        let event = rig.publish(private_event()).await;

        erase(rig, &event).await;
        rig.drain().await;

        assert_eq!(hook.received(), []);
        assert_eq!(rig.dead_letters().await, [event]);
    }

    async fn an_answer_that_arrives_after_the_erasure_is_not_kept(rig: &Rig) {
        let hook = rig.hook([quoting().after(3 * SECOND)]).await;
        let event = rig.publish(private_event()).await;
        rig.advance(SECOND).await;

        erase(rig, &event).await;
        rig.settle().await;

        assert_eq!(hook.list("/attempts").await.len(), 1);
        assert_eq!(rig.rows_mentioning(PRIVATE), [""; 0]);
    }

    async fn publishing_it_again_with_its_key_does_not_bring_it_back(rig: &Rig) {
        let producer = rig.api.with_idempotency_key("k");
        let event = text(&producer.post("/v1/events", private_event()).await.expect(202)["id"]);
        erase(rig, &event).await;

        assert_eq!(producer.post("/v1/events", private_event()).await.expect(202)["id"], event);

        assert_eq!(rig.rows_mentioning(PRIVATE), [""; 0]);
    }

    async fn erasing_does_not_bring_back_a_delivery_that_has_expired(rig: &Rig) {
        rig.turn_retries_off(json!({"failed_retention_days": null})).await;
        let (expired, dead) = (rig.hook([200]).await, rig.hook([500]).await);
        let event = rig.emit().await;
        rig.advance(100 * DAY).await;
        rig.sweep();

        erase(rig, &event).await;
        rig.drain().await;

        assert!(!expired.has_delivery(&event).await);
        assert_eq!(column(&rig.list("/v1/dead-letters").await, "webhook_id"), [dead.id]);
    }
);
