//! The one compare-and-swap loop: read, decide, and write only if nothing has changed.

use std::time::Duration;

use hookferry_ports::Fault;
use hookferry_store::{Record, Stored};

use crate::Core;

/// Together about eight seconds of waiting.
const MAX_LOSSES: u32 = 48;
const LONGEST_WAIT: Duration = Duration::from_millis(400);

impl Core {
    /// Repeats `round` until it gives a result. A round gives `None` when another writer came first,
    /// and the next one starts after a random, growing wait.
    pub async fn until_committed<T, E: From<Fault>, F: Future<Output = Result<Option<T>, E>>>(
        &self,
        mut round: impl FnMut() -> F,
    ) -> Result<T, E> {
        for losses in 0..=MAX_LOSSES {
            if losses > 1 {
                let longest = Duration::from_millis(1 << losses).min(LONGEST_WAIT);
                self.clock.sleep(longest.mul_f64(self.random.fraction())).await;
            }
            if let Some(result) = round().await? {
                return Ok(result);
            }
        }
        Err(Fault::unavailable("the table", "too many writers at once for one record").into())
    }

    /// Applies `change` to the latest version of a record, starting from `known`, and stores the
    /// result. `change` may be called again. `None` if the record has been erased meanwhile.
    pub async fn update<R: Record + Clone + PartialEq, T>(
        &self,
        owner: &R::Owner,
        known: Stored<R>,
        change: impl Fn(&mut R) -> T,
    ) -> Result<Option<(Stored<R>, T)>, Fault> {
        let save = |old, new| async move { self.store.save(owner, &old, new).await };
        self.update_by(known, change, save).await
    }

    /// As [`Self::update`], with `save` to write the old record's replacement.
    pub(crate) async fn update_by<R, T, F>(
        &self,
        known: Stored<R>,
        change: impl Fn(&mut R) -> T,
        save: impl Fn(Stored<R>, R) -> F,
    ) -> Result<Option<(Stored<R>, T)>, Fault>
    where
        R: Record + Clone + PartialEq,
        F: Future<Output = Result<Option<Stored<R>>, Fault>>,
    {
        let (known, change, save) = (&known, &change, &save);
        let mut has_lost = false;
        self.until_committed(|| {
            let is_outdated = std::mem::replace(&mut has_lost, true);
            async move {
                let reread = if is_outdated { self.store.reread(known).await? } else { None };
                let old = match reread {
                    Some(latest) => latest,
                    None if is_outdated && known.is_written() => return Ok(Some(None)),
                    None => known.clone(),
                };
                let mut new = old.value.clone();
                let result = change(&mut new);
                let is_unchanged = old.is_written() && new == old.value;
                let saved = if is_unchanged { Some(old) } else { save(old, new).await? };
                Ok(saved.map(|saved| Some((saved, result))))
            }
        })
        .await
    }
}
