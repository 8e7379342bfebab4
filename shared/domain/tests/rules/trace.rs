//! Reading a `traceparent`.

use hookferry_domain::TraceParent;

const VALID: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

#[test]
fn a_later_version_may_say_more_and_is_passed_on_as_the_first() {
    for header in [VALID.to_owned(), format!("01{}-more", &VALID[2..])] {
        assert_eq!(TraceParent::parse(&header).unwrap().to_string(), VALID);
    }
}

#[test]
fn a_malformed_one_is_ignored() {
    for header in [
        String::new(),
        VALID.to_uppercase(),
        format!("{VALID}-more"),
        format!("ff{}", &VALID[2..]),
        VALID.replace("b7ad6b7169203331", "0000000000000000"),
        VALID.replace("-b7", "-+7"),
    ] {
        assert_eq!(TraceParent::parse(&header), None, "{header}");
    }
}
