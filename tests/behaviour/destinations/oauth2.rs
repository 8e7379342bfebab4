//! Tokens: when one is fetched, kept and replaced, and what it costs when there is none.

use hookferry_tests::fakes::TokenCounts;

use crate::rig::*;

const RECEIVER: &str = "https://guarded.example.com/";
const TOKEN_URL: &str = "https://login.example.com/token";

/// Its tokens are said to last an hour.
async fn guarded(rig: &Rig, revoked_after: std::time::Duration, settings: Value) -> Hook {
    rig.tokens.set_latency(20 * MILLISECOND);
    let oauth2 = rig.tokens.guard(RECEIVER, HOUR, revoked_after);
    rig.hook_with(merged(json!({"url": RECEIVER, "oauth2": oauth2}), settings)).await
}

/// Its token server gives these answers.
async fn scripted(rig: &Rig, answers: impl IntoIterator<Item = Answer>) -> Hook {
    rig.receivers.script(TOKEN_URL, answers);
    let oauth2 = json!({"token_url": TOKEN_URL, "client_id": "id", "client_secret": "s3cret"});
    rig.hook_with(json!({"oauth2": oauth2})).await
}

fn token(name: &str) -> Answer {
    Answer::status(200).body(None, json!({"access_token": name}).to_string())
}

/// Tokens are kept for each process.
async fn in_one_process() -> Rig {
    Rig::start(&STANDARD, Options { deployment: Deployment::SingleProcess, ..Options::default() })
        .await
}

#[tokio::test(start_paused = true)]
async fn two_hundred_attempts_share_one_token_until_shortly_before_it_expires() {
    let rig = in_one_process().await;
    let hook = guarded(&rig, DAY, json!({})).await;
    let events = rig.emit_many(200).await;
    assert_eq!(hook.accepted_ids(), events);
    for (wait, issued) in [(58 * MINUTE, 1), (MINUTE, 2)] {
        rig.advance(wait).await;
        rig.emit().await;
        assert_eq!(rig.tokens.counts(), TokenCounts { issued, revoked: 0, unfit: 0 });
    }
    assert_eq!(rig.rows_mentioning("bearer-token"), [""; 0]);
    assert_eq!(rig.rows_mentioning("open sesame").len(), 1);
}

#[tokio::test(start_paused = true)]
async fn attempts_that_find_their_token_revoked_share_a_new_one_and_do_not_fail() {
    let rig = in_one_process().await;
    let hook = guarded(&rig, MINUTE, json!({})).await;
    rig.emit().await;
    rig.advance(MINUTE).await;
    rig.emit_many(20).await;
    assert_eq!(rig.tokens.counts(), TokenCounts { issued: 2, revoked: 20, unfit: 0 });
    assert_eq!(column(&hook.list("/attempts").await, "status"), ["delivered"; 21]);
}

#[tokio::test(start_paused = true)]
async fn only_a_kept_token_is_replaced_and_only_once_within_the_one_timeout() {
    let rig = in_one_process().await;
    rig.turn_retries_off(json!({"timeout_seconds": 10})).await;
    let hook = scripted(&rig, ["first", "second", "third"].map(|it| token(it).after(SECOND))).await;
    hook.answer([Answer::status(401).body(None, "first is no good").after(3 * SECOND)]);
    let event = rig.emit().await;
    assert_eq!(hook.delivery(&event).await["attempts"][0]["response_body"], "******** is no good");
    rig.emit().await;

    let received = hook.received();
    let seen =
        received.iter().map(|it| (it.header("authorization").unwrap(), it.timeout.as_secs()));
    assert!(seen.eq([("Bearer first", 9), ("Bearer first", 10), ("Bearer second", 6)]));
}

#[tokio::test(start_paused = true)]
async fn a_token_server_that_hangs_is_asked_once_and_fails_all_who_waited() {
    let rig = in_one_process().await;
    rig.turn_retries_off(json!({})).await;
    let hook = scripted(&rig, [Answer::hang()]).await;
    rig.emit_many(20).await;
    assert_eq!((rig.receivers.at(TOKEN_URL).len(), hook.received().len()), (1, 0));
    assert_eq!(column(&hook.list("/attempts").await, "failure_reason"), ["authentication"; 20]);
}

under_the_default_preset! {
    async fn no_token_is_a_failed_attempt_that_is_retried(rig: &Rig) {
        let refusal = Answer::status(401).body(None, r#"{"error":"invalid_client"}"#);
        let hook = scripted(rig, [refusal, token("granted")]).await;
        let event = rig.emit().await;
        let attempt = hook.delivery(&event).await["attempts"][0].take();
        assert_eq!(attempt["failure_reason"], "authentication");
        assert_eq!(attempt["response_body"], "the token server answered HTTP 401: invalid_client");
        assert_eq!(hook.read().await["consecutive_failures"], 1);
        rig.drain().await;
        assert_eq!(hook.accepted_ids(), [event]);
    }

    async fn a_token_is_not_used_after_its_settings_change(rig: &Rig) {
        let hook = scripted(rig, [token("old")]).await;
        rig.emit_many(4).await;
        rig.receivers.script(TOKEN_URL, [token("new")]);
        let oauth2 = merged(hook.read().await["oauth2"].take(), json!({"scopes": ["write"]}));
        hook.edit(json!({"oauth2": oauth2})).await;
        rig.emit().await;
        assert_eq!(hook.last_request().header("authorization"), Some("Bearer new"));

        hook.edit(json!({"oauth2": null})).await;
        rig.emit().await;
        assert_eq!(hook.last_request().header("authorization"), None);
    }

    async fn streams_and_direct_tests_carry_tokens_too(rig: &Rig) {
        for mode in [json!({"mode": "ordered"}), json!({"mode": "batched", "max_wait_seconds": 0})] {
            let hook = guarded(rig, DAY, json!({"delivery": mode})).await;
            let event = rig.emit().await;
            assert_eq!(hook.delivery(&event).await["status"], "delivered");
            assert_eq!(hook.post("/test", json!({})).await.expect(200)["status"], "delivered");
        }
        assert_eq!(rig.tokens.counts().unfit, 0);
    }
}

under_the_default_preset!(
    async fn requests_that_waited_for_one_token_keep_to_the_rate_limit(rig: &Rig) {
        let hook = guarded(rig, HOUR, json!({"rate_limit_per_second": 2})).await;
        rig.tokens.set_latency(3 * SECOND);
        let events = rig.publish_many(12).await;
        rig.drain().await;

        let received = hook.received();
        assert_eq!((hook.accepted_ids(), received.len()), (events, 12));
        assert!(
            received
                .chunk_by(|a, b| a.at.seconds() == b.at.seconds())
                .all(|second| second.len() <= 2)
        );
    }
);
