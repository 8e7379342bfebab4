use hookferry_aws::SesMailer;
use hookferry_ports::{Email, MailError, Mailer};

use super::{Reply, Service};

async fn send<const N: usize>(replies: [Reply; N]) -> (Result<(), MailError>, Service) {
    let service = Service::replying(replies).await;
    let [subject, text, html] = ["subject", "text", "html"].map(String::from);
    let email = Email { to: vec!["owner@example.com".to_owned()], subject, text, html };
    (SesMailer::new(&service.sdk, "webhooks@example.com".to_owned()).send(&email).await, service)
}

fn error(status: u16, code: &str) -> Reply {
    let error = format!("<Error><Code>{code}</Code><Message>as scripted</Message></Error>");
    Reply::Answer(status, format!("<ErrorResponse>{error}</ErrorResponse>"))
}

fn sent() -> Reply {
    let result = "<SendEmailResult><MessageId>1</MessageId></SendEmailResult>";
    Reply::Answer(200, format!("<SendEmailResponse>{result}</SendEmailResponse>"))
}

#[tokio::test]
async fn a_refusal_says_why_and_is_not_retried() {
    for (status, code) in [
        (400, "MessageRejected"),
        (400, "MailFromDomainNotVerifiedException"),
        (400, "AccountSendingPausedException"),
        (403, "AccessDenied"),
    ] {
        let (outcome, service) = send([error(status, code)]).await;
        assert_eq!(outcome, Err(MailError::Refused(format!("{code}: as scripted"))));
        assert_eq!(service.calls().len(), 1);
    }
}

#[tokio::test]
async fn a_throttled_email_is_sent_again() {
    assert_eq!(send([error(400, "Throttling"), sent()]).await.0, Ok(()));
}

#[tokio::test]
async fn lasting_throttling_or_failure_is_unavailability() {
    for (status, code) in [(400, "Throttling"), (503, "ServiceUnavailable")] {
        let (outcome, _) = send([error(status, code)]).await;
        assert_eq!(outcome, Err(MailError::Unavailable(format!("{code}: as scripted"))));
    }
}
