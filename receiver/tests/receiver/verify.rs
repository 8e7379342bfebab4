//! The signatures here were made with Python's `standardwebhooks` and `cryptography`.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use hookferry_receiver::{SecretError, Verified, Verifier, VerifyError};
use http::HeaderMap;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

pub const SECRET: &str = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw";
pub const ID: &str = "msg_p5jXN8AQM9LWM0D4loKWxJek";
pub const BODY: &[u8] = br#"{"test": 2432232314}"#;
pub const V1: &str = "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE=";
const OTHER_SECRET: &str = "whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGA==";
const SIGNED_AT: u64 = 1_614_265_330;

pub fn headers(prefix: &str, signatures: &str) -> HeaderMap {
    [("id", ID), ("timestamp", &SIGNED_AT.to_string()), ("signature", signatures)]
        .into_iter()
        .map(|(name, value)| (format!("{prefix}-{name}").parse().unwrap(), value.parse().unwrap()))
        .collect()
}

fn at(seconds: u64) -> SystemTime {
    UNIX_EPOCH + Duration::from_secs(seconds)
}

fn verifier() -> Verifier {
    Verifier::new(SECRET).unwrap()
}

fn check(verifier: &Verifier, signatures: &str) -> Result<Verified, VerifyError> {
    verifier.verify_at(&headers("webhook", signatures), BODY, at(SIGNED_AT))
}

#[test]
fn a_genuine_request_verifies_under_either_set_of_headers() {
    for prefix in ["webhook", "svix"] {
        let verified = verifier().verify_at(&headers(prefix, V1), BODY, at(SIGNED_AT)).unwrap();
        assert_eq!((verified.id.as_str(), verified.signed_at), (ID, at(SIGNED_AT)));
    }
}

#[test]
fn a_changed_body_id_or_timestamp_does_not_verify() {
    let refused = Err(VerifyError::NoMatchingSignature);
    let respaced = br#"{"test":2432232314}"#;
    assert_eq!(verifier().verify_at(&headers("webhook", V1), respaced, at(SIGNED_AT)), refused);
    for (name, value) in [("webhook-id", "msg_other"), ("webhook-timestamp", "1614265331")] {
        let mut headers = headers("webhook", V1);
        headers.insert(name, value.parse().unwrap());
        assert_eq!(verifier().verify_at(&headers, BODY, at(SIGNED_AT)), refused);
    }
}

#[test]
fn an_empty_shortened_or_relabelled_signature_does_not_verify() {
    for signature in ["v1,", "v1", &V1[..V1.len() - 4], &V1.replace("v1,", "v1a,")] {
        assert_eq!(check(&verifier(), signature), Err(VerifyError::NoMatchingSignature));
    }
}

#[test]
fn the_tolerance_holds_both_ways_and_includes_its_ends() {
    let request = headers("webhook", V1);
    let check_at = |verifier: Verifier, now| verifier.verify_at(&request, BODY, at(now)).err();
    let over = Duration::from_secs(301);
    assert_eq!(check_at(verifier(), SIGNED_AT + 300), None);
    assert_eq!(check_at(verifier(), SIGNED_AT - 300), None);
    assert_eq!(check_at(verifier(), SIGNED_AT + 301), Some(VerifyError::TooOld(over)));
    assert_eq!(check_at(verifier(), SIGNED_AT - 301), Some(VerifyError::TooNew(over)));
    assert_eq!(check_at(verifier().with_tolerance(over), SIGNED_AT + 301), None);
}

#[test]
fn any_trusted_secret_may_match_any_signature() {
    let rotated = Verifier::from_secrets([OTHER_SECRET, SECRET]).unwrap();
    assert!(check(&rotated, &format!("v1,AAAA v9,AAAA v1,!! {V1}")).is_ok());
    assert!(check(&Verifier::new(OTHER_SECRET).unwrap(), V1).is_err());
}

#[test]
fn only_the_first_twenty_signatures_are_checked() {
    assert!(check(&verifier(), &("v1,AAAA ".repeat(19) + V1)).is_ok());
    assert!(check(&verifier(), &("v1,AAAA ".repeat(20) + V1)).is_err());
}

#[test]
fn a_missing_or_malformed_header_is_named() {
    for name in ["webhook-id", "webhook-timestamp", "webhook-signature"] {
        let mut headers = headers("webhook", V1);
        headers.remove(name);
        assert_eq!(verifier().verify(&headers, BODY), Err(VerifyError::MissingHeader(name)));
    }
    for timestamp in ["soon", "-1", "1e9", "1614265330.5", "18446744073709551615"] {
        let mut headers = headers("webhook", V1);
        headers.insert("webhook-timestamp", timestamp.parse().unwrap());
        assert_eq!(verifier().verify(&headers, BODY), Err(VerifyError::MalformedTimestamp));
    }
}

#[test]
fn a_secret_may_lack_its_prefix_or_padding_or_end_in_a_newline() {
    for secret in [&SECRET["whsec_".len()..], &format!("{SECRET}\r\n")] {
        assert!(check(&Verifier::new(secret).unwrap(), V1).is_ok());
    }
    assert!(Verifier::new(OTHER_SECRET.trim_end_matches('=')).is_ok());
}

#[test]
fn an_unusable_secret_is_refused_at_the_start() {
    assert_eq!(Verifier::new("").unwrap_err(), SecretError::Empty);
    assert_eq!(Verifier::new("whsec_").unwrap_err(), SecretError::Empty);
    assert_eq!(Verifier::from_secrets([""; 0]).unwrap_err(), SecretError::Empty);
    assert_eq!(Verifier::new("hf_not a secret").unwrap_err(), SecretError::NotBase64);
}

#[cfg(feature = "ed25519")]
mod ed25519 {
    use super::*;

    const PUBLIC_KEY: &str = "whpk_A6EHv/POEL4dcN0Y50vAmWfk1jCbpQ1fHdyGZBJVMbg=";
    const V1A: &str = "v1a,yoUrgEkc12aGqm0n4Sydmdz55xJfTz4AsAgieHFjmkR7LJtqVCZOQYzvvHjI5kAey+r4iaBGxTFRrl2iBQxtDQ==";
    const V2A: &str = "v2a,E46iHoet5R29S47BtBCveW2/XiFzZG8af8EOlivy62bE/4sAm2aagaxrxZism4tE1NR4NJhIpmLuEbfvdQSBAQ==";

    #[test]
    fn a_public_key_verifies_v1a() {
        let verifier = Verifier::new(PUBLIC_KEY).unwrap();
        assert!(check(&verifier, &format!("{V2A} {V1A}")).is_ok());
        assert!(verifier.verify_at(&headers("webhook", V1A), b"{}", at(SIGNED_AT)).is_err());
        assert!(check(&verifier, "v1a,AAAA").is_err());
    }

    #[test]
    fn with_an_endpoint_id_only_that_endpoints_v2a_verifies() {
        let of = |endpoint| Verifier::new(PUBLIC_KEY).unwrap().with_endpoint_id(endpoint);
        assert!(check(&of("whk_1"), &format!("{V1A} {V2A}")).is_ok());
        assert!(check(&of("whk_2"), &format!("{V1A} {V2A}")).is_err());
    }

    #[test]
    fn a_public_key_of_the_wrong_length_is_refused() {
        assert_eq!(Verifier::new("whpk_AAAA").unwrap_err(), SecretError::NotPublicKey);
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn among_any_other_signatures_only_the_genuine_one_verifies(
        others in "(v1,|v1a,|v2a,|g0hM9SsE|[A-Za-z0-9+/]{43}=|[ ,=+]){0,8}",
        timestamp in "[-+ ]?[0-9]{0,22}[.e ]?",
    ) {
        prop_assert!(check(&verifier(), &others).is_err());
        let with_genuine = format!("{others} {V1} {others}");
        prop_assert!(check(&verifier(), &with_genuine).is_ok());

        let mut headers = headers("webhook", V1);
        headers.insert("webhook-timestamp", timestamp.parse().unwrap());
        prop_assert!(verifier().verify_at(&headers, BODY, at(SIGNED_AT)).is_err());
    }
}
