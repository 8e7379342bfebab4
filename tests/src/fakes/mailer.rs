use std::sync::Mutex;

use async_trait::async_trait;
use hookferry_ports::{Email, MailError, Mailer};

use crate::lock;

const MAX_RECIPIENTS: usize = 50;

#[derive(Default)]
pub struct MemoryMailer {
    sent: Mutex<Vec<Email>>,
    trouble: Mutex<Option<MailError>>,
}

impl MemoryMailer {
    pub fn sent(&self) -> Vec<Email> {
        lock(&self.sent).clone()
    }

    /// Every send fails with `trouble`, until it is set to `None`.
    pub fn fail_with(&self, trouble: Option<MailError>) {
        *lock(&self.trouble) = trouble;
    }
}

#[async_trait]
impl Mailer for MemoryMailer {
    async fn send(&self, email: &Email) -> Result<(), MailError> {
        if let Some(trouble) = lock(&self.trouble).clone() {
            return Err(trouble);
        }
        if !(1..=MAX_RECIPIENTS).contains(&email.to.len()) {
            return Err(MailError::Refused(format!("{} recipients", email.to.len())));
        }
        if !email.to.iter().all(|address| address.is_ascii() && address.contains('@')) {
            return Err(MailError::Refused("a malformed address".to_owned()));
        }
        lock(&self.sent).push(email.clone());
        Ok(())
    }
}
