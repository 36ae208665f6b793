//! An installation's stores as a folder of SQLite files.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant, SystemTime};

use parking_lot::Mutex;

use super::Sqlite;
use super::index::Index;
use super::making::{Draft, Scratch, confirm, made_before};
use super::member::{Identity, Member, Shared, WAKEFULNESS, failure, lock_of};
use super::transaction::Open;
use crate::{Database, Error, Key, Result, Sort, Store, Unfinished, disk, plain_name};

const TENANTS: &str = "tenants";
/// It has no `.db`, so it is not taken for a store.
const INDEX: &str = "due.index";
/// How long a deletion waits for another process to close the store's files.
const PATIENCE: Duration = WAKEFULNESS.saturating_mul(2);

pub struct SqliteFolder {
    root: PathBuf,
    pub(super) shared: Arc<Shared>,
    /// So that a file has one set of connections, and one queue of writers.
    handed_out: Mutex<HashMap<Key, Weak<Sqlite>>>,
}

impl SqliteFolder {
    pub fn at(root: &Path) -> Self {
        Self { root: root.to_owned(), shared: Shared::new(Index::at(root.join(INDEX))), handed_out: Mutex::default() }
    }

    fn folder(&self, tenant: Option<&str>, sort: Sort) -> PathBuf {
        let root = tenant.map_or_else(|| self.root.clone(), |tenant| self.root.join(TENANTS).join(tenant));
        match sort {
            Sort::Environment => root.join("environments"),
            Sort::Snapshot => root.join("snapshots"),
            Sort::Template => root.join("templates"),
            Sort::Internal => root,
        }
    }

    fn path(&self, key: &Key) -> Result<PathBuf> {
        key.check()?;
        Ok(self.folder(key.tenant.as_deref(), key.sort).join(format!("{}.db", key.name)))
    }

    fn find(&self, key: &Key) -> Result<Option<Arc<Sqlite>>> {
        let path = self.path(key)?;
        let mut handed_out = self.handed_out.lock();
        let Some(identity) = Identity::of(&path)? else { return Ok(None) };
        let is_current = |store: &Arc<Sqlite>| store.member.as_ref().is_some_and(|it| it.identity == identity);
        if let Some(store) = handed_out.get(key).and_then(Weak::upgrade).filter(is_current) {
            return Ok(Some(store));
        }
        let member =
            |this: &Weak<_>| Member { key: key.clone(), identity, shared: self.shared.clone(), this: this.clone() };
        let store = Arc::new_cyclic(|this| Sqlite::asleep(path, Some(member(this))));
        if handed_out.len() == handed_out.capacity() {
            handed_out.retain(|_, store| store.strong_count() > 0);
        }
        handed_out.insert(key.clone(), Arc::downgrade(&store));
        Ok(Some(store))
    }

    fn scratch(&self, key: &Key) -> Result<Scratch> {
        Scratch::new(&self.root.join("unfinished"), key, self.path(key)?)
    }
}

impl Database for SqliteFolder {
    fn open(&self, key: &Key) -> Result<Option<Arc<dyn Store>>> {
        Ok(self.find(key)?.map(|store| store as _))
    }

    fn open_or_make(&self, key: &Key) -> Result<Arc<dyn Store>> {
        let path = self.path(key)?;
        path.parent().map_or(Ok(()), disk::make_folders).map_err(failure(&path))?;
        // Closing a file ends this process's locks on it, so no other thread may have opened it by then.
        let alone = self.handed_out.lock();
        match File::create_new(&path).map(drop) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(failure(&path)(error)),
            _ => drop(alone),
        }
        self.open(key)?.ok_or_else(|| Error::Gone(key.name.clone()))
    }

    fn create(&self, key: &Key) -> Result<Box<dyn Unfinished + '_>> {
        let scratch = self.scratch(key)?;
        Ok(Box::new(Draft { store: Sqlite::open(scratch.path())?, scratch, folder: self }))
    }

    fn copy(&self, from: &Key, to: &Key) -> Result<()> {
        let (original, scratch) = (self.path(from)?, self.scratch(to)?);
        match fs::copy(&original, scratch.path()) {
            Err(_) if !original.exists() => Err(Error::Gone(from.name.clone())),
            copied => copied.map_err(failure(&original)).and_then(|_| scratch.publish()),
        }
    }

    fn delete(&self, key: &Key) -> Result<()> {
        let Some(store) = self.find(key)? else { return Ok(()) };
        let (path, began) = (&store.location, Instant::now());
        let lock = lock_of(path)?;
        while !store.sleep() || lock.try_lock().is_err() {
            if began.elapsed() > PATIENCE {
                return Err(Error::InUse(key.name.clone()));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        self.shared.index.sleep_until(key, None)?;
        // The database goes first: without its log it would open as an older state.
        for ending in ["db", "db-wal", "db-shm", "lock"] {
            match fs::remove_file(path.with_extension(ending)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failure(path)(error)),
                _ => {}
            }
        }
        confirm(path)
    }

    fn sweep_templates(&self, time: SystemTime) -> Result<()> {
        made_before(&self.folder(None, Sort::Template), time).for_each(|file| drop(fs::remove_file(file)));
        Ok(())
    }

    fn list(&self, tenant: Option<&str>) -> Result<Vec<Key>> {
        let mut keys = Vec::new();
        for sort in Sort::ALL {
            Key::new(tenant, sort, "any").check()?;
            keys.extend(names(&self.folder(tenant, sort), ".db")?.iter().map(|name| Key::new(tenant, sort, name)));
        }
        Ok(keys)
    }

    fn tenants(&self) -> Result<Vec<String>> {
        let with_stores = |name: String| self.list(Some(&name)).map(|keys| (!keys.is_empty()).then_some(name));
        names(&self.root.join(TENANTS), "")?.into_iter().filter_map(|name| with_stores(name).transpose()).collect()
    }

    fn size(&self, key: &Key) -> Result<u64> {
        let Some(store) = self.find(key)? else { return Ok(0) };
        if !store.location.with_extension("db-wal").exists() {
            return Ok(store.location.metadata().map_or(0, |file| file.len()));
        }
        let query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let bytes: Option<i64> = Open::begin(&store, None)?.value(query, [])?;
        Ok(bytes.unwrap_or(0).unsigned_abs())
    }

    fn due(&self, time: i64) -> Result<Vec<(Key, i64)>> {
        self.shared.index.due(time)
    }
}

/// The plain names in `folder` that have this ending, without it, in order.
fn names(folder: &Path, ending: &str) -> Result<Vec<String>> {
    let files = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        other => other.and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(failure(folder))?,
    };
    let name = |file: &fs::DirEntry| {
        let name = file.file_name().to_str()?.strip_suffix(ending)?.to_owned();
        plain_name(&name).filter(|plain| *plain == name)
    };
    let mut names: Vec<_> = files.iter().filter_map(name).collect();
    names.sort();
    Ok(names)
}
