//! What counts as a success, and what the log keeps of an attempt.

use hookferry_domain::exchange::NoAnswer;

use crate::rig::*;

/// The log's only entry, after one attempt with this answer.
async fn logged(rig: &Rig, answer: Answer) -> Value {
    rig.turn_retries_off(json!({})).await;
    let hook = rig.hook([answer]).await;
    rig.emit().await;
    let mut log = hook.list("/attempts").await;
    assert_eq!((log.len(), hook.received().len()), (1, 1));
    log.remove(0)
}

under_each_preset!(
    async fn any_2xx_within_the_timeout_is_a_success(rig: &Rig) {
        let just_in_time = rig.preset.timeout_seconds * SECOND - MILLISECOND;
        for status in [200, 204, 299] {
            let attempt = logged(rig, Answer::status(status).after(just_in_time)).await;
            assert_has(&attempt, json!({"status": "delivered", "response_status_code": status}));
        }
    }

    async fn every_other_status_fails_and_is_retried(rig: &Rig) {
        for status in [301, 304, 400, 401, 404, 410, 429, 500, 503] {
            let hook = rig.hook([status, 200]).await;

            let event = rig.emit().await;
            rig.drain().await;

            let delivery = hook.delivery(&event).await;
            assert_has(&delivery, json!({"status": "delivered", "attempts_used": 2}));
            let first = &delivery["attempts"][1];
            assert_has(first, json!({"status": "failed", "response_status_code": status}));
        }
    }

    async fn no_answer_is_logged_with_its_reason_and_retried(rig: &Rig) {
        for (answer, reason) in [
            (Answer::hang(), "timeout"),
            (Answer::none(NoAnswer::Dns), "dns"),
            (Answer::none(NoAnswer::Connection), "connection"),
            (Answer::none(NoAnswer::Tls), "tls"),
            (Answer::none(NoAnswer::AddressRefused), "address_refused"),
        ] {
            let hook = rig.hook([answer, Answer::status(200)]).await;

            let event = rig.emit().await;
            rig.drain().await;

            let delivery = hook.delivery(&event).await;
            assert_has(&delivery, json!({"status": "delivered", "attempts_used": 2}));
            let first = &delivery["attempts"][1];
            assert_has(first, json!({"failure_reason": reason, "response_status_code": null}));
        }
    }
);

under_the_default_preset!(
    async fn the_log_keeps_status_duration_url_headers_and_the_start(rig: &Rig) {
        let hook = rig.hook([Answer::status(201).after(1_234 * MILLISECOND)]).await;

        let event = rig.emit().await;

        let request = hook.last_request();
        let expected = json!({
            "event_id": event,
            "event_type": "order.created",
            "trigger": "automatic",
            "url": hook.url,
            "response_status_code": 201,
            "response_duration_ms": 1_234,
            "attempted_at": request.at.to_string(),
            "request_headers": {"webhook-signature": request.header("webhook-signature")},
        });
        assert_has(&hook.list("/attempts").await[0], expected);
    }

    async fn a_response_body_is_kept_only_for_a_failure_that_is_text(rig: &Rig) {
        for (status, declared_as, kept) in [
            (500, None, true),
            (500, Some("Text/HTML; charset=utf-8"), true),
            (400, Some("application/problem+json"), true),
            (400, Some("application/xml"), true),
            (500, Some("application/octet-stream"), false),
            (200, Some("text/plain"), false),
        ] {
            let attempt = logged(rig, Answer::status(status).body(declared_as, "a\0b")).await;
            assert_has(&attempt, json!({"response_body": kept.then_some("a\0b")}));
        }
    }

    async fn a_body_that_is_not_utf8_is_read_with_replacement(rig: &Rig) {
        let gzip = logged(rig, Answer::status(500).body(None, *b"\x1f\x8b\x00\xff")).await;
        assert_eq!(gzip["response_body"], "\u{1f}\u{fffd}\0\u{fffd}");

        let start = "x".repeat(16 * 1024 - 1);
        let cut = logged(rig, Answer::status(500).body(None, format!("{start}é and more"))).await;
        assert_eq!(cut["response_body"], format!("{start}\u{fffd}"));
    }

    async fn before_and_after_exclude_their_own_millisecond(rig: &Rig) {
        let hook = rig.hook([200]).await;
        rig.emit().await;
        let at = hook.last_request().at;

        for (query, found) in [
            (format!("before={at}"), 0),
            (format!("after={at}"), 0),
            (format!("after={}&before={}", at - MILLISECOND, at + MILLISECOND), 1),
        ] {
            assert_eq!(hook.list(&format!("/attempts?{query}")).await.len(), found, "{query}");
        }
    }
);
