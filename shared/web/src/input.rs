//! Reads paths, queries and bodies, with errors that name the field.

use std::convert::Infallible;

use axum::body::{Bytes, HttpBody};
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::Uri;
use axum::http::request::Parts;
use hookferry_domain::TraceParent;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::wording::reword;
use crate::{ApiError, ErrorName};

pub const MAX_BODY_BYTES: usize = 2 * 1024 * 1024;

/// Ids in the path. One that is malformed names nothing, so it gets 404.
pub struct Path<T>(pub T);

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, ApiError> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0))
            .map_err(|_| ApiError::not_found("record: the id in the path is malformed"))
    }
}

/// The request's `traceparent`, unless it is malformed.
pub struct TraceHeader(pub Option<TraceParent>);

impl<S: Sync> FromRequestParts<S> for TraceHeader {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(
            parts
                .headers
                .get("traceparent")
                .and_then(|value| TraceParent::parse(value.to_str().ok()?)),
        ))
    }
}

/// Refuses any query parameter.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoQuery {}

impl NoQuery {
    fn check(uri: &Uri) -> Result<Self, ApiError> {
        parse_query(uri.query().unwrap_or_default())
    }
}

impl<S: Sync> FromRequestParts<S> for NoQuery {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, ApiError> {
        Self::check(&parts.uri)
    }
}

pub fn parse_query<T: DeserializeOwned>(query: &str) -> Result<T, ApiError> {
    let pairs = serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(pairs)
        .map_err(|error| reword(error.path(), &error.inner().to_string()).into())
}

/// A JSON object, whatever the `Content-Type`. No body is an empty object. A route that takes a body
/// takes no query.
pub struct Body<T>(pub T);

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> Result<Self, ApiError> {
        NoQuery::check(request.uri())?;
        read_text(request.into_body(), |text| parse_object(text, "The body")).await.map(Self)
    }
}

/// What `parse` makes of a body's text. No body is an empty object.
pub async fn read_text<T>(
    body: axum::body::Body,
    parse: impl FnOnce(&str) -> Result<T, ApiError>,
) -> Result<T, ApiError> {
    let bytes = read_body(body).await?;
    let text = str::from_utf8(&bytes).map_err(not_json)?.trim_start_matches('\u{feff}');
    parse(if text.trim_ascii().is_empty() { "{}" } else { text })
}

pub(crate) async fn read_body(body: axum::body::Body) -> Result<Bytes, ApiError> {
    let too_large = || {
        ApiError::new(ErrorName::PayloadTooLarge, "The request body is past its limit of 2 MiB.")
    };
    if body.size_hint().lower() > MAX_BODY_BYTES as u64 {
        return Err(too_large());
    }
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(too_large()),
        Err(error) => Err(ApiError::new(
            ErrorName::InvalidRequest,
            format!("The body could not be read: {error}."),
        )),
    }
}

/// If the text is JSON but no object, the error calls it `whole` and blames no field.
pub fn parse_object<T: DeserializeOwned>(text: &str, whole: &str) -> Result<T, ApiError> {
    // Serde would also fill a struct from an array, by position.
    let is_object = text.trim_ascii_start().starts_with('{');
    if is_object && let Ok(value) = serde_json::from_str(text) {
        return Ok(value);
    }
    serde_json::from_str::<IgnoredAny>(text).map_err(not_json)?;
    if !is_object {
        return Err(ApiError::new(
            ErrorName::ValidationError,
            format!("{whole} must be a JSON object."),
        ));
    }
    // Keeping track of the path costs time, so only a body that is refused is read again with it.
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(text)).map_err(
        |error| {
            let message = error.inner().to_string();
            let cause = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
            reword(error.path(), cause).into()
        },
    )
}

fn not_json(error: impl std::fmt::Display) -> ApiError {
    ApiError::new(ErrorName::InvalidRequest, format!("The body is not valid JSON: {error}."))
}
