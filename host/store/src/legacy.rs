//! Reads mmc-mcp's `events.db`.

use std::path::Path;

use rusqlite::types::ValueRef;
use rusqlite::{Connection, OpenFlags, Row};

use crate::{Error, Result};

pub struct LegacyEvent {
    pub id: String,
    pub name: String,
    pub source: String,
    /// JSON text.
    pub payload: String,
    pub timestamp: String,
    /// Empty if it has none.
    pub run: String,
}

/// A todo that someone has claimed and not completed.
pub struct LegacyClaim {
    pub run: String,
    pub slice: String,
    pub by: String,
}

/// Its events, oldest first, and its claims. The file is left as it is.
pub fn read(path: &Path) -> Result<(Vec<LegacyEvent>, Vec<LegacyClaim>)> {
    read_tables(path)
        .map_err(|error| Error::NotImportable { place: path.display().to_string(), cause: error.to_string() })
}

fn read_tables(path: &Path) -> rusqlite::Result<(Vec<LegacyEvent>, Vec<LegacyClaim>)> {
    let database = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
    // Later releases renamed the column.
    let run = |row: &Row<'_>, old: &str| text(row, old).or_else(|_| text(row, "correlationId"));
    let mut events = database.prepare("SELECT * FROM events ORDER BY sequence")?;
    let events = events.query_map([], |row| {
        Ok(LegacyEvent {
            id: text(row, "id")?,
            name: text(row, "type")?,
            source: text(row, "source")?,
            payload: text(row, "payload")?,
            timestamp: text(row, "timestamp")?,
            run: run(row, "sessionId")?,
        })
    })?;
    let events = events.collect::<rusqlite::Result<_>>()?;
    if !database.table_exists(None, "todos")? {
        return Ok((events, Vec::new()));
    }
    let mut claims = database.prepare("SELECT * FROM todos WHERE status = 'claimed'")?;
    let claims = claims.query_map([], |row| {
        Ok(LegacyClaim {
            run: run(row, "workflowSessionId")?,
            slice: text(row, "sliceName")?,
            by: text(row, "claimedBy")?,
        })
    })?;
    Ok((events, claims.collect::<rusqlite::Result<_>>()?))
}

/// SQLite lets any column hold any type.
fn text(row: &Row<'_>, column: &str) -> rusqlite::Result<String> {
    Ok(match row.get_ref(column)? {
        ValueRef::Null => String::new(),
        ValueRef::Integer(number) => number.to_string(),
        ValueRef::Real(number) => number.to_string(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into_owned(),
    })
}
