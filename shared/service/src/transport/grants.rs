//! Keeps each endpoint's token or role keys, and whether its bus exists, in memory only.
//!
//! Invariant: those who wait for a fetch take its result, a failure too. If each then fetched in its
//! turn, a token server that hangs would be asked once for every attempt.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, Mutex};

use futures::future::{Either, select};
use hookferry_domain::grant::{Grant, Refusal};
use hookferry_domain::{EndpointId, Time};
use hookferry_ports::{Clock, Fault};

use super::Unsent;
use crate::lock;

const MAX_ENDPOINTS: usize = 10_000;

/// Why a request was not made.
#[derive(Clone)]
pub(crate) enum Lack {
    /// A failed attempt.
    Refused(Refusal),
    Ours(Unsent),
}

impl From<Refusal> for Lack {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<Fault> for Lack {
    fn from(fault: Fault) -> Self {
        Self::Ours(Unsent::Shortage(fault))
    }
}

/// Grants of a `T`, each under the settings `S` that it was fetched with.
pub(crate) struct Grants<S, T>(quick_cache::sync::Cache<EndpointId, Arc<Keeper<S, T>>>);

impl<S, T> Default for Grants<S, T> {
    fn default() -> Self {
        Self(quick_cache::sync::Cache::new(MAX_ENDPOINTS))
    }
}

pub(crate) struct Keeper<S, T> {
    settings: S,
    latest: Mutex<Latest<T>>,
    /// Held while fetching.
    fetching: futures::lock::Mutex<()>,
}

#[derive(Clone)]
struct Latest<T> {
    /// How many fetches have ended.
    number: u64,
    result: Option<Result<Grant<T>, Lack>>,
}

pub(crate) struct Taken<T> {
    pub value: T,
    /// It was there before it was asked for.
    pub was_kept: bool,
    number: u64,
}

impl<S: Clone + PartialEq, T> Grants<S, T> {
    /// What was fetched under other settings is dropped.
    pub fn keeper(&self, endpoint: EndpointId, settings: &S) -> Arc<Keeper<S, T>> {
        let empty = || {
            let latest = Mutex::new(Latest { number: 0, result: None });
            let keeper =
                Keeper { settings: settings.clone(), latest, fetching: Default::default() };
            Ok::<_, Infallible>(Arc::new(keeper))
        };
        loop {
            let Ok(keeper) = self.0.get_or_insert_with(&endpoint, empty);
            if keeper.settings == *settings {
                return keeper;
            }
            self.0.remove_if(&endpoint, |present| Arc::ptr_eq(present, &keeper));
        }
    }
}

impl<S, T: Clone> Keeper<S, T> {
    /// The kept grant, or else the result of the fetch under way, or else that of `fetch`.
    pub async fn take(
        &self,
        clock: &dyn Clock,
        deadline: Time,
        fetch: impl Future<Output = Result<Grant<T>, Lack>>,
    ) -> Result<Taken<T>, Lack> {
        let Latest { number: seen, result } = lock(&self.latest).clone();
        if let Some(Ok(Grant { value, kept_until, .. })) = result
            && clock.now() < kept_until
        {
            return Ok(Taken { value, was_kept: true, number: seen });
        }
        let too_late = clock.sleep(deadline.since(clock.now()));
        let Either::Left((_fetching, _)) = select(pin!(self.fetching.lock()), too_late).await
        else {
            return Err(Refusal("no token or role was granted within the timeout".into()).into());
        };
        let latest = lock(&self.latest).clone();
        let (number, result) = match latest {
            Latest { number, result: Some(result) } if number != seen => (number, result),
            Latest { number, .. } => {
                let result = fetch.await;
                *lock(&self.latest) = Latest { number: number + 1, result: Some(result.clone()) };
                (number + 1, result)
            }
        };
        result.map(|grant| Taken { value: grant.value, was_kept: false, number })
    }

    /// Ends a grant that was refused. One that has replaced it meanwhile stays.
    pub fn give_up(&self, refused: &Taken<T>) {
        self.edit(Some(refused), |grant| grant.kept_until = Time::EPOCH);
    }

    /// As [`Self::give_up`], but not while the grant is new, since the next would be refused as well.
    pub fn doubt(&self, refused: &Taken<T>) {
        self.edit(Some(refused), Grant::shorten);
    }

    /// Ends whatever is kept.
    pub fn forget(&self) {
        self.edit(None, |grant| grant.kept_until = Time::EPOCH);
    }

    fn edit(&self, only: Option<&Taken<T>>, edit: impl FnOnce(&mut Grant<T>)) {
        if let Latest { number, result: Some(Ok(grant)) } = &mut *lock(&self.latest)
            && only.is_none_or(|taken| taken.number == *number)
        {
            edit(grant);
        }
    }
}
