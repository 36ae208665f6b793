//! Which environments of a folder may have work due, and from when. It is a store of its own, with two documents
//! for each: `of/KEY` has the time, and `at/TIME/KEY` has the key.

use std::path::PathBuf;
use std::sync::OnceLock;

use super::Sqlite;
use crate::{Durability, Key, Result, Scan, Sort, Store, View, Writes, decode, encode};

pub(super) struct Index {
    path: PathBuf,
    store: OnceLock<Sqlite>,
}

impl Index {
    pub(super) fn at(path: PathBuf) -> Self {
        Self { path, store: OnceLock::new() }
    }

    pub(super) fn due(&self, time: i64) -> Result<Vec<(Key, i64)>> {
        if !self.exists() {
            return Ok(Vec::new());
        }
        let scan = Scan { end: at(time.saturating_add(1)), ..Scan::under("at/", usize::MAX) };
        self.store()?.read()?.scan(&scan)?.iter().map(|(name, value)| decode(name, value)).collect()
    }

    pub(super) fn wake_by(&self, key: &Key, time: i64) -> Result<()> {
        self.change(key, Durability::Synced, |old| Some(old.map_or(time, |old| old.min(time))))
    }

    pub(super) fn sleep_until(&self, key: &Key, time: Option<i64>) -> Result<()> {
        // A later `wake_by` relies on a time that it finds.
        self.change(key, if time.is_some() { Durability::Synced } else { Durability::Lazy }, |_| time)
    }

    fn change(&self, key: &Key, durability: Durability, new: impl Fn(Option<i64>) -> Option<i64>) -> Result<()> {
        let name = format!("of/{key}");
        let known = if self.exists() { self.store()?.read()?.json(&name)? } else { None };
        if key.sort != Sort::Environment || new(known) == known {
            return Ok(());
        }
        let mut transaction = self.store()?.write()?;
        let old = (&*transaction as &dyn View).json(&name)?;
        let mut writes = Writes::from([(name, new(old).map(|time| encode(&time)))]);
        writes.extend(old.map(|time| (format!("{}{key}", at(time)), None)));
        writes.extend(new(old).map(|time| (format!("{}{key}", at(time)), Some(encode(&(key, time))))));
        transaction.apply(&writes)?;
        transaction.commit(durability)
    }

    fn exists(&self) -> bool {
        self.store.get().is_some() || self.path.exists()
    }

    fn store(&self) -> Result<&Sqlite> {
        self.store.get().map_or_else(|| Sqlite::open(&self.path).map(|store| self.store.get_or_init(|| store)), Ok)
    }
}

fn at(time: i64) -> String {
    format!("at/{:020}/", time.max(0))
}
