//! Reading what people type and the files that they save.

mod credentials;
mod objects;
mod text;
pub mod time;

pub use credentials::{parse_pem_file, parse_secret};
use hookferry_domain::Name;
pub use objects::{BadInput, JsonObjects, Place, without_position};
use serde_json::Value;
pub use text::{Text, open, parse_json, read_file, read_text};

pub fn parse_organization(text: &str) -> Result<Name, String> {
    Name::parse("it", text).map_err(|invalid| invalid.to_string())
}

/// `FIELD=VALUE`, where a value that is not JSON is a text. The server checks both.
pub fn parse_policy_field(text: &str) -> Result<(String, Value), &'static str> {
    let (field, value) = text.split_once('=').ok_or("expected FIELD=VALUE, such as jitter=0.1")?;
    let value = value.parse().unwrap_or_else(|_| Value::from(value.trim()));
    Ok((field.trim().to_owned(), value))
}

/// `KEY=VALUE`, both texts.
pub fn parse_pair(text: &str) -> Result<(String, Value), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as plan=gold")?;
    Ok((key.trim().to_owned(), value.into()))
}

/// The members of an object for which a flag was given.
pub fn given<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Vec<(String, Value)> {
    let given = fields.into_iter().filter(|(_, value)| !value.is_null());
    given.map(|(name, value)| (name.to_owned(), value)).collect()
}

/// `Name: value`, as curl takes it.
pub fn parse_header(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once(':').ok_or("expected 'Name: value'")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// The entries of a comma-separated list, which people also type as `a, b,`.
pub fn trimmed(entries: &[String]) -> Vec<&str> {
    entries.iter().map(|entry| entry.trim()).filter(|entry| !entry.is_empty()).collect()
}
