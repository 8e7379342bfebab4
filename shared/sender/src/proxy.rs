//! Reaching receivers through the operator's HTTP `CONNECT` proxy.
//!
//! reqwest would give the proxy a host's name to resolve, past the guard, and would send plain HTTP
//! without a tunnel. Here the proxy is asked for the very address that the guard allowed.

use std::error::Error;
use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::str::FromStr;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use hookferry_domain::guard::userinfo;
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::{Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use reqwest::Url;
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::resolver::GuardedResolver;

type Socket = TokioIo<TcpStream>;

/// Not `Debug`: it may hold a password.
#[derive(Clone)]
pub struct Proxy {
    /// A host and a port.
    address: String,
    authorization: Option<String>,
}

/// It does not quote the text, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("must be http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, the password percent-encoded")]
pub struct MalformedProxy;

impl FromStr for Proxy {
    type Err = MalformedProxy;

    fn from_str(text: &str) -> Result<Self, MalformedProxy> {
        let url = Url::parse(text.trim()).or(Err(MalformedProxy))?;
        let is_bare = url.path() == "/" && url.query().is_none() && url.fragment().is_none();
        let host = url.host_str().filter(|_| url.scheme() == "http" && is_bare);
        let (user, password) = userinfo(&url);
        let authorization = (!user.is_empty() || password.is_some()).then(|| {
            let credentials = [user, password.unwrap_or_default()].join(&b':');
            format!("Basic {}", BASE64_STANDARD.encode(credentials))
        });
        let address = format!("{}:{}", host.ok_or(MalformedProxy)?, url.port().unwrap_or(80));
        Ok(Self { address, authorization })
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum TunnelError {
    /// Our fault, and no receiver's.
    #[error("{0}")]
    ProxyDown(String),
    #[error(
        "the egress proxy did not connect to the host (HTTP {0}): check that the receiver is running on that port, and that the operator's proxy allows the port"
    )]
    NotConnected(u16),
    #[error("the egress proxy did not connect to the host in time")]
    TimedOut,
}

fn down(cause: impl ToString) -> TunnelError {
    TunnelError::ProxyDown(cause.to_string())
}

impl Proxy {
    async fn tunnel(&self, to: SocketAddr, within: Duration) -> Result<Socket, TunnelError> {
        let began = tokio::time::Instant::now();
        // Half, so that a silent proxy is known as such before the request's own timeout.
        let socket = timeout(within / 2, TcpStream::connect(&self.address)).await;
        let socket = socket.unwrap_or(Err(io::ErrorKind::TimedOut.into())).map_err(down)?;
        socket.set_nodelay(true).map_err(down)?;
        let asked = timeout(within.saturating_sub(began.elapsed()), self.ask(socket, to)).await;
        asked.unwrap_or(Err(TunnelError::TimedOut))
    }

    async fn ask(&self, socket: TcpStream, to: SocketAddr) -> Result<Socket, TunnelError> {
        // Not every proxy reads the names of headers without case.
        let mut client = hyper::client::conn::http1::Builder::new();
        let handshake = client.title_case_headers(true).handshake(TokioIo::new(socket));
        let (mut proxy, connection) = handshake.await.map_err(down)?;
        tokio::spawn(connection.with_upgrades());

        let mut request = Request::connect(to.to_string()).header(HOST, to.to_string());
        if let Some(authorization) = &self.authorization {
            request = request.header(PROXY_AUTHORIZATION, authorization);
        }
        let request = request.body(String::new()).map_err(down)?;
        let response = proxy.send_request(request).await.map_err(down)?;
        match response.status() {
            status if status.is_success() => {
                let upgraded = hyper::upgrade::on(response).await.map_err(down)?;
                Ok(upgraded.downcast().expect("it is the socket that was given").io)
            }
            // A proxy says these of an address that it may not or cannot connect to.
            status if status.is_server_error() || status == StatusCode::FORBIDDEN => {
                Err(TunnelError::NotConnected(status.as_u16()))
            }
            status => Err(down(format!("it answered CONNECT with {status}"))),
        }
    }
}

/// Opens a socket that leads through the proxy to one of a host's allowed addresses.
#[derive(Clone)]
pub(crate) struct Tunnels {
    pub proxy: Arc<Proxy>,
    pub resolver: GuardedResolver,
    /// The host's addresses share it evenly.
    pub timeout: Duration,
}

impl Tunnels {
    async fn open(self, uri: Uri) -> Result<Socket, Box<dyn Error + Send + Sync>> {
        let host = uri.host().unwrap_or_default();
        let port = uri.port_u16().unwrap_or(if self.resolver.https { 443 } else { 80 });
        // An address in the URL was judged with the URL.
        let addresses = match host.trim_matches(['[', ']']).parse() {
            Ok(address) => vec![address],
            Err(_) => self.resolver.allowed_addresses(host).await?,
        };
        let share = self.timeout / addresses.len() as u32;
        let mut failure = TunnelError::TimedOut;
        for address in addresses {
            match self.proxy.tunnel(SocketAddr::new(address, port), share).await {
                Ok(socket) => return Ok(socket),
                Err(down @ TunnelError::ProxyDown(_)) => return Err(down.into()),
                Err(other) => failure = other,
            }
        }
        Err(failure.into())
    }
}

impl tower::Service<Uri> for Tunnels {
    type Response = Socket;
    type Error = Box<dyn Error + Send + Sync>;
    type Future = Pin<Box<dyn Future<Output = Result<Socket, Self::Error>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, uri: Uri) -> Self::Future {
        Box::pin(self.clone().open(uri))
    }
}
