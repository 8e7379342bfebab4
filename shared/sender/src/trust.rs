//! Whom the sender trusts: the machine's root certificates and the operator's extra ones.

use std::sync::{Arc, LazyLock, OnceLock};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ConfigBuilder, RootCertStore, WantsVerifier};

use crate::verifier::Verifier;

pub(crate) const NO_ROOTS: &str = "this machine has no root certificates, so no public HTTPS \
    receiver can be verified: install the ca-certificates package, or set SSL_CERT_FILE to a PEM \
    bundle, and restart";

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("the extra CA is not a certificate in PEM form")]
    UnreadableCa,
}

pub(crate) struct Trust {
    extra: Vec<CertificateDer<'static>>,
    /// Every connection has a clone, and the clones share one cache of TLS sessions.
    https: OnceLock<Option<ClientConfig>>,
}

impl Trust {
    pub fn new(extra_ca_pem: Option<&[u8]>) -> Result<Self, SetupError> {
        let extra = extra_ca_pem.map(read_certificates).transpose()?.unwrap_or_default();
        Ok(Self { extra, https: OnceLock::new() })
    }

    /// `None` if there is no certificate at all to trust.
    pub fn for_https(&self) -> Option<&ClientConfig> {
        let configure = || {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            if roots.is_empty() {
                tracing::warn!("{NO_ROOTS}");
            }
            roots.add_parsable_certificates(self.extra.iter().cloned());
            let builder = builder();
            let verifier = Verifier::new(roots, self.extra.clone(), builder.crypto_provider())?;
            let mut config = builder
                .dangerous()
                .with_custom_certificate_verifier(Arc::new(verifier))
                .with_no_client_auth();
            config.alpn_protocols = vec![b"http/1.1".to_vec()];
            Some(config)
        };
        self.https.get_or_init(configure).as_ref()
    }

    /// For plain HTTP, which needs no roots to be read.
    pub fn nobody() -> &'static ClientConfig {
        static NOBODY: LazyLock<ClientConfig> = LazyLock::new(|| {
            builder().with_root_certificates(RootCertStore::empty()).with_no_client_auth()
        });
        &NOBODY
    }
}

fn builder() -> ConfigBuilder<ClientConfig, WantsVerifier> {
    ClientConfig::builder_with_provider(Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .expect("the default provider supports the default versions")
}

fn read_certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, SetupError> {
    let usable =
        |certificate: &CertificateDer| webpki::anchor_from_trusted_cert(certificate).is_ok();
    let all = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>().ok();
    all.filter(|all| !all.is_empty() && all.iter().all(usable)).ok_or(SetupError::UnreadableCa)
}
