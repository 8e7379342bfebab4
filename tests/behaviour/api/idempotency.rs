//! Repeating a write with its idempotency key.

use futures::future::{join, join_all};

use crate::rig::*;

fn new_endpoint() -> Value {
    json!({"url": "https://example.com/hook", "events": ["*"]})
}

fn keyed(key: &str) -> Value {
    merged(some_event(), json!({"idempotency_key": key}))
}

async fn publish_batch(client: &Client, events: &[Value]) -> Vec<String> {
    let answer = client.post("/v1/events/batch", json!({"events": events})).await.expect(202);
    column(rows(&answer["data"]), "id")
}

/// Deals `fate` to the call with this number, counted from 0, among those that publishing makes.
fn meddle_with_call(rig: &Rig, number: usize, fate: Fate) {
    let mut writes = 0..;
    rig.intercept_once(fate, move |run, call| {
        let is_write = matches!(call, Call::Write(_) | Call::Enqueue(_));
        run.function == Function::Ingest && is_write && writes.next() == Some(number)
    });
}

under_the_default_preset!(
    async fn a_repeat_gets_the_first_answer_for_24_hours(rig: &Rig) {
        for (path, body) in [("/v1/events", some_event()), ("/v1/webhooks", new_endpoint())] {
            let (client, start) = (rig.api.with_idempotency_key(path), rig.now());
            let first = client.post(path, &body).await;
            assert_eq!(first.header("idempotency-replay"), None);

            rig.advance_to(start + DAY - MILLISECOND).await;
            rig.sweep();
            let repeat = client.post(path, &body).await;
            assert_eq!(repeat.header("idempotency-replay"), Some("true"));
            assert_eq!((repeat.status, repeat.text), (first.status, first.text));

            rig.advance(SECOND / 2).await;
            assert_ne!(client.post(path, &body).await.expect(first.status)["id"], first.json["id"]);
        }
    }

    async fn a_key_cannot_be_used_for_another_request_but_by_another_organization(rig: &Rig) {
        let client = rig.api.with_idempotency_key("k");
        let first = client.post("/v1/events", some_event()).await.expect(202);

        let changed = merged(some_event(), json!({"data": 2}));
        for (path, body) in [("/v1/events", changed), ("/v1/webhooks", new_endpoint())] {
            assert_eq!(client.post(path, body).await.expect(409)["error"]["code"], "E01005");
        }
        let other = client.with_organization("default").post("/v1/events", some_event()).await;
        assert_ne!(other.expect(202)["id"], first["id"]);
    }

    async fn ten_concurrent_publishes_with_one_key_make_one_event(rig: &Rig) {
        let (hook, client) = (rig.hook([200]).await, rig.api.with_idempotency_key("k"));
        let mut lags = (1..7).cycle();
        rig.intercept(move |_, _| Fate::Lag(lags.next().unwrap() * MILLISECOND, MILLISECOND));

        let answers = join_all((0..10).map(|_| client.post("/v1/events", some_event()))).await;
        rig.drain().await;

        let events = column(&rig.list("/v1/events").await, "id");
        assert_eq!(hook.received_ids(), events);
        for answer in answers {
            assert_eq!(events, [text(&answer.expect(202)["id"])]);
        }
    }

    /// The writes are the key, the event and its jobs.
    async fn a_repeat_finishes_whatever_a_crashed_publish_left_undone(rig: &Rig) {
        let hooks = [rig.hook([200]).await, rig.hook([200]).await];
        let mut events = Vec::new();
        for fate in [Fate::DieBefore, Fate::DieAfter, Fate::FailPartly, Fate::FailAfter] {
            for call in 0..3 {
                let client = rig.api.with_idempotency_key(&format!("{fate:?} {call}"));
                meddle_with_call(rig, call, fate);
                assert!(client.post("/v1/events", some_event()).await.status >= 500);
                rig.advance(SECOND).await;

                events.push(text(&client.post("/v1/events", some_event()).await.expect(202)["id"]));
                rig.advance(SECOND).await;
            }
        }

        assert_eq!(sorted(column(&rig.list("/v1/events").await, "id")), events);
        assert!(hooks.iter().all(|hook| hook.accepted_ids() == events));
    }

    async fn a_repeat_finishes_a_crashed_batch(rig: &Rig) {
        let (hook, client) = (rig.hook([200]).await, rig.api.with_idempotency_key("batch"));
        let batch = [some_event(), some_event(), keyed("own"), some_event()];
        meddle_with_call(rig, 2, Fate::DieAfter);
        client.post("/v1/events/batch", json!({"events": batch})).await.expect(502);

        let events = publish_batch(&client, &batch).await;
        rig.settle().await;

        assert_eq!(hook.accepted_ids(), events);
        assert_eq!(rig.list("/v1/events").await.len(), 4);
    }

    async fn an_outbox_may_regroup_its_rows(rig: &Rig) {
        let hook = rig.hook([200]).await;
        let single = async |key| {
            let answer = rig.api.with_idempotency_key(key).post("/v1/events", some_event()).await;
            text(&answer.expect(202)["id"])
        };

        let a = single("a").await;
        let first = publish_batch(&rig.api, &[keyed("a"), keyed("b"), keyed("b")]).await;
        let second = publish_batch(&rig.api, &[keyed("c"), keyed("b")]).await;
        let (b, c) = (single("b").await, single("c").await);
        rig.settle().await;

        assert_eq!(first, [&*a, &b, &b]);
        assert_eq!(second, [&*c, &b]);
        assert_eq!(hook.accepted_ids(), sorted([a, b, c]));
    }

    async fn a_repeat_gets_409_while_the_first_is_still_running(rig: &Rig) {
        let hook = rig.hook([Answer::status(200).after(5 * SECOND)]).await;
        let (client, path) = (rig.api.with_idempotency_key("k"), hook.path("/test"));
        let repeat = async {
            rig.advance(SECOND).await;
            client.post(&path, "").await
        };

        let (first, repeat) = join(client.post(&path, ""), repeat).await;

        assert_eq!(repeat.expect(409)["error"]["code"], "E01004");
        assert_eq!(client.post(&path, "").await.expect(200), first.expect(200));
        assert_eq!(hook.received().len(), 1);
    }

    async fn a_repeat_takes_over_from_a_first_try_that_died(rig: &Rig) {
        let client = rig.api.with_idempotency_key("k");
        rig.intercept_once(Fate::DieAfter, |_, call| matches!(call, Call::Write(_)));
        client.post("/v1/webhooks", new_endpoint()).await.expect(502);

        client.post("/v1/webhooks", new_endpoint()).await.expect(409);
        rig.advance(MINUTE).await;

        client.post("/v1/webhooks", new_endpoint()).await.expect(201);
        assert_eq!(rig.list("/v1/webhooks").await.len(), 1);
    }

    async fn answers_of_429_and_5xx_are_not_kept(rig: &Rig) {
        rig.set_policy(json!({"replays_per_day": 1})).await;
        let hook = rig.hook([200]).await;
        let (client, path) = (rig.api.with_idempotency_key("k"), hook.path("/replay"));
        hook.replay(json!({})).await;

        client.post(&path, "").await.expect(429);
        rig.advance_to(rig.now().next_midnight()).await;
        rig.intercept_once(Fate::FailBefore, |_, call| matches!(call, Call::Enqueue(_)));
        client.post(&path, "").await.expect(503);

        let accepted = client.post(&path, "").await.expect(202);
        assert_eq!(client.post(&path, "").await.expect(202), accepted);
    }

    async fn a_repeat_leaves_out_an_api_key_or_portal_token(rig: &Rig) {
        for (path, field) in [("/v1/api-keys", "key"), ("/v1/portal-links", "token")] {
            let client = rig.api.with_idempotency_key(path);
            let first = client.post(path, "").await.expect(201);

            let repeat = client.post(path, "").await.expect(201);

            assert_has(&repeat, json!({"id": first["id"], field: null}));
            assert_eq!(rig.rows_mentioning(&text(&first[field])), [""; 0]);
        }
    }
);
