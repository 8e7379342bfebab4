//! From a checked event to a stored one, under the id that its idempotency key fixes.

use hookferry_domain::event::{Draft, Event};
use hookferry_domain::idempotency::{IdempotencyKey, Progress, Remembered};
use hookferry_domain::{EventId, OrgRef};
use hookferry_service::{Claimed, Core, Published, Settings};
use hookferry_web::ApiError;
use hookferry_web::idempotency::key_reused;

#[derive(Clone, Copy)]
pub struct Identity {
    pub id: EventId,
    /// An earlier request chose the id, and may have stored the event.
    pub repeated: bool,
}

/// Ties `key` to `id`, or finds the id that an equal request tied it to.
pub async fn claim(
    core: &Core,
    org: &OrgRef,
    key: &IdempotencyKey,
    fingerprint: String,
    id: EventId,
) -> Result<Identity, ApiError> {
    let first = Remembered::new(fingerprint, Progress::Publishing(id), id.time());
    match core.claim_key(&Some(org.clone()), key, first).await? {
        Claimed::First(_) => Ok(Identity { id, repeated: false }),
        Claimed::Repeat(Remembered { progress: Progress::Publishing(id), .. }) => {
            Ok(Identity { id, repeated: true })
        }
        Claimed::Repeat(_) | Claimed::Reused => Err(key_reused()),
    }
}

/// Stores the event and says whether this was a repeat. Its jobs are the caller's to queue.
pub async fn accept(
    core: &Core,
    settings: &Settings,
    draft: Draft,
    mut identity: Identity,
    key: Option<&IdempotencyKey>,
) -> Result<(Published, bool), ApiError> {
    let org = settings.org();
    let violation = core.schema_violation(&draft).await?;
    // An event that breaks its schema does not use up a new key.
    if let Some(key) = key
        && (violation.is_none()
            || core.store.get::<Remembered>(&Some(org.clone()), key).await?.is_some())
    {
        identity = claim(core, org, key, draft.fingerprint(), identity.id).await?;
    }
    // A repeat of what was accepted stays accepted, even if the schema has changed since.
    if let Some(violation) = violation
        && !(identity.repeated && core.store.get::<Event>(org, &identity.id).await?.is_some())
    {
        return Err(violation.into());
    }
    Ok((core.store_draft(settings, identity.id, draft).await?, identity.repeated))
}
