//! The mail server that an SMTP URL names, and how to log in to it.
//!
//! lettre's own transport reads the same URLs, but takes no further CA with one, and gives up on an
//! email at the first recipient that is refused.

use hookferry_domain::guard::{Url, userinfo};
use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, Certificate, Tls, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::{Error, SMTP_PORT, SUBMISSION_PORT, SUBMISSIONS_PORT};

pub(super) struct Relay {
    host: String,
    port: u16,
    tls: Tls,
    hello_name: ClientId,
    credentials: Option<Credentials>,
}

/// The message does not quote the URL, which may hold a password.
#[derive(Debug, thiserror::Error)]
#[error("is not a URL such as smtps://user:password@host or smtp://host?tls=required ({0})")]
pub struct SmtpUrlError(String);

fn unusable(cause: impl ToString) -> SmtpUrlError {
    SmtpUrlError(cause.to_string())
}

impl Relay {
    /// It greets the server with the URL's path, or else with `own_domain`. lettre would say
    /// `[127.0.0.1]`, which strict relays refuse.
    pub fn new(
        url: &str,
        own_domain: &str,
        extra_ca_pem: Option<&[u8]>,
    ) -> Result<Self, SmtpUrlError> {
        let url = Url::parse(url).map_err(unusable)?;
        let host = url.host_str().ok_or_else(|| unusable("no host"))?.trim_matches(['[', ']']);
        let trust = || trust(host, extra_ca_pem).map_err(unusable);
        let mode = url.query_pairs().find(|(name, _)| name == "tls").map(|(_, mode)| mode);
        let (tls, usual_port) = match (url.scheme(), mode.as_deref()) {
            ("smtps", _) => (Tls::Wrapper(trust()?), SUBMISSIONS_PORT),
            ("smtp", Some("required")) => (Tls::Required(trust()?), SUBMISSION_PORT),
            ("smtp", Some("opportunistic")) => (Tls::Opportunistic(trust()?), SUBMISSION_PORT),
            ("smtp", None) => (Tls::None, SMTP_PORT),
            _ => return Err(unusable("unknown scheme or tls parameter")),
        };
        let hello_name = match url.path().trim_matches('/') {
            "" => ClientId::Domain(in_ascii(own_domain)),
            name => ClientId::Domain(name.to_owned()),
        };
        let text = |bytes| String::from_utf8(bytes).map_err(unusable);
        let credentials = match userinfo(&url) {
            (user, Some(password)) => Some(Credentials::new(text(user)?, text(password)?)),
            (_, None) => None,
        };
        let (host, port) = (host.to_owned(), url.port().unwrap_or(usual_port));
        Ok(Self { host, port, tls, hello_name, credentials })
    }

    pub async fn log_in(&self) -> Result<AsyncSmtpConnection, Error> {
        let Self { host, port, tls, hello_name, credentials } = self;
        let wrapper = if let Tls::Wrapper(trust) = tls { Some(trust.clone()) } else { None };
        let address = (host.as_str(), *port);
        let mut session =
            AsyncSmtpConnection::connect_tokio1(address, None, hello_name, wrapper, None).await?;
        match tls {
            Tls::Opportunistic(_) if !session.can_starttls() => {}
            Tls::Opportunistic(trust) | Tls::Required(trust) => {
                session.starttls(trust.clone(), hello_name).await?;
            }
            Tls::None | Tls::Wrapper(_) => {}
        }
        if let Some(credentials) = credentials {
            session.auth(DEFAULT_MECHANISMS, credentials).await?;
        }
        Ok(session)
    }
}

/// A greeting has to be ASCII, and a sender's domain need not be.
fn in_ascii(domain: &str) -> String {
    let url = Url::parse(&format!("https://{domain}/")).ok();
    url.as_ref().and_then(Url::domain).unwrap_or(domain).to_owned()
}

/// The machine's root certificates, and the operator's extra ones.
fn trust(host: &str, extra_ca_pem: Option<&[u8]>) -> Result<TlsParameters, Error> {
    let extra = extra_ca_pem.map(Certificate::from_pem).transpose()?;
    let builder = TlsParameters::builder(host.to_owned());
    extra.into_iter().fold(builder, |builder, ca| builder.add_root_certificate(ca)).build()
}
