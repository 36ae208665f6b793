//! Who is on which work. Leases run by the database's clock, so hosts need not agree on the time.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use stagehost_store::{Durability, Lease, View};

use crate::state::Commit;
use crate::work::Work;
use crate::{Environment, Result, new_seed};

/// How long work waits for a process that has died.
const LEASE_MS: i64 = 3_000;
pub(super) const RENEWAL_INTERVAL: Duration = Duration::from_millis(600);

pub(super) struct Leases {
    process: String,
    /// The environments in which this process may hold any, by address.
    holders: Mutex<HashMap<usize, Arc<Weak<Environment>>>>,
}

/// Work that one thread of this process has to itself. Once its lease is taken, that is renewed until this drops.
pub(crate) struct Held {
    pub environment: Arc<Environment>,
    pub work: Work,
    id: String,
}

impl Held {
    /// `None` if another thread of this process has the work.
    pub(crate) fn reserve(environment: &Arc<Environment>, work: Work) -> Option<Self> {
        let id = work.id();
        if !environment.leases.lock().insert(id.clone()) {
            return None;
        }
        environment.shared.scheduler.leases.renew_for(environment);
        Some(Self { environment: environment.clone(), work, id })
    }

    /// Takes the lease on work in the commit that creates it, unless a thread is still on its way out of it.
    pub(crate) fn take_in(commit: &mut Commit<'_>, work: Work) -> Result<Option<Self>> {
        let Some(held) = Self::reserve(commit.environment, work) else { return Ok(None) };
        let lease = fresh_lease(&held.environment, commit.view());
        commit.set_lease(&held.id, Some(&lease))?;
        Ok(Some(held))
    }

    /// Takes the lease, and says whether it was free.
    pub(crate) fn take(&self) -> Result<bool> {
        let mut transaction = self.environment.store.write()?;
        if taken_for(&*transaction, &self.id)?.is_some() {
            return Ok(false);
        }
        let lease = fresh_lease(&self.environment, &*transaction);
        transaction.set_lease(&self.id, Some(&lease))?;
        transaction.commit(Durability::Lazy)?;
        Ok(true)
    }

    /// The fence: a process that stalled past its lease may find that another has taken over.
    pub(crate) fn is_still_ours(&self, view: &dyn View) -> Result<bool> {
        Ok(view.lease(&self.id)?.is_some_and(|lease| lease.holder == holder(&self.environment)))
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
}

impl Drop for Held {
    fn drop(&mut self) {
        self.environment.leases.lock().remove(&self.id);
    }
}

impl Leases {
    pub(super) fn new() -> Result<Self> {
        Ok(Self { process: new_seed()?, holders: Mutex::default() })
    }

    fn renew_for(&self, environment: &Arc<Environment>) {
        let address = Arc::as_ptr(environment).addr();
        self.holders.lock().entry(address).or_insert_with(|| Arc::new(Arc::downgrade(environment)));
    }

    pub(super) fn holds_any(&self) -> bool {
        let holders: Vec<_> = self.holders.lock().values().filter_map(|holder| holder.upgrade()).collect();
        holders.iter().any(|environment| !environment.leases.lock().is_empty())
    }

    /// Each environment has a thread of its own, so that one whose lock is stuck costs no other its leases.
    pub(super) fn renew_all(&self) {
        let mut holders = self.holders.lock();
        holders.retain(|_, holder| holder.upgrade().is_some_and(|it| !it.leases.lock().is_empty()));
        // One that is shared is still with the thread of the last round.
        for holder in holders.values().filter(|holder| Arc::strong_count(holder) == 1) {
            let holder = Arc::clone(holder);
            let renewal = move || {
                if let Some(Err(error)) = holder.upgrade().map(|environment| renew(&environment)) {
                    tracing::debug!("{error}");
                }
            };
            drop(std::thread::Builder::new().name("lease".into()).spawn(renewal));
        }
    }
}

fn renew(environment: &Environment) -> Result<()> {
    let held: Vec<String> = environment.leases.lock().iter().cloned().collect();
    let mut transaction = environment.store.write()?;
    let (fresh, mut ours) = (fresh_lease(environment, &*transaction), Vec::new());
    for work in held {
        ours.extend(transaction.lease(&work)?.filter(|lease| lease.holder == fresh.holder).map(|_| work));
    }
    ours.iter().try_for_each(|work| transaction.set_lease(work, Some(&fresh)))?;
    Ok(transaction.commit(Durability::Lazy)?)
}

/// For how many more milliseconds someone has `work`.
pub(super) fn taken_for(view: &dyn View, work: &str) -> Result<Option<i64>> {
    // One that lasts too long was taken before the clock was set back.
    Ok(view.lease(work)?.map(|lease| lease.until - view.now()).filter(|left| (1..=2 * LEASE_MS).contains(left)))
}

fn fresh_lease(environment: &Environment, view: &dyn View) -> Lease {
    Lease { holder: holder(environment), until: view.now() + LEASE_MS }
}

/// A process may have one environment open twice, and the two must not take each other's leases for their own.
fn holder(environment: &Environment) -> String {
    format!("{}/{environment:p}", environment.shared.scheduler.leases.process)
}
