//! Lambda's `MaximumConcurrency`. An invocation takes up to ten waiting messages, and is busy until
//! the slowest has ended. Messages go in the order they came due, with no help from fair queuing.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use futures::future::join_all;
use hookferry_ports::Job;
use tokio::sync::Semaphore;

use super::World;
use super::functions::Functions;
use crate::fakes::Queued;
use crate::lock;

const BATCH_SIZE: usize = 10;

/// By the queue's name on AWS.
#[derive(Default)]
pub(super) struct Caps(Mutex<BTreeMap<&'static str, Arc<Cap>>>);

pub(super) struct Cap {
    invocations: Semaphore,
    waiting: Mutex<VecDeque<Queued>>,
}

impl Caps {
    pub fn of(&self, job: &Job) -> Option<Arc<Cap>> {
        lock(&self.0).get(job.aws_queue()).cloned()
    }
}

impl Cap {
    pub async fn work_on(self: Arc<Self>, message: Queued, functions: Arc<Functions>) {
        lock(&self.waiting).push_back(message);
        let _invocation = self.invocations.acquire().await;
        let batch =
            Vec::from_iter(std::iter::from_fn(|| lock(&self.waiting).pop_front()).take(BATCH_SIZE));
        join_all(batch.into_iter().map(|message| functions.clone().work_on(message))).await;
    }
}

impl World {
    /// From now on at most this many invocations work on the queue at once.
    pub fn cap_concurrency(&self, queue: &'static str, invocations: usize) {
        let cap = Cap { invocations: Semaphore::new(invocations), waiting: Mutex::default() };
        lock(&self.functions.caps.0).insert(queue, Arc::new(cap));
    }
}
