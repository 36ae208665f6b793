//! Group commit. Transactions that come while the disk is busy become savepoints of one SQLite transaction, and
//! share its pages and its sync. A lone writer waits for nobody.
//!
//! Syncing the write-ahead log after a commit is what `synchronous = FULL` does. Doing it here lets each commit
//! choose, and frees the write lock before the disk is waited for.

use std::fs::File;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use rusqlite::Connection;

use super::Sqlite;
use crate::{Error, Result};

/// The write lock, with the SQLite transaction that its last holder has left open.
pub(super) type Turn<'a> = MutexGuard<'a, Option<(Connection, Arc<Group>)>>;

/// Transactions that are stored or lost together.
pub(super) struct Group {
    log: Arc<File>,
    verdict: OnceLock<Result<()>>,
}

#[derive(Default)]
pub(super) struct Writers {
    /// Threads queue here instead of polling SQLite's lock.
    turn: Mutex<Option<(Connection, Arc<Group>)>>,
    disk: Mutex<Disk>,
    has_synced: Condvar,
}

#[derive(Default)]
struct Disk {
    is_busy: bool,
    /// Committed, oldest first.
    unsynced: Vec<Arc<Group>>,
}

impl Group {
    pub(super) fn new(log: Arc<File>) -> Arc<Self> {
        Arc::new(Self { log, verdict: OnceLock::new() })
    }
}

impl Sqlite {
    /// The write lock, perhaps with a group to join.
    pub(super) fn turn(&self) -> Turn<'_> {
        self.writers.turn.lock()
    }

    /// The write lock, with everything before it committed.
    pub(super) fn turn_alone(&self) -> Turn<'_> {
        let mut turn = self.turn();
        self.commit_what_is_open(&mut turn);
        turn
    }

    /// Tells the members of `group` how their SQLite transaction has ended.
    pub(super) fn settle(&self, group: Arc<Group>, committed: Result<()>) {
        let mut disk = self.writers.disk.lock();
        match committed {
            Ok(()) => disk.unsynced.push(group),
            failed => drop(group.verdict.set(failed)),
        }
    }

    /// Waits until `group` is on disk. Whichever waiter finds the disk idle syncs for all.
    pub(super) fn await_the_disk(&self, group: &Arc<Group>) -> Result<()> {
        let mut disk = self.writers.disk.lock();
        loop {
            if let Some(verdict) = group.verdict.get() {
                return verdict.clone();
            }
            if std::mem::replace(&mut disk.is_busy, true) {
                self.writers.has_synced.wait(&mut disk);
                continue;
            }
            MutexGuard::unlocked(&mut disk, || self.see_committed(group));
            let groups = std::mem::take(&mut disk.unsynced);
            // An older log is either the same file, or was folded into the database and synced when it was closed.
            let synced = MutexGuard::unlocked(&mut disk, || groups.last().map_or(Ok(()), |last| last.log.sync_data()));
            let verdict = synced.map_err(|error| Error::Unconfirmed(error.to_string()));
            groups.iter().for_each(|group| drop(group.verdict.set(verdict.clone())));
            disk.is_busy = false;
            self.writers.has_synced.notify_all();
        }
    }

    /// It looks again now and then, since a writer that takes long begins by committing the group.
    fn see_committed(&self, group: &Arc<Group>) {
        let is_unsynced = || self.writers.disk.lock().unsynced.iter().any(|other| Arc::ptr_eq(other, group));
        while !is_unsynced() && group.verdict.get().is_none() {
            if let Some(mut turn) = self.writers.turn.try_lock_for(Duration::from_millis(5)) {
                return self.commit_what_is_open(&mut turn);
            }
        }
    }

    fn commit_what_is_open(&self, turn: &mut Turn<'_>) {
        if let Some((connection, group)) = turn.take() {
            self.settle(group, self.end(connection, "COMMIT"));
        }
    }
}
