use hookferry_ports::{Email, MailError};

use crate::backends::Mail;

hold! {
    [
        an_email_arrives_with_its_text_intact,
        an_email_takes_fifty_recipients,
        one_malformed_address_refuses_the_whole_email,
    ]
    against ses: aws::mail, smtp: embedded::smtp, outbox: embedded::outbox, fake: fakes::mail
}

fn email(to: &[&str]) -> Email {
    Email {
        to: to.iter().map(ToString::to_string).collect(),
        subject: "Zoë’s endpoint is failing 🙂".to_owned(),
        text: format!(
            "a=b&c+d <é>\n.\nA line that is a dot ends SMTP's data.\n{}",
            "x".repeat(2_000)
        ),
        html: "<p>Zoë &amp; <a href=\"https://example.com/?a=b#c\">more</a></p>".to_owned(),
    }
}

async fn an_email_arrives_with_its_text_intact(mail: &dyn Mail) {
    let sent = email(&["owner+hooks@example.com", "o'neil@example.org"]);
    mail.mailer().send(&sent).await.unwrap();
    assert_eq!(mail.received().await, [sent]);
}

async fn an_email_takes_fifty_recipients(mail: &dyn Mail) {
    let to = (0..50).map(|number| format!("owner{number}@example.com")).collect();
    let sent = Email { to, ..email(&[]) };
    mail.mailer().send(&sent).await.unwrap();
    assert_eq!(mail.received().await, [sent]);
}

async fn one_malformed_address_refuses_the_whole_email(mail: &dyn Mail) {
    let outcome = mail.mailer().send(&email(&["owner@example.com", "no-domain"])).await;
    assert!(matches!(outcome, Err(MailError::Refused(_))), "{outcome:?}");
    assert_eq!(mail.received().await, []);
}
