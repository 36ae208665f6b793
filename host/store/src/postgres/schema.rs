//! The tables, and the version that covers them and everything stored in them.

use super::connection::{Connection, LONG_PATIENCE, PATIENCE, query};
use crate::{Error, Result};

/// Each brings the format from the version that is its index to the next. A released one never changes.
///
/// A store with no name is unfinished. Its id is random, so that no later store gets it, even in a database that has
/// been set back. An index holds only short values, so a key is cut in two and runs and leases go by their digests.
const MIGRATIONS: [&str; 1] = [r#"
    CREATE TABLE stagehost_format (version integer NOT NULL);
    INSERT INTO stagehost_format VALUES (0);
    CREATE TABLE stores (
        id bigint PRIMARY KEY DEFAULT hashtextextended(gen_random_uuid()::text, 0),
        tenant text COLLATE "C" NOT NULL, sort smallint NOT NULL, name text COLLATE "C",
        made timestamptz NOT NULL DEFAULT now(), due bigint,
        UNIQUE (tenant, sort, name));
    CREATE INDEX stores_due ON stores (due) WHERE due IS NOT NULL;
    CREATE INDEX stores_unfinished ON stores (made) WHERE name IS NULL;
    CREATE TABLE journal (
        store bigint, seq bigint, actor bytea NOT NULL, run bytea, entry bytea NOT NULL, writes bytea NOT NULL,
        PRIMARY KEY (store, seq));
    CREATE INDEX journal_by_run ON journal (store, run, seq) WHERE run IS NOT NULL;
    CREATE TABLE state (store bigint NOT NULL, head bytea NOT NULL, tail bytea NOT NULL, value bytea NOT NULL);
    CREATE UNIQUE INDEX state_by_key ON state (store, head, sha256(tail));
    ALTER TABLE state REPLICA IDENTITY FULL;
    CREATE TABLE blobs (store bigint, digest text COLLATE "C", content bytea NOT NULL, PRIMARY KEY (store, digest));
    CREATE TABLE leases (store bigint, key bytea, holder text NOT NULL, until bigint NOT NULL, PRIMARY KEY (store, key));
"#];

pub(super) fn prepare(connection: &Connection, schema: &str) -> Result<()> {
    if version(connection, schema)? == MIGRATIONS.len() {
        return Ok(());
    }
    let alone = query!("SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", format!("stagehost/{schema}"));
    // Asked first, since `IF NOT EXISTS` needs the right to make one.
    let exists = query!("SELECT 1 FROM pg_namespace WHERE nspname = $1::text", schema.to_owned());
    let rows = connection.run(PATIENCE, &[query!("BEGIN ISOLATION LEVEL READ COMMITTED"), alone, exists])?;
    let make = if rows[2].is_empty() { format!("CREATE SCHEMA \"{schema}\";") } else { String::new() };
    // Another host may have done it while this one waited for the lock.
    let (pending, version) = (MIGRATIONS[version(connection, schema)?..].concat(), MIGRATIONS.len());
    connection
        .script(LONG_PATIENCE, &format!("{make} {pending} UPDATE stagehost_format SET version = {version}; COMMIT"))
}

pub(super) fn version(connection: &Connection, schema: &str) -> Result<usize> {
    let tables = query!("SELECT tablename::text FROM pg_tables WHERE schemaname = $1::text", schema.to_owned());
    let tables = connection.run(PATIENCE, &[tables])?.remove(0);
    if tables.is_empty() {
        return Ok(0);
    }
    if !tables.iter().any(|row| row.get::<_, &str>(0) == "stagehost_format") {
        return Err(Error::Settings("its schema holds tables that are not Stagehost's. Add schema=NAME".into()));
    }
    let rows = connection.run(PATIENCE, &[query!("SELECT version FROM stagehost_format")])?.remove(0);
    let row = rows.first().ok_or_else(|| Error::corrupt("format version", "it is missing"))?;
    let (found, known) = (row.get::<_, i32>(0).unsigned_abs(), MIGRATIONS.len() as u32);
    if found > known {
        return Err(Error::TooNew { place: "The database".into(), found, known });
    }
    Ok(found as usize)
}
