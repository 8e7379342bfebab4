use hookferry_api::cursor::{decode, encode};
use hookferry_web::ErrorName;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_cursor_needs_no_escaping_and_reads_back_in_its_own_list_only(position: String) {
        let cursor = encode("events", &position);
        prop_assert!(cursor.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)));
        prop_assert_eq!(decode::<String>("events", "starting_after", &cursor).unwrap(), position);
        let elsewhere = decode::<String>("attempts", "starting_after", &cursor).unwrap_err();
        prop_assert_eq!(elsewhere.name, ErrorName::InvalidCursor);
    }

    #[test]
    fn a_cursor_that_was_cut_short_is_refused(position: String, cut: prop::sample::Index) {
        let cursor = encode("events", &position);
        prop_assert!(decode::<String>("events", "ending_before", &cursor[..cut.index(cursor.len())]).is_err());
    }

    #[test]
    fn any_other_text_is_refused_by_name(text in "[A-Za-z0-9_-]{0,60}|\\PC{0,60}") {
        let error = decode::<String>("events", "ending_before", &text).unwrap_err();
        prop_assert_eq!((error.name, error.param.as_deref()), (ErrorName::InvalidCursor, Some("ending_before")));
    }
}
