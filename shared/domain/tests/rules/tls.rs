//! Certificates and keys as people paste them. `tests/e2e/test_mutual_tls.py` has OpenSSL's forms.

use hookferry_domain::endpoint::{MASK, Tls, TlsChoice};
use hookferry_domain::{Invalid, Time};
use rcgen::{CertificateParams, KeyPair, date_time_ymd};

use crate::fixtures::START;

fn certificate(key: &KeyPair, until_year: i32) -> String {
    let mut params = CertificateParams::default();
    params.not_after = date_time_ymd(until_year, 1, 1);
    params.self_signed(key).unwrap().pem()
}

fn choose(chain: &str, key: &str, old: Option<&Tls>, now: Time) -> Result<Tls, Invalid> {
    let (client_certificate, client_key) = (Some(chain.into()), Some(key.into()));
    let choice = TlsChoice { client_certificate, client_key, ca_certificate: None };
    Tls::chosen(&choice, old, now).map(Option::unwrap)
}

#[test]
fn a_bundle_in_any_order_and_layout_gives_the_same_identity_and_shows_no_key() {
    let (key, issuer) =
        (KeyPair::generate().unwrap(), certificate(&KeyPair::generate().unwrap(), 2050));
    let (own, key) = (certificate(&key, 2040), key.serialize_pem());
    let tidy = choose(&format!("{own}{issuer}"), &key, None, START).unwrap();
    assert_eq!(tidy.client_certificate_expires_at(), "2040-01-01T00:00:00Z".parse().ok());

    let bundle = format!("\u{feff}{issuer}Bag Attributes\n  friendlyName: Zoë\n{key}{own}");
    for line_break in ["\n", "\r\n", " ", "\n    "] {
        let bundle = bundle.replace('\n', line_break);
        assert_eq!(choose(&bundle, &bundle, None, START).as_ref(), Ok(&tidy), "{line_break:?}");
    }
    assert_eq!(tidy.shown().client_certificate, Some(format!("{own}{issuer}")));
    assert_eq!(tidy.shown().client_key.as_deref(), Some(MASK));
    assert!(!format!("{tidy:?}").contains("PRIVATE"));
}

#[test]
fn each_flaw_is_named_with_its_field() {
    let pair = KeyPair::generate().unwrap();
    let (own, key) = (certificate(&pair, 2040), pair.serialize_pem());
    let section = |tag: &str| format!("-----BEGIN {tag}-----\nAAAA\n-----END {tag}-----\n");
    let bad_certificates = [
        ("MIIB".to_owned(), "is not PEM"),
        (own[..200].to_owned(), "is cut short"),
        (own.replace('\n', "\\n"), "has the two characters"),
        (own.replacen("MII", "M?I", 1), "is damaged"),
        (key.clone(), "holds no certificate, only a key"),
        (section("CERTIFICATE REQUEST"), "holds no certificate, only a certificate signing"),
        (section("CERTIFICATE"), "holds a certificate that is not valid"),
        (certificate(&pair, 2020), "expired at 2020-01-01"),
    ];
    for (text, problem) in bad_certificates {
        let said = choose(&text, &key, None, START).unwrap_err().to_string();
        assert!(said.starts_with(&format!("tls.client_certificate {problem}")), "{said}");
    }
    let bad_keys = [
        (own.clone(), "holds no private key"),
        (key.repeat(2), "holds more than one"),
        (section("ENCRYPTED PRIVATE KEY"), "has a passphrase"),
        (section("OPENSSH PRIVATE KEY"), "is not an RSA key"),
        (KeyPair::generate().unwrap().serialize_pem(), "does not belong"),
        (MASK.to_owned(), "is masked"),
    ];
    for (text, problem) in bad_keys {
        let said = choose(&own, &text, None, START).unwrap_err().to_string();
        assert!(said.starts_with(&format!("tls.client_key {problem}")), "{said}");
    }
}

#[test]
fn a_masked_key_serves_a_renewed_certificate_and_an_expired_one_can_be_sent_back() {
    let key = KeyPair::generate().unwrap();
    let own = certificate(&key, 2030);
    let old = choose(&own, &key.serialize_pem(), None, START).unwrap();
    let later = "2031-01-01T00:00:00Z".parse().unwrap();
    assert_eq!(choose(&own, MASK, Some(&old), later).as_ref(), Ok(&old));

    let renewed = choose(&certificate(&key, 2040), MASK, Some(&old), later).unwrap();
    assert_ne!(renewed.fingerprint(), old.fingerprint());
    let strangers = certificate(&KeyPair::generate().unwrap(), 2040);
    assert_eq!(choose(&strangers, MASK, Some(&old), later).unwrap_err().param, "tls.client_key");
}
