//! Hands due work to threads, for all the tenants and environments of a process.
//!
//! A commit's own work starts at once. All other work is found through the database's index of due work, so an idle
//! environment costs nothing. Leases let any number of processes do this side by side.

mod due;
mod lanes;
mod leases;
mod watching;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};
use std::thread::Thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use stagehost_store::{Database, Key};

pub(crate) use due::due_work;
use lanes::{Lanes, Tenant};
pub(crate) use leases::Held;
use leases::{Leases, RENEWAL_INTERVAL};
use watching::Watched;

use crate::hosting::Use;
use crate::work::{self, Work};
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

/// A place in a tenant's lane.
struct Worker(Arc<Scheduler>, Tenant);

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
        let is_ours = environment.store.key().is_some() || environment.is_throw_away;
        let Some(held) = (is_ours && self.takes_work()).then(|| Held::reserve(environment, work)).flatten() else {
            return;
        };
        let (tenant, mut lanes) = (tenant_of(environment), self.lanes.lock());
        if !lanes.admit(&tenant) {
            drop(held);
            return environment.store.key().into_iter().for_each(|key| lanes.enlist(key));
        }
        drop(lanes);
        let worker = Worker(self.clone(), tenant);
        self.reactor.spawn_blocking(move || worker.work_on(held));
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

impl Worker {
    fn look_at(&self, key: &Key) {
        let found = self.0.find_work(key);
        self.0.lanes.lock().looked_at(key);
        let (environment, mut due) = match found {
            Ok(Some((environment, due))) => (environment, due.into_iter()),
            Err(Error::Store(error)) if error.is_passing() => return tracing::debug!("{error}"),
            other => {
                other.err().inspect(|error| tracing::warn!("Automation in {key} is held up: {error}"));
                self.0.left_alone.lock().insert(key.clone(), Instant::now());
                return;
            }
        };
        if let Some(held) = due.find_map(|work| Held::reserve(&environment, work)) {
            due.for_each(|work| self.0.offer(&environment, work));
            self.work_on(held);
        }
    }

    fn work_on(&self, held: Held) {
        let environment = held.environment.clone();
        let Ok(_permit) = environment.admit(Use::Worker) else { return };
        match (work::take_and_finish(held), environment.store.key()) {
            (Err(Error::Store(stagehost_store::Error::Gone(_))), _) => {}
            // Its lease stays until it runs out, which spaces out the tries.
            (Err(error), _) => tracing::warn!("Automation is held up, and will be tried again: {error}"),
            // The next in line has waited for this.
            (Ok(()), Some(key)) if environment.has_a_virtual_clock() => self.0.lanes.lock().enlist(key),
            _ => {}
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.lanes.lock().leave(&self.1);
        self.0.dispatch();
    }
}

fn tenant_of(environment: &Environment) -> Tenant {
    environment.store.key()?.tenant.clone()
}
