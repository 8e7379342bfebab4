//! What it takes to be stored, and the bytes that a record is stored as.

use std::ops::Deref;

use hookferry_domain::event::Expiry;
use hookferry_ports::{Fault, Item, Key, Revision};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Every value is this byte and then JSON.
const FORMAT: u8 = b'1';

pub trait Record: Serialize + DeserializeOwned {
    /// An organization, or the [`Operator`](crate::Operator).
    type Owner;
    type Id;

    fn key(owner: &Self::Owner, id: &Self::Id) -> Key;

    /// When the table may delete the row.
    fn row_expiry(&self) -> Expiry {
        Expiry::Never
    }

    /// Further rows by which the record is found. They change in one transaction with it.
    fn index(&self, _owner: &Self::Owner) -> Vec<Row> {
        Vec::new()
    }
}

#[derive(PartialEq)]
pub struct Row {
    pub(crate) key: Key,
    value: Vec<u8>,
    expiry: Expiry,
}

impl Row {
    pub(crate) fn new(key: Key, value: &impl Serialize, expiry: Expiry) -> Self {
        let mut bytes = Vec::with_capacity(512);
        bytes.push(FORMAT);
        serde_json::to_writer(&mut bytes, value).expect("a record is plain data with text keys");
        Self { key, value: bytes, expiry }
    }

    pub(crate) fn into_item(self, revision: Revision) -> Item {
        let expires_at = match self.expiry {
            Expiry::At(time) => Some(time.next_second().seconds()),
            Expiry::Never => None,
        };
        Item { key: self.key, value: self.value, revision, expires_at }
    }
}

/// A value as it was read, which a later write can be made conditional on.
#[derive(Clone, Debug)]
pub struct Stored<T> {
    pub value: T,
    pub(crate) key: Key,
    pub(crate) revision: Option<Revision>,
}

impl<R: Record> Stored<R> {
    /// Stands for a record that has no row yet. Saving over it fails if it has one after all.
    pub fn unwritten(owner: &R::Owner, id: &R::Id, value: R) -> Self {
        Self { value, key: R::key(owner, id), revision: None }
    }
}

impl<T> Stored<T> {
    pub fn is_written(&self) -> bool {
        self.revision.is_some()
    }

    /// Whether both are the same write of the row.
    pub fn is_same_write(&self, other: &Self) -> bool {
        self.revision == other.revision
    }

    /// Where it stands in its list.
    pub fn position(&self) -> &str {
        &self.key.sort
    }
}

impl<T: DeserializeOwned> Stored<T> {
    pub(crate) fn read(item: &Item) -> Result<Self, Fault> {
        let what = || format!("the record {} {}", item.key.partition, item.key.sort);
        let Some((&FORMAT, json)) = item.value.split_first() else {
            return Err(Fault::unreadable(what(), "it is in a newer format, or damaged"));
        };
        let value = serde_json::from_slice(json).map_err(|e| Fault::unreadable_json(what(), &e))?;
        Ok(Self { value, key: item.key.clone(), revision: Some(item.revision) })
    }
}

impl<T> Deref for Stored<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}
