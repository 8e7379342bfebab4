use async_trait::async_trait;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Email {
    /// 1 to 50 bare ASCII addresses.
    pub to: Vec<String>,
    pub subject: String,
    pub text: String,
    pub html: String,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MailError {
    /// Such as an unverified sender or recipient: someone has to step in.
    #[error("the email was refused: {0}")]
    Refused(String),
    #[error("the mail service is unavailable: {0}")]
    Unavailable(String),
}

#[async_trait]
pub trait Mailer: Send + Sync {
    /// Returns within 20 seconds.
    async fn send(&self, email: &Email) -> Result<(), MailError>;
}
