//! Test sends, direct and queued.

use crate::rig::*;

under_each_preset!(
    async fn a_direct_test_is_signed_returns_its_outcome_and_is_not_logged(rig: &Rig) {
        let answer = Answer::status(418).body(None, "x".repeat(2_000)).after(70 * MILLISECOND);
        let hook = rig.hook([answer]).await;

        let result = hook.post("/test", json!({})).await.expect(200);
        rig.drain().await;

        let expected = json!({
            "status": "failed",
            "response_status_code": 418,
            "response_body": "x".repeat(1_024),
            "response_duration_ms": 70,
        });
        assert_eq!(result, expected);
        assert_eq!(hook.received().len(), 1);
        assert!(hook.last_request().body.ends_with(r#""data":{"test":true}}"#));
        assert!(is_signed_with(&hook.last_request(), &hook.secret));
        for list in [hook.path("/attempts"), hook.path("/deliveries"), "/v1/events".into()] {
            assert!(rig.list(&list).await.is_empty(), "{list}");
        }
        assert_has(&hook.read().await, json!({"status": "active"}));
    }

    async fn a_direct_test_waits_ten_seconds_whatever_the_timeout(rig: &Rig) {
        let hook = rig.hook([Answer::hang()]).await;

        let result = hook.post("/test", json!({})).await.expect(200);

        assert_has(&result, json!({"response_status_code": null, "response_duration_ms": 10_000}));
        assert!(text(&result["error"]).contains("timeout"));
    }

    async fn only_a_direct_test_reaches_a_paused_endpoint(rig: &Rig) {
        let hook = rig.hook([200]).await;
        hook.pause().await;

        let direct = hook.post("/test", json!({})).await.expect(200);
        let queued = hook.post("/test", json!({"queued": true})).await.expect(202);
        rig.drain().await;

        assert_eq!(direct["status"], "delivered");
        assert_eq!(hook.received().len(), 1);
        assert_eq!(rig.dead_letters().await, [text(&queued["id"])]);
    }

    async fn a_queued_test_is_an_ordinary_delivery_to_that_endpoint_alone(rig: &Rig) {
        let bystander = rig.hook([200]).await;
        let hook = rig.hook_with(json!({"events": ["a.*"], "match": {"/data/region": "eu"}})).await;
        hook.answer([500, 200]);

        let accepted = hook.post("/test", json!({"queued": true})).await.expect(202);
        rig.settle().await;
        assert_has(&hook.read().await, json!({"status": "degraded"}));
        rig.drain().await;

        let delivery = hook.delivery(&text(&accepted["id"])).await;
        assert_has(&delivery, json!({"status": "delivered", "attempts_used": 2}));
        assert!(text(&delivery["payload"]).ends_with(r#""data":{"test":true}}"#));
        assert_eq!(hook.list("/attempts").await.len(), 2);
        assert_eq!(bystander.received(), []);
    }

    async fn the_type_is_the_one_asked_for_or_the_first_exact_subscription(rig: &Rig) {
        for (events, options, sent) in [
            (json!(["a.*", "b.c", "d.e"]), json!({}), "b.c"),
            (json!(["*"]), json!({}), "webhook.test"),
            (json!(["b.c"]), json!({"event_type": "x.y"}), "x.y"),
        ] {
            let hook = rig.hook_with(json!({"events": events})).await;
            hook.post("/test", options).await.expect(200);
            assert!(hook.last_request().body.starts_with(&format!(r#"{{"type":"{sent}""#)));
        }
    }
);
