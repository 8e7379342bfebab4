//! Credentials at rest. A row that may hold one is sealed whole, just above the table, so no record
//! has to know which of its fields are secret.

mod keyring;

use std::sync::Arc;

use async_trait::async_trait;
use hookferry_domain::OrgRef;
use hookferry_domain::idempotency::{Progress, Remembered};
use hookferry_domain::sealing::Sealing;
use hookferry_ports::{
    Condition, Effect, Fault, Item, Key, Page, Query, Queue, Random, Table, Write,
};
pub use keyring::Keyring;
pub(crate) use keyring::SEALED;

use crate::keys::{ALONE, Collection, OPERATOR_IDEMPOTENCY, collection_name, key};
use crate::record::decode;
use crate::{Listing, Operator, Order, Record, Store};

const ROWS_PER_STEP: usize = 200;

impl Record for Sealing {
    type Owner = Operator;
    type Id = ();

    fn key(_: &Operator, (): &()) -> Key {
        key("sealing", ALONE)
    }
}

/// An endpoint does, and so may a request's remembered answer or hash. A publish's does not.
fn holds_credentials(row: &Item) -> bool {
    match collection_name(&row.key).unwrap_or(&row.key.partition) {
        "endpoints" => true,
        "idempotency" => decode::<Remembered>(row)
            .is_ok_and(|it| !matches!(it.progress, Progress::Publishing(_))),
        _ => false,
    }
}

/// Where an organization's credentials can be, or with `None` the operator's.
pub fn credential_rows(org: Option<&OrgRef>) -> Vec<Listing<()>> {
    match org {
        Some(org) => vec![Collection::Endpoints.listing(org), Collection::Idempotency.listing(org)],
        None => vec![Listing::of(vec![OPERATOR_IDEMPOTENCY.to_owned()])],
    }
}

struct SealedTable {
    table: Arc<dyn Table>,
    keys: Keyring,
    random: Arc<dyn Random>,
}

impl Store {
    pub fn sealed_with(self, keys: &Keyring) -> Self {
        if keys.ids().is_empty() {
            return self;
        }
        let sealed =
            SealedTable { table: self.table, keys: keys.clone(), random: self.random.clone() };
        Self { table: Arc::new(sealed), ..self }
    }

    /// Writes the credentials in a page of the range again, unchanged. Returns how many rows held any,
    /// and the position to go on after unless the range has ended.
    pub async fn reseal(
        &self,
        range: Listing<()>,
        after: Option<&str>,
    ) -> Result<(u64, Option<String>), Fault> {
        let page = self.scan(range, Order::OldestFirst, after).take_as(ROWS_PER_STEP, Ok).await?;
        let rest = page.get(ROWS_PER_STEP - 1).map(|last| last.key.sort.clone());
        // A row that has changed meanwhile was sealed by whoever changed it.
        let write = |row: Item| {
            let unchanged = Condition::Unchanged(row.revision);
            self.table.write(vec![Write::Put(row, unchanged)])
        };
        let writes = Vec::from_iter(page.into_iter().filter(holds_credentials).map(write));
        Ok((futures::future::try_join_all(writes).await?.len() as u64, rest))
    }

    pub async fn scrub(&self) -> Result<(), Fault> {
        self.table.scrub().await
    }
}

impl SealedTable {
    fn open_all(&self, rows: Vec<Item>) -> Result<Vec<Item>, Fault> {
        rows.into_iter().map(|row| self.keys.open(row)).collect()
    }

    fn seal_all(&self, writes: &mut [Write]) {
        for write in writes {
            if let Write::Put(row, _) = write
                && holds_credentials(row)
            {
                self.keys.seal(row, self.random.bits());
            }
        }
    }
}

#[async_trait]
impl Table for SealedTable {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Fault> {
        self.table.get(key).await?.map(|row| self.keys.open(row)).transpose()
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Item>, Fault> {
        self.open_all(self.table.get_many(keys).await?)
    }

    async fn query(&self, query: &Query) -> Result<Page, Fault> {
        let Page { items, next } = self.table.query(query).await?;
        Ok(Page { items: self.open_all(items)?, next })
    }

    async fn write(&self, mut writes: Vec<Write>) -> Result<bool, Fault> {
        self.seal_all(&mut writes);
        self.table.write(writes).await
    }

    async fn apply(&self, mut effects: Vec<Effect>, queue: &dyn Queue) -> Result<bool, Fault> {
        for effect in &mut effects {
            if let Effect::Write(writes) = effect {
                self.seal_all(writes);
            }
        }
        self.table.apply(effects, queue).await
    }

    async fn delete_many(&self, keys: &[Key]) -> Result<(), Fault> {
        self.table.delete_many(keys).await
    }

    async fn add(&self, key: &Key, amount: i64, floor: i64, expires_at: i64) -> Result<i64, Fault> {
        self.table.add(key, amount, floor, expires_at).await
    }

    async fn scrub(&self) -> Result<(), Fault> {
        self.table.scrub().await
    }
}
