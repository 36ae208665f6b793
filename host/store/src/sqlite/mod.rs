//! The store on one SQLite file, which several processes may share.

mod folder;
mod group;
mod index;
mod making;
mod member;
mod schema;
mod transaction;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode, OpenFlags};

use crate::{Error, Key, Result, Store, Transaction, View, disk};
pub use folder::SqliteFolder;
use group::Writers;
use member::Member;
use transaction::Open;

const IDLE_CONNECTIONS: usize = 8;

pub struct Sqlite {
    location: PathBuf,
    files: Mutex<Files>,
    writers: Writers,
    member: Option<Member>,
}

/// What a store has open. One that is asleep has nothing.
#[derive(Default)]
struct Files {
    /// Last in, first out, so that a lone caller keeps one connection and its warm page cache.
    idle: Vec<Connection>,
    lent: usize,
    last_used: Option<Instant>,
    /// The write-ahead log. A database in memory has none.
    log: Option<Arc<File>>,
    /// Keeps other processes from deleting it.
    _hold: Option<File>,
}

impl Sqlite {
    /// Opens the database at `path`, and makes it if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        let store = Self::asleep(path.to_owned(), None);
        *store.files.lock() = store.open_files()?;
        Ok(store)
    }

    /// A database that is gone once it is dropped.
    pub fn in_memory() -> Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let store =
            Self::asleep(format!("file:/stagehost-{}?vfs=memdb", MADE.fetch_add(1, Ordering::Relaxed)).into(), None);
        store.files.lock().idle.push(store.connect_first()?);
        Ok(store)
    }

    fn asleep(location: PathBuf, member: Option<Member>) -> Self {
        Self { location, files: Mutex::default(), writers: Writers::default(), member }
    }

    fn open_files(&self) -> Result<Files> {
        let _hold = self.member.as_ref().map(|member| member.hold(&self.location)).transpose()?;
        let idle = vec![self.connect_first()?];
        let mut log = self.location.canonicalize()?.into_os_string();
        log.push("-wal");
        // The log stays the same file for as long as any connection is open.
        Ok(Files { idle, log: Some(Arc::new(File::options().write(true).open(log)?)), _hold, ..Files::default() })
    }

    fn connect_first(&self) -> Result<Connection> {
        let prepared = self.connect().and_then(|first| schema::prepare(&first, &self.location).map(|()| first));
        prepared.map_err(|error| match error {
            Error::Database(cause) => {
                // SQLite says only that it cannot open the file, or that there was an error.
                let cause = disk::lack_of_room(&self.location).map_or(cause, |error| error.to_string());
                Error::Database(format!("{}: {cause}", self.location.display()))
            }
            other => other,
        })
    }

    fn connect(&self) -> Result<Connection> {
        let mut flags = OpenFlags::default();
        flags.set(OpenFlags::SQLITE_OPEN_CREATE, self.member.is_none());
        let mut connection = Connection::open_with_flags(&self.location, flags)?;
        connection.busy_handler(Some(wait_for_another_process))?;
        connection.set_prepared_statement_cache_capacity(32);
        // A savepoint's undo log would otherwise go to the system's temporary folder, which may be full or read-only.
        let settings = "PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864; PRAGMA temp_store = MEMORY";
        match connection.execute_batch(settings) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {
                Err(Error::Foreign { place: self.location.display().to_string() })
            }
            outcome => Ok(outcome.map(|()| connection)?),
        }
    }

    fn take(&self) -> Result<Connection> {
        let mut files = self.files.lock();
        let is_asleep = files.idle.is_empty() && files.lent == 0;
        if is_asleep {
            *files = self.open_files()?;
        }
        (files.lent, files.last_used) = (files.lent + 1, Some(Instant::now()));
        let idle = files.idle.pop();
        drop(files);
        self.member.iter().filter(|_| is_asleep).for_each(Member::has_woken);
        idle.map_or_else(|| self.connect().inspect_err(|_| self.give_back(None)), Ok)
    }

    fn give_back(&self, connection: Option<Connection>) {
        let mut files = self.files.lock();
        files.lent -= 1;
        if files.idle.len() < IDLE_CONNECTIONS {
            files.idle.extend(connection);
        }
    }

    /// Ends the connection's transaction by `statement`, or else rolls it back, and gives the connection back.
    fn end(&self, connection: Connection, statement: &str) -> Result<()> {
        let run = |sql| connection.prepare_cached(sql).and_then(|mut it| it.execute([]));
        let ended = run(statement);
        let is_clean = connection.is_autocommit() || run("ROLLBACK").is_ok();
        // Closing a connection that could not roll back would end its transaction, but it may be the last one,
        // which keeps the log in place. So another is opened first.
        self.give_back(if is_clean { Some(connection) } else { self.connect().ok() });
        Ok(ended.map(drop)?)
    }

    /// Closes its files until it is next used, unless it is being used now. Says whether it has.
    fn sleep(&self) -> bool {
        let mut files = self.files.lock();
        if files.lent == 0 {
            *files = Files::default();
        }
        files.lent == 0
    }
}

impl Store for Sqlite {
    fn read(&self) -> Result<Box<dyn View + '_>> {
        Ok(Box::new(Open::begin(self, None)?))
    }

    fn write(&self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(Open::begin(self, Some(self.turn_alone()))?))
    }

    fn write_in_company(&self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(Open::begin(self, Some(self.turn()))?))
    }

    fn key(&self) -> Option<&Key> {
        self.member.as_ref().map(|member| &member.key)
    }

    fn compact(&self) -> Result<()> {
        let (_turn, connection) = (self.turn_alone(), self.take()?);
        // Its temporary copy is the whole database.
        let outcome = connection.execute_batch("PRAGMA temp_store = FILE; VACUUM; PRAGMA wal_checkpoint(PASSIVE)");
        let restored = connection.execute_batch("PRAGMA temp_store = MEMORY");
        self.give_back(Some(connection));
        Ok(outcome.and(restored)?)
    }
}

/// Waits about 30 seconds in all. SQLite's own handler soon sleeps for far longer than a commit takes.
fn wait_for_another_process(tries: i32) -> bool {
    std::thread::sleep(Duration::from_micros(if tries < 100 { 50 } else { 1_000 }));
    tries < 30_000
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        let last = std::io::Error::last_os_error();
        match error.sqlite_error_code() {
            Some(ErrorCode::SystemIoFailure) if disk::is_a_lack_of_room(&last) => last.into(),
            _ => Self::Database(error.to_string()),
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Database(error.to_string())
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_large_savepoint_needs_no_temporary_file_also_after_compacting() {
        let folder = tempfile::tempdir().unwrap();
        let store = Sqlite::open(&folder.path().join("one.db")).unwrap();
        store.compact().unwrap();
        let connection = store.take().unwrap();
        let rewrite = "BEGIN; INSERT INTO state VALUES ('a', zeroblob(1000000));
                       SAVEPOINT member; UPDATE state SET value = randomblob(1000000)";
        connection.execute_batch(rewrite).unwrap();
        let is_temporary = |path: PathBuf| path.to_string_lossy().contains("etilqs_");
        let open_files =
            || std::fs::read_dir("/proc/self/fd").unwrap().filter_map(|it| it.ok()?.path().read_link().ok());
        // Another test's file would be gone in a moment.
        assert!((0..100).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            !open_files().any(is_temporary)
        }));
    }
}
