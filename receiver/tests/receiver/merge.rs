use hookferry_receiver::{Event, Merged, OccurredAt};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::value::RawValue;
use serde_json::{Value, json};

/// Oldest first. The spellings in one row name the same instant.
const INSTANTS: [&[&str]; 5] = [
    &["2026-01-31T09:30:00Z", "2026-01-31T09:30:00.000Z", "2026-01-31T10:30:00+01:00"],
    &["2026-01-31T09:30:00.0000000000001Z"],
    &["2026-01-31T09:30:00.05Z", "2026-01-31T09:30:00.050000Z"],
    &["2026-01-31T09:30:00.5Z", "2026-01-31T09:30:00.500Z"],
    &["2026-01-31T09:30:01Z"],
];

fn event(timestamp: &str, data: &str) -> Event {
    serde_json::from_str(&format!(r#"{{"type":"t","timestamp":"{timestamp}","data":{data}}}"#))
        .unwrap()
}

/// The merge of events that occurred in the order given, and arrived newest first.
fn merge(data: &[&str]) -> String {
    let mut merged = Merged::default();
    for (instant, data) in INSTANTS.iter().zip(data).rev() {
        merged.apply("whe_1", &event(instant[0], data));
    }
    merged.read::<Box<RawValue>>().unwrap().get().to_owned()
}

#[test]
fn null_and_absent_fields_erase_nothing() {
    let data =
        [r#"{"cost":{"a":"1","b":null}}"#, r#"{"cost":{"a":null,"b":"2"}}"#, r#"{"cost":null}"#];
    assert_eq!(merge(&data), r#"{"cost":{"a":"1","b":"2"}}"#);
    assert_eq!(merge(&["null", "{}"]), "{}");
}

#[test]
fn an_array_is_replaced_whole_and_numbers_keep_their_digits() {
    let data = [r#"{"a":[1,2],"n":12345678901234567890123.10}"#, r#"{"a":[3]}"#];
    assert_eq!(merge(&data), r#"{"a":[3],"n":12345678901234567890123.10}"#);
}

#[test]
fn a_plain_value_replaces_an_older_object_for_good() {
    assert_eq!(merge(&[r#"{"a":{"x":1}}"#, r#"{"a":0}"#]), r#"{"a":0}"#);
    assert_eq!(merge(&[r#"{"a":{"x":1}}"#, r#"{"a":0}"#, r#"{"a":{"y":2}}"#]), r#"{"a":{"y":2}}"#);
}

#[test]
fn the_deepest_data_survives_being_stored() {
    let data = format!("{}1{}", r#"{"a":"#.repeat(120), "}".repeat(120));
    let mut merged = Merged::default();
    merged.apply("whe_1", &event(INSTANTS[0][0], &data));
    let stored: Merged = serde_json::from_str(&serde_json::to_string(&merged).unwrap()).unwrap();
    assert_eq!(stored.read::<Box<RawValue>>().unwrap().get(), data);
}

#[test]
fn state_stored_by_the_first_release_is_read() {
    let stored = r#"{"fields":[[["cost","a"],{"at":"2026-01-31T09:30:00.5Z","event_id":"whe_1","json":"\"1\""}]]}"#;
    let merged: Merged = serde_json::from_str(stored).unwrap();
    assert_eq!(merged.read::<Value>().unwrap(), json!({"cost": {"a": "1"}}));
}

#[test]
fn a_timestamp_needs_a_time_and_an_offset() {
    for text in ["", "2026-01-31", "2026-01-31T09:30:00", "2026-01-31T09:30:00.Z", "1769851800"] {
        assert!(text.parse::<OccurredAt>().is_err(), "{text}");
    }
}

#[derive(Clone, Debug)]
struct Published {
    instant: usize,
    spelling: Index,
    data: Value,
}

fn published() -> impl Strategy<Value = Published> {
    let object = |values| btree_map(select(vec!["a", "b", "a/b"]), values, 0..4);
    let plain = select(vec![json!(null), json!(1), json!("0.10"), json!(false), json!([null])]);
    let data =
        plain.prop_recursive(3, 12, 3, move |inner| object(inner).prop_map(|map| json!(map)));
    (0..INSTANTS.len(), any::<Index>(), data).prop_map(|(instant, spelling, data)| Published {
        instant,
        spelling,
        data,
    })
}

/// Some events, and an order of arrival that has each of them at least once.
fn arrivals() -> impl Strategy<Value = (Vec<Published>, Vec<usize>)> {
    (vec(published(), 1..8), vec(any::<Index>(), 0..8)).prop_flat_map(|(events, repeats)| {
        let count = events.len();
        let order: Vec<_> = (0..count).chain(repeats.iter().map(|at| at.index(count))).collect();
        (Just(events), Just(order).prop_shuffle())
    })
}

/// What a receiver would do if events came in order, once each.
fn overlay(state: Option<Value>, data: &Value) -> Option<Value> {
    let Value::Object(members) = data else {
        return if data.is_null() { state } else { Some(data.clone()) };
    };
    let mut merged = state.as_ref().and_then(Value::as_object).cloned().unwrap_or_default();
    for (name, value) in members {
        if let Some(value) = overlay(merged.remove(name), value) {
            merged.insert(name.clone(), value);
        }
    }
    if merged.is_empty() { state } else { Some(merged.into()) }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_order_and_repetition_gives_the_result_of_arriving_in_order((events, order) in arrivals()) {
        let mut merged = Merged::default();
        for index in order {
            let Published { instant, spelling, data } = &events[index];
            let timestamp = spelling.get(INSTANTS[*instant]);
            merged.apply(&format!("whe_{index}"), &event(timestamp, &data.to_string()));
            merged = serde_json::from_str(&serde_json::to_string(&merged)?)?;
        }

        // The sort is stable, so equal instants stay in the order of their ids.
        let mut in_order = events;
        in_order.sort_by_key(|event| event.instant);
        let expected = in_order.iter().fold(None, |state, event| overlay(state, &event.data));
        prop_assert_eq!(merged.read::<Value>()?, expected.unwrap_or(json!({})));
    }
}
