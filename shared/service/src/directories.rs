//! Cached look-ups in the operator's directories.

use std::sync::Arc;

use hookferry_domain::access::{ApiKey, hash_key};
use hookferry_domain::catalogue::{CatalogueEntry, Schema};
use hookferry_domain::event::Draft;
use hookferry_domain::{Invalid, OrgRef};
use hookferry_ports::Fault;
use hookferry_store::{OperationsReceiver, Operator, Stored};

use crate::Core;

pub(crate) struct CompiledSchema {
    entry: Stored<CatalogueEntry>,
    schema: Option<Schema>,
}

impl Core {
    /// The API key or portal link, unless it is unknown, revoked or expired.
    pub async fn api_key(&self, key: &str) -> Result<Option<Arc<ApiKey>>, Fault> {
        let hash = hash_key(key);
        let load = |_| async {
            Ok(self.store.get::<ApiKey>(&Operator, &hash).await?.map(|key| Arc::new(key.value)))
        };
        Ok(self
            .cached(&self.caches.keys, &hash, load)
            .await?
            .filter(|key| key.is_valid(self.now())))
    }

    /// Deletes a key, given a list's copy of it. Caches may know it a little longer.
    pub async fn revoke_key(&self, key: &ApiKey) -> Result<(), Fault> {
        let mut transaction = self.store.transaction();
        transaction.overwrite(&Operator, &key.hash, Some(key), None);
        transaction.commit().await.map(drop)
    }

    /// How an event breaks its type's schema, if there is one and it does.
    pub async fn schema_violation(&self, draft: &Draft) -> Result<Option<Invalid>, Fault> {
        let load = |known: Option<Arc<CompiledSchema>>| async {
            let Some(entry) =
                self.store.get::<CatalogueEntry>(&Operator, &draft.event_type).await?
            else {
                return Ok(None);
            };
            if let Some(known) = known.filter(|known| known.entry.is_same_write(&entry)) {
                return Ok(Some(known));
            }
            let schema =
                entry.compile().map_err(|error| Fault::unreadable("a stored schema", error))?;
            Ok(Some(Arc::new(CompiledSchema { entry, schema })))
        };
        let compiled = self.cached(&self.caches.schemas, &draft.event_type, load).await?;
        Ok(compiled.and_then(|compiled| compiled.schema.as_ref()?.check("data", &draft.data).err()))
    }

    /// The organization that is told about `subject`. It is never told about itself, or a failing
    /// endpoint of its own would feed on its own failures.
    pub async fn operations_receiver(&self, subject: &OrgRef) -> Result<Option<OrgRef>, Fault> {
        let load = |_| async {
            Ok(self
                .store
                .get::<OperationsReceiver>(&Operator, &())
                .await?
                .map(|stored| stored.value.0))
        };
        Ok(self
            .cached(&self.caches.operations, &(), load)
            .await?
            .filter(|receiver| receiver != subject))
    }
}
