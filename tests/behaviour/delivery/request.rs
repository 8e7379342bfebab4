//! What a receiver gets.

use base64::prelude::{BASE64_STANDARD, Engine};
use hookferry_receiver::Verifier;

use crate::rig::*;

const DATA: &str = r#"{"z":1, "a":1.10,"n":12345678901234567890123,"s":"\u00e9🙂"}"#;

under_each_preset!(
    async fn data_arrives_byte_for_byte_on_a_first_attempt_a_retry_and_a_replay(rig: &Rig) {
        let hook = rig.hook([500]).await;
        let start = r#"{"type":"a.b","timestamp":"2029-05-06T07:08:09.120Z","data":"#;
        let body = format!("{start}{DATA}}}");

        let event = rig.publish(&body).await;
        rig.advance(2 * MINUTE).await;
        hook.replay(json!({})).await;

        assert_eq!(hook.received().len(), 3);
        for request in hook.received() {
            assert_eq!((request.id(), &request.body), (&*event, &body));
            assert!(is_signed_with(&request, &hook.secret));
        }
        assert_eq!(hook.delivery(&event).await["payload"], body);
    }

    async fn a_late_retry_has_the_same_id_and_a_fresh_signature(rig: &Rig) {
        let hook = rig.hook([500, 500, 500, 200]).await;

        let event = rig.emit().await;
        rig.drain().await;

        let last = hook.last_request();
        assert!(last.at.since(hook.received()[0].at) > 5 * MINUTE);
        assert_eq!(last.id(), event);
        assert_eq!(last.header("webhook-timestamp"), Some(&*last.at.seconds().to_string()));
        assert!(is_signed_with(&last, &hook.secret));
    }

    async fn svix_headers_are_added_only_where_a_policy_says_so(rig: &Rig) {
        let plain = rig.hook([200]).await;
        let svix = rig.hook_with(json!({"policy": {"svix_headers": true}})).await;

        rig.emit().await;

        let (plain, svix) = (plain.last_request(), svix.last_request());
        for name in ["id", "timestamp", "signature"] {
            let standard = svix.header(&format!("webhook-{name}")).unwrap();
            assert_eq!(svix.header(&format!("svix-{name}")), Some(standard));
            assert_eq!(plain.header(&format!("svix-{name}")), None);
        }
    }
);

under_the_default_preset!(
    async fn a_request_is_json_and_names_its_sender(rig: &Rig) {
        let hook = rig.hook([200]).await;

        rig.emit().await;

        let (request, agent) =
            (hook.last_request(), concat!("Hookferry/", env!("CARGO_PKG_VERSION")));
        assert_eq!(request.header("content-type"), Some("application/json"));
        assert_eq!(request.header("user-agent"), Some(agent));
        let body: Value = serde_json::from_str(&request.body).unwrap();
        assert_eq!(body, merged(some_event(), json!({"timestamp": request.at.to_string()})));
    }

    async fn the_timestamp_is_in_utc_with_its_fraction_as_given(rig: &Rig) {
        let hook = rig.hook([200]).await;
        for (given, sent) in [
            ("2029-01-01T01:30:00.123456700+02:00", "2028-12-31T23:30:00.123456700Z"),
            ("2029-01-01T00:00:00-00:30", "2029-01-01T00:30:00Z"),
        ] {
            rig.publish(json!({"type": "a", "data": 1, "timestamp": given})).await;
            rig.settle().await;

            let expected = format!(r#"{{"type":"a","timestamp":"{sent}","data":1}}"#);
            assert_eq!(hook.last_request().body, expected);
        }
    }

    async fn without_an_envelope_data_is_the_whole_body(rig: &Rig) {
        let hook = rig.hook([200]).await;

        rig.publish(format!(r#"{{"type":"a","envelope":false,"data": {DATA} }}"#)).await;
        rig.settle().await;

        assert_eq!(hook.last_request().body, DATA);
        assert!(is_signed_with(&hook.last_request(), &hook.secret));
    }

    async fn userinfo_is_sent_as_basic_authentication_and_never_shown(rig: &Rig) {
        let target = "https://example.com/a/?sp=%2Fx";
        rig.receivers.script(target, [500]);
        let hook = rig.hook_with(json!({"url": "https://u:p%40ss@example.com/a/?sp=%2Fx"})).await;

        let shown = hook.read().await;
        assert_eq!(hook.edit(json!({"url": shown["url"]})).await, shown);
        rig.emit().await;

        let credentials = BASE64_STANDARD.encode("u:p@ss");
        let request = rig.receivers.at(target).remove(0);
        assert_eq!(request.header("authorization"), Some(&*format!("Basic {credentials}")));
        let everything =
            format!("{shown} {} {:?}", hook.get("/attempts").await.text, rig.emails()[0]);
        for password in ["p%40ss", "p@ss", &credentials] {
            assert!(!everything.contains(password), "{everything}");
        }
    }

    async fn custom_headers_are_sent_and_their_values_never_shown(rig: &Rig) {
        let hook = rig.hook_with(json!({"headers": {"AUTHORIZATION": "Bearer s3cret"}})).await;

        let shown = hook.read().await["headers"].take();
        assert_eq!(shown, json!({"AUTHORIZATION": "********"}));
        hook.edit(json!({"headers": merged(shown, json!({"X-Team": "blue"}))})).await;
        rig.emit().await;

        assert_eq!(hook.last_request().header("authorization"), Some("Bearer s3cret"));
        assert_eq!(hook.last_request().header("x-team"), Some("blue"));
        let logged = &hook.list("/attempts").await[0]["request_headers"];
        assert_has(logged, json!({"authorization": "********", "x-team": "********"}));
    }

    async fn reserved_header_names_are_refused_in_any_case(rig: &Rig) {
        let hook = rig.hook([200]).await;
        for name in ["Webhook-ID", "SVIX-id", "Host", "Content-Length", "Transfer-Encoding", "TE"] {
            let answer = rig.api.patch(&hook.path(""), json!({"headers": {name: "x"}})).await;
            assert_invalid(answer, &format!("headers.{name}"));
        }
    }

    async fn a_secret_that_is_brought_along_signs(rig: &Rig) {
        for (bytes, prefix) in [(24, "whsec_"), (75, "")] {
            let secret = BASE64_STANDARD.encode(vec![0xfb; bytes]);
            let hook = rig.hook_with(json!({"secret": format!("{prefix}{secret}")})).await;

            rig.emit().await;

            assert_eq!(hook.secret, format!("whsec_{secret}"));
            assert!(is_signed_with(&hook.last_request(), &hook.secret));
        }
    }

    async fn an_ed25519_endpoint_sends_two_signatures_that_its_public_key_verifies(rig: &Rig) {
        let hook = rig.hook_with(json!({"signing": "ed25519"})).await;
        let public_key = text(&hook.read().await["public_key"]);
        let verifier = || Verifier::new(&public_key).unwrap();

        rig.emit().await;

        let request = hook.last_request();
        let signatures = request.header("webhook-signature").unwrap().split(' ');
        assert_eq!(signatures.map(|one| &one[..4]).collect::<Vec<_>>(), ["v1a,", "v2a,"]);
        assert!(verifies(&request, &verifier()));
        assert!(verifies(&request, &verifier().with_endpoint_id(&hook.id)));
    }
);
