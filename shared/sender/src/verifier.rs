//! Verifies a receiver's certificate as WebPKI does, with one addition.
//!
//! `openssl req -x509` makes a certificate that is its own authority, often with only a common name,
//! and WebPKI refuses a server that presents such a one. A certificate that has been listed as an authority,
//! byte for byte, needs no chain. Its dates, its name and the receiver's key are checked all the same.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{CertificateError, DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use x509_cert::der::Decode;
use x509_cert::der::oid::db::{rfc4519::COMMON_NAME, rfc5280::ID_CE_SUBJECT_ALT_NAME};
use x509_cert::{Certificate, TbsCertificate};

#[derive(Debug)]
pub(crate) struct Verifier {
    webpki: Arc<WebPkiServerVerifier>,
    listed: Vec<CertificateDer<'static>>,
    /// Judges the certificates whose issuer this one does not know.
    next: Option<Arc<Verifier>>,
}

impl Verifier {
    /// Trusts `roots` and `listed`. `None` if there is neither.
    pub fn new(
        mut roots: RootCertStore,
        listed: Vec<CertificateDer<'static>>,
        next: Option<Arc<Self>>,
        provider: &Arc<CryptoProvider>,
    ) -> Option<Arc<Self>> {
        roots.add_parsable_certificates(listed.iter().cloned());
        let webpki = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
        Some(Arc::new(Self { webpki: webpki.build().ok()?, listed, next }))
    }
}

fn verify_listed(der: &CertificateDer, host: &ServerName, time: UnixTime) -> Result<(), Error> {
    let fields = Certificate::from_der(der).or(Err(CertificateError::BadEncoding))?.tbs_certificate;
    let [not_before, not_after] = [fields.validity.not_before, fields.validity.not_after]
        .map(|limit| UnixTime::since_unix_epoch(limit.to_unix_duration()));
    if time < not_before {
        return Err(CertificateError::NotValidYetContext { time, not_before }.into());
    }
    if time > not_after {
        return Err(CertificateError::ExpiredContext { time, not_after }.into());
    }
    // As in curl, the common name counts only where there are no alternative names.
    if fields.extensions.iter().flatten().any(|each| each.extn_id == ID_CE_SUBJECT_ALT_NAME) {
        verify_server_name(&der.try_into()?, host)
    } else if common_name(&fields).is_some_and(|name| covers(name, host)) {
        Ok(())
    } else {
        Err(CertificateError::NotValidForName.into())
    }
}

fn common_name(fields: &TbsCertificate) -> Option<&str> {
    let attributes = fields.subject.0.iter().flat_map(|part| part.0.iter());
    str::from_utf8(attributes.rev().find(|each| each.oid == COMMON_NAME)?.value.value()).ok()
}

fn covers(common_name: &str, host: &ServerName) -> bool {
    match (common_name.strip_prefix("*."), host) {
        (Some(parent), ServerName::DnsName(name)) => {
            name.as_ref().split_once('.').is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(parent))
        }
        _ => common_name.eq_ignore_ascii_case(&host.to_str()),
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        host: &ServerName,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        if self.listed.iter().any(|listed| listed == presented) {
            return verify_listed(presented, host, now).map(|()| ServerCertVerified::assertion());
        }
        let verify = |by: &dyn ServerCertVerifier| {
            by.verify_server_cert(presented, intermediates, host, ocsp_response, now)
        };
        match (verify(&*self.webpki), &self.next) {
            // The next one's verdict stands, unless this one knew the issuer and found a flaw.
            (Err(own), Some(next)) => verify(&**next).map_err(|other| match other {
                Error::InvalidCertificate(CertificateError::UnknownIssuer) => own,
                other => other,
            }),
            (verdict, _) => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.webpki.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.webpki.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.webpki.supported_verify_schemes()
    }
}
