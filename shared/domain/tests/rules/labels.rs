//! External ids, metadata, channels, and schemas that only describe.

use hookferry_domain::catalogue::CatalogueEntry;
use hookferry_domain::event::{Draft, EventType};
use hookferry_domain::json::RawJson;
use hookferry_domain::organization::Profile;
use hookferry_domain::{Name, Time};

use crate::fixtures::endpoint;

fn texts(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

#[test]
fn a_name_has_1_to_256_characters_that_are_safe_in_a_path() {
    for name in ["a", "_a.B-9", &"a".repeat(256)] {
        assert!(name.parse::<Name>().is_ok(), "{name}");
    }
    for name in ["", "a b", "a/b", "é", &"a".repeat(257)] {
        assert!(name.parse::<Name>().is_err(), "{name}");
    }
}

#[test]
fn metadata_has_at_most_50_pairs_and_4_kib() {
    let check = |pairs: usize, bytes: usize| {
        let metadata = (0..pairs).map(|n| (format!("{n:02}"), "x".repeat(bytes))).collect();
        Profile { metadata, ..Profile::default() }.checked().err().map(|invalid| invalid.too_large)
    };
    assert_eq!([check(50, 1), check(51, 1)], [None, Some(false)]);
    assert_eq!([check(1, 4_094), check(1, 4_095)], [None, Some(true)]);
}

#[test]
fn an_endpoint_with_channels_needs_a_shared_one_and_one_without_gets_all() {
    let listens = |own: &[&str], events: &[&str]| {
        let mut endpoint = endpoint();
        endpoint.channels = texts(own);
        endpoint.listens_to(&texts(events))
    };
    assert!(listens(&[], &[]) && listens(&[], &["eu"]) && listens(&["eu", "us"], &["jp", "us"]));
    assert!(!listens(&["eu"], &[]) && !listens(&["eu"], &["us"]));
}

#[test]
fn a_fingerprint_tells_tags_channels_and_an_external_id_apart() {
    let draft = |tags: &[&str]| Draft::new("a", RawJson::null(), None, texts(tags), None).unwrap();
    let mut named = draft(&[]);
    named.external_id = "x".parse().ok();
    let in_channel = draft(&[]).in_channels(&texts(&["x"])).unwrap();
    let mut prints =
        [draft(&[]), draft(&["x"]), in_channel, named].map(|it| it.fingerprint()).to_vec();
    prints.sort();
    prints.dedup();
    assert_eq!(prints.len(), 4);
}

#[test]
fn a_schema_from_svix_brings_its_example_and_is_not_enforced_unless_it_was_already() {
    let raw = |text: &str| serde_json::from_str::<RawJson>(text).ok();
    let mut entry = CatalogueEntry::new(EventType::parse("type", "a").unwrap(), Time::EPOCH);
    entry.schema = raw(r#"{"type":"object","required":["n"]}"#);
    let enforced = entry.clone();

    entry.describe_with(raw(r#"{"required": ["n"], "type": "object"}"#));
    assert_eq!(entry, enforced);

    entry.describe_with(raw(r#"{"required":["n"],"examples":[{"m":1},{"n":2}]}"#));
    let entry = entry.checked().unwrap();
    assert_eq!((entry.advisory, entry.example), (true, raw(r#"{"m":1}"#)));
}
