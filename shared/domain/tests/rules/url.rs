use base64::prelude::{BASE64_STANDARD, Engine};
use hookferry_domain::Invalid;
use hookferry_domain::endpoint::EndpointUrl;
use hookferry_domain::guard::AddressGuard;
use proptest::prelude::*;

fn parse(text: &str) -> Result<EndpointUrl, Invalid> {
    EndpointUrl::parse(text, &AddressGuard::default())
}

fn basic(credentials: &str) -> Option<String> {
    Some(format!("Basic {}", BASE64_STANDARD.encode(credentials)))
}

#[test]
fn userinfo_becomes_basic_authentication_and_leaves_path_and_query_alone() {
    let url = parse("https://u:p%40ss@example.com/a/?sp=%2Fx").unwrap();
    assert_eq!(url.basic_authorization(), basic("u:p@ss"));
    assert_eq!(url.target(), "https://example.com/a/?sp=%2Fx");
    assert_eq!(url.shown(), "https://u:********@example.com/a/?sp=%2Fx");
}

#[test]
fn a_url_without_a_password_reads_back_as_typed() {
    assert_eq!(parse(" https://Example.com\n").unwrap().shown(), "https://Example.com");
}

#[test]
fn a_masked_password_is_kept_for_the_same_origin_and_never_sent_to_another() {
    let (url, guard) = (parse("https://u:secret@example.com/a").unwrap(), AddressGuard::default());
    let moved = url.replaced("https://u:********@example.com/b", &guard).unwrap();
    assert_eq!(
        (moved.basic_authorization(), moved.target()),
        (basic("u:secret"), "https://example.com/b".into())
    );
    let elsewhere = url.replaced("https://u:********@example.org/a", &guard).unwrap_err();
    assert!(elsewhere.problem.contains("masked password"));
}

#[test]
fn a_url_has_at_most_2048_characters() {
    let url = |length: usize| format!("https://example.com/{}", "é".repeat(length - 20));
    assert!(parse(&url(2_048)).is_ok());
    assert!(parse(&url(2_049)).unwrap_err().problem.contains("2048"));
}

#[test]
fn characters_that_the_parser_would_reinterpret_are_refused() {
    for text in
        ["https://exam\tple.com/", "https://example.com\\@example.org/", "https://example.com/a b"]
    {
        assert_eq!(parse(text).unwrap_err().param, "url", "{text}");
    }
}

#[test]
fn a_password_that_would_be_read_as_a_port_or_a_path_is_refused() {
    for userinfo in [
        "user:#hush",
        "user:12/hush",
        "user:12?hush",
        "user:so/hush",
        "user:p@ss/hush",
        "jo.user:/hush",
        "jo.user:12#hush",
    ] {
        let problem = parse(&format!("https://{userinfo}@example.com/")).unwrap_err().problem;
        assert!(problem.contains("percent-encode the password"), "{userinfo}: {problem}");
        assert!(!problem.contains("hush"));
    }
}

#[test]
fn an_at_sign_after_a_real_host_is_accepted() {
    for text in [
        "https://example.com:8443/@me",
        "https://example.com:8443/hook?from=jo@example.org",
        "https://u:p@example.com/jo@example.org",
        "https://receiver:8443/@me",
        "https://[2606:4700::1]/jo@example.org",
        "https://example.com/?next=https://example.org",
    ] {
        assert!(parse(text).is_ok(), "{text}");
    }
}

#[test]
fn invisible_characters_are_trimmed_from_the_ends_and_refused_inside() {
    for invisible in ['\u{200b}', '\u{200e}', '\u{2060}', '\u{feff}'] {
        let pasted = parse(&format!("{invisible} https://example.com/x {invisible}")).unwrap();
        assert_eq!(pasted.target(), "https://example.com/x");
        let inside = parse(&format!("https://example.com/{invisible}x")).unwrap_err();
        assert!(inside.problem.contains("invisible"));
    }
}

#[test]
fn a_slip_of_the_hand_is_named_in_plain_words() {
    for (text, words) in [
        ("https://https://example.com/x", "scheme twice"),
        ("https://HTTP//example.com/x", "scheme twice"),
        ("example.com/x", "start it with https://"),
        ("example.com:8443/x?next=https://example.org", "start it with https://"),
        ("https://example.com:0/", "port 0"),
    ] {
        let problem = parse(text).unwrap_err().problem;
        assert!(problem.contains(words), "{text}: {problem}");
    }
}

#[test]
fn a_stored_url_that_could_not_be_saved_today_loads_and_survives_an_edit() {
    for text in [
        "https://user:12/hush@example.com/",
        "https://https://example.com/x",
        "https://example.com:0/",
        "https://example.com/x\u{200b}",
    ] {
        let url: EndpointUrl = serde_json::from_value(text.into()).unwrap();
        assert_eq!(url.replaced(text, &AddressGuard::default()), Ok(url));
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_text_is_refused_by_name_or_yields_a_target_that_the_guard_allows(
        text in "(https?:/{0,3})?[a-z0-9@:\\[\\]%.#?/\\\\ é]{0,30}",
    ) {
        match parse(&text) {
            Err(invalid) => prop_assert_eq!(invalid.param, "url"),
            Ok(url) => {
                let target: url::Url = url.target().parse().unwrap();
                prop_assert_eq!(AddressGuard::default().check_url(&target), Ok(()));
                prop_assert_eq!((target.username(), target.password()), ("", None));
            }
        }
    }

    #[test]
    fn the_password_is_never_shown_and_saving_what_is_shown_changes_nothing(
        password in "PW[a-zA-Z0-9!$&()+,;=:@]{1,20}",
        path in "[a-z/%0-9?=&]{0,20}",
    ) {
        let url = parse(&format!("https://user:{password}@example.com/{path}")).unwrap();
        prop_assert_eq!(url.basic_authorization(), basic(&format!("user:{password}")));
        let everything_shown = format!("{} {} {url:?}", url.shown(), url.target());
        prop_assert!(!everything_shown.contains("PW"));
        prop_assert_eq!(url.replaced(&url.shown(), &AddressGuard::default()), Ok(url));
    }
}
