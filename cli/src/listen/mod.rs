//! `hookferry listen`: a receiver for trying things out.

mod arrival;
mod forward;
mod pull;

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::body::Bytes;
use axum::extract::State;
use axum::handler::Handler;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use hookferry_receiver::{Verified, Verifier, VerifyError};
use reqwest::Url;
use tokio::net::TcpListener;
use tokio::sync::mpsc;

use self::arrival::Arrival;
use self::forward::Forwarder;
use crate::api::{Client, Connection, parse_http_url};
use crate::failure::{Failure, Result};
use crate::input::time::{now, parse_duration, parse_seconds};
use crate::output;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("failing").multiple(true))]
pub struct Listen {
    /// Fetch these event types from Hookferry, in place of listening on a port; such as 'order.*'
    #[arg(long, value_name = "TYPE", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["port", "host", "failing", "stall"])]
    events: Vec<String>,
    /// The port to listen on; 0 picks a free one
    #[arg(long, short, default_value_t = 8701)]
    port: u16,
    /// The address to listen on
    #[arg(long, value_name = "IP", default_value = "127.0.0.1")]
    host: IpAddr,
    /// Verify requests with this secret (whsec_…) or public key (whpk_…), and answer 401 to those
    /// that fail; repeatable. With --events, sign with it
    #[arg(long = "secret", value_name = "SECRET")]
    secrets: Vec<String>,
    /// Pass each request on to this URL, and answer what it answers
    #[arg(long, value_name = "URL", value_parser = parse_http_url)]
    forward: Option<Url>,
    /// Fail on purpose, with this status
    #[arg(long, value_name = "STATUS", num_args = 0..=1, default_missing_value = "500")]
    #[arg(group = "failing", value_parser = parse_failure_status)]
    fail: Option<StatusCode>,
    /// Fail only the first N requests, and then recover
    #[arg(long, value_name = "N", group = "failing")]
    fail_first: Option<u64>,
    /// Add Retry-After to those failures
    #[arg(long, value_name = "DURATION", value_parser = parse_seconds, requires = "failing")]
    retry_after: Option<u64>,
    /// Wait this long before each answer, such as 10s
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    stall: Option<Duration>,
    /// Print each request's headers too
    #[arg(long)]
    headers: bool,
    /// Print a line of JSON for each request, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten, next_help_heading = "With --events")]
    connection: Connection,
}

fn parse_failure_status(text: &str) -> Result<StatusCode, &'static str> {
    let status =
        text.parse().ok().filter(|status: &StatusCode| (300..600).contains(&status.as_u16()));
    status.ok_or("expected an HTTP status from 300 to 599")
}

struct Receiver {
    options: Listen,
    verifier: Option<Verifier>,
    forwarder: Option<Forwarder>,
    /// How many requests have got past verification.
    admitted: AtomicU64,
    /// Ends the command when its output can no longer be written.
    stop: mpsc::UnboundedSender<Failure>,
}

impl Listen {
    fn print(&self, arrival: &Arrival) -> Result {
        if self.json { arrival.print_json() } else { arrival.print(self.headers) }
    }

    pub async fn run(self) -> Result {
        if !self.events.is_empty() {
            return pull::run(&self, &Client::new(self.connection.clone())?).await;
        }
        let verifier = (!self.secrets.is_empty()).then(|| Verifier::from_secrets(&self.secrets));
        let verifier =
            verifier.transpose().map_err(|error| Failure::Usage(format!("--secret: {error}")))?;
        let forwarder = self.forward.clone().map(Forwarder::new).transpose()?;

        let address = SocketAddr::new(self.host, self.port);
        let listener = TcpListener::bind(address).await.map_err(|error| {
            Failure::Unsuccessful(format!(
                "cannot listen on {address}: {error}; try another --port"
            ))
        })?;
        let address = listener.local_addr().map_err(Failure::unsuccessful)?;
        output::note(format_args!("Listening for webhooks on http://{address}/"));
        if verifier.is_none() {
            output::note("Signatures are not checked. To check them, add --secret.");
        }

        let (stop, mut stopped) = mpsc::unbounded_channel();
        let receiver = Receiver { options: self, verifier, forwarder, admitted: 0.into(), stop };
        tokio::select! {
            served = axum::serve(listener, receive.with_state(Arc::new(receiver))) => {
                served.map_err(Failure::unsuccessful)
            }
            Some(failure) = stopped.recv() => Err(failure),
        }
    }
}

async fn receive(State(receiver): State<Arc<Receiver>>, request: Parts, body: Bytes) -> Response {
    // As a task of its own, so that the request is printed even if its sender hangs up.
    let answer = tokio::spawn(async move { receiver.answer(&request, body).await });
    answer.await.unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response())
}

impl Receiver {
    async fn answer(&self, request: &Parts, body: Bytes) -> Response {
        let received_at = now();
        let verdict =
            self.verifier.as_ref().map(|verifier| verifier.verify(&request.headers, &body));
        let (response, remark) = self.decide(request, &body, verdict.as_ref()).await;
        let verified = verdict.map(|verdict| verdict.is_ok());
        let arrival = Arrival {
            received_at,
            request,
            body: &body,
            verified,
            status: response.status(),
            remark,
        };
        if let Err(failure) = self.options.print(&arrival) {
            // It only fails when the command is already ending.
            let _ = self.stop.send(failure);
            return StatusCode::SERVICE_UNAVAILABLE.into_response();
        }
        if let Some(stall) = self.options.stall {
            tokio::time::sleep(stall).await;
        }
        response
    }

    /// The answer, and the reason for it where there is one to tell.
    async fn decide(
        &self,
        request: &Parts,
        body: &Bytes,
        verdict: Option<&Result<Verified, VerifyError>>,
    ) -> (Response, Option<String>) {
        let explained =
            |status: StatusCode, why: String| ((status, why.clone()).into_response(), Some(why));
        if let Some(Err(error)) = verdict {
            return explained(StatusCode::UNAUTHORIZED, error.to_string());
        }
        if let Some(status) = self.failure_on_purpose() {
            let (mut response, why) = explained(status, "failing on purpose".into());
            let retry_after =
                self.options.retry_after.map(|seconds| (header::RETRY_AFTER, seconds.into()));
            response.headers_mut().extend::<Option<(_, header::HeaderValue)>>(retry_after);
            return (response, why);
        }
        let Some(forwarder) = &self.forwarder else {
            return (StatusCode::OK.into_response(), None);
        };
        match forwarder.forward(request, body.clone()).await {
            Ok(response) => (response, Some("forwarded".into())),
            Err(cause) => explained(StatusCode::BAD_GATEWAY, format!("could not forward: {cause}")),
        }
    }

    fn failure_on_purpose(&self) -> Option<StatusCode> {
        let earlier = self.admitted.fetch_add(1, Ordering::Relaxed);
        let Listen { fail, fail_first, .. } = self.options;
        let fails = fail_first.map_or(fail.is_some(), |first| earlier < first);
        fails.then(|| fail.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR))
    }
}
