//! Hookferry's guarded HTTP client.

mod failure;
mod resolver;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::exchange::{MAX_RESPONSE_BYTES, NoAnswer, Reply, Request};
use hookferry_domain::guard::AddressGuard;
use hookferry_ports::{Fault, Sender};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Certificate, Client, Response, Url};
pub use resolver::{Lookup, SystemLookup};
use tokio::time::{Instant, timeout_at};

/// Under the five seconds after which common servers close an idle connection. It also keeps a
/// function that was frozen from sending on one that has died meanwhile.
const KEEP_IDLE_FOR: Duration = Duration::from_secs(4);

/// A success's body is read only so that its connection can be used again.
const DRAIN_SUCCESS_FOR: Duration = Duration::from_millis(100);

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("the extra CA is not a certificate in PEM form")]
    UnreadableCa,
}

pub struct HttpSender {
    guard: Arc<AddressGuard>,
    lookup: Arc<dyn Lookup>,
    extra_roots: Vec<Certificate>,
    /// One for each scheme, because a resolver is not told the scheme and plain HTTP may reach
    /// fewer addresses. They are built on first use: reading the system's roots takes milliseconds.
    https: OnceLock<reqwest::Result<Client>>,
    http: OnceLock<reqwest::Result<Client>>,
}

impl HttpSender {
    pub fn new(guard: AddressGuard, extra_ca_pem: Option<&[u8]>) -> Result<Self, SetupError> {
        let extra_roots = extra_ca_pem.map(read_roots).transpose()?.unwrap_or_default();
        let (guard, lookup) = (Arc::new(guard), Arc::new(SystemLookup));
        Ok(Self { guard, lookup, extra_roots, https: OnceLock::new(), http: OnceLock::new() })
    }

    /// Resolves names with `lookup` instead of the system's resolver.
    pub fn with_lookup(self, lookup: Arc<dyn Lookup>) -> Self {
        Self { lookup, ..self }
    }

    fn client(&self, https: bool) -> &reqwest::Result<Client> {
        if https { &self.https } else { &self.http }.get_or_init(|| {
            let (guard, lookup) = (self.guard.clone(), self.lookup.clone());
            let builder = Client::builder()
                .dns_resolver(resolver::GuardedResolver { guard, lookup, https })
                .redirect(reqwest::redirect::Policy::none())
                .retry(reqwest::retry::never())
                .no_proxy()
                .pool_idle_timeout(KEEP_IDLE_FOR);
            if https {
                builder.tls_certs_merge(self.extra_roots.clone())
            } else {
                builder.tls_certs_only([])
            }
            .build()
        })
    }

    async fn post(&self, request: Request) -> Result<Response, Reply> {
        let refused =
            |detail: String| Reply::Unanswered { reason: NoAnswer::AddressRefused, detail };
        let url = Url::parse(&request.url).map_err(|error| refused(error.to_string()))?;
        // An IP literal never reaches the resolver.
        self.guard.check_url(&url).map_err(|refusal| refused(format!("the URL {refusal}")))?;
        let client = self.client(url.scheme() == "https").as_ref().map_err(failure::describe)?;
        let headers = request.headers.into_iter();
        let post = headers.fold(client.post(url), |post, (name, value)| post.header(name, value));
        post.body(request.body)
            .send()
            .await
            .map_err(|error| failure::describe(&error.without_url()))
    }
}

fn read_roots(pem: &[u8]) -> Result<Vec<Certificate>, SetupError> {
    let roots = Certificate::from_pem_bundle(pem).ok().filter(|roots| !roots.is_empty());
    // Only building a client parses them.
    let usable =
        |roots: &Vec<Certificate>| Client::builder().tls_certs_only(roots.clone()).build().is_ok();
    roots.filter(usable).ok_or(SetupError::UnreadableCa)
}

#[async_trait]
impl Sender for HttpSender {
    async fn send(&self, request: Request) -> Result<Reply, Fault> {
        let timeout = request.timeout;
        let deadline = Instant::now() + timeout;
        Ok(match timeout_at(deadline, self.post(request)).await {
            Ok(Ok(response)) => read_reply(response, deadline).await,
            Ok(Err(reply)) => reply,
            Err(_) => Reply::Unanswered {
                reason: NoAnswer::Timeout,
                detail: format!("no answer within {} s", timeout.as_secs()),
            },
        })
    }
}

/// The status decides. Whatever happens to the body, what has arrived of it is kept.
async fn read_reply(mut response: Response, mut deadline: Instant) -> Reply {
    let header = |name| {
        let value = response.headers().get(name)?;
        Some(String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let (content_type, retry_after) = (header(CONTENT_TYPE), header(RETRY_AFTER));
    let status = response.status();
    if status.is_success() {
        deadline = deadline.min(Instant::now() + DRAIN_SUCCESS_FOR);
    }
    let mut body = Vec::new();
    while body.len() < MAX_RESPONSE_BYTES
        && let Ok(Ok(Some(chunk))) = timeout_at(deadline, response.chunk()).await
    {
        body.extend_from_slice(&chunk[..chunk.len().min(MAX_RESPONSE_BYTES - body.len())]);
    }
    Reply::Answered { status: status.as_u16(), content_type, retry_after, body }
}
