//! Storing an event and queueing its deliveries. Every step can be repeated.

use std::sync::Arc;

use futures::future::try_join_all;
use hookferry_domain::delivery::{Delivery, Work};
use hookferry_domain::event::{Draft, ErasureCount, Event, Recipient};
use hookferry_domain::idempotency::{IdempotencyKey, Progress, Remembered};
use hookferry_domain::time::WORKER_LIFETIME;
use hookferry_domain::{EventId, OrgRef};
use hookferry_ports::{Effect, Fault, Job, Message, Metric, Traced};

use crate::{Claimed, Departure, Error, Publisher, Settings, TRAIL, Target};

/// The id that an event is to be stored under.
#[derive(Clone, Copy)]
pub struct Identity {
    pub id: EventId,
    /// An earlier request chose the id, and may have stored the event.
    pub repeated: bool,
}

pub struct Published {
    pub event: Event,
    /// To be dispatched before the event is acknowledged.
    pub departures: Vec<Departure>,
}

impl Publisher {
    /// Stores an event and queues its deliveries. Also says whether this was a repeat.
    pub async fn publish(
        &self,
        settings: &Settings,
        draft: Draft,
        key: Option<&IdempotencyKey>,
    ) -> Result<(Event, bool), Error> {
        let identity = Identity { id: self.new_id(), repeated: false };
        let (published, repeated) = self.accept(settings, draft, identity, key).await?;
        self.streams.dispatch(published.departures).await?;
        Ok((published.event, repeated))
    }

    /// As [`Self::publish`], but any draft with a key that is in use counts as a repeat of the first.
    pub async fn publish_first(
        &self,
        settings: &Settings,
        mut draft: Draft,
        key: Option<&IdempotencyKey>,
    ) -> Result<Event, Error> {
        let identity = match key {
            Some(key) => {
                self.claim_event_id(settings.org(), key, String::new(), self.new_id()).await?
            }
            None => Identity { id: self.new_id(), repeated: false },
        };
        if identity.repeated
            && self.store.get::<Event>(settings.org(), &identity.id).await?.is_some()
        {
            // This draft is not what was sent, so its own id must stay free.
            draft.external_id = None;
        }
        let (mut published, _) = self.accept(settings, draft, identity, None).await?;
        self.streams.dispatch(published.departures).await?;
        self.store.load_payload(settings.org(), &mut published.event).await?;
        Ok(published.event)
    }

    /// Ties `key` to `id`, or finds the id that an equal request tied the key to.
    pub async fn claim_event_id(
        &self,
        org: &OrgRef,
        key: &IdempotencyKey,
        fingerprint: String,
        id: EventId,
    ) -> Result<Identity, Error> {
        let first = Remembered::new(fingerprint, Progress::Publishing(id), id.time());
        match self.idempotency.claim_key(Some(org.clone()), key, first).await? {
            Claimed::First(_) => Ok(Identity { id, repeated: false }),
            Claimed::Repeat(Progress::Publishing(id)) => Ok(Identity { id, repeated: true }),
            Claimed::Repeat(_) => Err(Error::KeyReused),
        }
    }

    /// Stores the event and says whether this was a repeat. Its departures are the caller's to dispatch.
    pub async fn accept(
        &self,
        settings: &Settings,
        mut draft: Draft,
        mut identity: Identity,
        key: Option<&IdempotencyKey>,
    ) -> Result<(Published, bool), Error> {
        let org = settings.org();
        draft.check_delay(self.now())?;
        let violation = self.catalogue.schema_violation(&draft).await?;
        if let Some(key) = key.filter(|_| violation.is_none() && !identity.repeated)
            && let Some(published) = self.store_with_key(settings, &draft, identity.id, key).await?
        {
            return Ok((published, false));
        }
        // An event that breaks its schema does not use up a new key.
        if let Some(key) = key
            && (violation.is_none()
                || self.store.get::<Remembered>(&Some(org.clone()), key).await?.is_some())
        {
            identity = self.claim_event_id(org, key, draft.fingerprint(), identity.id).await?;
        }
        // A repeat of what was accepted stays accepted, even if the schema has changed since.
        if let Some(violation) = violation
            && !(identity.repeated && self.store.get::<Event>(org, &identity.id).await?.is_some())
        {
            return Err(violation.into());
        }
        let id = match &draft.external_id {
            Some(name) => {
                self.claim_external_id(settings, name, identity.id, draft.deliver_at).await?
            }
            None => identity.id,
        };
        // Of the publishes with one external id, the first to store its draft is the accepted one.
        draft.publish_id = (id != identity.id).then_some(identity.id);
        let published = self.store_draft(settings, id, draft).await?;
        let is_own = published.event.publish_id.unwrap_or(id) == identity.id;
        if let Some(name) = published.event.external_id.clone().filter(|_| !is_own) {
            // The publisher takes the refusal to mean that the event is safe, so make it so.
            self.streams.dispatch(published.departures).await?;
            return Err(Error::Taken { what: "event", param: "external_id", name });
        }
        Ok((published, identity.repeated))
    }

    /// Most keys are new, and one process saves a commit by writing the key with the event. `None` if
    /// nothing was stored. A span and an external id both need the event's final id beforehand.
    async fn store_with_key(
        &self,
        settings: &Settings,
        draft: &Draft,
        id: EventId,
        key: &IdempotencyKey,
    ) -> Result<Option<Published>, Fault> {
        let needs_final_id = self.tracer.is_some() || draft.external_id.is_some();
        if needs_final_id || !self.deployment.commits_jobs_with_writes() {
            return Ok(None);
        }
        let first = Remembered::new(draft.fingerprint(), Progress::Publishing(id), id.time());
        let mut claim = self.store.transaction();
        claim.create(&Some(settings.org().clone()), key, first);
        let mut event = draft.clone().accept(id, &settings.policy);
        event.route(settings.endpoints());
        self.store_new_event(settings, event, Some(claim.into_effect())).await
    }

    /// Stores an event for the endpoints that subscribe to it.
    pub(crate) async fn store_draft(
        &self,
        settings: &Settings,
        id: EventId,
        mut draft: Draft,
    ) -> Result<Published, Fault> {
        let span = self.tracer.as_ref().map(|tracer| {
            let attributes = [
                ("hookferry.organization_id", settings.org().id.to_string()),
                ("hookferry.event_id", id.to_string()),
                ("hookferry.event_type", draft.event_type.to_string()),
            ];
            tracer.start(Traced::Publish, draft.trace, &attributes)
        });
        draft.trace = span.as_ref().map(|span| span.id()).or(draft.trace);
        let mut event = draft.accept(id, &settings.policy);
        event.route(settings.endpoints());
        let published = self.store_event(settings, event).await;
        if let Some(span) = span {
            span.end(None, published.as_ref().err().map(Fault::to_string));
        }
        published
    }

    /// If an event with this id is stored already, that one stands, with the recipients it had.
    pub(crate) async fn store_event(
        &self,
        settings: &Settings,
        event: Event,
    ) -> Result<Published, Fault> {
        let id = event.id;
        if let Some(published) = self.store_new_event(settings, event, None).await? {
            return Ok(published);
        }
        let stored = self.store.get::<Event>(settings.org(), &id).await?;
        let being_erased = || Fault::unavailable("the table", "the event was being erased");
        self.set_out(settings, stored.ok_or_else(being_erased)?.value, false).await
    }

    /// `None` if the event is stored already, or if the condition of `first` does not hold.
    async fn store_new_event(
        &self,
        settings: &Settings,
        mut event: Event,
        first: Option<Effect>,
    ) -> Result<Option<Published>, Fault> {
        event.published_after =
            settings.controls.preceding(&settings.organization, &event, self.now());
        event.erasures_before =
            ErasureCount(settings.organization.erasures, settings.controls.erasures);
        self.pin_for_paused_recipients(settings, &mut event).await?;
        // One process saves a commit by this. On AWS, the jobs of a batch's events share their calls.
        let jobs_go_along = self.deployment.commits_jobs_with_writes();
        let along = if jobs_go_along { self.first_jobs(settings, &event) } else { Vec::new() };
        match self.create_event(settings, first, event, along).await? {
            Some(event) => self.set_out(settings, event, true).await.map(Some),
            None => Ok(None),
        }
    }

    async fn set_out(
        &self,
        settings: &Settings,
        event: Event,
        is_new: bool,
    ) -> Result<Published, Fault> {
        let current = self.directory.settings_if_lacking(settings, &event.recipients).await?;
        let settings = current.as_deref().unwrap_or(settings);

        let create = |delivery: Delivery| async move {
            let Some(target) = settings.target(delivery.endpoint) else { return Ok(()) };
            let created = self.meter.create_delivery(target, delivery).await?;
            if created.is_some_and(|it| it.missed) {
                self.metrics.count(Metric::DeliveriesFailed);
            }
            Ok::<_, Fault>(())
        };
        try_join_all(seen_at_once(settings, &event).into_iter().map(create)).await?;

        let mut departures = Vec::new();
        if !(is_new && self.deployment.commits_jobs_with_writes()) {
            departures.extend(self.first_jobs(settings, &event).into_iter().map(Departure::Job));
        }
        for (recipient, target) in setting_out(settings, &event) {
            if !goes_by_job(&event, recipient)
                && (is_new || !self.has_set_out(target, event.id).await?)
            {
                let delivery = Delivery::new(&event, recipient, target.at(self.now()));
                let key = delivery.stream_key(&target.endpoint);
                departures.push(Departure::Stream(target.clone(), key, delivery.first_entry()));
            }
        }
        Ok(Published { departures, event })
    }

    fn first_jobs(&self, settings: &Settings, event: &Event) -> Vec<Job> {
        let by_job = setting_out(settings, event).filter(|(to, _)| goes_by_job(event, to));
        by_job.map(|(_, target)| self.first_attempt(target, event)).collect()
    }

    fn first_attempt(&self, target: &Target, event: &Event) -> Job {
        Job::Attempt(self.attempt_job(target, event.id, Work::FIRST, event.due()))
    }

    /// Spares a late repeat the search of its stream, which would go back to the first try.
    async fn has_set_out(&self, target: &Target, event: EventId) -> Result<bool, Fault> {
        Ok(self.store.get::<Delivery>(&target.org, &target.delivery_key(event)).await?.is_some())
    }

    /// The pins go into the event's first write, where each would otherwise rewrite the payload.
    /// Only a delivery's row can release its pin, so a job is queued first that writes the row even if
    /// this request dies.
    async fn pin_for_paused_recipients(
        &self,
        settings: &Settings,
        event: &mut Event,
    ) -> Result<(), Fault> {
        let missed = seen_at_once(settings, event);
        event.pins = missed.iter().filter_map(|it| Some((it.endpoint, it.pin()?))).collect();
        if event.pins.is_empty() {
            return Ok(());
        }
        let jobs = event
            .pins
            .keys()
            .filter_map(|to| Some(self.first_attempt(settings.target(*to)?, event)));
        self.queue.send(jobs.map(|job| Message { job, delay: WORKER_LIFETIME }).collect()).await
    }

    /// The event, if this call stored it. If so, `jobs` are queued too.
    async fn create_event(
        &self,
        settings: &Settings,
        first: Option<Effect>,
        mut event: Event,
        jobs: Vec<Job>,
    ) -> Result<Option<Event>, Fault> {
        let (org, id, send) = (settings.org(), event.id, self.sending(jobs));
        let mut effects = self.store.set_payload_apart(org, &mut event);
        // A repeat would write its parts for nothing.
        if !effects.is_empty() && self.store.get::<Event>(org, &id).await?.is_some() {
            return Ok(None);
        }
        let mut transaction = self.store.transaction();
        self.meter.book_event(&mut transaction, settings, &mut event).await?;
        let event = transaction.create(org, &id, event);
        effects.splice(..0, first);
        effects.extend([transaction.into_effect(), send]);
        if !self.apply(effects).await? {
            return Ok(None);
        }
        self.metrics.count(Metric::EventsAccepted);
        tracing::info!(
            target: TRAIL,
            organization_id = %org.id,
            event_id = %id,
            deliveries = event.recipients.len(),
            "accepted"
        );
        Ok(Some(event.value))
    }
}

/// The recipients that publishing sends the event to. A backfill sends it to those that it added.
fn setting_out<'a>(
    settings: &'a Settings,
    event: &'a Event,
) -> impl Iterator<Item = (&'a Recipient, &'a Arc<Target>)> {
    let published_to = event.recipients.iter().filter(|to| to.backfilled.is_none());
    published_to.filter_map(|to| Some((to, settings.target(to.endpoint)?)))
}

/// The others go into a stream. A delayed event's job joins its stream when it is due.
fn goes_by_job(event: &Event, recipient: &Recipient) -> bool {
    !recipient.streamed || event.deliver_at.is_some()
}

/// The deliveries whose rows publishing writes, and not a job. What a paused endpoint misses is then among
/// the dead letters at once, and what is delayed is among those that wait.
fn seen_at_once(settings: &Settings, event: &Event) -> Vec<Delivery> {
    let wanted =
        setting_out(settings, event).filter(|(to, _)| to.paused || event.deliver_at.is_some());
    wanted.map(|(to, target)| Delivery::new(event, to, target.at(event.id.time()))).collect()
}
