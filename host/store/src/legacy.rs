//! Reads mmc-mcp's `events.db`.

use std::path::Path;

use rusqlite::{Connection, OpenFlags, Row};

use crate::{Error, Result};

pub struct LegacyEvent {
    pub id: String,
    pub name: String,
    pub source: String,
    /// JSON text.
    pub payload: String,
    pub timestamp: String,
    pub run: Option<String>,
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
    let text = |row: &Row<'_>, column: &str| row.get::<_, Option<String>>(column).map(Option::unwrap_or_default);
    // Later releases renamed the column.
    let run = |row: &Row<'_>, old: &str| text(row, old).or_else(|_| text(row, "correlationId"));
    let mut events = database.prepare("SELECT CAST(id AS TEXT) AS idText, * FROM events ORDER BY sequence")?;
    let events = events.query_map([], |row| {
        Ok(LegacyEvent {
            id: text(row, "idText")?,
            name: text(row, "type")?,
            source: text(row, "source")?,
            payload: text(row, "payload")?,
            timestamp: text(row, "timestamp")?,
            run: Some(run(row, "sessionId")?),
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
