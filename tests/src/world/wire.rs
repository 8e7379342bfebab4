//! The adapters that the functions are given: the fakes, behind the test's meddling.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use hookferry_destinations::{AwsSettings, OwnIdentity};
use hookferry_domain::Time;
use hookferry_domain::exchange::{Reply, Request};
use hookferry_domain::transformation::{Ran, Script};
use hookferry_ports::{
    Clock, Condition, Effect, Email, EventMessage, Fault, Item, Job, Key, MailError, Mailer,
    Message, Page, Query, Queue, RefusedEvents, ScriptRunner, Sender, Table, Timer, Write,
    apply_one_by_one,
};
use tokio::sync::Notify;

use super::{Call, Fakes, Fate, Function, Observed, Run};
use crate::fakes::Queued;
use crate::lock;

pub(super) type Interceptor = Box<dyn FnMut(&Run, Call) -> Fate + Send>;
pub(super) type Observer = Box<dyn FnMut(&Observed) + Send>;

struct Life {
    run: Run,
    death: Notify,
    /// Undoes the run's last write, if that was fleeting. The death of a single process loses it.
    fleeting: Mutex<Option<Write>>,
}

tokio::task_local! {
    static LIFE: Arc<Life>;
}

pub(super) struct Wire {
    pub fakes: Fakes,
    is_single_process: bool,
    pub interceptor: Mutex<Option<Interceptor>>,
    pub observers: Mutex<Vec<Observer>>,
    pub refusals: Mutex<Vec<Fault>>,
    pub refused_events: Mutex<Vec<(EventMessage, String)>>,
    runs: AtomicU64,
    aws: AwsSettings,
}

/// A call between its start and its return.
struct Passage<'a> {
    wire: &'a Wire,
    life: Arc<Life>,
    fate: Fate,
}

fn injected() -> Fault {
    Fault::unavailable("a fake", "the test made this call fail")
}

impl Wire {
    pub fn new(fakes: Fakes, is_single_process: bool) -> Self {
        Self {
            fakes,
            is_single_process,
            interceptor: Mutex::default(),
            observers: Mutex::default(),
            refusals: Mutex::default(),
            refused_events: Mutex::default(),
            runs: AtomicU64::default(),
            aws: AwsSettings {
                identity: OwnIdentity::from_variables(|name| Some(format!("own_{name}"))),
                ..AwsSettings::default()
            },
        }
    }

    /// Does `work` as one run of a function. `None` if it was killed or ran out of time.
    pub async fn run<T>(
        &self,
        function: Function,
        message: Option<Queued>,
        work: impl Future<Output = T>,
    ) -> Option<T> {
        let number = self.runs.fetch_add(1, Ordering::Relaxed);
        let (job, receives) = message.map_or((None, 0), |it| (Some(it.job), it.receives));
        let run = Run { number, function, job, receives, started_at: self.fakes.clock.now() };
        let life = Arc::new(Life { run, death: Notify::new(), fleeting: Mutex::default() });
        tokio::select! {
            biased;
            () = life.death.notified() => None,
            done = LIFE.scope(life.clone(), work) => Some(done),
            () = tokio::time::sleep(function.time_limit()) => None,
        }
    }

    async fn begin(&self, call: Call<'_>) -> Passage<'_> {
        let life = LIFE.get();
        let chosen = lock(&self.interceptor).as_mut().map(|choose| choose(&life.run, call));
        let passage = Passage { wire: self, life, fate: chosen.unwrap_or(Fate::Proceed) };
        match passage.fate {
            Fate::Lag(before, _) => self.fakes.clock.sleep(before).await,
            Fate::DieBefore => passage.die().await,
            _ => {}
        }
        passage
    }

    /// Makes a call that happens whole or not at all. `describe` gives its [`Observed`].
    async fn pass<T>(
        &self,
        call: Call<'_>,
        effect: impl Future<Output = Result<T, Fault>>,
        describe: impl FnOnce(&T) -> (&[Item], bool),
    ) -> Result<T, Fault> {
        let passage = self.begin(call).await.admit()?;
        let result = effect.await;
        let (rows, applied) = result.as_ref().map_or((&[][..], false), describe);
        passage.show(call, rows, applied);
        passage.finish(result).await
    }

    fn rows_at<'a>(&self, keys: impl IntoIterator<Item = &'a Key>) -> Vec<Item> {
        keys.into_iter().filter_map(|key| self.fakes.table.row(key)).collect()
    }
}

impl Passage<'_> {
    fn admit(self) -> Result<Self, Fault> {
        if self.fate == Fate::FailBefore { Err(injected()) } else { Ok(self) }
    }

    /// The part of a batch that takes effect.
    fn part<T: Clone>(&self, batch: &[T]) -> Vec<T> {
        let step = if self.fate == Fate::FailPartly { 2 } else { 1 };
        batch.iter().skip(step - 1).step_by(step).cloned().collect()
    }

    fn show(&self, call: Call, rows: &[Item], applied: bool) {
        for observe in lock(&self.wire.observers).iter_mut() {
            observe(&Observed { run: &self.life.run, call, rows, applied });
        }
    }

    async fn die(&self) {
        let forgetting = lock(&self.life.fleeting).take();
        if let Some(deletion) = forgetting {
            self.wire
                .fakes
                .table
                .write(vec![deletion])
                .await
                .expect("it is a key that was written");
        }
        self.life.death.notify_one();
        std::future::pending().await
    }

    async fn leave(&self) {
        match self.fate {
            Fate::Lag(_, after) => self.wire.fakes.clock.sleep(after).await,
            Fate::DieAfter => self.die().await,
            _ => {}
        }
    }

    async fn finish<T>(self, result: Result<T, Fault>) -> Result<T, Fault> {
        lock(&self.wire.refusals).extend(result.as_ref().err().cloned());
        self.leave().await;
        match self.fate {
            Fate::FailAfter | Fate::FailPartly => Err(injected()),
            _ => result,
        }
    }
}

#[async_trait]
impl Table for Wire {
    async fn get(&self, key: &Key) -> Result<Option<Item>, Fault> {
        self.pass(Call::Get(key), self.fakes.table.get(key), |row| (row.as_slice(), true)).await
    }

    async fn get_many(&self, keys: &[Key]) -> Result<Vec<Item>, Fault> {
        self.pass(Call::GetMany(keys), self.fakes.table.get_many(keys), |rows| (rows, true)).await
    }

    async fn query(&self, query: &Query) -> Result<Page, Fault> {
        let read = self.fakes.table.query(query);
        self.pass(Call::Query(query), read, |page| (&page.items, true)).await
    }

    async fn write(&self, writes: Vec<Write>) -> Result<bool, Fault> {
        let passage = self.begin(Call::Write(&writes)).await.admit()?;
        // SQLite commits an attempt's log entry with its outcome, so it never has the one without the other.
        lock(&passage.life.fleeting).take();
        let old = self.rows_at(writes.iter().map(Write::key));
        let result = self.fakes.table.write(writes.clone()).await;
        let applied = result == Ok(true);
        if let (Fate::Lag(_, returns_after), [_, rest @ ..], true) =
            (passage.fate, &writes[..], applied)
        {
            // An answer can be late by any time, but the transaction does not stay open beyond its run.
            let Run { function, started_at, .. } = passage.life.run;
            let left = (started_at + function.time_limit()).since(self.fakes.clock.now());
            let keys = rest.iter().map(Write::key);
            self.fakes.table.hide_from_queries(keys, &old, returns_after.min(left));
        }
        passage.show(Call::Write(&writes), &old, applied);
        passage.finish(result).await
    }

    async fn apply(&self, effects: Vec<Effect>, queue: &dyn Queue) -> Result<bool, Fault> {
        let undoing = match &effects[..] {
            [Effect::Fleeting(writes)] if self.is_single_process => match &writes[..] {
                [Write::Put(row, _)] => {
                    Some(Write::Delete(row.key.clone(), Condition::Unchanged(row.revision)))
                }
                _ => None,
            },
            _ => None,
        };
        let is_applied = apply_one_by_one(self, effects, queue).await?;
        if undoing.is_some() {
            *lock(&LIFE.get().fleeting) = undoing;
        }
        Ok(is_applied)
    }

    async fn delete_many(&self, keys: &[Key]) -> Result<(), Fault> {
        let passage = self.begin(Call::DeleteMany(keys)).await.admit()?;
        let keys = passage.part(keys);
        let old = self.rows_at(&keys);
        let result = self.fakes.table.delete_many(&keys).await;
        passage.show(Call::DeleteMany(&keys), &old, result.is_ok());
        passage.finish(result).await
    }

    async fn add(&self, key: &Key, amount: i64, floor: i64, expires_at: i64) -> Result<i64, Fault> {
        let add = self.fakes.table.add(key, amount, floor, expires_at);
        self.pass(Call::Add(key), add, |_| (&[], true)).await
    }
}

#[async_trait]
impl Queue for Wire {
    async fn send(&self, messages: Vec<Message>) -> Result<(), Fault> {
        let passage = self.begin(Call::Enqueue(&messages)).await.admit()?;
        let messages = passage.part(&messages);
        let result = self.fakes.queues.send(messages.clone()).await;
        passage.show(Call::Enqueue(&messages), &[], result.is_ok());
        passage.finish(result).await
    }

    async fn overdue_since(&self) -> Result<Option<Time>, Fault> {
        Ok(self.fakes.queues.earliest_job())
    }
}

#[async_trait]
impl Timer for Wire {
    async fn set(&self, at: Time, job: Job) -> Result<(), Fault> {
        let set = self.fakes.queues.set(at + self.fakes.machine_clock.set_back(), job.clone());
        self.pass(Call::SetTimer(at, &job), set, |()| (&[], true)).await
    }
}

#[async_trait]
impl Mailer for Wire {
    async fn send(&self, email: &Email) -> Result<(), MailError> {
        let send = async { Ok(self.fakes.mailer.send(email).await) };
        let sent = self.pass(Call::Mail(email), send, |sent| (&[], sent.is_ok())).await;
        sent.map_err(|fault| MailError::Unavailable(fault.to_string()))?
    }
}

#[async_trait]
impl Sender for Wire {
    async fn send(&self, request: Request) -> Result<Reply, Fault> {
        if let Some(reply) = self.fakes.tokens.intercept(&request).await {
            return Ok(reply);
        }
        let passage = self.begin(Call::Request(&request)).await.admit()?;
        passage.show(Call::Request(&request), &[], true);
        let reply = self.fakes.receivers.answer(request).await;
        passage.leave().await;
        Ok(reply)
    }

    fn aws(&self) -> &AwsSettings {
        &self.aws
    }
}

/// The real engine, without the child process around it.
#[async_trait]
impl ScriptRunner for Wire {
    async fn run(&self, script: Script) -> Result<Ran, Fault> {
        let run = async { Ok(hookferry_transform::engine::run(&script)) };
        self.pass(Call::RunScript, run, |_| (&[], true)).await
    }
}

#[async_trait]
impl RefusedEvents for Wire {
    async fn put(&self, message: &EventMessage, reason: &str) -> Result<(), Fault> {
        let put = async {
            lock(&self.refused_events).push((message.clone(), reason.to_owned()));
            Ok(())
        };
        self.pass(Call::RefuseEvent, put, |()| (&[], true)).await
    }
}
