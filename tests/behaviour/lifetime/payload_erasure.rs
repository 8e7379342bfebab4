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
        assert_has(&stored, json!({"data": null, "payload_erased": true, "tags": []}));
        let delivery = hook.delivery(&event).await;
        assert_has(&delivery, json!({"payload": null, "last_response": {"response_body": null}}));
        assert_has(
            &delivery["attempts"][0],
            json!({"response_status_code": 400, "response_body": null}),
        );
    }

    async fn erasing_leaves_no_compressed_row_as_it_was(rig: &Rig) {
        let note = PRIVATE.repeat(100);
        rig.hook([Answer::status(400).body(None, note.clone())]).await;
        let event = rig.publish(json!({"type": "record.updated", "data": note})).await;
        rig.settle().await;
        let mut holding = rig.table.rows();
        holding.retain(|row| row.value.len() < note.len() && plain_text(row).contains(&note));
        assert_eq!(holding.len(), 2);

        erase(rig, &event).await;

        assert!(rig.table.rows().iter().all(|row| holding.iter().all(|it| it.value != row.value)));
        assert_eq!(rig.rows_mentioning(PRIVATE), [""; 0]);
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

/// It is the same in a URL, in a header and in JSON.
const PERSON: &str = "ada-lovelace";

fn personal_event() -> Value {
    json!({"type": "a", "data": {"name": PERSON}, "tags": [PERSON], "ordering_key": PERSON})
}

/// Its script copies the payload into the URL and into a header's name and value.
async fn copying_hook(rig: &Rig, mode: &str, answers: &[u16]) -> Hook {
    rig.set_policy(json!({"transformations": true})).await;
    let code = "function handler(it) {
        const name = (it.payload?.data ?? it.events.at(-1).payload).name;
        if (name) { it.url += '/' + name; it.headers = {['X-' + name]: name}; }
        return it;
    }";
    let settings = json!({"transformation": {"code": code}, "delivery": {"mode": mode}});
    let hook = rig.hook_with(settings).await;
    rig.receivers.script(&format!("{}/{PERSON}", hook.url), answers.to_vec());
    hook
}

under_the_default_preset!(
    async fn erasing_clears_all_that_was_made_from_the_event(rig: &Rig) {
        let mut hooks = vec![rig.hook_with(json!({"delivery": {"mode": "ordered"}})).await];
        for mode in ["parallel", "ordered", "batched"] {
            hooks.push(copying_hook(rig, mode, &[500, 200]).await);
        }
        rig.publish(some_event()).await;
        let event = rig.publish(personal_event()).await;
        rig.advance(10 * MINUTE).await;
        let asking = rig.api.with_idempotency_key("preview");
        let preview = hooks[1].path("/transformation/preview");
        assert!(asking.post(&preview, json!({"event_id": event})).await.text.contains(PERSON));
        let redeliver = hooks[0].path(&format!("/deliveries/{event}/redeliver"));
        let asking = rig.api.with_idempotency_key("again");
        asking.post(&redeliver, json!({"force": true})).await.expect(202);
        rig.settle().await;
        let by_tag = format!("/v1/events?tag={PERSON}");
        assert_eq!(rig.list(&by_tag).await.len(), 1);

        erase(rig, &event).await;

        assert_eq!(rig.rows_mentioning(PERSON), [""; 0]);
        assert!(rig.list(&by_tag).await.is_empty());
        assert!(rig.table.rows().iter().all(|row| !row.key.partition.contains("/tags/")));
        for hook in &hooks {
            let attempt = &hook.delivery(&event).await["attempts"][0];
            assert_has(attempt, json!({"url": hook.url, "response_status_code": 200}));
            assert!(attempt["request_headers"]["webhook-id"].is_string());
        }
    }

    async fn the_log_is_cleared_though_only_another_delivery_has_kept_the_event(rig: &Rig) {
        for mode in ["parallel", "ordered"] {
            copying_hook(rig, mode, &[200]).await;
        }
        rig.hook([500]).await;
        let policy = json!({"retry_delays_seconds": [], "delivered_retention_days": 1,
            "failed_retention_days": 90, "attempt_retention_days": 90});
        rig.set_policy(policy).await;
        let event = rig.publish(personal_event()).await;
        rig.advance(30 * DAY).await;
        rig.sweep();

        erase(rig, &event).await;

        assert_eq!(rig.rows_mentioning(PERSON), [""; 0]);
    }

    async fn a_request_that_is_under_way_leaves_nothing_in_the_log(rig: &Rig) {
        for mode in ["parallel", "ordered"] {
            let url = format!("{}/{PERSON}", copying_hook(rig, mode, &[200]).await.url);
            rig.receivers.script(&url, [Answer::status(200).after(3 * SECOND)]);
        }
        let event = rig.publish(personal_event()).await;
        rig.advance(SECOND).await;

        erase(rig, &event).await;
        rig.advance(3 * MINUTE).await;

        assert_eq!(rig.receivers.all().len(), 2);
        assert_eq!(rig.rows_mentioning(PERSON), [""; 0]);
    }

    async fn nor_do_attempts_that_no_delivery_lists(rig: &Rig) {
        let often = copying_hook(rig, "parallel", &[200]).await;
        let halving = copying_hook(rig, "batched", &[413, 200]).await;
        rig.publish(some_event()).await;
        let event = rig.publish(personal_event()).await;
        rig.advance(MINUTE).await;
        assert_eq!(halving.list("/attempts").await.len(), 3);
        for _ in 0..101 {
            often.redeliver(&event, json!({"force": true})).await.expect(202);
            rig.settle().await;
        }

        erase(rig, &event).await;

        assert_eq!(rig.rows_mentioning(PERSON), [""; 0]);
    }

    async fn those_behind_an_erased_event_in_its_stream_go_on_at_once(rig: &Rig) {
        rig.set_policy(json!({"retry_delays_seconds": [3_600]})).await;
        let hook = rig.hook_with(json!({"delivery": {"mode": "ordered"}})).await;
        hook.answer([500, 200]);
        let (first, second) =
            (rig.publish(personal_event()).await, rig.publish(personal_event()).await);
        rig.settle().await;

        erase(rig, &first).await;
        rig.settle().await;

        assert_eq!(hook.accepted_ids(), [second]);
    }
);
