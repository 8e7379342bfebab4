//! Email through SES.

use std::time::Duration;

use async_trait::async_trait;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_ses::Client;
use aws_sdk_ses::types::{Body, Content, Destination, Message};
use hookferry_ports::{Email, Fault, MailError, Mailer};

use crate::Sdk;
use crate::failure::fault;

const TIMEOUT: Duration = Duration::from_secs(15);

pub struct SesMailer {
    client: Client,
    from: String,
}

impl SesMailer {
    pub fn new(sdk: &Sdk, from: String) -> Self {
        // SES takes no idempotency token, so a slow try is waited for, not repeated.
        let timeouts = TimeoutConfig::builder().operation_timeout(TIMEOUT).build();
        let config = sdk.config.to_builder().timeout_config(timeouts).build();
        Self { client: Client::new(&config), from }
    }
}

#[async_trait]
impl Mailer for SesMailer {
    async fn send(&self, email: &Email) -> Result<(), MailError> {
        let body = Body::builder().text(content(&email.text)).html(content(&email.html)).build();
        let call = self
            .client
            .send_email()
            .source(&self.from)
            .destination(Destination::builder().set_to_addresses(Some(email.to.clone())).build())
            .message(Message::builder().subject(content(&email.subject)).body(body).build());
        let Err(error) = call.send().await else { return Ok(()) };
        Err(match fault("SES", &error) {
            Fault::Refused { cause, .. } => MailError::Refused(cause),
            Fault::Unavailable { cause, .. } | Fault::Unreadable { cause, .. } => {
                MailError::Unavailable(cause)
            }
        })
    }
}

fn content(text: &str) -> Content {
    Content::builder().data(text).charset("UTF-8").build().expect("the data is set")
}
