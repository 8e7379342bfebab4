//! API keys and portal links.

use std::sync::Arc;

use hookferry_domain::access::{ApiKey, LinkChoice, Scope, generate_key, hash_key};
use hookferry_domain::audit::{AuditEntry, Author};
use hookferry_domain::{Invalid, KeyId, OrgRef, Time};
use hookferry_ports::Fault;
use hookferry_store::{Listing, Operator, lists};

use crate::{Core, Error, Listed, PageRequest, Settings};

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
        let load = |_| self.load_key(&hash);
        let key = self.cached(&self.caches.keys, &hash, load).await?;
        Ok(key.filter(|key| key.is_valid(self.now())))
    }

    /// Notes the use too, once an hour. A request does not fail for that.
    async fn load_key(&self, hash: &String) -> Result<Option<Arc<ApiKey>>, Fault> {
        let Some(key) = self.store.get::<ApiKey>(&Operator, hash).await? else { return Ok(None) };
        if let Some(used) = key.used_at(self.now()) {
            self.store.save(&Operator, &key, used).await.ok();
        }
        Ok(Some(Arc::new(key.value)))
    }

    /// Without `org`, the key may name any organization.
    pub async fn create_api_key(
        &self,
        org: Option<OrgRef>,
        name: Option<String>,
        scopes: Option<Vec<Scope>>,
        expires_at: Option<Time>,
        by: &Author,
    ) -> Result<IssuedKey, Error> {
        self.issue(by, |id, secret| {
            ApiKey::new(id, secret, org, name, scopes)?.expiring(expires_at)
        })
        .await
    }

    pub async fn create_portal_link(
        &self,
        settings: &Settings,
        choice: LinkChoice,
        by: &Author,
    ) -> Result<IssuedKey, Error> {
        self.issue(by, |id, token| ApiKey::portal_link(id, token, &settings.organization, choice))
            .await
    }

    async fn issue(
        &self,
        by: &Author,
        make: impl FnOnce(KeyId, &str) -> Result<ApiKey, Invalid>,
    ) -> Result<IssuedKey, Error> {
        let secret = generate_key(self.random.key_material());
        let record = make(self.new_id(), &secret)?;
        let mut transaction = self.store.transaction();
        transaction.create(&Operator, &record.hash, record.clone());
        transaction.audit([self.key_entry(by, &record, "created").changing(None, Some(&record))]);
        transaction.commit().await?;
        Ok(IssuedKey { record, secret })
    }

    fn key_entry(&self, by: &Author, key: &ApiKey, verb: &str) -> AuditEntry {
        let kind = if key.is_portal_link() { "portal_link" } else { "api_key" };
        self.entry(by, &format!("{kind}.{verb}"), key.org.as_ref()).about(key.id)
    }

    /// Every key, or the keys that can act for `org`.
    pub async fn list_api_keys(
        &self,
        org: Option<&OrgRef>,
        request: PageRequest,
    ) -> Result<Listed<ApiKey>, Fault> {
        self.filtered_page(keys_for(org), request, Some).await
    }

    /// Those that still work.
    pub async fn list_portal_links(
        &self,
        settings: &Settings,
        request: PageRequest,
    ) -> Result<Listed<ApiKey>, Fault> {
        let show = |link: ApiKey| self.works(&link, settings).then_some(link);
        self.filtered_page(lists::portal_links(settings.org()), request, show).await
    }

    fn works(&self, link: &ApiKey, settings: &Settings) -> bool {
        link.is_valid(self.now()) && link.belongs_to(&settings.organization)
    }

    /// With `org`, only a key that can act for that organization is found.
    pub async fn revoke_api_key(
        &self,
        org: Option<&OrgRef>,
        id: KeyId,
        by: &Author,
    ) -> Result<(), Error> {
        let key = self.store.first(keys_for(org).only(id), 1).await?.pop();
        Ok(self.revoke(&key.ok_or(Error::NotFound("API key"))?.value, by).await?)
    }

    pub async fn revoke_portal_link(
        &self,
        settings: &Settings,
        id: KeyId,
        by: &Author,
    ) -> Result<(), Error> {
        let link = self.store.first(lists::portal_links(settings.org()).only(id), 1).await?.pop();
        let link = link.filter(|link| self.works(link, settings));
        Ok(self.revoke(&link.ok_or(Error::NotFound("portal link"))?.value, by).await?)
    }

    async fn revoke(&self, key: &ApiKey, by: &Author) -> Result<(), Fault> {
        self.delete_key(key, Some(self.key_entry(by, key, "revoked"))).await?;
        self.outlast_caches().await;
        Ok(())
    }

    /// One write, however many links there are. Their rows go when they expire.
    pub async fn revoke_portal_links(&self, org: &OrgRef, by: &Author) -> Result<(), Error> {
        let revoked = self.until_committed(|| async {
            let settings =
                self.current_settings(org).await?.ok_or(Error::NotFound("organization"))?;
            let mut transaction = self.store.transaction();
            transaction.edit(&Operator, &settings.organization, |it| it.link_epoch += 1);
            transaction
                .audit([self.entry(by, "portal_link.all_revoked", Some(org)).about(&org.id)]);
            Ok::<_, Error>(transaction.commit().await?.then_some(()))
        });
        revoked.await?;
        self.outlast_caches().await;
        Ok(())
    }

    /// Deletes a key, given a list's copy. Caches may know the key a little longer.
    pub async fn delete_key(&self, key: &ApiKey, entry: Option<AuditEntry>) -> Result<(), Fault> {
        let mut transaction = self.store.transaction();
        transaction.delete(&Operator, &key.hash, key);
        transaction.audit(entry);
        transaction.commit().await.map(drop)
    }
}
