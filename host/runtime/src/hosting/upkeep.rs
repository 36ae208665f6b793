//! What a host does unasked for its tenants: it follows their changes, stores their usage, and tidies up.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use stagehost_store::{Durability, Scan, Writes};

use super::control::{keys, stored, unwrap};
use super::provision::unpacked;
use super::releases::{History, Release};
use super::{Hosting, meter};
use crate::{Error, Result, real_time};

/// After how long with no request an environment or a tenant is unloaded.
const IDLE: Duration = Duration::from_secs(60);
/// How long a host that has not heard of a tenant's deletion could still make a store for it.
const STRAGGLING_MS: i64 = 10 * 60 * 1_000;
/// Longer than any call that still reads an earlier release's files.
const LONGEST_USE: Duration = Duration::from_secs(2 * 60 * 60);
/// Longer than it takes to hear of a release whose files another process has just unpacked.
const NEWS: Duration = Duration::from_secs(5 * 60);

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
        let folders = entries(&unpacked(&self.control.root));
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

    fn sweep_files(&self, of_a_tenant: &Path) -> Result<()> {
        let id = of_a_tenant.file_name().unwrap_or_default().to_string_lossy();
        let view = self.control.view()?;
        // One that is merely unknown may belong to another database that is used from this folder.
        let tombstone = view.get(&format!("{}{id}", keys::DELETED))?.or(view.get(&format!("{}{id}", keys::SWEPT))?);
        let History { releases, .. } = History::of(&id, &*view)?;
        drop(view);
        if tombstone.is_some() {
            drop(std::fs::remove_dir_all(of_a_tenant));
        } else {
            let age = |folder: &Path| folder.metadata().ok()?.modified().ok()?.elapsed().ok();
            for folder in entries(of_a_tenant) {
                let name = folder.file_name().unwrap_or_default().to_string_lossy();
                if is_spent((&name, age(&folder).unwrap_or_default()), &releases, real_time()) {
                    drop(std::fs::remove_dir_all(&folder));
                }
            }
        }
        Ok(())
    }
}

/// Whether no call can need an unpacked folder any more. One whose name begins with a dot is scratch.
fn is_spent((name, age): (&str, Duration), releases: &[Release], now: i64) -> bool {
    match releases.iter().rposition(|release| release.digest.as_str() == name) {
        Some(last_run) => releases.get(last_run + 1).is_some_and(|next| now - next.at > LONGEST_USE.as_millis() as i64),
        None if name.starts_with('.') => age > LONGEST_USE,
        None => age > NEWS && releases.first().is_some_and(|oldest| now - oldest.at > NEWS.as_millis() as i64),
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Tries them all, so that one which fails holds up no other.
fn last_failure(outcomes: impl Iterator<Item = Result<()>>) -> Result<()> {
    outcomes.filter_map(Result::err).last().map_or(Ok(()), Err)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_goes_two_hours_after_its_own_release_was_replaced() {
        const HOUR: i64 = 3_600_000;
        let release = |(name, hour): (&str, i64)| {
            let (digest, by) = (name.to_owned().into(), String::new());
            Release { number: 1, digest, at: hour * HOUR, by, files: 0, bytes: 0, rollback_to: None }
        };
        let releases = [("back", 0), ("old", 1), ("recent", 2), ("back", 9)].map(release);
        let names = ["back", "old", "recent", "dropped", ".scratch"];
        let spent = names.map(|name| is_spent((name, Duration::from_secs(3_600)), &releases, 10 * HOUR));
        assert_eq!(spent, [false, true, false, true, false]);
    }
}
