//! Serves the dashboard: one page and its static files, compiled into the binary.
//!
//! The page holds no data and needs no key. It calls the same API as any other client.

use std::borrow::Cow;
use std::sync::LazyLock;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::header::{
    CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, ETAG, IF_NONE_MATCH, REFERRER_POLICY,
    X_CONTENT_TYPE_OPTIONS,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use hookferry_domain::fingerprint;
use hookferry_domain::links::PortalOrigins;
use rust_embed::Embed;

#[derive(Embed)]
#[folder = "assets"]
struct Assets;

const TEMPLATE: &str = include_str!("../assets/index.html");

/// `None` for the files that are not served: the page's template and the type declarations.
fn content_type(path: &str) -> Option<&'static str> {
    match path.rsplit_once('.')?.1 {
        "css" => Some("text/css; charset=utf-8"),
        "js" => Some("text/javascript; charset=utf-8"),
        "svg" => Some("image/svg+xml"),
        _ => None,
    }
}

/// Changes whenever any file does. It is part of every asset's URL, so browsers keep the assets
/// for good and a later visit costs one function call instead of one for each file.
static VERSION: LazyLock<String> = LazyLock::new(|| {
    let hash = |path: Cow<str>| Some(format!("{:x?}", Assets::get(&path)?.metadata.sha256_hash()));
    let hashes: Vec<_> = Assets::iter().filter_map(hash).collect();
    fingerprint(&hashes.iter().map(String::as_str).collect::<Vec<_>>())
});

static PAGE: LazyLock<String> =
    LazyLock::new(|| TEMPLATE.replace("{assets}", &format!("dashboard/{}", *VERSION)));

/// The routes under `/dashboard`. Only `portal_origins` may show the page in a frame.
pub fn router(portal_origins: &PortalOrigins) -> Router {
    Router::new()
        .route("/dashboard", get(page))
        // Relative, like every URL of the dashboard, because the public base may have a path.
        .route("/dashboard/", get(Redirect::temporary("../dashboard")))
        .route("/dashboard/{version}/{*path}", get(asset))
        .with_state(SecurityPolicy::new(portal_origins))
}

/// The value of `Content-Security-Policy`.
#[derive(Clone)]
struct SecurityPolicy(String);

impl SecurityPolicy {
    fn new(portal_origins: &PortalOrigins) -> Self {
        let origins: Vec<_> = portal_origins.iter().collect();
        let ancestors = if origins.is_empty() { "'none'".to_owned() } else { origins.join(" ") };
        Self(format!(
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
             connect-src 'self'; base-uri 'none'; form-action 'none'; \
             require-trusted-types-for 'script'; trusted-types 'none'; frame-ancestors {ancestors}"
        ))
    }
}

async fn page(State(policy): State<SecurityPolicy>, request: HeaderMap) -> Response {
    respond(&policy, &request, "no-cache", "text/html; charset=utf-8", PAGE.as_bytes().into())
}

async fn asset(
    State(policy): State<SecurityPolicy>,
    Path((version, path)): Path<(String, String)>,
    request: HeaderMap,
) -> Response {
    let forever = "public, max-age=31536000, immutable";
    match content_type(&path).zip(Assets::get(&path)) {
        Some((content_type, file)) if version == *VERSION => {
            respond(&policy, &request, forever, content_type, file.data)
        }
        _ => StatusCode::NOT_FOUND.into_response(),
    }
}

fn respond(
    policy: &SecurityPolicy,
    request: &HeaderMap,
    caching: &str,
    content_type: &'static str,
    body: Cow<'static, [u8]>,
) -> Response {
    let etag = format!("\"{}\"", *VERSION);
    // `contains` also finds the tag in a list, or weakened by a compressing proxy.
    let unchanged = request
        .get(IF_NONE_MATCH)
        .is_some_and(|tags| tags.to_str().is_ok_and(|tags| tags.contains(&etag)));
    // A 304 carries these too, so that a cached page learns of changed portal origins.
    let headers = [
        (CACHE_CONTROL, caching),
        (CONTENT_SECURITY_POLICY, &policy.0),
        (ETAG, &etag),
        (REFERRER_POLICY, "no-referrer"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ];
    if unchanged {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }
    (headers, [(CONTENT_TYPE, content_type)], body).into_response()
}
