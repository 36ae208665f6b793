//! Hands due work to threads, for all the tenants and environments of a process.
//!
//! A commit's own work starts at once. All other work is found through the database's index of due work, so an idle
//! environment costs nothing. Leases let any number of processes do this side by side.

mod due;
mod lanes;
mod leases;
mod watching;
mod workers;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use stagehost_store::{Database, Key, Transaction};

pub(crate) use due::due_work;
use lanes::{Lanes, Tenant};
pub(crate) use leases::Held;
use leases::{Leases, RENEWAL_INTERVAL};
use watching::Watched;
use workers::{Assignment, Worker};

use crate::hosting::Use;
use crate::work::Work;
use crate::{Environment, Error, Result, real_time};

/// How soon another process's commit is noticed in an environment that is followed or awaited.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How often the index is read.
const SWEEP_INTERVAL: Duration = Duration::from_millis(200);
/// How long an environment is left alone that cannot be opened or read.
const SETBACK: Duration = Duration::from_secs(5);
/// How long after an outage no work is looked for, so that those who are on some can renew their leases first.
const RECOVERY: Duration = Duration::from_millis(1_500);

type Opener = Box<dyn Fn(&Key) -> Result<Option<Arc<Environment>>> + Send + Sync>;

pub(crate) struct Scheduler {
    database: Arc<dyn Database>,
    reactor: tokio::runtime::Handle,
    opener: OnceLock<Opener>,
    takes_work: AtomicBool,
    has_hints: OnceLock<bool>,
    sweeper: OnceLock<Thread>,
    lanes: Mutex<Lanes>,
    leases: Leases,
    watched: Mutex<Watched>,
    left_alone: Mutex<HashMap<Key, Instant>>,
    last_outage: Mutex<Option<Instant>>,
}

impl Scheduler {
    pub(crate) fn start(database: Arc<dyn Database>, reactor: tokio::runtime::Handle) -> Result<Arc<Self>> {
        let scheduler = Arc::new(Self {
            database,
            reactor,
            opener: OnceLock::new(),
            takes_work: AtomicBool::new(false),
            has_hints: OnceLock::new(),
            sweeper: OnceLock::new(),
            lanes: Mutex::default(),
            leases: Leases::new()?,
            watched: Mutex::default(),
            left_alone: Mutex::default(),
            last_outage: Mutex::default(),
        });
        scheduler.repeat("poll", POLL_INTERVAL, Self::poll_all)?;
        scheduler.repeat("leases", RENEWAL_INTERVAL, |scheduler| scheduler.leases.renew_all())?;
        drop(scheduler.sweeper.set(scheduler.repeat("index", SWEEP_INTERVAL, Self::sweep)?));
        Ok(scheduler)
    }

    /// Has `open` asked for each environment that has work due. It gives `None` for one that is not this host's.
    /// Without it, only environments that are open get their work done.
    pub(crate) fn open_with(&self, open: impl Fn(&Key) -> Result<Option<Arc<Environment>>> + Send + Sync + 'static) {
        drop(self.opener.set(Box::new(open)));
    }

    pub(crate) fn take_work(&self, takes_work: bool) {
        self.takes_work.store(takes_work, Ordering::Relaxed);
    }

    fn takes_work(&self) -> bool {
        self.takes_work.load(Ordering::Relaxed)
    }

    fn looks_for_work(&self) -> bool {
        self.takes_work() && self.last_outage.lock().is_none_or(|time| time.elapsed() > RECOVERY)
    }

    /// Takes note of an error in looking for work, which is looked for again anyway.
    fn note(&self, error: &Error) {
        tracing::debug!("{error}");
        if matches!(error, Error::Store(error) if error.is_passing()) {
            *self.last_outage.lock() = Some(Instant::now());
        }
    }

    /// Waits up to `grace` for jobs, and for calls that are outside. Work that is cut short waits out its lease
    /// and may be left in doubt, so none is started in the second half.
    pub(crate) fn stop(&self, grace: Duration) {
        let has_workers = || self.lanes.lock().workers() > 0;
        for _ in 0..2 {
            let deadline = Instant::now() + grace / 2;
            while (has_workers() || self.leases.holds_any()) && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(2));
            }
            self.take_work(false);
        }
    }

    /// Starts on `work` now if its tenant has a worker free, and otherwise once it has.
    pub(crate) fn offer(self: &Arc<Self>, environment: &Arc<Environment>, work: Work) {
        let Some(held) = self.reserve(environment, work) else { return };
        match self.free_worker(environment) {
            Some(worker) => Assignment { held, worker, has_its_lease: false }.start(),
            None => {
                drop(held);
                environment.store.key().into_iter().for_each(|key| self.lanes.lock().enlist(key));
            }
        }
    }

    /// If a worker is free, takes the lease in the transaction that makes `work` due, which saves one of its own.
    pub(crate) fn assign(
        self: &Arc<Self>,
        environment: &Arc<Environment>,
        work: &Work,
        transaction: &mut dyn Transaction,
    ) -> Result<Option<Assignment>> {
        let Some(held) = self.reserve(environment, work.clone()) else { return Ok(None) };
        let Some(worker) = self.free_worker(environment) else { return Ok(None) };
        Ok(held.take_by(transaction)?.then_some(Assignment { held, worker, has_its_lease: true }))
    }

    fn reserve(&self, environment: &Arc<Environment>, work: Work) -> Option<Held> {
        let is_ours = environment.store.key().is_some() || environment.is_throw_away;
        (is_ours && self.takes_work()).then(|| Held::reserve(environment, work))?
    }

    fn free_worker(self: &Arc<Self>, environment: &Environment) -> Option<Worker> {
        let tenant = tenant_of(environment);
        let is_admitted = self.lanes.lock().admit(&tenant);
        is_admitted.then(|| Worker(self.clone(), tenant))
    }

    fn sweep(self: &Arc<Self>) {
        if !self.takes_work() {
            return;
        }
        self.listen();
        let due = self.database.due(real_time()).map_err(|error| self.note(&error.into()));
        let Some(mut due) = due.ok().filter(|_| self.looks_for_work()) else { return };
        let mut left_alone = self.left_alone.lock();
        left_alone.retain(|_, since| since.elapsed() < SETBACK);
        due.retain(|(key, _)| !left_alone.contains_key(key));
        drop(left_alone);
        due.retain(|(key, _)| self.opener.get().is_some() || !self.open_as(key).is_empty());
        due.iter().for_each(|(key, _)| self.lanes.lock().enlist(key));
        self.dispatch();
    }

    fn dispatch(self: &Arc<Self>) {
        let next = || self.takes_work().then(|| self.lanes.lock().next()).flatten();
        while let Some(key) = next() {
            let worker = Worker(self.clone(), key.tenant.clone());
            self.reactor.spawn_blocking(move || worker.look_at(&key));
        }
    }

    /// The environment and the work that is free in it. If it has none, the index is put right.
    fn find_work(&self, key: &Key) -> Result<Option<(Arc<Environment>, Vec<Work>)>> {
        let opened = self.opener.get().map(|open| open(key)).transpose()?.flatten();
        let Some(environment) = opened.or_else(|| self.open_as(key).into_iter().next()) else { return Ok(None) };
        if environment.admit(Use::Worker).is_err() {
            // Its tenant is over a quota, so it stays in the index for a later sweep.
            return Ok(Some((environment, Vec::new())));
        }
        // One for this worker, and one more than there is room for, so that a backlog is noticed.
        let room = self.lanes.lock().room(&key.tenant);
        let due = due_work(&environment, &*environment.store.read()?, room + 2)?;
        if due.is_empty() {
            due::settle(&environment)?;
        }
        Ok(Some((environment, due)))
    }

    fn repeat(self: &Arc<Self>, name: &str, interval: Duration, task: fn(&Arc<Self>)) -> Result<Thread> {
        let scheduler = Arc::downgrade(self);
        let repeat = move || {
            while let Some(()) = scheduler.upgrade().map(|scheduler| task(&scheduler)) {
                std::thread::park_timeout(interval);
            }
        };
        let thread = std::thread::Builder::new().name(name.into()).spawn(repeat);
        thread.map(|it| it.thread().clone()).map_err(|error| Error::Setup(error.to_string()))
    }
}

fn tenant_of(environment: &Environment) -> Tenant {
    environment.store.key()?.tenant.clone()
}
