//! Hands the connector only addresses that the guard allows, so the address checked is the address
//! dialled.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use async_trait::async_trait;
use hookferry_domain::guard::{AddressGuard, Refusal};
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

#[async_trait]
pub trait Lookup: Send + Sync {
    async fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>>;
}

pub struct SystemLookup;

#[async_trait]
impl Lookup for SystemLookup {
    async fn addresses(&self, host: &str) -> io::Result<Vec<IpAddr>> {
        Ok(tokio::net::lookup_host((host, 0)).await?.map(|address| address.ip()).collect())
    }
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ResolveError {
    #[error("the host name did not resolve: {0}")]
    Failed(io::Error),
    #[error("the host name has no address that may be called: the URL {0}")]
    Refused(Refusal),
}

#[derive(Clone)]
pub(crate) struct GuardedResolver {
    pub guard: Arc<AddressGuard>,
    pub lookup: Arc<dyn Lookup>,
    pub https: bool,
}

impl GuardedResolver {
    async fn allowed_addresses(&self, host: &str) -> Result<Vec<IpAddr>, ResolveError> {
        let mut addresses = self.lookup.addresses(host).await.map_err(ResolveError::Failed)?;
        let mut error = ResolveError::Failed(io::ErrorKind::NotFound.into());
        addresses.retain(|address| {
            let verdict = self.guard.check_address(*address, self.https);
            verdict.map_err(|refusal| error = ResolveError::Refused(refusal)).is_ok()
        });
        if addresses.is_empty() { Err(error) } else { Ok(addresses) }
    }
}

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.clone();
        Box::pin(async move {
            let addresses = resolver.allowed_addresses(name.as_str()).await?;
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}
