//! Sends an email over SMTP, to those of its recipients that the server takes.

use std::time::Duration;

use async_trait::async_trait;
use hookferry_ports::{Email, MailError, Mailer};
use lettre::Message;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::client::AsyncSmtpConnection;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::{MailBodyParameter, MailParameter};

use super::relay::{Relay, SmtpUrlError};
use super::{Mailbox, compose, refused, unavailable};

const TIMEOUT: Duration = Duration::from_secs(20);

/// Once the server has taken the email, a slow goodbye must not make it look unsent.
const GOODBYE_TIMEOUT: Duration = Duration::from_secs(1);

pub struct Smtp {
    relay: Relay,
    from: Mailbox,
}

impl Smtp {
    /// Connects only when it sends. The server's certificate may come from `extra_ca_pem`.
    pub fn new(
        url: &str,
        from: Mailbox,
        extra_ca_pem: Option<&[u8]>,
    ) -> Result<Self, SmtpUrlError> {
        Ok(Self { relay: Relay::new(url, from.email.domain(), extra_ca_pem)?, from })
    }

    async fn submit(&self, message: Message) -> Result<AsyncSmtpConnection, Error> {
        let (envelope, bytes) = (message.envelope(), message.formatted());
        let mut session = self.relay.log_in().await?;
        // Recipients are ASCII and the text is encoded, but the sender's address may be neither.
        let options = if bytes.is_ascii() {
            vec![]
        } else {
            vec![MailParameter::SmtpUtfEight, MailParameter::Body(MailBodyParameter::EightBitMime)]
        };
        session.command(Mail::new(envelope.from().cloned(), options)).await?;

        let mut refusals = Vec::new();
        for address in envelope.to() {
            match session.command(Rcpt::new(address.clone(), vec![])).await {
                Ok(_) => {}
                Err(error) if error.is_permanent() => refusals.push((address, error)),
                // Nothing is sent yet, so the next try repeats the email to nobody.
                Err(error) => return Err(error),
            }
        }
        if refusals.len() < envelope.to().len() {
            session.command(Data).await?;
            session.message(&bytes).await?;
        } else if let Some(index) = refusals.iter().position(|(_, error)| !blames_recipient(error))
        {
            return Err(refusals.swap_remove(index).1);
        }
        for (address, error) in refusals {
            tracing::error!(%address, %error, "email recipient refused");
        }
        Ok(session)
    }
}

/// Many servers wait for `RCPT` to refuse a sender, a missing login or relaying. RFC 3463 gives
/// those refusals the codes 5.7.x (policy), 5.1.7 and 5.1.8 (the sender's address).
fn blames_recipient(refusal: &Error) -> bool {
    let text = refusal.to_string().to_ascii_lowercase();
    matches!(refusal.status().map(u16::from), Some(501 | 550..=553 | 556))
        && ![" 5.7.", " 5.1.7 ", " 5.1.8 ", "relaying", "relay not", "relay access", "sender "]
            .iter()
            .any(|sign| text.contains(sign))
}

#[async_trait]
impl Mailer for Smtp {
    async fn send(&self, email: &Email) -> Result<(), MailError> {
        let submitting = self.submit(compose(&self.from, email)?);
        match tokio::time::timeout(TIMEOUT - GOODBYE_TIMEOUT, submitting).await {
            Ok(Ok(mut session)) => {
                tokio::time::timeout(GOODBYE_TIMEOUT, session.abort()).await.ok();
                Ok(())
            }
            Ok(Err(error)) if error.is_permanent() || error.is_client() => Err(refused(error)),
            Ok(Err(error)) => Err(unavailable(error)),
            Err(timeout) => Err(unavailable(timeout)),
        }
    }
}
