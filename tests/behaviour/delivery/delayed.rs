//! Events with a `deliver_at` or a `content_type`.

use std::time::Duration;

use crate::rig::*;

fn due_in(rig: &Rig, delay: Duration) -> Value {
    merged(some_event(), json!({"deliver_at": (rig.now() + delay).to_string()}))
}

under_each_preset!(
    async fn it_goes_when_due_to_the_recipients_that_it_had_and_is_kept_from_then(rig: &Rig) {
        let (hook, due) = (rig.hook([200]).await, rig.now() + 90 * DAY);
        let event = rig.publish(due_in(rig, 90 * DAY)).await;
        let later = rig.hook([200]).await;
        rig.advance(89 * DAY).await;
        rig.sweep();
        assert_has(
            &hook.delivery(&event).await,
            json!({"status": "pending", "next_attempt_at": due.to_string()}),
        );
        hook.redeliver(&event, json!({})).await.expect(409);

        rig.drain().await;
        rig.advance(29 * DAY).await;
        rig.sweep();

        assert!(hook.received().len() == 1 && later.received().is_empty());
        assert!(due <= hook.last_request().at && hook.last_request().at <= due + 2 * SECOND);
        assert_has(&hook.delivery(&event).await, json!({"status": "delivered"}));
        rig.api.get(&format!("/v1/events/{event}")).await.expect(200);
    }

    async fn only_a_pause_that_lasts_until_it_is_due_ends_it(rig: &Rig) {
        let hook = rig.hook([200]).await;
        let sent = rig.publish(due_in(rig, 2 * HOUR)).await;
        hook.pause().await;
        let (missed, also_sent) =
            (rig.publish(due_in(rig, MINUTE)).await, rig.publish(due_in(rig, 3 * HOUR)).await);
        rig.advance(HOUR).await;
        hook.resume().await;
        rig.drain().await;

        assert_eq!(
            (hook.received_ids(), rig.dead_letters().await),
            (vec![sent, also_sent], vec![missed])
        );
    }
);

under_the_default_preset!(
    async fn it_takes_its_place_in_a_stream_when_it_is_due(rig: &Rig) {
        let hook = rig.hook_with(json!({"delivery": {"mode": "ordered"}})).await;
        let delayed = rig.publish(due_in(rig, 40 * DAY)).await;
        let past =
            rig.publish(merged(some_event(), json!({"deliver_at": "2020-01-01T00:00:00Z"}))).await;
        rig.advance(39 * DAY).await;
        rig.sweep();
        let before = rig.emit().await;
        rig.drain().await;

        assert_eq!(hook.received_ids(), [past, before, delayed]);
        assert_eq!(hook.last_request().header("webhook-sequence"), Some("2"));
    }

    async fn a_strings_text_is_the_signed_body(rig: &Rig) {
        let hooks =
            [rig.hook([200]).await, rig.hook_with(json!({"delivery": {"mode": "ordered"}})).await];
        let (xml, media) = ("<a b=\"é\">\r\n</a>", "application/xml; charset=UTF-8");
        rig.publish(json!({"type": "a", "data": xml, "envelope": false, "content_type": media}))
            .await;
        rig.drain().await;

        for hook in hooks {
            let request = hook.last_request();
            assert_eq!((&*request.body, request.header("content-type")), (xml, Some(media)));
            assert!(is_signed_with(&request, &hook.secret));
        }
    }

    async fn what_cannot_be_sent_names_its_field(rig: &Rig) {
        let table = [
            (due_in(rig, 91 * DAY), "deliver_at"),
            (json!({"deliver_at": "tomorrow"}), "deliver_at"),
            (json!({"content_type": "xml"}), "content_type"),
            (json!({"content_type": "text/xml\r\nx-other: 1"}), "content_type"),
            (json!({"content_type": "text/xml; charset=latin1"}), "content_type"),
            (json!({"content_type": "text/xml", "envelope": true}), "envelope"),
            (json!({"content_type": "text/xml", "data": {}}), "data"),
        ];
        for (fields, param) in table {
            assert_invalid(
                rig.api.post("/v1/events", merged(json!({"type": "a", "data": ""}), fields)).await,
                param,
            );
        }
    }
);
