//! Passing a request on to the application that is being developed.

use axum::body::{Body, Bytes};
use axum::http::request::Parts;
use axum::http::{HeaderMap, header};
use axum::response::{IntoResponse, Response};
use reqwest::Url;

use crate::api::http_client;
use crate::failure::{Result, root_cause};

pub struct Forwarder {
    http: reqwest::Client,
    url: Url,
}

impl Forwarder {
    pub fn new(url: Url) -> Result<Self> {
        Ok(Self { http: http_client(&url)?, url })
    }

    /// The body and the signature's headers go on unchanged, so the application can verify them.
    pub async fn forward(&self, request: &Parts, body: Bytes) -> Result<Response, String> {
        let request = self
            .http
            .request(request.method.clone(), self.url.clone())
            .headers(end_to_end(&request.headers));
        let response = request.body(body).send().await.map_err(|error| root_cause(&error))?;
        let (answer, body) = axum::http::Response::from(response).into_parts();
        Ok((answer.status, end_to_end(&answer.headers), Body::new(body)).into_response())
    }
}

/// Without the headers that describe only one connection.
fn end_to_end(headers: &HeaderMap) -> HeaderMap {
    let mut headers = headers.clone();
    for name in [header::HOST, header::CONNECTION, header::TRANSFER_ENCODING, header::EXPECT] {
        headers.remove(name);
    }
    headers
}
