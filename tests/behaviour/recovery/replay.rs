//! Which events a replay selects, and what it does to them.

use hookferry_domain::Time;

use crate::rig::*;

fn window(since: Time, until: Time) -> Value {
    json!({"since": since.to_string(), "until": until.to_string()})
}

/// An endpoint whose failures make dead letters at once.
async fn failing(rig: &Rig) -> Hook {
    rig.turn_retries_off(json!({})).await;
    rig.hook([500]).await
}

under_each_preset!(
    async fn it_delivers_what_failed_under_the_original_ids(rig: &Rig) {
        let hook = failing(rig).await;
        let events = rig.emit_many(3).await;
        hook.answer([200]);

        let started = hook.post("/replay", json!({})).await.expect(202);
        assert_has(&started, json!({"status": "queued", "queued": 0}));
        rig.settle().await;

        let record = hook.replay_record(&started).await;
        assert_has(
            &record,
            json!({"status": "finished", "queued": 3, "truncated": false, "next_since": null}),
        );
        assert_eq!(hook.list("/replays").await, [record]);
        assert_eq!(hook.accepted_ids(), events);
        let delivery = hook.delivery(&events[0]).await;
        assert_has(
            &delivery,
            json!({"status": "delivered", "attempts_used": 1, "attempts_total": 2}),
        );
        assert_eq!(delivery["attempts"][0]["trigger"], "replay");
        assert!(rig.dead_letters().await.is_empty());
    }

    async fn the_window_is_by_default_the_last_24_hours(rig: &Rig) {
        let (hook, start) = (failing(rig).await, rig.now());
        rig.publish(some_event()).await;
        rig.advance(MILLISECOND).await;
        let inside = rig.emit().await;
        hook.answer([200]);
        rig.advance_to(start + DAY + MILLISECOND).await;

        let record = hook.replay(json!({})).await;

        assert_has(&record, window(start + MILLISECOND, start + DAY + MILLISECOND));
        assert_eq!(hook.accepted_ids(), [inside]);
    }

    async fn until_is_capped_at_the_time_of_the_request(rig: &Rig) {
        let (hook, now) = (rig.hook([200]).await, rig.now());
        let record = hook.replay(json!({"until": "9999-12-31T23:59:59Z"})).await;
        assert_eq!(time(&record["until"]), now);
    }

    async fn both_ends_are_included_to_the_millisecond(rig: &Rig) {
        let (hook, start) = (failing(rig).await, rig.now());
        let mut events = Vec::new();
        for _ in 0..4 {
            events.push(rig.publish(some_event()).await);
            rig.advance(MILLISECOND).await;
        }
        hook.answer([200]);

        hook.replay(window(start + MILLISECOND, start + 2 * MILLISECOND)).await;

        assert_eq!(hook.accepted_ids(), events[1..=2]);
    }

    async fn it_selects_by_the_time_of_an_attempt_not_of_the_event(rig: &Rig) {
        let hook = rig.hook([500]).await;
        let event = rig.emit().await;
        rig.drain().await;
        let third = hook.received()[2].at;
        hook.answer([200]);

        let between = hook.replay(window(third + SECOND, third + MINUTE)).await;
        let on_it = hook.replay(window(third, third)).await;

        assert_eq!([&between["queued"], &on_it["queued"]], [0, 1]);
        assert_eq!(hook.accepted_ids(), [event]);
    }

    async fn only_dead_letters_reach_further_back_than_attempts_are_retained(rig: &Rig) {
        rig.turn_retries_off(json!({"failed_retention_days": 365})).await;
        let (hook, start) = (rig.hook([500]).await, rig.now());
        let expired = rig.emit().await;
        rig.advance(HOUR).await;
        let retained = rig.emit().await;
        hook.answer([200]);
        rig.advance(rig.preset.attempt_retention_days * DAY - MINUTE).await;

        hook.replay(json!({"since": start.to_string(), "include_unattempted": false})).await;
        assert_eq!(hook.accepted_ids(), [&*retained]);
        hook.replay(json!({"since": start.to_string()})).await;
        assert_eq!(hook.accepted_ids(), [expired, retained]);
    }

    async fn it_selects_what_a_pause_ended_in_the_window(rig: &Rig) {
        let hook = rig.hook([Answer::status(500).retry_after(600), Answer::status(200)]).await;
        let attempted = rig.emit().await;
        let since = rig.now().to_string();
        hook.pause().await;
        let unattempted = rig.emit().await;
        rig.drain().await;
        hook.resume().await;

        hook.replay(json!({"since": since, "include_unattempted": false})).await;
        assert!(hook.accepted_ids().is_empty());
        hook.replay(json!({"since": since})).await;
        assert_eq!(hook.accepted_ids(), [attempted, unattempted]);
    }

    async fn it_skips_what_was_delivered_inside_the_window_or_after_it(rig: &Rig) {
        let hook = rig.hook([500, 200]).await;
        rig.emit().await;
        let before_the_retry = rig.now();
        rig.drain().await;

        for options in [json!({}), json!({"until": before_the_retry.to_string()})] {
            assert_has(&hook.replay(options).await, json!({"queued": 0, "skipped": 1}));
        }
        assert_eq!(hook.received().len(), 2);
    }

    async fn it_skips_what_already_awaits_a_replay_attempt(rig: &Rig) {
        let hook = failing(rig).await;
        rig.emit().await;
        hook.answer([Answer::status(500).after(3 * SECOND)]);
        hook.post("/replay", json!({})).await.expect(202);
        rig.advance(SECOND).await;

        assert_has(&hook.replay(json!({})).await, json!({"queued": 0, "skipped": 1}));
        assert_eq!(hook.received().len(), 2);
        assert_has(&hook.replay(json!({})).await, json!({"queued": 1, "skipped": 0}));
    }

    async fn an_event_gets_one_attempt_however_many_failed(rig: &Rig) {
        let (hook, since) = (rig.hook([500]).await, rig.now().to_string());
        rig.emit().await;
        rig.drain().await;

        let record = hook.replay(json!({"since": since})).await;
        rig.drain().await;

        assert_has(&record, json!({"queued": 1, "skipped": 0}));
        assert_eq!(hook.received().len(), rig.preset.attempts_allowed() + 1);
    }

    async fn a_failed_attempt_changes_neither_status_budget_schedule_nor_settled_at(rig: &Rig) {
        let hook = failing(rig).await;
        let dead = rig.emit().await;
        rig.set_policy(json!({"retry_delays_seconds": [600]})).await;
        let retrying = rig.emit().await;
        let before = [hook.delivery(&dead).await, hook.delivery(&retrying).await];
        hook.answer([Answer::status(429).retry_after(7_200)]);

        hook.replay(json!({})).await;

        for (event, before) in [dead, retrying].iter().zip(before) {
            let after = hook.delivery(event).await;
            for field in
                ["status", "attempts_used", "attempts_allowed", "next_attempt_at", "settled_at"]
            {
                assert_eq!(after[field], before[field], "{field}");
            }
            assert_eq!(after["attempts_total"], 2);
        }
        rig.advance(15 * MINUTE).await;
        assert_eq!(hook.received().len(), 5);
    }

    async fn a_successful_attempt_ends_the_retries(rig: &Rig) {
        let hook = rig.hook([500, 200]).await;
        rig.emit().await;

        hook.replay(json!({})).await;
        rig.drain().await;

        assert_eq!(hook.received().len(), 2);
    }

    async fn on_a_paused_endpoint_it_sends_nothing_and_says_why(rig: &Rig) {
        let hook = rig.hook([200]).await;
        hook.pause().await;
        rig.emit().await;

        let record = hook.replay(json!({})).await;
        hook.resume().await;
        rig.drain().await;

        assert_has(
            &record,
            json!({"status": "finished", "queued": 0, "reason": "endpoint_paused"}),
        );
        assert_eq!(hook.received(), []);
    }

    async fn it_sends_nothing_to_another_endpoint_or_organization(rig: &Rig) {
        let other = rig.neighbour("other").await;
        let (hook, sibling, strange) =
            (failing(rig).await, failing(rig).await, failing(&other).await);
        rig.emit().await;
        other.emit().await;

        hook.replay(json!({})).await;

        assert_eq!([hook, sibling, strange].map(|hook| hook.received().len()), [2, 1, 1]);
    }
);
