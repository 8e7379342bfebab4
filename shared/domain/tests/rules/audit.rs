//! What an audit entry shows, and when `If-Match` holds.

use hookferry_domain::audit::{AuditEntry, Audited, Author};
use hookferry_domain::endpoint::{Endpoint, EndpointUrl};
use serde_json::{Value, json};

use crate::fixtures::{START, endpoint, id};

fn with_url(url: &str) -> Endpoint {
    Endpoint { url: Some(EndpointUrl::parse(url, &Default::default()).unwrap()), ..endpoint() }
}

fn changes(old: Option<&Endpoint>, new: &Endpoint) -> Option<Value> {
    let entry = AuditEntry::new(id(START), &Author::default(), "webhook", None);
    Some(json!(entry.of_endpoint(old, Some(new))?.changes))
}

#[test]
fn of_a_credential_it_says_only_that_it_changed() {
    let [old, new] = ["one", "two"].map(|it| with_url(&format!("https://user:{it}@example.com/")));
    assert_eq!(changes(Some(&old), &new), Some(json!({"url": {"changed": true}})));
    assert_eq!(changes(None, &new).unwrap()["secret"], json!({"changed": true}));
    assert_eq!(changes(Some(&new), &new), None);
}

#[test]
fn if_match_holds_for_any_listed_tag_weak_or_not() {
    let (record, tag) = (endpoint(), endpoint().etag());
    let holds = |header: String, record: Option<&Endpoint>| {
        Author { if_match: Some(header), ..Author::default() }.check_has_seen(record).is_ok()
    };
    for header in [tag.clone(), format!("W/{tag}"), format!(r#""other", {tag}"#), "*".into()] {
        assert!(holds(header.clone(), Some(&record)) && !holds(header, None));
    }
    assert!(!holds(r#""other""#.into(), Some(&record)));
}
