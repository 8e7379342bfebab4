//! Keys that expire, and portal links that are revoked together.

use crate::rig::*;

under_the_default_preset!(
    async fn a_key_shows_the_hour_of_its_last_use_and_ends_on_time(rig: &Rig) {
        let expires_at = rig.now() + DAY;
        let key = rig
            .api
            .post("/v1/api-keys", json!({"expires_at": expires_at.to_string()}))
            .await
            .expect(201);
        let client = rig.with_key(&text(&key["key"]));
        assert_eq!(rig.list("/v1/api-keys").await[0]["last_used_at"], Value::Null);

        rig.advance_to(expires_at - MILLISECOND).await;
        assert_eq!(client.get("/v1/me").await.expect(200)["portal_link"], false);
        let used = time(&rig.list("/v1/api-keys").await[0]["last_used_at"]);
        assert!(used.seconds() % 3_600 == 0 && rig.now().since(used) < HOUR);
        rig.advance(MILLISECOND).await;
        client.get("/v1/me").await.expect(401);
    }

    async fn revoking_all_links_spares_keys_neighbours_and_later_links(rig: &Rig) {
        let other = rig.neighbour("globex").await;
        let link = async |rig: &Rig| {
            text(&rig.api.post("/v1/portal-links", "").await.expect(201)["token"])
        };
        let key = text(&rig.api.post("/v1/api-keys", "").await.expect(201)["key"]);
        let (first, second, theirs) = (link(rig).await, link(rig).await, link(&other).await);
        assert_eq!(rig.list("/v1/portal-links").await.len(), 2);

        rig.api.delete("/v1/portal-links").await.expect(204);
        let later = link(rig).await;

        for (token, status) in
            [(first, 401), (second, 401), (key, 200), (theirs, 200), (later, 200)]
        {
            rig.with_key(&token).get("/v1/me").await.expect(status);
        }
        assert_eq!(rig.list("/v1/portal-links").await.len(), 1);
    }
);
