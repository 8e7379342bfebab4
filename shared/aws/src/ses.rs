//! Email through SES.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_ses::Client;
use aws_sdk_ses::types::{Body, Content, Destination, Message};
use hookferry_ports::{Email, Fault, MailError, Mailer, Metric, Metrics};

use crate::Sdk;
use crate::failure::fault;

/// For one email, which takes two calls if a recipient is refused.
const TIMEOUT: Duration = Duration::from_secs(15);

pub struct SesMailer {
    client: Client,
    from: String,
    metrics: Arc<Metrics>,
}

impl SesMailer {
    pub fn new(sdk: &Sdk, from: String, metrics: Arc<Metrics>) -> Self {
        // SES takes no idempotency token, so a slow try is waited for, not repeated.
        let timeouts = TimeoutConfig::builder().operation_timeout(TIMEOUT).build();
        let config = sdk.config.to_builder().timeout_config(timeouts).build();
        Self { client: Client::new(&config), from, metrics }
    }

    async fn send_to(&self, to: &[String], email: &Email) -> Result<(), MailError> {
        let body = Body::builder().text(content(&email.text)).html(content(&email.html)).build();
        let call = self
            .client
            .send_email()
            .source(&self.from)
            .destination(Destination::builder().set_to_addresses(Some(to.to_vec())).build())
            .message(Message::builder().subject(content(&email.subject)).body(body).build());
        let Err(error) = call.send().await else { return Ok(()) };
        Err(match fault("SES", &error) {
            Fault::Refused { cause, .. } => MailError::Refused(cause),
            Fault::Unavailable { cause, .. } | Fault::Unreadable { cause, .. } => {
                MailError::Unavailable(cause)
            }
        })
    }

    /// SES rejects a whole email for its unverified addresses, and lists them only in its message.
    async fn send_to_those_allowed(&self, email: &Email) -> Result<(), MailError> {
        let outcome = self.send_to(&email.to, email).await;
        let Err(MailError::Refused(error)) = &outcome else { return outcome };
        let is_named = |address: &str| {
            error.split([' ', ',', '<', '>']).any(|word| word.eq_ignore_ascii_case(address))
        };
        let (refused, others): (Vec<_>, Vec<_>) =
            email.to.iter().cloned().partition(|address| is_named(address));
        if !error.starts_with("MessageRejected") || is_named(&self.from) || refused.is_empty() {
            return outcome;
        }
        for address in refused {
            tracing::error!(%address, %error, "email recipient refused");
            // In the sandbox this is every owner, and nothing else would raise the alarm.
            self.metrics.count(Metric::EmailsRefused);
        }
        if others.is_empty() { Ok(()) } else { self.send_to(&others, email).await }
    }
}

#[async_trait]
impl Mailer for SesMailer {
    async fn send(&self, email: &Email) -> Result<(), MailError> {
        let sending = tokio::time::timeout(TIMEOUT, self.send_to_those_allowed(email));
        sending.await.map_err(|timeout| MailError::Unavailable(timeout.to_string()))?
    }
}

fn content(text: &str) -> Content {
    Content::builder().data(text).charset("UTF-8").build().expect("the data is set")
}
