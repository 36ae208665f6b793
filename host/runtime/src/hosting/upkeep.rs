//! What a host does unasked for its tenants: it follows their changes, stores their usage, and tidies up.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use stagehost_store::{Durability, Scan, Writes};

use super::control::{keys, stored, unwrap};
use super::{Hosting, meter, unpacked};
use crate::{Error, Result, real_time};

/// After how long with no request an environment or a tenant is unloaded.
const IDLE: Duration = Duration::from_secs(60);
/// How long a host that has not heard of a tenant's deletion could still make a store for it.
const STRAGGLING_MS: i64 = 10 * 60 * 1_000;

type Chore = fn(&Hosting) -> Result<()>;

/// Each has its own thread, so a slow one holds up no other.
const CHORES: [(&str, Duration, Chore); 4] = [
    ("tenants", Duration::from_millis(500), Hosting::follow_changes),
    ("usage", Duration::from_secs(1), Hosting::save_usage),
    ("storage", Duration::from_secs(2), Hosting::measure_storage),
    ("sweeping", Duration::from_secs(60), Hosting::sweep),
];

impl Hosting {
    pub(super) fn start_upkeep(&self) -> Result<()> {
        let start = |&(name, interval, chore): &(&'static str, Duration, Chore)| {
            let this = self.this.clone();
            let repeat = move || {
                loop {
                    std::thread::sleep(interval);
                    match this.upgrade().map(|hosting| chore(&hosting)) {
                        None => return,
                        Some(Err(error)) => tracing::debug!("{name}: {error}"),
                        Some(Ok(())) => {}
                    }
                }
            };
            std::thread::Builder::new().name(name.into()).spawn(repeat).map(drop)
        };
        let mut started = Ok(());
        self.upkeep.call_once(|| started = CHORES.iter().try_for_each(start));
        started.map_err(|error| Error::Setup(error.to_string()))
    }

    /// An environment that is behind its project is unloaded, or deployed to if it is in use.
    pub(super) fn follow_changes(&self) -> Result<()> {
        let mut behind = HashSet::new();
        for (key, host) in self.hosts.all() {
            match host.is_behind() {
                Err(Error::Missing(_)) => (host.stop_servers(), self.hosts.forget(&key, &host)).1,
                Ok(true) => drop(behind.insert(key)),
                _ => {}
            }
        }
        self.hosts.evict(usize::MAX, |key, idle| idle > IDLE || behind.contains(key));
        self.accounts.evict(usize::MAX, |_, idle| idle > IDLE);
        for (_, host) in self.hosts.all().into_iter().filter(|(key, _)| behind.contains(key)) {
            // It may have to compile.
            self.installation().reactor.spawn_blocking(move || host.follow_changes());
        }
        Ok(())
    }

    pub(super) fn save_usage(&self) -> Result<()> {
        let meters: Vec<_> = self.accounts.all().iter().map(|(_, account)| Arc::clone(&account.meter)).collect();
        meter::reconcile(&self.control, &meters)
    }

    fn measure_storage(&self) -> Result<()> {
        let accounts = self.accounts.all().into_iter().filter(|(_, account)| account.meter.wants_measuring());
        last_failure(accounts.map(|(_, account)| account.measure().map(drop)))
    }

    /// Removes deleted tenants' stores, and the unpacked files that no tenant runs.
    pub(super) fn sweep(&self) -> Result<()> {
        let deleted = self.control.view()?.scan(&Scan::under(keys::DELETED, 1_000))?;
        let folders = unpacked::tenants_folders(&self.control.root);
        let of_stores = deleted.iter().map(|(key, time)| self.sweep_stores(key, unwrap(key, time)?));
        last_failure(folders.map(|folder| self.sweep_files(&folder)).chain(of_stores))
    }

    fn sweep_stores(&self, tombstone: &str, deleted_at: i64) -> Result<()> {
        let database = &self.installation().database;
        let stores = database.list(Some(&tombstone[keys::DELETED.len()..]))?;
        last_failure(stores.iter().map(|key| Ok(database.delete(key)?)))?;
        if real_time() - deleted_at > STRAGGLING_MS {
            let mut transaction = self.control().write()?;
            let swept = tombstone.replacen(keys::DELETED, keys::SWEPT, 1);
            transaction.apply(&Writes::from([(tombstone.to_owned(), None), (swept, stored(&deleted_at))]))?;
            transaction.commit(Durability::Lazy)?;
        }
        Ok(())
    }
}

/// Tries them all, so that one which fails holds up no other.
fn last_failure(outcomes: impl Iterator<Item = Result<()>>) -> Result<()> {
    outcomes.filter_map(Result::err).last().map_or(Ok(()), Err)
}
