//! Fetching and acknowledging.

use hookferry_tests::world::Response;

use crate::rig::*;

struct Consumer {
    client: Client,
    path: String,
}

impl Consumer {
    async fn new(rig: &Rig, temporary: bool) -> Self {
        let new = json!({"events": ["*"], "delivery": {"mode": "polling", "temporary": temporary}});
        let created = rig.api.post("/v1/webhooks", new).await.expect(201);
        assert_eq!(created.get("url"), None);
        Self {
            client: rig.with_key(&text(&created["secret"])),
            path: format!("/v1/webhooks/{}", text(&created["id"])),
        }
    }

    async fn poll(&self, query: &str) -> (Vec<String>, String) {
        let page = self.client.get(&format!("{}/messages?{query}", self.path)).await.expect(200);
        (column(rows(&page["data"]), "id"), text(&page["cursor"]))
    }

    async fn acknowledge(&self, cursor: &str) -> Response {
        self.client
            .post(&format!("{}/messages/acknowledge", self.path), json!({"cursor": cursor}))
            .await
    }
}

under_the_default_preset!(
    async fn what_is_not_acknowledged_is_given_again_and_the_cursor_never_moves_back(rig: &Rig) {
        let consumer = Consumer::new(rig, false).await;
        let events = rig.emit_many(5).await;

        let (first, early) = consumer.poll("limit=2").await;
        let (second, late) = consumer.poll(&format!("limit=2&after={early}")).await;
        assert_eq!([first, second].concat(), events[..4]);
        assert_eq!(consumer.poll("").await.0, events);
        for (cursor, count) in [(&late, 4), (&late, 0), (&early, 0)] {
            assert_eq!(consumer.acknowledge(cursor).await.expect(200)["acknowledged"], count);
        }

        assert_eq!(consumer.poll(&format!("after={early}")).await.0, events[4..]);
        let delivered = rig.list(&format!("{}/deliveries?status=delivered", consumer.path)).await;
        assert_eq!(sorted(column(&delivered, "event_id")), events[..4]);
    }

    async fn a_poll_waits_for_an_event_and_no_longer_than_asked(rig: &Rig) {
        let (consumer, start) = (Consumer::new(rig, false).await, rig.now());
        assert!(consumer.poll("wait_seconds=7").await.0.is_empty());
        assert_eq!(rig.now().since(start), 7 * SECOND);

        let publish = async {
            rig.advance(3 * SECOND + MILLISECOND).await;
            rig.publish(some_event()).await
        };
        let ((polled, _), event) = tokio::join!(consumer.poll("wait_seconds=20"), publish);

        assert_eq!(polled, [event]);
        assert!(rig.now().since(start) <= 11 * SECOND);
    }

    async fn a_page_ends_at_two_mebibytes(rig: &Rig) {
        let consumer = Consumer::new(rig, false).await;
        for _ in 0..9 {
            rig.publish(json!({"type": "a", "data": "x".repeat(262_000)})).await;
        }
        let page = consumer.client.get(&format!("{}/messages", consumer.path)).await;
        assert!(rows(&page.json["data"]).len() == 7 && page.text.len() <= 2 << 20);
    }

    async fn a_cursor_that_is_anothers_or_damaged_acknowledges_nothing(rig: &Rig) {
        let (consumer, other) = (Consumer::new(rig, false).await, Consumer::new(rig, false).await);
        let events = rig.emit_many(3).await;
        let (own, foreign) = (consumer.poll("limit=1").await.1, other.poll("").await.1);

        let damaged = (0..own.len()).map(|at| {
            let other = if &own[at..=at] == "A" { "Q" } else { "A" };
            format!("{}{other}{}", &own[..at], &own[at + 1..])
        });
        for cursor in damaged.chain([foreign, String::new()]) {
            assert_invalid(consumer.acknowledge(&cursor).await, "cursor");
        }

        assert_eq!(consumer.poll("").await.0, events);
    }

    async fn the_secret_opens_these_two_routes_and_keys_need_their_scopes(rig: &Rig) {
        let (consumer, other) = (Consumer::new(rig, false).await, Consumer::new(rig, false).await);
        let (path, parallel) = (&consumer.path, rig.hook([200]).await);
        consumer.client.get(path).await.expect(401);
        consumer.client.get(&format!("{path}/backlog")).await.expect(401);
        other.client.get(&format!("{path}/messages")).await.expect(401);
        rig.with_key(&parallel.secret).get(&parallel.path("/messages")).await.expect(401);
        parallel.get("/messages").await.expect(422);
        rig.api.post(&format!("{path}/test"), "").await.expect(422);
        rig.neighbour("other").await.api.get(&format!("{path}/messages")).await.expect(404);

        let key =
            rig.api.post("/v1/api-keys", json!({"scopes": ["webhooks:read"]})).await.expect(201);
        let reader = Consumer { client: rig.with_key(&text(&key["key"])), path: path.clone() };
        reader.acknowledge(&reader.poll("").await.1).await.expect(403);

        rig.api
            .post(&format!("{path}/rotate-secret"), json!({"overlap_seconds": 60}))
            .await
            .expect(200);
        consumer.poll("").await;
        rig.advance(MINUTE).await;
        consumer.client.get(&format!("{path}/messages")).await.expect(401);
    }

    async fn a_pause_gives_nothing_and_what_waits_too_long_expires(rig: &Rig) {
        rig.set_policy(json!({"failed_retention_days": null})).await;
        let consumer = Consumer::new(rig, false).await;
        let events = rig.emit_many(2).await;
        rig.api.patch(&consumer.path, json!({"status": "paused"})).await.expect(200);
        assert!(consumer.poll("").await.0.is_empty());
        rig.api.patch(&consumer.path, json!({"status": "active"})).await.expect(200);

        rig.advance(30 * DAY - MINUTE).await;
        rig.sweep();
        assert_eq!(consumer.poll("").await.0, events);
        rig.drain().await;
        rig.advance(100 * DAY).await;
        rig.sweep();

        assert!(consumer.poll("").await.0.is_empty());
        assert_eq!(column(&rig.list("/v1/dead-letters").await, "failure_reason"), ["expired"; 2]);
        rig.api
            .post(&format!("{}/deliveries/{}/redeliver", consumer.path, events[1]), "")
            .await
            .expect(202);
        assert_eq!(consumer.poll("").await.0, events[1..]);
    }

    async fn a_temporary_endpoint_goes_after_a_day_without_a_poll(rig: &Rig) {
        let (consumer, kept) = (Consumer::new(rig, true).await, Consumer::new(rig, false).await);
        for _ in 0..3 {
            rig.advance(DAY - MINUTE).await;
            rig.sweep();
            consumer.poll("").await;
        }
        rig.advance(DAY + HOUR + MINUTE).await;

        rig.api.get(&consumer.path).await.expect(404);
        rig.api.get(&kept.path).await.expect(200);
    }
);
