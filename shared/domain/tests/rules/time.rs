use hookferry_domain::Time;
use hookferry_domain::time::{TimeError, to_utc};
use proptest::prelude::*;

#[test]
fn an_event_timestamp_moves_to_utc_and_keeps_its_fraction() {
    for (given, sent) in [
        ("2026-01-01T01:30:00+02:00", "2025-12-31T23:30:00Z"),
        ("2026-01-01T00:00:00.500-00:30", "2026-01-01T00:30:00.500Z"),
        ("2026-01-01t00:00:00.123456789012z", "2026-01-01T00:00:00.123456789012Z"),
        ("0001-01-01 00:00:00.0Z", "0001-01-01T00:00:00.0Z"),
    ] {
        assert_eq!(to_utc(given).as_deref(), Ok(sent));
    }
}

#[test]
fn a_time_without_an_offset_is_told_apart_from_nonsense() {
    for text in ["2026-01-01T00:00:00", "2026-01-01T00:00:00.25", "2026-01-01T00:00", "2026-01-01"]
    {
        assert_eq!(text.parse::<Time>(), Err(TimeError::NoOffset), "{text}");
    }
    for text in [
        "",
        "yesterday",
        "2026-02-30T00:00:00Z",
        "2026-01-01T00:00:00.Z",
        "2026-01-01T00:00:00 02:00",
        "20260101T000000Z",
    ] {
        assert_eq!(text.parse::<Time>(), Err(TimeError::Malformed), "{text}");
    }
}

#[test]
fn the_last_day_of_9999_serves_as_no_end() {
    let far: Time = "9999-12-31T23:59:59.999Z".parse().unwrap();
    assert_eq!(far.to_string(), "9999-12-31T23:59:59.999Z");
    assert_eq!("9999-12-31T23:59:59-01:00".parse::<Time>(), Err(TimeError::OutOfRange));
    assert_eq!("0000-01-01T00:00:00+01:00".parse::<Time>(), Err(TimeError::OutOfRange));
}

#[test]
fn windows_compare_in_whole_milliseconds() {
    assert_eq!("1970-01-01T00:00:01.0029Z".parse(), Ok(Time::from_millis(1_002)));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_written_time_reads_back_the_same(millis in -62_000_000_000_000..253_000_000_000_000_i64) {
        let time = Time::from_millis(millis);
        prop_assert_eq!(time.to_string().parse(), Ok(time));
    }

    #[test]
    fn moving_to_utc_keeps_the_instant(text in "[0-9]{4}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-5][0-9]:[0-6][0-9](\\.[0-9]{1,12})?(Z|[+-][0-2][0-9]:[0-5][0-9])|\\PC{0,30}") {
        prop_assert_eq!(to_utc(&text).and_then(|utc| utc.parse::<Time>()), text.parse::<Time>());
    }
}
