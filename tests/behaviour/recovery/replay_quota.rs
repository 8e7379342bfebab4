//! How many replays an organization gets in a day.

use crate::rig::*;

under_each_preset!(
    async fn the_preset_sets_the_quota_for_all_of_an_organizations_endpoints(rig: &Rig) {
        let hooks = [rig.hook([200]).await, rig.hook([200]).await];

        let mut accepted = 0;
        for hook in hooks.iter().cycle().take(25) {
            accepted += usize::from(hook.post("/replay", json!({})).await.status == 202);
        }

        assert_eq!(accepted, rig.preset.replays_per_day.unwrap_or(25));
        let strange = rig.neighbour("other").await.hook([200]).await;
        strange.post("/replay", json!({})).await.expect(202);
    }

    async fn it_starts_again_at_utc_midnight(rig: &Rig) {
        rig.set_policy(json!({"replays_per_day": 1})).await;
        let hook = rig.hook([200]).await;
        hook.replay(json!({})).await;
        rig.advance_to(time(&json!("2030-01-01T23:59:30Z"))).await;

        let refused = hook.post("/replay", json!({})).await;
        assert_eq!(refused.header("retry-after"), Some("30"));
        let error = json!({"code": "E06010", "name": "WebhookReplayQuotaExceeded"});
        assert_has(&refused.expect(429)["error"], error);

        rig.advance(30 * SECOND).await;
        hook.replay(json!({})).await;
        assert_eq!(hook.list("/replays").await.len(), 2);
    }

    async fn concurrent_requests_do_not_exceed_it(rig: &Rig) {
        rig.set_policy(json!({"replays_per_day": 3})).await;
        let hook = rig.hook([200]).await;
        rig.intercept(|_, _| Fate::Lag(MILLISECOND, MILLISECOND));

        let requests = (0..10).map(|_| hook.post("/replay", json!({})));
        let answers = futures::future::join_all(requests).await;
        rig.drain().await;

        let accepted = answers.iter().filter(|answer| answer.status == 202);
        let accepted = sorted(accepted.map(|answer| text(&answer.json["id"])));
        assert_eq!(accepted.len(), 3);
        assert_eq!(sorted(column(&hook.list("/replays").await, "id")), accepted);
    }

    async fn a_bad_window_gets_a_422_that_says_why_and_uses_none(rig: &Rig) {
        rig.set_policy(json!({"replays_per_day": 1})).await;
        let hook = rig.hook([200]).await;

        for (window, param, why) in [
            (
                json!({"since": "2030-01-01T02:00:00Z", "until": "2030-01-01T01:00:00Z"}),
                "since",
                "after until",
            ),
            (json!({"since": "2031-01-01T00:00:00Z"}), "since", "at most now"),
            (json!({"until": "2029-01-01T00:00:00Z"}), "since", "24 hours ago"),
            (json!({"since": "2030-01-01T02:00:00"}), "since", "no offset"),
            (json!({"until": "2030-01-01"}), "until", "no offset"),
        ] {
            let message = assert_invalid(hook.post("/replay", window).await, param);
            assert!(message.contains(why), "{message}");
        }

        hook.replay(json!({})).await;
        assert_eq!(hook.list("/replays").await.len(), 1);
    }
);
