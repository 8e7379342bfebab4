//! Writes that happen together or not at all.

use hookferry_ports::{Condition, Fault, Key, Revision, Write};

use crate::record::Row;
use crate::{Record, Store, Stored};

/// One record with no index entries to change makes a plain write, at half a transaction's price.
#[must_use]
pub struct Transaction<'a> {
    store: &'a Store,
    revision: Revision,
    writes: Vec<Write>,
}

impl Store {
    pub fn transaction(&self) -> Transaction<'_> {
        Transaction {
            store: self,
            revision: Revision(self.random.bits() as i64),
            writes: Vec::new(),
        }
    }
}

impl Transaction<'_> {
    /// Replaces `old`, if it is unchanged. Returns the record as it will be once committed.
    pub fn save<R: Record>(&mut self, owner: &R::Owner, old: &Stored<R>, new: R) -> Stored<R> {
        let written = old.is_written().then_some(&old.value);
        self.change(owner, &old.key, self.unchanged(old), written, Some(&new));
        Stored { value: new, key: old.key.clone(), revision: Some(self.revision) }
    }

    /// Writes a record, if there is none.
    pub fn create<R: Record>(&mut self, owner: &R::Owner, id: &R::Id, new: R) -> Stored<R> {
        let key = R::key(owner, id);
        self.change(owner, &key, self.vacant(), None, Some(&new));
        Stored { value: new, key, revision: Some(self.revision) }
    }

    /// Deletes `old`, if it is unchanged.
    pub fn remove<R: Record>(&mut self, owner: &R::Owner, old: &Stored<R>) {
        self.change(owner, &old.key, self.unchanged(old), Some(&old.value), None);
    }

    /// Writes or deletes a record with no condition of its own, where another record guards it.
    pub fn overwrite<R: Record>(
        &mut self,
        owner: &R::Owner,
        id: &R::Id,
        old: Option<&R>,
        new: Option<&R>,
    ) {
        self.change(owner, &R::key(owner, id), Condition::Always, old, new);
    }

    /// `false` means that something had changed, and nothing was written.
    pub async fn commit(self) -> Result<bool, Fault> {
        self.store.table.write(self.writes).await
    }

    fn unchanged<R>(&self, old: &Stored<R>) -> Condition {
        old.revision.map_or_else(|| self.vacant(), Condition::Unchanged)
    }

    fn vacant(&self) -> Condition {
        Condition::Vacant { now: self.store.clock.now() }
    }

    fn change<R: Record>(
        &mut self,
        owner: &R::Owner,
        key: &Key,
        condition: Condition,
        old: Option<&R>,
        new: Option<&R>,
    ) {
        self.writes.push(match new {
            Some(new) => {
                let row = Row::new(key.clone(), new, new.row_expiry());
                Write::Put(row.into_item(self.revision), condition)
            }
            None => Write::Delete(key.clone(), condition),
        });
        let [old, new] =
            [old, new].map(|record| record.map(|r| r.index(owner)).unwrap_or_default());
        for gone in old.iter().filter(|old| new.iter().all(|new| new.key != old.key)) {
            self.writes.push(Write::Delete(gone.key.clone(), Condition::Always));
        }
        for changed in new.into_iter().filter(|new| !old.contains(new)) {
            self.writes.push(Write::Put(changed.into_item(self.revision), Condition::Always));
        }
    }
}
