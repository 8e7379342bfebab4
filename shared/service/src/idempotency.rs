//! Idempotency keys.

use hookferry_domain::OrgRef;
use hookferry_domain::idempotency::{IdempotencyKey, Progress, Remembered};
use hookferry_ports::Fault;
use hookferry_store::Stored;

use crate::{Error, Idempotency};

/// What became of an idempotency key.
pub enum Claimed {
    First(RunningRequest),
    /// How far the first request with the key has come.
    Repeat(Progress),
}

/// The first request with its key.
pub struct RunningRequest {
    owner: Option<OrgRef>,
    record: Stored<Remembered>,
}

impl Idempotency {
    /// Remembers `first` under the key, unless the same request is remembered there already.
    /// Without an `owner`, the key is the operator's own.
    pub async fn claim_key(
        &self,
        owner: Option<OrgRef>,
        key: &IdempotencyKey,
        first: Remembered,
    ) -> Result<Claimed, Error> {
        let (owner, first) = (&owner, &first);
        let mut has_lost = false;
        self.until_committed(|| {
            // Most keys are new, so the first round saves a read by assuming that.
            let must_read = std::mem::replace(&mut has_lost, true);
            async move {
                let found =
                    if must_read { self.store.get::<Remembered>(owner, key).await? } else { None };
                let old = match found {
                    None => Stored::unwritten(owner, key, first.clone()),
                    Some(expired) if expired.expires_at <= self.now() => expired,
                    Some(other) if other.fingerprint != first.fingerprint => {
                        return Err(Error::KeyReused);
                    }
                    Some(same) => return Ok(Some(Claimed::Repeat(same.value.progress))),
                };
                let saved = self.store.save(owner, &old, first.clone()).await?;
                Ok(saved
                    .map(|record| Claimed::First(RunningRequest { owner: owner.clone(), record })))
            }
        })
        .await
    }

    /// Keeps an answer for the request's repeats.
    pub async fn remember_answer(
        &self,
        request: RunningRequest,
        status: u16,
        body: String,
    ) -> Result<(), Fault> {
        let RunningRequest { owner, record } = request;
        let answered = Progress::Answered { status, body };
        let answered = Remembered::new(record.fingerprint.clone(), answered, self.now());
        self.store.save(&owner, &record, answered).await.map(drop)
    }

    /// Lets a repeat run the request anew.
    pub async fn release_key(&self, request: RunningRequest) -> Result<(), Fault> {
        self.store.remove(&request.owner, &request.record).await.map(drop)
    }
}
