//! Documents whose schemas refer anywhere. `PROPTEST_CASES` makes the run longer.

use proptest::collection::btree_map;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

const KEYS: &[&str] = &[
    "$ref",
    "$id",
    "items",
    "properties",
    "allOf",
    "definitions",
    "nullable",
    "type",
    "enum",
    "minimum",
    "exclusiveMinimum",
    "example",
    "a",
];
const TEXTS: &[&str] = &[
    "#",
    "#/",
    "#/components/schemas/a",
    "#/components/schemas/a/items",
    "#/components/schemas/b%20c",
    "#/components/schemas",
    "#/definitions/a",
    "#/webhooks/a.b/post/requestBody/content/application~1json/schema",
    "#/%ff",
    "other.json#/a",
    "object",
];

fn schema() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        4 => select(TEXTS).prop_map(|to| json!({"$ref": to})),
        1 => select(TEXTS).prop_map(Value::from),
        1 => select(vec![json!(null), json!(true), json!(1), json!({})]),
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            4 => btree_map(select(KEYS), inner.clone(), 0..4).prop_map(|it| json!(it)),
            1 => prop::collection::vec(inner, 0..3).prop_map(Value::from),
        ]
    })
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_schema_that_was_read_needs_no_other_part_of_its_document(
        version in select(&["3.0.3", "3.1.0"][..]), root in schema(), a in schema(), b in schema(),
    ) {
        let document = |root: &Value, schemas: Value| json!({
            "openapi": version,
            "webhooks": {"a.b": {"post": {"requestBody": {"content": {"application/json": {"schema": root}}}}}},
            "components": {"schemas": schemas},
        });
        let read = |document: Value| hookferry_openapi::read(&document).unwrap().next().unwrap();
        match read(document(&root, json!({"a": a, "b c": b}))) {
            Ok(reading) => {
                let Some(Value::Object(mut schema)) = reading.webhook.schema else { return Ok(()) };
                // Otherwise a lone reference would be followed. One to another file is the catalogue's to refuse.
                schema.insert("title".to_owned(), "alone".into());
                let alone = read(document(&schema.into(), json!({})));
                prop_assert_eq!(alone.err().map(|invalid| invalid.to_string()), None);
            }
            Err(invalid) => prop_assert_eq!(invalid.param, "a.b"),
        }
    }
}
