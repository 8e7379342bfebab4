use hookferry_domain::{EndpointId, EventId, OrgId, Ulid, fingerprint};
use proptest::prelude::*;

#[test]
fn an_id_has_one_spelling() {
    assert!("whk_01krdgeqcxet5s7t44vh8rt9mg".parse::<EndpointId>().is_ok());
    for text in [
        "whe_01krdgeqcxet5s7t44vh8rt9mg",
        "whk_01KRDGEQCXET5S7T44VH8RT9MG",
        "whk_81krdgeqcxet5s7t44vh8rt9mg",
        "whk_01krdgeqcxet5s7t44vh8rt9mu",
        "whk_",
    ] {
        assert!(text.parse::<EndpointId>().is_err(), "{text}");
    }
}

#[test]
fn an_organization_id_cannot_reach_into_another_key() {
    assert!(OrgId::parse("id", &"a".repeat(64)).is_ok());
    for text in ["", "a/b", ".a", "a b", "é", &"a".repeat(65)] {
        assert!(OrgId::parse("id", text).is_err(), "{text}");
    }
}

#[test]
fn a_fingerprint_tells_where_its_parts_end() {
    assert_ne!(fingerprint(&["ab", "c"]), fingerprint(&["a", "bc"]));
    assert_eq!(fingerprint(&["a"]).len(), 40);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn ids_read_back_and_sort_as_their_text_does(a: u128, b: u128) {
        let (a, b) = (EventId(Ulid(a)), EventId(Ulid(b)));
        prop_assert_eq!(a.to_string().parse(), Ok(a));
        prop_assert_eq!(a.cmp(&b), a.to_string().cmp(&b.to_string()));
    }
}
