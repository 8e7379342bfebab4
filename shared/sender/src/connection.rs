//! One connection to one origin, used by one request at a time.
//!
//! reqwest limits idle sockets only for each host, and does not say whether a request went out on a
//! kept socket. So each `Connection` is a client of its own that keeps at most one socket: dropping
//! the `Connection` closes that socket, and every dial belongs to the request in hand.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use hookferry_domain::exchange::Method;
use hookferry_domain::guard::AddressGuard;
use hookferry_ports::Fault;
use hyper::body::Bytes;
use reqwest::{Client, Response, Url};
use rustls::ClientConfig;
use tower::util::{MapRequestLayer, MapResponseLayer};

use crate::SERVICE;
use crate::resolver::{GuardedResolver, Lookup};

/// Under the five seconds after which common servers close an idle connection. The limit also keeps
/// a function that was frozen from sending on a connection that has died meanwhile.
pub(crate) const KEEP_IDLE_FOR: Duration = Duration::from_secs(4);

/// hyper's own limit is 100, which a receiver that sets many cookies can pass.
const MAX_RESPONSE_HEADERS: usize = 500;

/// A request that can be sent twice without copying its body.
pub(crate) struct Post {
    pub method: Method,
    pub url: Url,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
}

pub(crate) struct Connection {
    client: Client,
    dial: Arc<Dial>,
}

/// How far the latest request got in opening a socket.
#[derive(Default)]
pub(crate) struct Dial {
    begun: AtomicBool,
    /// The TLS handshake included.
    finished: AtomicBool,
    /// The host has an IPv6 address.
    pub ipv6: AtomicBool,
    pub ipv6_only: AtomicBool,
}

impl Connection {
    /// Opens no socket until the first request. The host's addresses share `timeout` evenly, so that
    /// a dead one leaves time for the next.
    pub fn new(
        url: &Url,
        timeout: Duration,
        tls: &ClientConfig,
        guard: Arc<AddressGuard>,
        lookup: Arc<dyn Lookup>,
    ) -> Result<Self, Fault> {
        let ipv6 = url.host_str().is_some_and(|host| host.starts_with('['));
        let dial = Arc::new(Dial { ipv6: ipv6.into(), ipv6_only: ipv6.into(), ..Dial::default() });
        let (https, beginning, finishing) = (url.scheme() == "https", dial.clone(), dial.clone());
        let client = Client::builder()
            .dns_resolver(GuardedResolver { guard, lookup, https, dial: dial.clone() })
            .tls_backend_preconfigured(tls.clone())
            .connector_layer(MapRequestLayer::new(move |destination| {
                beginning.begun.store(true, Relaxed);
                destination
            }))
            .connector_layer(MapResponseLayer::new(move |socket| {
                finishing.finished.store(true, Relaxed);
                socket
            }))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .no_proxy()
            .connect_timeout(timeout)
            .pool_max_idle_per_host(1)
            .pool_idle_timeout(KEEP_IDLE_FOR)
            // The status line decides an attempt, however sloppy the headers are.
            .http1_allow_spaces_after_header_name_in_responses(true)
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_max_headers(MAX_RESPONSE_HEADERS)
            .build();
        Ok(Self { client: client.map_err(|error| Fault::refused(SERVICE, error))?, dial })
    }

    pub async fn send(&mut self, post: &Post) -> reqwest::Result<Response> {
        self.dial.begun.store(false, Relaxed);
        self.dial.finished.store(false, Relaxed);
        let request = match post.method {
            Method::Post => self.client.post(post.url.clone()),
            Method::Put => self.client.put(post.url.clone()),
        };
        let request = request.body(post.body.clone());
        let headers = post.headers.iter();
        headers.fold(request, |request, (name, value)| request.header(name, value)).send().await
    }

    /// Whether the latest request, if it went out, did so on the socket of an earlier request.
    pub fn was_kept(&self) -> bool {
        !self.dial.finished.load(Relaxed)
    }

    pub fn is_dialling(&self) -> bool {
        self.dial.begun.load(Relaxed) && !self.dial.finished.load(Relaxed)
    }

    pub fn needs_ipv6(&self) -> bool {
        self.dial.ipv6_only.load(Relaxed)
    }

    pub fn may_use_ipv6(&self) -> bool {
        self.dial.ipv6.load(Relaxed)
    }
}
