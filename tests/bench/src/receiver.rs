//! The receiving endpoints: one loopback port, with an endpoint at each path.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU16, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use http_body_util::{BodyExt, Empty};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response};
use hyper_util::rt::TokioIo;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket};
use tokio::task::JoinHandle;
use tokio::time::sleep;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;

use crate::Result;

/// For [`Receiver::answer`]: never answer.
pub const HANG: u16 = 0;
const GIVE_UP_AFTER: Duration = Duration::from_secs(30);
/// How long to listen for repeats after the last expected request.
const LINGER: Duration = Duration::from_millis(500);

/// A certificate for 127.0.0.1 that the server is told to trust.
pub struct Identity {
    pub certificate_pem: String,
    acceptor: TlsAcceptor,
}

impl Identity {
    pub fn generate() -> Result<Self> {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![made.cert.der().clone()], made.signing_key.into())?;
        Ok(Self { certificate_pem: made.cert.pem(), acceptor: Arc::new(config).into() })
    }
}

pub struct Arrival {
    pub endpoint: usize,
    pub sequence: usize,
    pub at: Instant,
    pub clock: SystemTime,
}

struct State {
    status: AtomicU16,
    delay_millis: AtomicU64,
    arrivals: Mutex<Vec<Arrival>>,
}

pub struct Receiver {
    origin: String,
    state: Arc<State>,
    accepting: JoinHandle<Result>,
}

impl Receiver {
    pub fn start(identity: Option<&Identity>) -> Result<Self> {
        // A deep backlog, so that a burst of new connections is not slowed by dropped SYNs.
        let socket = TcpSocket::new_v4()?;
        socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let listener = socket.listen(4_096)?;
        let scheme = if identity.is_some() { "https" } else { "http" };
        let origin = format!("{scheme}://{}", listener.local_addr()?);
        let state = Arc::new(State {
            status: 200.into(),
            delay_millis: 0.into(),
            arrivals: Mutex::default(),
        });
        let tls = identity.map(|identity| identity.acceptor.clone());
        Ok(Self { origin, accepting: tokio::spawn(accept(listener, tls, state.clone())), state })
    }

    pub fn url(&self, endpoint: usize) -> String {
        format!("{}/{endpoint}", self.origin)
    }

    pub fn answer(&self, status: u16) {
        self.state.status.store(status, Ordering::Relaxed);
    }

    /// Makes each answer wait. A request has arrived before that wait.
    pub fn delay(&self, millis: u64) {
        self.state.delay_millis.store(millis, Ordering::Relaxed);
    }

    pub fn count(&self) -> usize {
        self.state.arrivals.lock().map_or(0, |arrivals| arrivals.len())
    }

    /// Hands over the next `expected` requests. One too few, or one repeated, is an error.
    pub async fn take(&self, expected: usize) -> Result<Vec<Arrival>> {
        let (mut seen, mut progressed) = (0, Instant::now());
        while seen < expected && progressed.elapsed() < GIVE_UP_AFTER {
            sleep(Duration::from_millis(20)).await;
            if self.count() > seen {
                (seen, progressed) = (self.count(), Instant::now());
            }
        }
        sleep(LINGER).await;
        let arrivals = std::mem::take(
            &mut *self.state.arrivals.lock().unwrap_or_else(PoisonError::into_inner),
        );
        let distinct: HashSet<_> =
            arrivals.iter().map(|one| (one.endpoint, one.sequence)).collect();
        let (distinct, repeated) = (distinct.len(), arrivals.len() - distinct.len());
        if (distinct, repeated) != (expected, 0) {
            return Err(format!("{distinct} of {expected} arrived, and {repeated} repeats").into());
        }
        Ok(arrivals)
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.accepting.abort();
    }
}

async fn accept(listener: TcpListener, tls: Option<TlsAcceptor>, state: Arc<State>) -> Result {
    loop {
        let (stream, _) = listener.accept().await?;
        stream.set_nodelay(true)?;
        let (tls, state) = (tls.clone(), state.clone());
        tokio::spawn(async move {
            match tls {
                Some(tls) => converse(tls.accept(stream).await?, &state).await,
                None => converse(stream, &state).await,
            }
        });
    }
}

async fn converse(stream: impl AsyncRead + AsyncWrite + Unpin, state: &State) -> Result {
    let service = service_fn(|request| answer(request, state));
    Ok(http1::Builder::new().serve_connection(TokioIo::new(stream), service).await?)
}

async fn answer(request: Request<Incoming>, state: &State) -> Result<Response<Empty<Bytes>>> {
    let endpoint = request.uri().path().trim_start_matches('/').parse()?;
    let body = request.into_body().collect().await?.to_bytes();
    let (at, clock) = (Instant::now(), SystemTime::now());
    let arrivals = sequences_in(str::from_utf8(&body)?)?.into_iter().map(|sequence| Arrival {
        endpoint,
        sequence,
        at,
        clock,
    });
    state.arrivals.lock().unwrap_or_else(PoisonError::into_inner).extend(arrivals);
    if let millis @ 1.. = state.delay_millis.load(Ordering::Relaxed) {
        sleep(Duration::from_millis(millis)).await;
    }
    match state.status.load(Ordering::Relaxed) {
        HANG => std::future::pending().await,
        status => Ok(Response::builder().status(status).body(Empty::new())?),
    }
}

/// The sequence numbers that the producers gave the events in a body.
pub fn sequences_in(body: &str) -> Result<Vec<usize>> {
    let numbers = body
        .split(r#""seq":"#)
        .skip(1)
        .map(|rest| rest.split(',').next().unwrap_or_default().parse());
    Ok(numbers.collect::<std::result::Result<_, _>>()?)
}
