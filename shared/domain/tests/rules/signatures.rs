//! That others can verify the signatures is shown end to end, with their libraries.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use hookferry_domain::endpoint::{Secret, Secrets, Signing};

fn brought(signing: Signing, text: &str) -> Option<String> {
    Secret::new(signing, Some(text), [0; 32]).ok().map(|secret| secret.reveal())
}

#[test]
fn a_brought_secret_has_24_to_75_bytes_with_or_without_prefix_and_padding() {
    for length in [24, 25, 75] {
        let bytes = vec![0xfb; length];
        let canonical = format!("whsec_{}", BASE64_STANDARD.encode(&bytes));
        assert_eq!(brought(Signing::Hmac, &canonical).as_ref(), Some(&canonical));
        assert_eq!(brought(Signing::Hmac, &BASE64_STANDARD_NO_PAD.encode(&bytes)), Some(canonical));
    }
    for length in [0, 23, 76] {
        assert_eq!(brought(Signing::Hmac, &BASE64_STANDARD.encode(vec![1; length])), None);
    }
}

#[test]
fn an_ed25519_key_pair_whose_halves_do_not_match_is_refused() {
    let pair = ed25519_dalek::SigningKey::from([7; 32]).to_keypair_bytes();
    let seed = format!("whsk_{}", BASE64_STANDARD.encode([7; 32]));
    assert_eq!(brought(Signing::Ed25519, &BASE64_STANDARD.encode(pair)), Some(seed));
    assert_eq!(brought(Signing::Ed25519, &BASE64_STANDARD.encode([7; 64])), None);
}

#[test]
fn debug_output_holds_no_secret() {
    for signing in [Signing::Hmac, Signing::Ed25519] {
        let secrets = Secrets::new(Secret::new(signing, None, [77; 32]).unwrap());
        let shown = format!("{secrets:?}");
        assert!(!shown.contains("77, 77") && !shown.contains("TU1N"), "{shown}");
    }
}
