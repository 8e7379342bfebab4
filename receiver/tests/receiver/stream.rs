use hookferry_receiver::Continuity::{Gap, Next, Repeat};
use hookferry_receiver::{Batch, Ordering, Sequences};
use http::HeaderMap;

#[test]
fn a_batch_keeps_each_events_own_bytes() {
    let body = r#"{"events":[{"id":"whe_1","sequence":3,"type":"a.b","timestamp":"2026-01-01T00:00:00Z","data":{"n": 1.10}}]}"#;
    let Batch { events }: Batch = serde_json::from_str(body).unwrap();
    assert_eq!((events[0].sequence, events[0].data.get()), (3, r#"{"n": 1.10}"#));
}

#[test]
fn an_ordering_key_is_decoded() {
    let mut headers = HeaderMap::new();
    assert_eq!(Ordering::from_headers(&headers), None);
    headers.insert("webhook-sequence", 7.into());
    assert_eq!(
        Ordering::from_headers(&headers),
        Some(Ordering { key: String::new(), sequence: 7 })
    );
    headers.insert("webhook-ordering-key", "caf%C3%A9%201".parse().unwrap());
    assert_eq!(Ordering::from_headers(&headers).unwrap().key, "café 1");
}

#[test]
fn keys_count_apart_and_take_up_from_what_was_stored() {
    let mut sequences = Sequences::from_iter([("a".to_owned(), 5)]);
    let seen = [("a", 6), ("b", 2), ("a", 6), ("a", 9), ("a", 1), ("a", 2)];
    let found = seen.map(|(key, sequence)| sequences.observe(key, sequence));
    assert_eq!(found, [Next, Gap(1..2), Repeat, Gap(7..9), Repeat, Next]);
}
