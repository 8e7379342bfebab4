//! Catalogued event types and their schemas.

use hookferry_tests::world::Response;

use crate::rig::*;

const PATH: &str = "/v1/event-types/order.created";

fn order_schema() -> Value {
    let line = json!({"type": "object", "properties": {"quantity": {"type": "integer"}}});
    json!({
        "type": "object",
        "properties": {"lines": {"type": "array", "items": {"$ref": "#/$defs/line"}}},
        "$defs": {"line": line},
    })
}

async fn catalogue(rig: &Rig, schema: Value) -> Response {
    rig.put(PATH, json!({"schema": schema})).await
}

async fn publish(client: &Client, data: Value) -> Response {
    client.post("/v1/events", json!({"type": "order.created", "data": data})).await
}

under_the_default_preset!(
    async fn the_operator_writes_the_catalogue_and_every_key_reads_it(rig: &Rig) {
        let entry =
            json!({"description": "An order", "schema": order_schema(), "example": {"lines": []}});
        let key = rig.api.post("/v1/api-keys", "").await.expect(201);
        let owner = rig.with_key(&text(&key["key"]));

        owner.put(PATH, &entry).await.expect(403);
        let stored = rig.put(PATH, &entry).await.expect(200);
        rig.put("/v1/event-types/shop/order:paid", "").await.expect(200);

        assert_has(&stored, entry);
        assert_eq!(owner.get(PATH).await.expect(200), stored);
        let listed = sorted(column(&read_list(&owner, "/v1/event-types").await, "type"));
        assert_eq!(listed, ["order.created", "shop/order:paid"]);
    }

    async fn a_publish_that_breaks_the_schema_gets_422_naming_the_path(rig: &Rig) {
        catalogue(rig, order_schema()).await.expect(200);
        let broken = json!({"lines": [{"quantity": 1}, {"quantity": "private"}]});
        let producer = rig.api.with_idempotency_key("k");

        let message =
            assert_invalid(publish(&producer, broken.clone()).await, "data/lines/1/quantity");
        assert!(!message.contains("private"), "{message}");
        assert!(rig.list("/v1/events").await.is_empty());

        publish(&producer, json!({"lines": []})).await.expect(202);
        let batch = [
            json!({"type": "order.created", "data": broken}),
            json!({"type": "other", "data": broken}),
        ];
        let answer = rig.api.post("/v1/events/batch", json!({"events": batch})).await.expect(202);
        assert_eq!(answer["data"][0]["error"]["param"], "data/lines/1/quantity");
        assert_eq!(rig.list("/v1/events").await.len(), 2);
    }

    async fn a_repeat_of_an_accepted_event_is_not_refused_by_a_newer_schema(rig: &Rig) {
        let producer = rig.api.with_idempotency_key("k");
        let first = publish(&producer, json!(1)).await.expect(202);

        catalogue(rig, order_schema()).await.expect(200);

        assert_eq!(publish(&producer, json!(1)).await.expect(202), first);
    }

    async fn an_unusable_schema_or_example_is_refused(rig: &Rig) {
        assert_invalid(catalogue(rig, json!({"type": "thing"})).await, "schema/type");
        let entry = json!({"schema": order_schema(), "example": {"lines": 1}});
        assert_invalid(rig.put(PATH, entry).await, "example/lines");
        rig.get(PATH).await.expect(404);
    }

    async fn a_remote_reference_is_refused_and_not_fetched(rig: &Rig) {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{}").unwrap();

        for address in [
            format!("http://{}/schema.json", listener.local_addr().unwrap()),
            format!("file://{}", file.path().display()),
        ] {
            for keyword in ["$ref", "$dynamicRef", "$schema"] {
                let refusal = catalogue(rig, json!({keyword: address})).await.expect(422);
                assert!(text(&refusal["error"]["param"]).starts_with("schema"), "{refusal}");
            }
        }

        assert_eq!(listener.accept().unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
    }

    async fn a_recursive_schema_is_followed_to_the_deepest_data(rig: &Rig) {
        catalogue(rig, json!({"type": "array", "items": {"$ref": "#"}})).await.expect(200);
        let nested = |core| (0..99).fold(core, |inner, _| json!([inner]));

        publish(&rig.api, nested(json!([]))).await.expect(202);
        assert_invalid(
            publish(&rig.api, nested(json!(1))).await,
            &format!("data{}", "/0".repeat(99)),
        );
    }

    async fn a_schema_that_refers_only_to_itself_does_not_stop_publishing(rig: &Rig) {
        let each_other = json!({"a": {"$ref": "#/$defs/b"}, "b": {"$ref": "#/$defs/a"}});
        for circle in [
            json!({"$ref": "#"}),
            json!({"allOf": [{"$ref": "#"}]}),
            json!({"$defs": each_other, "$ref": "#/$defs/a"}),
            json!({"anyOf": [{"$ref": "#"}], "unevaluatedProperties": false}),
        ] {
            catalogue(rig, circle).await.expect(200);
            publish(&rig.api, json!({})).await.expect(202);
        }
    }
);
