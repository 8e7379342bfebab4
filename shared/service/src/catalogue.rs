//! The operator's catalogue of event types.

use std::sync::Arc;

use hookferry_domain::Invalid;
use hookferry_domain::catalogue::{CatalogueEntry, Schema};
use hookferry_domain::event::{Draft, EventType};
use hookferry_ports::Fault;
use hookferry_store::{Operator, Stored, lists};

use crate::{Core, Error, Listed, PageRequest, Saved};

const NOT_FOUND: Error = Error::NotFound("event type");

pub(crate) struct CompiledSchema {
    entry: Stored<CatalogueEntry>,
    schema: Option<Schema>,
}

impl Core {
    /// Stores what `edit` makes of the type's entry, or of a blank one. `edit` is also told whether
    /// the type is new, and may be called again.
    pub async fn save_event_type<E: From<Error> + From<Fault>>(
        &self,
        event_type: &EventType,
        edit: impl Fn(&mut CatalogueEntry, bool) -> Result<(), E>,
    ) -> Result<Saved<CatalogueEntry>, E> {
        let saved = self.until_committed(|| async {
            let now = self.now();
            let old = self.catalogued(event_type).await?.unwrap_or_else(|| {
                Stored::unwritten(
                    &Operator,
                    event_type,
                    CatalogueEntry::new(event_type.clone(), now),
                )
            });
            let (mut new, is_new) =
                (CatalogueEntry { updated_at: now, ..old.value.clone() }, !old.is_written());
            edit(&mut new, is_new)?;
            let new = new.checked().map_err(Error::from)?;
            let saved = self.store.save(&Operator, &old, new).await?;
            Ok::<_, E>(saved.map(|saved| Saved { value: saved.value, is_new }))
        });
        let saved = saved.await?;
        self.outlast_caches().await;
        Ok(saved)
    }

    pub(crate) async fn catalogued(
        &self,
        event_type: &EventType,
    ) -> Result<Option<Stored<CatalogueEntry>>, Fault> {
        self.store.get(&Operator, event_type).await
    }

    pub async fn event_type(&self, name: &str) -> Result<CatalogueEntry, Error> {
        Ok(self.stored_event_type(name).await?.value)
    }

    async fn stored_event_type(&self, name: &str) -> Result<Stored<CatalogueEntry>, Error> {
        let event_type = EventType::parse("type", name).map_err(|_| NOT_FOUND)?;
        self.catalogued(&event_type).await?.ok_or(NOT_FOUND)
    }

    pub async fn list_event_types(
        &self,
        request: PageRequest,
    ) -> Result<Listed<CatalogueEntry>, Fault> {
        let load = |types: Vec<EventType>| async move {
            let entries = self.store.get_many::<CatalogueEntry>(&Operator, &types).await?;
            Ok(entries.into_iter().map(|entry| Some(entry?.value)).collect())
        };
        self.page(lists::event_types(), request, load).await
    }

    /// Returns the entry as it was.
    pub async fn delete_event_type(&self, name: &str) -> Result<CatalogueEntry, Error> {
        let removed = self.until_committed(|| async {
            let entry = self.stored_event_type(name).await?;
            Ok::<_, Error>(self.store.remove(&Operator, &entry).await?.then_some(entry.value))
        });
        let removed = removed.await?;
        self.outlast_caches().await;
        Ok(removed)
    }

    /// How an event breaks its type's schema, if there is one and the event does.
    pub(crate) async fn schema_violation(&self, draft: &Draft) -> Result<Option<Invalid>, Fault> {
        let load = |known: Option<Arc<CompiledSchema>>| async {
            let entry = self.catalogued(&draft.event_type).await?;
            let Some(entry) = entry.filter(|entry| !entry.advisory) else {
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
}
