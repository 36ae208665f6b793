//! The tables, and the version that covers them and everything stored in them.

use std::path::Path;

use rusqlite::{Connection, ErrorCode};

use super::wait_for_another_process;
use crate::{Error, Result};

/// "STGH".
const APPLICATION_ID: u32 = 0x5354_4748;

/// Each brings the format from the version that is its index to the next. A released one never changes.
///
/// `state` keeps its keys apart from its values, since SQLite would otherwise read a large value to compare its key.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE journal (seq INTEGER PRIMARY KEY, actor TEXT NOT NULL, run TEXT, entry BLOB NOT NULL, writes BLOB NOT NULL);
    CREATE INDEX journal_by_run ON journal (run) WHERE run IS NOT NULL;
    CREATE TABLE state (key BLOB NOT NULL UNIQUE, value BLOB NOT NULL);
    CREATE TABLE blobs (digest TEXT NOT NULL UNIQUE, content BLOB NOT NULL);
    CREATE TABLE leases (key TEXT PRIMARY KEY, holder TEXT NOT NULL, until INTEGER NOT NULL) WITHOUT ROWID;
"];

pub(super) fn prepare(connection: &Connection, location: &Path) -> Result<()> {
    let is_current = version(connection, location)? == MIGRATIONS.len();
    use_a_write_ahead_log(connection)?;
    if is_current {
        return Ok(());
    }
    connection.execute_batch("BEGIN IMMEDIATE")?;
    // Another process may have done it while this one waited for the lock.
    for migration in &MIGRATIONS[version(connection, location)?..] {
        connection.execute_batch(migration)?;
    }
    let version = MIGRATIONS.len();
    connection
        .execute_batch(&format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {version}; COMMIT"))?;
    Ok(())
}

fn version(connection: &Connection, location: &Path) -> Result<usize> {
    let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                 FROM pragma_application_id, pragma_user_version";
    let (application, found, tables): (i64, u32, u32) =
        connection.query_row(query, [], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let (place, known) = (location.display().to_string(), MIGRATIONS.len() as u32);
    if application != i64::from(APPLICATION_ID) && (tables > 0 || found > 0) {
        return Err(Error::Foreign { place });
    }
    if found > known {
        return Err(Error::TooNew { place, found, known });
    }
    Ok(found as usize)
}

/// SQLite does not wait for this lock by itself, and two servers often start together.
fn use_a_write_ahead_log(connection: &Connection) -> Result<()> {
    for tries in 0.. {
        // The read is what makes SQLite open the log.
        match connection.execute_batch("PRAGMA journal_mode = WAL; SELECT count(*) FROM sqlite_schema") {
            Err(error)
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && wait_for_another_process(tries) => {}
            outcome => return Ok(outcome?),
        }
    }
    Ok(())
}
