//! The `Mailer` port: an SMTP server, or a folder of `.eml` files.

mod relay;
mod smtp;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use hookferry_domain::ulid_at;
use hookferry_ports::{Clock, Email, MailError, Mailer, Random, SystemClock, SystemRandom};
use lettre::Message;
pub use lettre::message::Mailbox;
use lettre::message::MultiPart;
use tempfile::NamedTempFile;

pub use self::relay::SmtpUrlError;
pub use self::smtp::Smtp;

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
