//! Consuming a `polling` endpoint.

use std::convert::Infallible;
use std::time::Duration;

use reqwest::{RequestBuilder, StatusCode};
use serde::Deserialize;

use crate::Message;

const WAIT_SECONDS: &str = "20";
const TIMEOUT: Duration = Duration::from_secs(35);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

/// Fetches a `polling` endpoint's events, and acknowledges each page once it has been worked on.
///
/// ```no_run
/// # async fn consume() -> Result<(), Box<dyn std::error::Error>> {
/// use hookferry_receiver::Poller;
///
/// let poller = Poller::new("https://webhooks.example.com", "whk_…", "whsec_…");
/// let Err(stopped) = poller
///     .run(async |messages| {
///         messages.iter().for_each(|message| println!("{}", message.event_type));
///         Ok::<_, std::io::Error>(())
///     })
///     .await;
/// # Err(stopped.into()) }
/// ```
pub struct Poller {
    http: reqwest::Client,
    url: String,
    secret: String,
}

/// Why polling has stopped. What was not acknowledged is given again to the next poll.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum PollError<E> {
    /// The work on a page failed.
    #[error("the work failed: {0}")]
    Work(E),
    /// Trying again would not help, such as with a wrong secret or a deleted endpoint.
    #[error("the server answered {status}: {body}")]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The server's explanation.
        body: String,
    },
    /// The URL or the secret cannot be put in a request, or the answer is not a page of events.
    #[error("cannot poll: {0}")]
    Unusable(String),
}

#[derive(Deserialize)]
struct Page {
    data: Vec<Message>,
    cursor: String,
}

impl Poller {
    /// `base_url` is where Hookferry is, and `secret` is the endpoint's own or an API key.
    pub fn new(base_url: &str, endpoint_id: &str, secret: &str) -> Self {
        let url = format!("{}/v1/webhooks/{endpoint_id}/messages", base_url.trim_end_matches('/'));
        Self { http: reqwest::Client::new(), url, secret: secret.to_owned() }
    }

    /// Polls until `work` fails or the server refuses. It waits out the network's and the server's
    /// troubles. A page can come twice, so `work` should drop repeats by each message's id.
    pub async fn run<E>(
        &self,
        mut work: impl AsyncFnMut(Vec<Message>) -> Result<(), E>,
    ) -> Result<Infallible, PollError<E>> {
        loop {
            let fetch = || self.http.get(&self.url).query(&[("wait_seconds", WAIT_SECONDS)]);
            let page: Page = serde_json::from_str(&self.insist(fetch).await?)
                .map_err(|error| PollError::Unusable(error.to_string()))?;
            if !page.data.is_empty() {
                work(page.data).await.map_err(PollError::Work)?;
            }
            let (url, cursor) =
                (format!("{}/acknowledge", self.url), serde_json::json!({"cursor": page.cursor}));
            self.insist(|| self.http.post(&url).json(&cursor)).await?;
        }
    }

    async fn insist<E>(
        &self,
        request: impl Fn() -> RequestBuilder,
    ) -> Result<String, PollError<E>> {
        let mut backoff = Duration::from_millis(250);
        loop {
            let answer = async {
                let response = request().bearer_auth(&self.secret).timeout(TIMEOUT).send().await?;
                Ok::<_, reqwest::Error>((response.status(), response.text().await?))
            };
            match answer.await {
                Ok((status, body)) if status.is_success() => return Ok(body),
                Ok((status, body))
                    if !status.is_server_error() && status != StatusCode::TOO_MANY_REQUESTS =>
                {
                    return Err(PollError::Refused { status: status.as_u16(), body });
                }
                Err(error) if error.is_builder() => {
                    return Err(PollError::Unusable(error.to_string()));
                }
                Ok(_) | Err(_) => tokio::time::sleep(backoff).await,
            }
            backoff = LONGEST_BACKOFF.min(2 * backoff);
        }
    }
}
