//! Hookferry's guarded HTTP client.

mod connection;
mod failure;
mod pool;
mod reply;
mod resolver;
mod trust;
mod verifier;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::exchange::{NoAnswer, Reply, Request};
use hookferry_domain::guard::AddressGuard;
use hookferry_ports::{Fault, Sender};
use reqwest::Url;
pub use resolver::{Lookup, SystemLookup};
use tokio::time::{Instant, timeout_at};
pub use trust::SetupError;

use crate::connection::Connection;
use crate::pool::Pool;
use crate::trust::Trust;

/// For a Lambda function, which may have 1,024 files open and shares them with the AWS clients.
pub const LAMBDA_IDLE_CONNECTIONS: usize = 256;

/// The `service` of this crate's faults.
const SERVICE: &str = "the sender";

pub struct HttpSender {
    guard: Arc<AddressGuard>,
    lookup: Arc<dyn Lookup>,
    trust: Trust,
    pool: Pool,
}

impl HttpSender {
    /// Between requests the sender keeps at most `max_idle_connections` open, over all hosts.
    pub fn new(
        guard: AddressGuard,
        extra_ca_pem: Option<&[u8]>,
        max_idle_connections: usize,
    ) -> Result<Self, SetupError> {
        Ok(Self {
            guard: Arc::new(guard),
            lookup: Arc::new(SystemLookup),
            trust: Trust::new(extra_ca_pem)?,
            pool: Pool::new(max_idle_connections),
        })
    }

    /// Reads the machine's root certificates now, and logs the remedy if there are none. Otherwise
    /// the first HTTPS request reads them, which takes milliseconds.
    pub fn with_roots_read(self) -> Self {
        self.trust.for_https();
        self
    }

    /// Resolves names with `lookup` instead of the system's resolver.
    pub fn with_lookup(self, lookup: Arc<dyn Lookup>) -> Self {
        Self { lookup, ..self }
    }

    /// An IP literal never reaches the resolver, so the guard judges the URL as well.
    fn allowed_url(&self, text: &str) -> Result<Url, String> {
        let url = Url::parse(text).map_err(|error| format!("the URL is not valid: {error}"))?;
        self.guard.check_url(&url).map_err(|refusal| format!("the URL {refusal}"))?;
        Ok(url)
    }

    fn new_connection(&self, url: &Url, timeout: Duration) -> Result<Connection, Fault> {
        let https = url.scheme() == "https";
        let tls = if https { self.trust.for_https() } else { Some(Trust::nobody()) };
        let tls = tls.ok_or_else(|| Fault::unavailable(SERVICE, trust::NO_ROOTS))?;
        Connection::new(url, timeout, tls, self.guard.clone(), self.lookup.clone())
    }
}

#[async_trait]
impl Sender for HttpSender {
    async fn send(&self, request: Request) -> Result<Reply, Fault> {
        let Request { method, url, headers, body, timeout } = request;
        let deadline = Instant::now() + timeout;
        let url = match self.allowed_url(&url) {
            Ok(url) => url,
            Err(detail) => {
                return Ok(Reply::Unanswered { reason: NoAnswer::AddressRefused, detail });
            }
        };
        // A kept connection may have to dial again, within the timeout that it was made with.
        let origin = format!("{} {timeout:?}", url.origin().ascii_serialization()).into();
        let mut connection = match self.pool.take(&origin) {
            Some(kept) => kept,
            None => self.new_connection(&url, timeout)?,
        };
        let post = connection::Post { method, url, headers, body: body.into() };
        // At most twice round: only a kept connection can be stale, and the second is new.
        loop {
            match timeout_at(deadline, connection.send(&post)).await {
                Ok(Ok(response)) => {
                    let (reply, read_whole) = reply::read(response, deadline).await;
                    if read_whole {
                        self.pool.keep(origin, connection);
                    }
                    return Ok(reply);
                }
                Ok(Err(error)) if connection.was_kept() && failure::is_hang_up(&error) => {
                    connection = self.new_connection(&post.url, timeout)?;
                }
                Ok(Err(error)) if error.is_connect() && error.is_timeout() => {
                    return Ok(failure::timed_out(timeout, &connection));
                }
                Ok(Err(error)) => return failure::explain(&error.without_url(), &connection),
                Err(_) => return Ok(failure::timed_out(timeout, &connection)),
            }
        }
    }
}
