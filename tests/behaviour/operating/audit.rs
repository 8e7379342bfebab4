//! Who changed what.

use crate::rig::*;

under_the_default_preset!(
    async fn an_entry_names_its_actor_its_request_and_what_changed(rig: &Rig) {
        let hook = rig.hook([200]).await;
        let link = rig.api.post("/v1/portal-links", json!({"actor": "user 17"})).await.expect(201);
        let changes = json!({"url": "https://user:hush@new.example.com/", "headers": {"X-Key": "hush"}, "description": "new"});
        let answer = rig.with_key(&text(&link["token"])).patch(&hook.path(""), changes).await;

        let entries =
            rig.list(&format!("/v1/audit?action=webhook.updated&target_id={}", hook.id)).await;
        assert_eq!(entries.len(), 1);
        assert_has(
            &entries[0],
            json!({
                "organization_id": "acme", "request_id": answer.header("x-request-id").unwrap(),
                "actor": {"kind": "portal_link", "id": link["id"], "name": "user 17"},
                "changes": {"url": {"old": hook.url}, "description": {"old": null, "new": "new"}},
            }),
        );
        assert!(entries[0]["changes"]["headers"].is_object());
        assert!(!entries[0].to_string().contains("hush"));
        assert!(
            rig.neighbour("globex").await.list("/v1/audit?action=webhook.updated").await.is_empty()
        );
    }

    async fn an_automatic_pause_is_the_systems_and_traffic_leaves_no_entry(rig: &Rig) {
        rig.turn_retries_off(json!({"pause_after_failures": 2})).await;
        rig.hook([500]).await;
        let before = rig.list("/v1/audit").await.len();

        rig.emit_many(3).await;
        rig.drain().await;

        let entries = rig.list("/v1/audit").await;
        assert_eq!(entries.len(), before + 1);
        assert_has(
            &entries[0],
            json!({"action": "webhook.paused", "actor": {"kind": "system"}, "request_id": null}),
        );
    }

    async fn the_operators_copy_outlasts_the_organization_and_lasts_400_days(rig: &Rig) {
        rig.hook([200]).await;
        rig.delete(&rig.path()).await.expect(202);
        rig.advance(399 * DAY).await;
        rig.sweep();

        let path = "/v1/operator/audit?action=webhook.created";
        assert_eq!(column(&read_list(rig, path).await, "organization_id"), ["acme"]);
        rig.advance(DAY).await;
        assert!(read_list(rig, path).await.is_empty());
    }
);
