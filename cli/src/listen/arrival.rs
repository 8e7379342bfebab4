//! Printing a request that arrived.

use std::borrow::Cow;
use std::collections::BTreeMap;

use axum::http::StatusCode;
use axum::http::request::Parts;
use hookferry_domain::Time;
use hookferry_receiver::Event;
use serde_json::json;

use crate::failure::Result;
use crate::output;

pub struct Arrival<'a> {
    pub received_at: Time,
    pub request: &'a Parts,
    pub body: &'a [u8],
    /// None if there is no secret to verify it with.
    pub verified: Option<bool>,
    pub status: StatusCode,
    pub remark: Option<String>,
}

impl Arrival<'_> {
    pub fn print(&self, with_headers: bool) -> Result {
        let headers = self.headers();
        // Without an envelope there is no type, and the path is the next best thing.
        let subject = match serde_json::from_slice::<Event>(self.body) {
            Ok(event) => event.event_type,
            Err(_) => format!("{} {}", self.request.method, self.request.uri),
        };
        let verdict = match self.verified {
            Some(true) => "verified",
            Some(false) => "REJECTED",
            None => "unchecked",
        };
        let (time, status) = (self.received_at, self.status.as_u16());
        let id = headers.get("webhook-id").map_or("(no id)", AsRef::as_ref);
        let remark = self.remark.as_ref().map(|remark| format!(" ({remark})")).unwrap_or_default();
        output::line(format_args!("{time}  {subject}  {id}  {verdict}  -> {status}{remark}"))?;
        if with_headers {
            headers
                .iter()
                .try_for_each(|(name, value)| output::quoted(&format!("{name}: {value}")))?;
        }
        output::quoted(&String::from_utf8_lossy(self.body))
    }

    pub fn print_json(&self) -> Result {
        let headers = self.headers();
        let arrival = json!({
            "received_at": self.received_at.to_string(),
            "method": self.request.method.as_str(),
            "path": self.request.uri.to_string(),
            "id": headers.get("webhook-id"),
            "headers": headers,
            "body": String::from_utf8_lossy(self.body),
            "verified": self.verified,
            "status": self.status.as_u16(),
            "remark": self.remark,
        });
        output::json_line(&arrival.to_string())
    }

    fn headers(&self) -> BTreeMap<&str, Cow<'_, str>> {
        let headers = self.request.headers.iter();
        headers
            .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())))
            .collect()
    }
}
