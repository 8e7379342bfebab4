use std::time::Duration;

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::routing::post;
use hookferry_receiver::{Verifier, Webhook};
use serde_json::Value;
use tower::ServiceExt;

use crate::verify::{BODY, ID, SECRET, V1, headers};

async fn bare(webhook: Webhook<Value>) -> String {
    format!("{} {} {}", webhook.id, webhook.payload["test"], webhook.body.len())
}

async fn enveloped(webhook: Webhook) -> String {
    webhook.payload.event_type
}

async fn answer(path: &str, body: &[u8]) -> (u16, String) {
    let verifier = Verifier::new(SECRET).unwrap().with_tolerance(Duration::MAX);
    let app = Router::new().route("/bare", post(bare)).route("/enveloped", post(enveloped));
    let mut request = http::Request::post(path).body(Body::from(body.to_vec())).unwrap();
    *request.headers_mut() = headers("webhook", V1);
    let response = app.with_state(verifier).oneshot(request).await.unwrap();
    let status = response.status().as_u16();
    let text = to_bytes(response.into_body(), usize::MAX).await.unwrap();
    (status, String::from_utf8(text.to_vec()).unwrap())
}

#[tokio::test]
async fn the_handler_gets_the_id_the_payload_and_the_bytes() {
    assert_eq!(answer("/bare", BODY).await, (200, format!("{ID} 2432232314 20")));
}

#[tokio::test]
async fn a_forged_request_gets_401_and_the_reason() {
    let (status, text) = answer("/bare", b"{}").await;
    assert_eq!(status, 401);
    assert!(text.starts_with("no signature matches"), "{text}");
}

#[tokio::test]
async fn a_genuine_body_of_another_shape_gets_422() {
    let (status, text) = answer("/enveloped", BODY).await;
    assert_eq!(status, 422);
    assert!(text.contains("missing field `type`"), "{text}");
}

#[tokio::test]
async fn an_oversized_body_gets_413() {
    assert_eq!(answer("/bare", &vec![b' '; 3 << 20]).await.0, 413);
}
