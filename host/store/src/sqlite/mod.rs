//! The store on one SQLite file, which several processes may share.

mod framing;
mod schema;
mod transaction;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use rusqlite::{Connection, ErrorCode};

use crate::{Error, Result, Store, Transaction, View};
use transaction::Open;

const IDLE_CONNECTIONS: usize = 8;

pub struct Sqlite {
    location: PathBuf,
    /// Last in, first out, so that a lone caller keeps one connection and its warm page cache.
    idle: Mutex<Vec<Connection>>,
    /// Threads queue here instead of polling SQLite's lock.
    writer: Mutex<()>,
    /// Syncing the write-ahead log after a commit is what `synchronous = FULL` does. Doing it ourselves lets
    /// each commit choose, and frees the write lock before the disk is waited for.
    log: Option<File>,
}

impl Sqlite {
    /// Opens the database at `path`, and makes it if there is none.
    pub fn open(path: &Path) -> Result<Self> {
        let mut store = Self::at(path.to_owned())?;
        let mut log = path.canonicalize()?.into_os_string();
        log.push("-wal");
        // The log stays the same file for as long as any connection is open, and one always is.
        store.log = Some(File::options().write(true).open(log)?);
        Ok(store)
    }

    /// A database that is gone once it is dropped.
    pub fn in_memory() -> Result<Self> {
        static MADE: AtomicU64 = AtomicU64::new(0);
        Self::at(format!("file:/stagehost-{}?vfs=memdb", MADE.fetch_add(1, Ordering::Relaxed)).into())
    }

    fn at(location: PathBuf) -> Result<Self> {
        let store = Self { location, idle: Mutex::default(), writer: Mutex::default(), log: None };
        let prepared = store.connect().and_then(|first| schema::prepare(&first, &store.location).map(|()| first));
        store.idle.lock().push(prepared.map_err(|error| match error {
            Error::Database(cause) => Error::Database(format!("{}: {cause}", store.location.display())),
            other => other,
        })?);
        Ok(store)
    }

    fn connect(&self) -> Result<Connection> {
        let mut connection = Connection::open(&self.location)?;
        connection.busy_handler(Some(wait_for_another_process))?;
        connection.set_prepared_statement_cache_capacity(32);
        match connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA journal_size_limit = 67108864") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {
                Err(Error::Foreign { place: self.location.display().to_string() })
            }
            outcome => Ok(outcome.map(|()| connection)?),
        }
    }

    fn take(&self) -> Result<Connection> {
        let idle = self.idle.lock().pop();
        idle.map_or_else(|| self.connect(), Ok)
    }

    fn give_back(&self, connection: Connection) {
        let mut idle = self.idle.lock();
        if idle.len() < IDLE_CONNECTIONS {
            idle.push(connection);
        }
    }
}

impl Store for Sqlite {
    fn read(&self) -> Result<Box<dyn View + '_>> {
        Ok(Box::new(Open::begin(self, None)?))
    }

    fn write(&self) -> Result<Box<dyn Transaction + '_>> {
        Ok(Box::new(Open::begin(self, Some(self.writer.lock()))?))
    }
}

/// Waits about 30 seconds in all. SQLite's own handler soon sleeps for far longer than a commit takes.
fn wait_for_another_process(tries: i32) -> bool {
    std::thread::sleep(Duration::from_micros(if tries < 100 { 50 } else { 1_000 }));
    tries < 30_000
}

impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Database(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Database(error.to_string())
    }
}
