//! Which endpoints an event goes to, and finding it again by a tag.

use crate::rig::*;

/// Whether an event reaches an organization's only endpoint.
async fn reaches(rig: &Rig, hook: &Hook, event: Value) -> bool {
    let id = rig.publish(event).await;
    rig.settle().await;
    let sent = hook.received_ids().contains(&id);
    assert_eq!(hook.has_delivery(&id).await, sent);
    sent
}

under_the_default_preset!(
    async fn a_subscription_is_an_exact_type_or_a_prefix_at_any_depth(rig: &Rig) {
        let hook = rig.hook_with(json!({"events": ["order.*", "invoice.paid"]})).await;
        for (event_type, wanted) in [
            ("order.created", true),
            ("order.line.added", true),
            ("invoice.paid", true),
            ("order", false),
            ("orders.created", false),
            ("Order.created", false),
            ("invoice.paid.late", false),
        ] {
            let event = json!({"type": event_type, "data": null});
            assert_eq!(reaches(rig, &hook, event).await, wanted, "{event_type}");
        }
    }

    async fn overlapping_subscriptions_make_one_delivery(rig: &Rig) {
        let hook = rig.hook_with(json!({"events": ["*", "order.*", "order.created"]})).await;
        let event = rig.emit().await;
        assert_eq!(hook.received_ids(), [event]);
    }

    async fn all_conditions_of_a_match_must_hold_with_or_without_an_envelope(rig: &Rig) {
        let conditions =
            json!({"/data/region": "eu", "/data/total": {"gte": 100}, "/type": {"prefix": "a."}});
        let hook = rig.hook_with(json!({"match": conditions})).await;
        for (event_type, data, wanted) in [
            ("a.b", json!({"region": "eu", "total": 100}), true),
            ("a.b", json!({"region": "eu", "total": 99.99}), false),
            ("a.b", json!({"region": "us", "total": 100}), false),
            ("a.b", json!("eu"), false),
            ("b.a", json!({"region": "eu", "total": 100}), false),
        ] {
            for envelope in [true, false] {
                let event = json!({"type": event_type, "data": data, "envelope": envelope});
                assert_eq!(reaches(rig, &hook, event.clone()).await, wanted, "{event}");
            }
        }
        assert_eq!(hook.read().await["match"], conditions);

        hook.edit(json!({"match": null})).await;
        assert!(reaches(rig, &hook, some_event()).await);
    }

    async fn an_invalid_match_is_refused_naming_the_part(rig: &Rig) {
        let hook = rig.hook([200]).await;
        for (conditions, param) in [
            (json!(["eu"]), "match"),
            (json!({"data.region": "eu"}), "match.data.region"),
            (json!({"/data/total": {"over": 1}}), "match./data/total.over"),
        ] {
            assert_invalid(
                rig.api.patch(&hook.path(""), json!({"match": conditions})).await,
                param,
            );
        }
    }

    async fn a_tag_finds_its_own_organizations_events(rig: &Rig) {
        let tagged = |event_type, tags| json!({"type": event_type, "data": 1, "tags": tags});
        let created = rig.publish(tagged("order.created", json!(["1234", "zoë & co"]))).await;
        rig.publish(tagged("order.created", json!(["12345"]))).await;
        rig.advance(SECOND).await;
        let since = rig.now();
        let paid = rig.publish(tagged("order.paid", json!(["1234", "1234"]))).await;
        rig.neighbour("other").await.publish(tagged("order.paid", json!(["1234"]))).await;

        for (query, found) in [
            ("tag=1234".to_owned(), vec![&*paid, &created]),
            ("tag=zo%C3%AB+%26+co".to_owned(), vec![&created]),
            ("tag=1234&type=order.created".to_owned(), vec![&created]),
            (format!("tag=1234&since={since}"), vec![&paid]),
            ("tag=123".to_owned(), vec![]),
        ] {
            assert_eq!(
                column(&rig.list(&format!("/v1/events?{query}")).await, "id"),
                found,
                "{query}"
            );
        }
    }
);
