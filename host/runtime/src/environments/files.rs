//! Where environments and snapshots are kept, and how one comes into being whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use serde::Serialize;
use serde_json::json;
use stagehost_store::{Digest, Durability, Entry, Origin, Sqlite, Store, Transaction, Writes};

use crate::environment::HOST;
use crate::project::STATE;
use crate::{Error, Result};

/// The tool of the entries that hold a starting state.
pub(super) const CREATE: &str = "env-create";
/// After this long, an unfinished file is one that a kill has left.
const STALE: Duration = Duration::from_secs(24 * 60 * 60);
const LONGEST_NAME: usize = 63;
/// How much of a starting state one entry carries.
const ENTRY_BYTES: usize = 4 << 20;
/// How long a server that is on its way out is waited for.
const PATIENCE: Duration = Duration::from_secs(3);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Environment,
    Snapshot,
}

/// The file of an environment or a snapshot, which may not be there.
pub(crate) struct Slot {
    pub name: String,
    pub sort: Sort,
    pub path: PathBuf,
}

/// Takes the starting state of a new file.
pub(super) struct Sink<'a> {
    transaction: Box<dyn Transaction + 'a>,
    origin: &'a str,
    pending: Writes,
    bytes: usize,
}

impl Slot {
    pub(crate) fn new(root: &Path, sort: Sort, typed: &str) -> Result<Self> {
        let name = typed.trim().to_lowercase();
        let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
        if name.len() > LONGEST_NAME
            || !name.starts_with(|it: char| it.is_ascii_alphanumeric())
            || !name.chars().all(is_plain)
        {
            return Err(Error::Setup(format!(
                "{typed:?} cannot be the name of an environment or a snapshot. Use up to {LONGEST_NAME} letters, digits, _, - \
                 and dots, with a letter or a digit first."
            )));
        }
        Ok(Self { path: folder(root, sort).join(format!("{name}.db")), name, sort })
    }

    pub(super) fn all(root: &Path, sort: Sort) -> Vec<Self> {
        let files = fs::read_dir(folder(root, sort)).into_iter().flatten().flatten();
        let slot = |file: fs::DirEntry| Self::new(root, sort, file.file_name().to_str()?.strip_suffix(".db")?).ok();
        let mut slots: Vec<_> = files.filter_map(slot).collect();
        slots.sort_by(|one, other| one.name.cmp(&other.name));
        slots
    }

    /// Keeps it from being deleted, for as long as the result is held.
    pub(crate) fn hold(&self) -> Result<File> {
        let held = self.lock().and_then(|lock| lock.lock_shared().map(|()| lock));
        held.map_err(|error| failure(&self.path, &error))
    }

    pub(super) fn delete(&self) -> Result<()> {
        let (lock, began) = (self.lock().map_err(|error| failure(&self.path, &error))?, Instant::now());
        while lock.try_lock().is_err() {
            if began.elapsed() > PATIENCE {
                return crate::refuse(format!("{} is in use. Stop its servers, and delete it then.", self.name));
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        // The database goes first: without its log it would open as an older state.
        for ending in ["db", "db-wal", "db-shm", "lock"] {
            match fs::remove_file(self.path.with_extension(ending)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(failure(&self.path, &error)),
                _ => {}
            }
        }
        Ok(())
    }

    /// Makes it from a starting state.
    pub(super) fn build(&self, origin: &str, fill: impl FnOnce(&mut Sink<'_>) -> Result<()>) -> Result<()> {
        self.make(|scratch| {
            let store = Sqlite::open(scratch)?;
            let mut sink = Sink { transaction: store.write()?, origin, pending: Writes::new(), bytes: 0 };
            fill(&mut sink)?;
            if !sink.pending.is_empty() {
                sink.flush()?;
            }
            Ok(sink.transaction.commit(Durability::Lazy)?)
        })
    }

    /// Makes it as a copy of a file that nothing has open.
    pub(super) fn copy_from(&self, original: &Path) -> Result<()> {
        self.make(|scratch| fs::copy(original, scratch).map(drop).map_err(|error| failure(original, &error)))
    }

    fn make(&self, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let (folder, failed) = (self.path.parent().unwrap_or(&self.path), |error| failure(&self.path, &error));
        let unfinished = folder.with_file_name("unfinished");
        [folder, &unfinished].into_iter().try_for_each(fs::create_dir_all).map_err(failed)?;
        sweep(&unfinished, SystemTime::now() - STALE);
        let scratch = Scratch(unfinished.join(format!("{}.new", crate::new_seed()?)));
        write(&scratch.0)?;
        // SQLite folds its log in when it closes, unless the disk is full.
        if scratch.0.with_extension("new-wal").exists() {
            return Err(failed(io::ErrorKind::StorageFull.into()));
        }
        File::options().write(true).open(&scratch.0).and_then(|file| file.sync_all()).map_err(failed)?;
        let log = self.path.with_extension("db-wal");
        if log.exists() && !self.path.exists() {
            // Left by a deletion that was cut short, it would be taken for the new file's.
            drop(fs::remove_file(log));
        }
        // Unlike a rename, a link never replaces what another process has just made.
        match fs::hard_link(&scratch.0, &self.path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(self.taken()),
            Ok(()) if cfg!(unix) => File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed),
            linked => linked.map_err(failed),
        }
    }

    pub(super) fn taken(&self) -> Error {
        let sort = if self.sort == Sort::Snapshot { "a snapshot" } else { "an environment" };
        Error::Setup(format!(
            "There is {sort} \"{0}\" already. Choose another name. `stagehost env delete {0}` would free this one, and lose all that it holds.",
            self.name
        ))
    }

    fn lock(&self) -> io::Result<File> {
        File::options().create(true).truncate(false).write(true).open(self.path.with_extension("lock"))
    }
}

impl Sink<'_> {
    pub(super) fn put(&mut self, key: String, value: Vec<u8>) -> Result<()> {
        self.bytes += key.len() + value.len();
        self.pending.insert(key, Some(value));
        if self.bytes >= ENTRY_BYTES { self.flush() } else { Ok(()) }
    }

    pub(super) fn put_blob(&mut self, content: &[u8]) -> Result<()> {
        Ok(self.transaction.put_blob(&Digest::of(content), content)?)
    }

    fn flush(&mut self) -> Result<()> {
        let entry = Entry {
            seq: self.transaction.head()? + 1,
            at: crate::real_time(),
            actor: HOST.into(),
            tool: CREATE.into(),
            origin: Origin::Operator,
            arguments: json!({ "from": self.origin }),
            ..Entry::default()
        };
        self.bytes = 0;
        Ok(self.transaction.append(&entry, &std::mem::take(&mut self.pending))?)
    }
}

struct Scratch(PathBuf);

impl Drop for Scratch {
    fn drop(&mut self) {
        ["new", "new-wal", "new-shm"].iter().for_each(|ending| drop(fs::remove_file(self.0.with_extension(ending))));
    }
}

/// Removes the files that were last written before `time`.
pub(super) fn sweep(folder: &Path, time: SystemTime) {
    let is_older = |file: &fs::DirEntry| file.metadata().and_then(|it| it.modified()).is_ok_and(|last| last < time);
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter(is_older).for_each(|file| drop(fs::remove_file(file.path())));
}

fn folder(root: &Path, sort: Sort) -> PathBuf {
    root.join(STATE).join(if sort == Sort::Snapshot { "snapshots" } else { "environments" })
}

pub(super) fn failure(path: &Path, error: &io::Error) -> Error {
    Error::Setup(format!("{}: {error}.", path.display()))
}
