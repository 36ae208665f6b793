//! Hands due work to threads, under leases that let several processes share an environment.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use stagehost_store::{Durability, Lease, Scan, View, decode};

use crate::state::{Commit, each_document, keys};
use crate::work::{self, Work};
use crate::{Environment, Error, Result, new_seed, real_time};

/// How soon a commit by another process, or a timer, is noticed. This process's own commits need no poll.
pub(crate) const POLL_INTERVAL: Duration = Duration::from_millis(20);
/// How long work waits for a process that has died.
const LEASE_MS: i64 = 3_000;
const RENEWAL_INTERVAL: Duration = Duration::from_millis(600);
const MAX_WORKERS: usize = 32;

pub(crate) struct Scheduler {
    /// This process's name on its leases.
    holder: String,
    reactor: tokio::runtime::Handle,
    takes_work: AtomicBool,
    workers: AtomicUsize,
    /// Work was passed over for want of a worker.
    has_backlog: AtomicBool,
    environments: Mutex<Vec<Weak<Environment>>>,
}

impl Scheduler {
    pub(crate) fn start(reactor: tokio::runtime::Handle) -> Result<Arc<Self>> {
        let scheduler = Arc::new(Self {
            holder: new_seed()?,
            reactor,
            takes_work: AtomicBool::new(false),
            workers: AtomicUsize::new(0),
            has_backlog: AtomicBool::new(false),
            environments: Mutex::default(),
        });
        scheduler.repeat("poll", POLL_INTERVAL, Self::poll)?;
        scheduler.repeat("leases", RENEWAL_INTERVAL, Self::renew)?;
        Ok(scheduler)
    }

    pub(crate) fn watch(&self, environment: &Arc<Environment>) {
        let mut environments = self.environments.lock();
        environments.retain(|environment| environment.strong_count() > 0);
        environments.push(Arc::downgrade(environment));
    }

    pub(crate) fn take_work(&self, takes_work: bool) {
        self.takes_work.store(takes_work, Ordering::Relaxed);
    }

    /// Waits up to `grace` for jobs, and for calls that are outside. Work that is cut short waits out its lease
    /// and may be left in doubt, so none is started in the second half.
    pub(crate) fn stop(&self, grace: Duration) {
        for _ in 0..2 {
            let deadline = Instant::now() + grace / 2;
            while self.is_busy() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(2));
            }
            self.take_work(false);
        }
    }

    fn is_busy(&self) -> bool {
        self.workers.load(Ordering::Relaxed) > 0 || self.environments().iter().any(|it| !it.leases.lock().is_empty())
    }

    fn environments(&self) -> Vec<Arc<Environment>> {
        self.environments.lock().iter().filter_map(Weak::upgrade).collect()
    }

    /// Starts on `work` now if a worker is free. If not, or if this process dies, a poll finds it.
    pub(crate) fn offer(self: &Arc<Self>, environment: &Arc<Environment>, work: Work) {
        if !self.takes_work.load(Ordering::Relaxed) {
            return;
        }
        if self.workers.load(Ordering::Relaxed) >= MAX_WORKERS {
            return self.has_backlog.store(true, Ordering::Relaxed);
        }
        let Some(held) = Held::reserve(environment, work) else { return };
        self.workers.fetch_add(1, Ordering::Relaxed);
        let worker = Worker(self.clone());
        self.reactor.spawn_blocking(move || {
            let environment = held.environment.clone();
            if let Err(error) = work::take_and_finish(held) {
                // Its lease stays until it runs out, which spaces out the tries.
                tracing::warn!("Automation is held up, and will be tried again: {error}");
            }
            if worker.0.has_backlog.swap(false, Ordering::Relaxed) {
                let scheduler = worker.0.clone();
                drop(worker);
                drop(scheduler.poll(&environment));
            }
        });
    }

    fn repeat(
        self: &Arc<Self>,
        name: &str,
        interval: Duration,
        task: fn(&Arc<Self>, &Arc<Environment>) -> Result<()>,
    ) -> Result<()> {
        let scheduler = Arc::downgrade(self);
        let once = move |scheduler: Arc<Self>| {
            let environments = scheduler.environments();
            for error in environments.iter().filter_map(|environment| task(&scheduler, environment).err()) {
                tracing::debug!("{error}");
            }
        };
        let repeat = move || {
            while let Some(()) = scheduler.upgrade().map(once) {
                std::thread::sleep(interval);
            }
        };
        std::thread::Builder::new()
            .name(name.into())
            .spawn(repeat)
            .map(drop)
            .map_err(|error| Error::Setup(error.to_string()))
    }

    fn poll(self: &Arc<Self>, environment: &Arc<Environment>) -> Result<()> {
        let view = environment.store.read()?;
        if environment.observe(view.head()?) {
            environment.deployment(&*view)?;
        }
        if self.takes_work.load(Ordering::Relaxed) {
            // One more than there is room for, so that a backlog is noticed.
            let room = MAX_WORKERS.saturating_sub(self.workers.load(Ordering::Relaxed)) + 1;
            let due = due_work(environment, &*view, room)?;
            drop(view);
            due.into_iter().for_each(|work| self.offer(environment, work));
        }
        Ok(())
    }

    fn renew(self: &Arc<Self>, environment: &Arc<Environment>) -> Result<()> {
        let held: Vec<String> = environment.leases.lock().iter().cloned().collect();
        if held.is_empty() {
            return Ok(());
        }
        let mut transaction = environment.store.write()?;
        for work in held {
            if transaction.lease(&work)?.is_some_and(|lease| lease.holder == self.holder) {
                transaction.set_lease(&work, Some(&self.lease()))?;
            }
        }
        Ok(transaction.commit(Durability::Lazy)?)
    }

    fn lease(&self) -> Lease {
        Lease { holder: self.holder.clone(), until: real_time() + LEASE_MS }
    }
}

/// Up to `limit` pieces of work that are due and that nobody is on, oldest first.
pub(crate) fn due_work(environment: &Environment, view: &dyn View, limit: usize) -> Result<Vec<Work>> {
    let mut due = Vec::new();
    if environment.conditions(view)?.is_frozen {
        return Ok(due);
    }
    let first = environment.first_in_line(view)?.map(|(_, first)| first);
    for document in
        each_document(view, Scan { end: keys::work(environment.now() + 1, ""), ..Scan::under(keys::WORK, 64) })
    {
        let (key, value) = document?;
        let work: Work = decode(&key, &value)?;
        let is_here = environment.leases.lock().contains(&work.id());
        let is_behind = matches!(work, Work::Opening(_)) && first.as_ref().is_some_and(|first| *first != work);
        if !is_here && !is_behind && is_free(view, &work.id())? {
            due.push(work);
        }
        if due.len() >= limit {
            break;
        }
    }
    Ok(due)
}

fn is_free(view: &dyn View, work: &str) -> Result<bool> {
    // One that lasts too long was taken before the clock was set back.
    Ok(view.lease(work)?.is_none_or(|lease| !(1..=2 * LEASE_MS).contains(&(lease.until - real_time()))))
}

struct Worker(Arc<Scheduler>);

impl Drop for Worker {
    fn drop(&mut self) {
        self.0.workers.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Work that one thread of this process has to itself. Once its lease is taken, that is renewed until this drops.
pub(crate) struct Held {
    pub environment: Arc<Environment>,
    pub work: Work,
    id: String,
    is_listed: bool,
}

impl Held {
    /// `None` if another thread of this process has the work.
    pub(crate) fn reserve(environment: &Arc<Environment>, work: Work) -> Option<Self> {
        Some(Self::new(environment, work)).filter(|held| held.is_listed)
    }

    fn new(environment: &Arc<Environment>, work: Work) -> Self {
        let id = work.id();
        let is_listed = environment.leases.lock().insert(id.clone());
        Self { environment: environment.clone(), work, id, is_listed }
    }

    /// Takes the lease on work in the commit that creates it, unless a thread is still on its way out of it.
    pub(crate) fn take_in(commit: &mut Commit<'_>, work: Work) -> Result<Option<Self>> {
        let Some(held) = Self::reserve(commit.environment, work) else { return Ok(None) };
        commit.set_lease(&held.id, Some(&held.scheduler().lease()))?;
        Ok(Some(held))
    }

    /// Takes the lease, and says whether it was free.
    pub(crate) fn take(&self) -> Result<bool> {
        let mut transaction = self.environment.store.write()?;
        if !is_free(&*transaction, &self.id)? {
            return Ok(false);
        }
        transaction.set_lease(&self.id, Some(&self.scheduler().lease()))?;
        transaction.commit(Durability::Lazy)?;
        Ok(true)
    }

    /// The fence: a process that stalled past its lease may find that another has taken over.
    pub(crate) fn is_still_ours(&self, view: &dyn View) -> Result<bool> {
        Ok(view.lease(&self.id)?.is_some_and(|lease| lease.holder == self.scheduler().holder))
    }

    pub(crate) fn release_in(&self, commit: &mut Commit<'_>) -> Result<()> {
        commit.set_lease(&self.id, None)
    }

    pub(crate) fn release(&self) -> Result<()> {
        let mut transaction = self.environment.store.write()?;
        if self.is_still_ours(&*transaction)? {
            transaction.set_lease(&self.id, None)?;
        }
        Ok(transaction.commit(Durability::Lazy)?)
    }

    fn scheduler(&self) -> &Scheduler {
        &self.environment.shared.scheduler
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if self.is_listed {
            self.environment.leases.lock().remove(&self.id);
        }
    }
}
