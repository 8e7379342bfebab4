use hookferry_domain::endpoint::{Document, Filter};

use crate::raw;

const ENVELOPE: &str = r#"{"type":"order.paid","timestamp":"2026-01-01T00:00:00Z","data": {
    "region": "e\u0075", "total": 100.0, "id": 12345678901234567890123, "huge": 1e999, "none": null,
    "items": [{"sku": "a-1"}], "a/b~": true, "odd": "cut\ud800", "cut\ud83d": 1,
    "tags": ["eu", 7.0, null, ["inner"]], "at": "2026-01-01T00:00:00.5Z" }}"#;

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
        r#"{"/data/tags":{"contains":"e\u0075"}}"#,
        r#"{"/data/tags":{"contains":7}}"#,
        r#"{"/data/tags":{"contains":null}}"#,
        r#"{"/data/odd":{"prefix":"cut"}}"#,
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
        r#"{"/data/tags":{"contains":"7"}}"#,
        r#"{"/data/tags":{"contains":"inner"}}"#,
        r#"{"/data/region":{"contains":"eu"}}"#,
        r#"{"/data/absent":{"contains":null}}"#,
        r#"{"/data/at":"2026-01-01T00:00:00.50Z"}"#,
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
        (r#"{"/data/x":{"contains":[1]}}"#, "match./data/x.contains"),
        (r#"{"/data/x":{"gt":1},"/type":"a","/data/x":{"lt":9}}"#, "match./data/x"),
        (r#"{"/data/x":1,"\/data\/x":1}"#, "match./data/x"),
        (r#"{"/data/x":{"contains":1,"contains":2}}"#, "match./data/x.contains"),
    ] {
        assert_eq!(Filter::parse(&raw(conditions)).unwrap_err().param, param, "{conditions}");
    }
}

#[test]
fn the_timestamp_compares_as_an_instant() {
    let event = Document::new(r#"{"timestamp":"2026-01-01T00:00:00.500Z"}"#);
    for (condition, holds) in [
        (r#"{"gte":"2026-01-01T00:00:00Z"}"#, true),
        (r#"{"lt":"2026-01-01T00:00:00Z"}"#, false),
        (r#"{"gt":"2026-01-01T01:00:00+02:00"}"#, true),
        (r#"{"gt":"2025-12-31T23:00:00-02:00"}"#, false),
        (r#"{"lt":"2026-01-01T00:00:00.5000000001Z"}"#, true),
        (r#"{"gt":"2026-01-01T00:00:00.5Z"}"#, false),
        (r#""2026-01-01T01:00:00.5+01:00""#, true),
        (r#"{"in":["2026-01-01t00:00:00.50z"]}"#, true),
        (r#"{"gte":"2026-01-01","lt":"2026-01-02","prefix":"2026-01"}"#, true),
    ] {
        let filter = Filter::parse(&raw(&format!(r#"{{"/timestamp":{condition}}}"#))).unwrap();
        assert_eq!(filter.matches(&event), holds, "{condition}");
    }
}

#[test]
fn a_stored_filter_that_repeats_a_pointer_loads_and_keeps_its_meaning() {
    let stored = r#"{"/data/region":"us","/data/region":"eu"}"#;
    let filter: Filter = serde_json::from_str(stored).unwrap();
    assert!(filter.matches(&Document::new(ENVELOPE)));
    assert_eq!(serde_json::to_string(&filter).unwrap(), stored);
}
