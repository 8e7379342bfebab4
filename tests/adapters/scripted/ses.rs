use std::sync::Arc;

use hookferry_aws::SesMailer;
use hookferry_ports::{Email, MailError, Mailer, Metric, Metrics};

use super::{Reply, Service};

async fn send<const N: usize>(replies: [Reply; N]) -> (Result<(), MailError>, Service) {
    send_counting(replies, Arc::default()).await
}

async fn send_counting<const N: usize>(
    replies: [Reply; N],
    metrics: Arc<Metrics>,
) -> (Result<(), MailError>, Service) {
    let service = Service::replying(replies).await;
    let [subject, text, html] = ["subject", "text", "html"].map(String::from);
    let email = Email {
        to: ["owner@example.com", "co-owner@example.com"].map(String::from).into(),
        subject,
        text,
        html,
    };
    (
        SesMailer::new(&service.sdk, "webhooks@example.com".to_owned(), metrics).send(&email).await,
        service,
    )
}

fn error(status: u16, code: &str) -> Reply {
    error_saying(status, code, "as scripted")
}

fn unverified(addresses: &str) -> Reply {
    let message = "Email address is not verified. The following identities failed the check in \
        region US-EAST-1";
    error_saying(400, "MessageRejected", &format!("{message}: {addresses}"))
}

fn error_saying(status: u16, code: &str, message: &str) -> Reply {
    let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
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

#[tokio::test]
async fn a_refused_recipient_is_left_out_and_the_other_gets_the_email() {
    let (outcome, service) = send([unverified("co-owner@example.com"), sent()]).await;
    assert_eq!(outcome, Ok(()));
    let again = &service.calls()[1].body;
    assert!(again.contains("=owner%40example.com") && !again.contains("co-owner"), "{again}");
}

#[tokio::test]
async fn an_email_whose_recipients_are_all_refused_is_given_up_and_raises_the_alarm() {
    let (metrics, both) = (Arc::<Metrics>::default(), "owner@example.com, co-owner@example.com");
    let (outcome, service) = send_counting([unverified(both)], metrics.clone()).await;
    assert_eq!(metrics.get(Metric::EmailsRefused), 2);
    assert_eq!((outcome, service.calls().len()), (Ok(()), 1));
}

#[tokio::test]
async fn a_refused_sender_is_a_refusal_whatever_becomes_of_the_recipients() {
    let all = "owner@example.com, webhooks@example.com, co-owner@example.com";
    let (outcome, _) = send([unverified(all)]).await;
    assert!(matches!(outcome, Err(MailError::Refused(_))), "{outcome:?}");
}
