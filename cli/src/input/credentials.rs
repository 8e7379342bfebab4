//! Secrets, certificates and keys, from the files that people save them in.

use std::io::Read;

use super::{Text, open};

/// Far more than the API takes, so that it is the API that names its limit.
const MAX_BYTES: u64 = 1024 * 1024;

fn read(path: &str) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let text = open(path.as_ref()).and_then(Text::new);
    text.and_then(|text| text.take(MAX_BYTES).read_to_end(&mut bytes))
        .map_err(|it| it.to_string())?;
    Ok(bytes)
}

/// The secret itself, or `@FILE` or `@-`, which keep it out of the shell's history.
pub fn parse_secret(argument: &str) -> Result<String, String> {
    let Some(path) = argument.strip_prefix('@') else { return Ok(argument.to_owned()) };
    String::from_utf8(read(path)?).map_err(|_| "the file is not UTF-8 or UTF-16 text".to_owned())
}

/// The text of a PEM file. Notes between its sections may be in any encoding.
pub fn parse_pem_file(path: &str) -> Result<String, String> {
    /// How DER begins, and so also PKCS #12.
    const SEQUENCE: u8 = 0x30;
    let bytes = read(path)?;
    let text = String::from_utf8_lossy(&bytes);
    match bytes.first() {
        _ if text.contains("-----BEGIN ") => Ok(text.into_owned()),
        Some(&SEQUENCE) => Err("the file is binary, not PEM; convert it with `openssl x509 -inform der \
                                -in FILE`, `openssl pkey -inform der -in FILE` or `openssl pkcs12 -nodes -in FILE`"
            .into()),
        _ => Err("the file is not PEM: it has no -----BEGIN line".into()),
    }
}
