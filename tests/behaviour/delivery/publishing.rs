//! What a 202 promises.

use hookferry_ports::Write;

use crate::rig::*;

under_each_preset!(
    async fn every_subscribed_endpoint_gets_the_event_once(rig: &Rig) {
        let hooks = [rig.hook([200]).await, rig.hook([200]).await];
        rig.hook_with(json!({"events": ["invoice.paid"]})).await;

        let accepted = rig.api.post("/v1/events", some_event()).await.expect(202);
        rig.drain().await;

        assert_has(&accepted, json!({"type": "order.created", "delivery_count": 2}));
        assert_eq!(rig.receivers.all().len(), 2);
        for hook in hooks {
            assert_eq!(hook.received_ids(), [text(&accepted["id"])]);
        }
    }

    async fn an_event_that_matches_no_endpoint_can_be_looked_up(rig: &Rig) {
        let event = rig.emit().await;

        let stored = rig.api.get(&format!("/v1/events/{event}")).await.expect(200);
        assert_has(
            &stored,
            json!({"data": {"order": 1234}, "delivery_count": 0, "deliveries": []}),
        );
        assert_eq!(column(&rig.list("/v1/events").await, "id"), [event]);
    }

    async fn a_request_is_repeated_after_its_worker_died_in_mid_attempt(rig: &Rig) {
        let hook = rig.hook([200]).await;
        rig.intercept_once(Fate::DieAfter, |_, call| matches!(call, Call::Request(_)));

        let event = rig.emit().await;
        rig.drain().await;

        assert_eq!(hook.received_ids(), [&*event, &event]);
        assert_has(&hook.delivery(&event).await, json!({"status": "delivered"}));
    }

    async fn a_request_is_not_repeated_once_its_attempt_is_logged(rig: &Rig) {
        let hook = rig.hook([200]).await;
        rig.intercept_once(Fate::DieAfter, |_, call| match call {
            Call::Write([Write::Put(row, _)]) => row.key.partition.contains("/successes/"),
            _ => false,
        });

        let event = rig.emit().await;
        assert_has(&hook.delivery(&event).await, json!({"status": "pending"}));
        rig.drain().await;

        assert_eq!(hook.received().len(), 1);
        assert_has(
            &hook.delivery(&event).await,
            json!({"status": "delivered", "attempts_total": 1}),
        );
    }

    async fn repeated_and_late_messages_repeat_no_request(rig: &Rig) {
        let hook = rig.hook([500]).await;
        rig.disorder.set_rate(0.5);

        rig.emit().await;
        rig.drain().await;

        assert_eq!(hook.received().len(), rig.preset.attempts_allowed());
    }

    async fn a_batch_answers_for_each_item_in_order(rig: &Rig) {
        let other = rig.neighbour("other").await;
        let (own, others) = (rig.hook([200]).await, other.hook([200]).await);
        let events = [
            some_event(),
            json!({"type": "no spaces", "data": 1}),
            merged(some_event(), json!({"organization_id": "other"})),
        ];

        let answer = rig.api.post("/v1/events/batch", json!({"events": events})).await.expect(202);
        rig.settle().await;

        let items = rows(&answer["data"]);
        assert_eq!(own.received_ids(), column(&items[..1], "id"));
        assert_eq!(items[1]["error"]["param"], "type");
        assert_eq!(others.received_ids(), column(&items[2..], "id"));
    }
);
