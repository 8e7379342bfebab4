//! The `Mailer` port: an SMTP server, or a folder of `.eml` files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use async_trait::async_trait;
use hookferry_domain::ulid_at;
use hookferry_ports::{Clock, Email, MailError, Mailer, Random, SystemClock, SystemRandom};
pub use lettre::message::Mailbox;
use lettre::message::MultiPart;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use tempfile::NamedTempFile;

const SMTP_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Smtp {
    transport: AsyncSmtpTransport<Tokio1Executor>,
    from: Mailbox,
}

/// It does not quote the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("is not a URL such as smtps://user:password@host or smtp://host?tls=required ({0})")]
pub struct SmtpUrlError(#[from] lettre::transport::smtp::Error);

impl Smtp {
    /// Connects only when it sends.
    pub fn new(url: &str, from: Mailbox) -> Result<Self, SmtpUrlError> {
        Ok(Self { transport: AsyncSmtpTransport::<Tokio1Executor>::from_url(url)?.build(), from })
    }
}

#[async_trait]
impl Mailer for Smtp {
    async fn send(&self, email: &Email) -> Result<(), MailError> {
        let sending = self.transport.send(compose(&self.from, email)?);
        match tokio::time::timeout(SMTP_TIMEOUT, sending).await {
            Ok(Ok(_)) => Ok(()),
            Ok(Err(error)) if error.is_permanent() || error.is_client() => Err(refused(error)),
            Ok(Err(error)) => Err(unavailable(error)),
            Err(timeout) => Err(unavailable(timeout)),
        }
    }
}

/// Files are named so that they sort by time.
pub struct Outbox {
    folder: PathBuf,
    from: Mailbox,
}

impl Outbox {
    /// The first email creates the folder.
    pub fn new(folder: PathBuf, from: Mailbox) -> Self {
        Self { folder, from }
    }
}

#[async_trait]
impl Mailer for Outbox {
    async fn send(&self, email: &Email) -> Result<(), MailError> {
        let (folder, bytes) = (self.folder.clone(), compose(&self.from, email)?.formatted());
        let saving = tokio::task::spawn_blocking(move || save(&folder, &bytes));
        saving.await.map_err(unavailable)?.map_err(unavailable)
    }
}

/// Whoever watches the folder never sees half an email.
fn save(folder: &Path, bytes: &[u8]) -> io::Result<()> {
    std::fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(folder.join(unique_name()).with_extension("eml"))?;
    Ok(())
}

fn compose(from: &Mailbox, email: &Email) -> Result<Message, MailError> {
    let mut message = Message::builder()
        .from(from.clone())
        .subject(&email.subject)
        .message_id(Some(format!("<{}@{}>", unique_name(), from.email.domain())));
    for address in &email.to {
        message = message.to(Mailbox::new(None, address.parse().map_err(refused)?));
    }
    let body = MultiPart::alternative_plain_html(email.text.clone(), email.html.clone());
    message.multipart(body).map_err(refused)
}

fn unique_name() -> String {
    ulid_at(SystemClock.now(), SystemRandom.bits()).to_string()
}

fn refused(cause: impl ToString) -> MailError {
    MailError::Refused(cause.to_string())
}

fn unavailable(cause: impl ToString) -> MailError {
    MailError::Unavailable(cause.to_string())
}
