//! What every use case stands on: the table, the queues, the clock, and what the runtime can do.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use hookferry_domain::time::WORKER_LIFETIME;
use hookferry_domain::{Time, Ulid};
use hookferry_ports::{Clock, Effect, Fault, Job, Message, Metrics, Queue, Random, Table, Tracer};
use hookferry_store::{Keyring, Store, Transaction};

use crate::Transformer;
use crate::ids::Ids;

/// SQS would delay a job by a whole second.
const LONGEST_WAIT_FOR_DUE: Duration = Duration::from_millis(100);

/// What every function but `retry` is wired to.
pub struct Adapters {
    pub table: Arc<dyn Table>,
    pub queue: Arc<dyn Queue>,
    pub clock: Arc<dyn Clock>,
    pub random: Arc<dyn Random>,
    pub metrics: Arc<Metrics>,
    /// For the functions that send requests or save endpoints.
    pub transformer: Option<Transformer>,
    pub keys: Keyring,
    /// For the functions that publish or send, where there is a collector.
    pub tracer: Option<Arc<dyn Tracer>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deployment {
    /// One process has the table to itself, so it knows of every change at once.
    SingleProcess,
    /// Many share a table with partition limits.
    Distributed,
}

/// Nothing else tells the two apart, so these are all the ways in which the use cases differ between them.
impl Deployment {
    /// Whether caches can be dropped instead of outlasted, and a stream's reader is known to its writers.
    pub(crate) fn is_only_process(self) -> bool {
        self == Self::SingleProcess
    }

    /// Whether a job that goes along with a write saves a commit.
    pub(crate) fn commits_jobs_with_writes(self) -> bool {
        self == Self::SingleProcess
    }

    /// Whether a slow endpoint can hold up others, unless its jobs take a queue of their own. A single
    /// process's dispatcher gives each endpoint a share of the workers.
    pub(crate) fn has_slow_queue(self) -> bool {
        self == Self::Distributed
    }

    /// How many partitions a new organization's lists are spread over. 2,000 events of 1 KB a second are
    /// 4,000 write units, and a DynamoDB partition takes 1,000.
    pub(crate) fn shards(self) -> u8 {
        if self == Self::Distributed { 8 } else { 1 }
    }
}

pub struct Platform {
    pub store: Store,
    pub queue: Arc<dyn Queue>,
    pub clock: Arc<dyn Clock>,
    pub random: Arc<dyn Random>,
    pub metrics: Arc<Metrics>,
    pub tracer: Option<Arc<dyn Tracer>>,
    pub(crate) deployment: Deployment,
    /// Counts this process's own changes to what is cached.
    pub(crate) changes: AtomicU64,
    pub(crate) ids: Ids,
}

impl Platform {
    pub(crate) fn new(adapters: Adapters, deployment: Deployment) -> Self {
        let Adapters { table, queue, clock, random, metrics, keys, tracer, .. } = adapters;
        let store = Store::new(table, clock.clone(), random.clone()).sealed_with(&keys);
        let (changes, ids) = Default::default();
        Self { store, queue, clock, random, metrics, tracer, deployment, changes, ids }
    }

    pub fn now(&self) -> Time {
        self.clock.now()
    }

    pub fn new_id<Id: From<Ulid>>(&self) -> Id {
        self.ids.next(&*self.clock, self.random.bits()).into()
    }

    pub async fn enqueue(&self, job: Job, delay: Duration) -> Result<(), Fault> {
        self.queue.send(vec![Message { job, delay }]).await
    }

    /// Makes a change and then queues its job. The job also comes a while later, in case this worker dies
    /// in between, so it has to cope with a change that was never made.
    pub(crate) async fn change_and_queue<T, E: From<Fault>>(
        &self,
        job: Job,
        change: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        self.enqueue(job.clone(), WORKER_LIFETIME).await?;
        let changed = change.await?;
        self.enqueue_all([job]).await?;
        Ok(changed)
    }

    /// Each comes when it is [due](Job::due), however far off that is, or else at once.
    pub async fn enqueue_all(&self, jobs: impl IntoIterator<Item = Job>) -> Result<(), Fault> {
        let messages = self.when_due(jobs);
        if messages.is_empty() { Ok(()) } else { self.queue.send(messages).await }
    }

    /// Whether the job's time has come. If not, it has been queued again. A queue counts a delay by its own
    /// clock, so a job is early by the skew, which is waited out, or by a step of our clock.
    pub(crate) async fn comes_due(&self, job: &Job) -> Result<bool, Fault> {
        let early = job.due().unwrap_or_default().since(self.now());
        if early > LONGEST_WAIT_FOR_DUE {
            return Box::pin(self.enqueue_all([job.clone()])).await.map(|()| false);
        }
        if !early.is_zero() {
            self.clock.sleep(early).await;
        }
        Ok(true)
    }

    pub(crate) fn when_due(&self, jobs: impl IntoIterator<Item = Job>) -> Vec<Message> {
        let now = self.now();
        jobs.into_iter().map(|job| Message::when_due(job, now)).collect()
    }

    pub(crate) fn sending(&self, jobs: impl IntoIterator<Item = Job>) -> Effect {
        Effect::Send(self.when_due(jobs))
    }

    /// Commits the writes and queues the job that follows from them, so that no crash parts the two. The
    /// job may come twice, or without the writes. `false` if a condition did not hold.
    pub async fn commit_with_job(&self, writes: Transaction<'_>, job: Job) -> Result<bool, Fault> {
        let stand_by = Effect::StandBy(vec![Message { job: job.clone(), delay: WORKER_LIFETIME }]);
        self.apply(vec![stand_by, writes.into_effect(), self.sending([job])]).await
    }

    /// As [`Table::apply`].
    pub async fn apply(&self, effects: Vec<Effect>) -> Result<bool, Fault> {
        self.store.apply(effects, &*self.queue).await
    }
}

/// Lets types with a `platform` field be used as the [`Platform`] itself.
#[macro_export]
macro_rules! stands_on_platform {
    ($($name:ty),+) => {$(
        impl std::ops::Deref for $name {
            type Target = $crate::Platform;

            fn deref(&self) -> &$crate::Platform {
                &self.platform
            }
        }
    )+};
}
