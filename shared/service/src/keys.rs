//! API keys and portal links.

use std::sync::Arc;

use hookferry_domain::access::{ApiKey, Scope, generate_key, hash_key};
use hookferry_domain::{Invalid, KeyId, OrgRef};
use hookferry_ports::Fault;
use hookferry_store::{Listing, Operator, lists};

use crate::{Core, Error, Listed, PageRequest};

pub struct IssuedKey {
    pub record: ApiKey,
    /// Stored nowhere, so it can be shown only once.
    pub secret: String,
}

/// Every key, or the keys that can act for `org`.
fn keys_for(org: Option<&OrgRef>) -> Listing<ApiKey> {
    match org {
        Some(org) => lists::api_keys(Some(org)).and(lists::api_keys(None)),
        None => lists::all_api_keys(),
    }
}

impl Core {
    /// The API key or portal link, unless it is unknown, revoked or expired.
    pub async fn api_key(&self, key: &str) -> Result<Option<Arc<ApiKey>>, Fault> {
        let hash = hash_key(key);
        let load = |_| async {
            Ok(self.store.get::<ApiKey>(&Operator, &hash).await?.map(|key| Arc::new(key.value)))
        };
        let key = self.cached(&self.caches.keys, &hash, load).await?;
        Ok(key.filter(|key| key.is_valid(self.now())))
    }

    /// Without `org`, the key may name any organization.
    pub async fn create_api_key(
        &self,
        org: Option<OrgRef>,
        name: Option<String>,
        scopes: Option<Vec<Scope>>,
    ) -> Result<IssuedKey, Error> {
        self.issue(|id, secret| ApiKey::new(id, secret, org, name, scopes)).await
    }

    pub async fn create_portal_link(
        &self,
        org: OrgRef,
        expires_in_seconds: Option<u32>,
        read_only: bool,
    ) -> Result<IssuedKey, Error> {
        self.issue(|id, token| ApiKey::portal_link(id, token, org, expires_in_seconds, read_only))
            .await
    }

    async fn issue(
        &self,
        make: impl FnOnce(KeyId, &str) -> Result<ApiKey, Invalid>,
    ) -> Result<IssuedKey, Error> {
        let secret = generate_key(self.random.key_material());
        let record = make(self.new_id(), &secret)?;
        self.store.put(&Operator, &record.hash, &record).await?;
        Ok(IssuedKey { record, secret })
    }

    /// Every key, or the keys that can act for `org`.
    pub async fn list_api_keys(
        &self,
        org: Option<&OrgRef>,
        request: PageRequest,
    ) -> Result<Listed<ApiKey>, Fault> {
        self.filtered_page(keys_for(org), request, Some).await
    }

    /// With `org`, only a key that can act for that organization is found.
    pub async fn revoke_api_key(&self, org: Option<&OrgRef>, id: KeyId) -> Result<(), Error> {
        self.revoke(keys_for(org).only(id), "API key").await
    }

    pub async fn revoke_portal_link(&self, org: &OrgRef, id: KeyId) -> Result<(), Error> {
        self.revoke(lists::portal_links(org).only(id), "portal link").await
    }

    async fn revoke(&self, only: Listing<ApiKey>, what: &'static str) -> Result<(), Error> {
        let key = self.store.first(only, 1).await?.pop().filter(|key| key.is_valid(self.now()));
        self.delete_key(&key.ok_or(Error::NotFound(what))?.value).await?;
        self.outlast_caches().await;
        Ok(())
    }

    /// Deletes a key, given a list's copy. Caches may know the key a little longer.
    pub async fn delete_key(&self, key: &ApiKey) -> Result<(), Fault> {
        let mut transaction = self.store.transaction();
        transaction.delete(&Operator, &key.hash, key);
        transaction.commit().await.map(drop)
    }
}
