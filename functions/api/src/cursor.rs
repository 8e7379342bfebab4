//! Opaque cursors. Each names its list, so that one from another list is refused, not misread.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use hookferry_web::{ApiError, ErrorName};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn encode(list: &str, position: &impl Serialize) -> String {
    let json = serde_json::to_vec(&(list, position)).expect("a position is plain data");
    BASE64_URL_SAFE_NO_PAD.encode(json)
}

pub fn decode<P: DeserializeOwned>(list: &str, param: &str, cursor: &str) -> Result<P, ApiError> {
    BASE64_URL_SAFE_NO_PAD
        .decode(cursor)
        .ok()
        .and_then(|json| serde_json::from_slice::<(String, P)>(&json).ok())
        .filter(|(own_list, _)| own_list == list)
        .map(|(_, position)| position)
        .ok_or_else(|| invalid(param))
}

pub(crate) fn invalid(param: &str) -> ApiError {
    ApiError::new(ErrorName::InvalidCursor, format!("{param} is not a cursor of this list"))
        .about(param)
}
