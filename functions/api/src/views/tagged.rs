use axum::Json;
use axum::http::header::ETAG;
use axum::response::{IntoResponse, Response};
use serde::Serialize;

/// A view with an `etag` field, which lists show too.
pub trait HasEtag {
    fn etag(&self) -> &str;
}

/// Answers with the view, and with its tag as the `ETag` header.
pub struct Tagged<T>(pub T);

impl<T: HasEtag + Serialize> IntoResponse for Tagged<T> {
    fn into_response(self) -> Response {
        ([(ETAG, self.0.etag().to_owned())], Json(self.0)).into_response()
    }
}
