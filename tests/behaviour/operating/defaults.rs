//! The operator's default policy and branding.

use crate::rig::*;

const DEFAULTS: &str = "/v1/operator/defaults";

under_the_default_preset!(
    async fn the_policy_lies_under_every_organization_that_names_no_preset(rig: &Rig) {
        let other = rig.neighbour("globex").await;
        other.api.put(&other.path(), json!({"policy": {"timeout_seconds": 9}})).await.expect(200);
        let (own, theirs) = (rig.hook([500]).await, other.hook([500]).await);
        let policy = json!({"retry_delays_seconds": [1], "timeout_seconds": 2});
        rig.put(DEFAULTS, json!({"policy": policy})).await.expect(200);

        rig.emit().await;
        other.emit().await;
        rig.drain().await;

        assert_eq!((own.received().len(), own.last_request().timeout), (8, 5 * SECOND));
        assert_eq!((theirs.received().len(), theirs.last_request().timeout), (2, 9 * SECOND));
    }

    async fn emails_carry_the_branding_as_text(rig: &Rig) {
        let branding =
            json!({"name": "<b>Shop</b>\nBcc: x", "support_url": "https://help.example.com/"});
        rig.put(DEFAULTS, json!({"branding": branding})).await.expect(200);
        rig.hook([500]).await;
        rig.emit_many(10).await;
        rig.advance(5 * MINUTE).await;

        let email = rig.emails().remove(0);
        assert!(email.subject.starts_with("[<b>Shop</b> Bcc: x] "), "{}", email.subject);
        assert!(
            email.html.contains("&lt;b&gt;Shop")
                && email.text.contains("https://help.example.com/")
        );
    }

    async fn branding_that_could_run_or_break_out_is_refused(rig: &Rig) {
        for (field, value) in [
            ("logo_url", "http://example.com/a.png"),
            ("support_url", "javascript:alert(1)"),
            ("accent_color", "red;top:0"),
        ] {
            assert_invalid(
                rig.put(DEFAULTS, json!({"branding": {field: value}})).await,
                &format!("branding.{field}"),
            );
        }
    }

    async fn health_leaves_an_endpoints_tag_alone_and_a_person_does_not(rig: &Rig) {
        rig.turn_retries_off(json!({"pause_after_failures": 2})).await;
        let hook = rig.hook([500]).await;
        let editor = rig.api.with_header("if-match", hook.get("").await.header("etag").unwrap());
        rig.emit_many(3).await;
        rig.drain().await;

        let edited =
            editor.patch(&hook.path(""), json!({"description": "first"})).await.expect(200);
        assert_eq!(edited["status"], "paused");
        editor.patch(&hook.path(""), json!({"description": "second"})).await.expect(412);
        editor.delete(&hook.path("")).await.expect(412);
        assert_eq!(hook.read().await["description"], "first");
    }
);
