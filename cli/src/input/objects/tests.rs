use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// Each object or problem, after its place.
fn read(bytes: impl Into<Vec<u8>>) -> Vec<String> {
    let objects = JsonObjects::new(Text::new(io::Cursor::new(bytes.into())).unwrap(), 100);
    let describe = |next| match next {
        Ok((place, json)) => format!("{place}: {json}"),
        Err(BadInput { place, problem, ends_reading: false }) => format!("{place}: {problem}"),
        Err(BadInput { place, problem, .. }) => format!("{place}: {problem}; stop"),
    };
    objects.map(describe).collect()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn every_usual_encoding_gives_the_same_objects() {
    let text = "{\"a\": \"é🙂\"}\r\n\r\n  {\"b\":1.10}";
    for bytes in [
        text.into(),
        format!("\u{feff}{text}").into_bytes(),
        utf16(text, u16::to_le_bytes),
        utf16(text, u16::to_be_bytes),
    ] {
        assert_eq!(read(bytes), [r#"line 1: {"a": "é🙂"}"#, r#"line 3: {"b":1.10}"#]);
    }
}

#[test]
fn bytes_that_are_not_text_are_refused_and_never_replaced() {
    let latin1 = read(b"{\"a\":\"\xe9\"}\n{}");
    assert!(latin1[0].starts_with("line 1: the event holds bytes that are not UTF-8"));
    assert_eq!(latin1[1], "line 2: {}");

    let lone_surrogate =
        |unit| if unit == u16::from(b'?') { [0, 0xd8] } else { u16::to_le_bytes(unit) };
    assert!(read(utf16(r#"{"a":"?"}"#, lone_surrogate))[0].contains("not UTF-16"));
    assert_eq!(read("{\"a\":\"\u{fffd}\"}"), ["line 1: {\"a\":\"\u{fffd}\"}"]);
}

#[test]
fn arrays_and_objects_over_several_lines_are_read() {
    assert_eq!(read(r#"[{},{"a":[]}]"#), ["line 1, item 1: {}", r#"line 1, item 2: {"a":[]}"#]);
    assert_eq!(read("{\n \"a\": 1\n}\n{}"), ["line 1: {\n \"a\": 1\n}", "line 4: {}"]);
    assert_eq!(read("[]\n"), [""; 0]);
}

#[test]
fn a_bad_line_is_reported_by_its_number_and_the_next_is_read() {
    for (bad, problem) in [
        (r#"{"a":1"#, "not JSON: the line ends inside its object"),
        (r#"{"a":"#, "the input ends inside this object"),
        (r#"{"a":"b}"#, "not JSON: control character"),
        ("{'a':1}", "not JSON: key must be a string"),
        (r#"{"a":1},"b":2}"#, "not JSON: there is more after"),
        ("type,data", "expected a JSON object"),
        (
            &format!(r#"{{"a":"{}"}}"#, "x".repeat(50_000)),
            "the event is over the limit of 100 bytes",
        ),
    ] {
        let found = read(format!("{{}}\r\n{bad}\r\n\r\n{{}}\r\n"));
        assert!(found[1].starts_with(&format!("line 2: {problem}")), "{found:?}");
        assert_eq!([&found[..1], &found[2..]], [["line 1: {}"], ["line 4: {}"]]);
    }
}

#[test]
fn what_is_nested_in_a_broken_object_is_not_taken_for_an_object_of_its_own() {
    assert_eq!(
        read("{\"a\": [\n  {}\n  {}\n]}\n{}"),
        ["line 3: not JSON: expected `,` or `]`, in the object that starts on line 1; stop"]
    );
}

#[test]
fn an_array_that_is_cut_short_or_broken_is_an_error() {
    assert_eq!(read("[{},")[1], "line 1, item 1: the input ends before the array's ]; stop");
    assert_eq!(
        read("[\n5,\n{}]"),
        ["line 2, item 1: expected a JSON object, which starts with {; stop"]
    );
}

#[test]
fn a_long_input_is_not_held_in_memory() {
    let text = Text::new(io::Cursor::new("{\"a\":1.5}\n".repeat(50_000))).unwrap();
    let mut objects = JsonObjects::new(text, 100);
    assert_eq!(objects.by_ref().filter(Result::is_ok).count(), 50_000);
    assert!(objects.cursor.buffer.capacity() < 100_000);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn whatever_is_found_in_any_text_is_an_object_of_that_text_in_its_order(
        text in r#"(\{\}|\{"a":\[1.5,\{\}\]\}|\{"a":|"x{30}"|[\[\]{},:"\\ \r\né🙂1]){0,30}"#,
    ) {
        let objects = JsonObjects::new(Text::new(io::Cursor::new(text.clone())).unwrap(), 100);
        let found = Vec::from_iter(objects.take(text.len() + 1));
        prop_assert!(found.len() <= text.len(), "the reading never ends");
        let mut rest = text.as_str();
        for (_, json) in found.into_iter().flatten() {
            let json = json.to_string();
            let is_json = serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok();
            prop_assert!(is_json && json.starts_with('{'), "{}", json);
            rest = rest.split_once(&json).expect("it comes after the one before").1;
        }
    }
}
