use hookferry_domain::endpoint::{Document, Filter};

use crate::raw;

const ENVELOPE: &str = r#"{"type":"order.paid","timestamp":"2026-01-01T00:00:00Z","data": {
    "region": "e\u0075", "total": 100.0, "id": 12345678901234567890123, "huge": 1e999, "none": null,
    "items": [{"sku": "a-1"}], "a/b~": true, "odd": "\ud800" }}"#;

fn matches(conditions: &str) -> bool {
    Filter::parse(&raw(conditions)).unwrap().matches(&Document::new(ENVELOPE))
}

#[test]
fn conditions_that_hold() {
    for conditions in [
        "{}",
        r#"{"/data/region":"eu","/data/total":{"gte":100,"lt":100.5}}"#,
        r#"{"/data/total":100}"#,
        r#"{"/data/id":12345678901234567890123}"#,
        r#"{"/data/huge":{"gt":1e300}}"#,
        r#"{"/data/none":null,"/data/absent":{"exists":false},"/data/items":{"exists":true}}"#,
        r#"{"/data/items/0/sku":{"prefix":"a-","in":[1,"a-1"]}}"#,
        r#"{"/data/a~1b~0":true}"#,
        r#"{"/type":{"prefix":"order."},"/timestamp":{"gt":"2025"}}"#,
    ] {
        assert!(matches(conditions), "{conditions}");
    }
}

#[test]
fn conditions_that_do_not_hold() {
    for conditions in [
        r#"{"/data/region":"eu","/data/total":{"gt":100}}"#,
        r#"{"/data/total":"100"}"#,
        r#"{"/data/region":{"lt":5}}"#,
        r#"{"/data/id":12345678901234567890124}"#,
        r#"{"/data/absent":null}"#,
        r#"{"/data/none":{"exists":false}}"#,
        r#"{"/data/items/00/sku":"a-1"}"#,
        r#"{"/data/region/0":{"exists":true}}"#,
    ] {
        assert!(!matches(conditions), "{conditions}");
    }
}

#[test]
fn a_bad_filter_names_the_part_that_is_wrong() {
    for (conditions, param) in [
        ("[]", "match"),
        (r#"{"data/x":1}"#, "match.data/x"),
        (r#"{"/region":"eu"}"#, "match./region"),
        (r#"{"/data/a~2":1}"#, "match./data/a~2"),
        (r#"{"/data/x":[1]}"#, "match./data/x"),
        (r#"{"/data/x":{}}"#, "match./data/x"),
        (r#"{"/data/x":{"like":"a"}}"#, "match./data/x.like"),
        (r#"{"/data/x":{"in":[[1]]}}"#, "match./data/x.in"),
        (r#"{"/data/x":{"gt":true}}"#, "match./data/x.gt"),
        (r#"{"/data/x":{"exists":1}}"#, "match./data/x.exists"),
    ] {
        assert_eq!(Filter::parse(&raw(conditions)).unwrap_err().param, param, "{conditions}");
    }
}
