use std::sync::Arc;

use rusqlite::types::FromSql;
use rusqlite::{Connection, OptionalExtension, Params, params};

use super::Sqlite;
use super::group::{Group, Turn};
use crate::{
    Digest, Document, Durability, Entry, Error, Filter, Lease, Result, Scan, Transaction, View, Writes, decode, encode,
    framing, real_time, signed,
};

/// A transaction on a borrowed connection. It writes if it holds the writer's turn.
pub(super) struct Open<'a> {
    store: &'a Sqlite,
    /// Taken only when it ends.
    connection: Option<Connection>,
    /// The transactions that it comes after in SQLite's one, in which it is then a savepoint.
    joined: Option<Arc<Group>>,
    turn: Option<Turn<'a>>,
}

impl<'a> Open<'a> {
    pub(super) fn begin(store: &'a Sqlite, mut turn: Option<Turn<'a>>) -> Result<Self> {
        let (connection, joined, begin) = match turn.as_mut().map(|turn| turn.take()) {
            Some(Some((connection, group))) => (connection, Some(group), "SAVEPOINT member"),
            // A deferred transaction that goes on to write fails at once if another has committed meanwhile.
            Some(None) => (store.take()?, None, "BEGIN IMMEDIATE"),
            None => (store.take()?, None, "BEGIN"),
        };
        let open = Self { store, connection: Some(connection), joined, turn };
        open.execute(begin, [])?;
        Ok(open)
    }

    /// Ends SQLite's transaction, and with it that of those that it has joined.
    fn end(&mut self, statement: &str) -> Result<()> {
        let ended = self.connection.take().map_or(Ok(()), |connection| self.store.end(connection, statement));
        self.joined.take().into_iter().for_each(|group| self.store.settle(group, ended.clone()));
        ended
    }

    fn connection(&self) -> &Connection {
        self.connection.as_ref().expect("the connection is held until the transaction is dropped")
    }

    fn execute(&self, sql: &str, values: impl Params) -> Result<()> {
        self.connection().prepare_cached(sql)?.execute(values)?;
        Ok(())
    }

    pub(super) fn value<T: FromSql>(&self, sql: &str, values: impl Params) -> Result<Option<T>> {
        Ok(self.connection().prepare_cached(sql)?.query_row(values, |row| row.get(0)).optional()?)
    }
}

impl View for Open<'_> {
    fn head(&self) -> Result<u64> {
        Ok(self.value::<i64>("SELECT seq FROM journal ORDER BY seq DESC LIMIT 1", [])?.unwrap_or(0).unsigned_abs())
    }

    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        self.value("SELECT value FROM state WHERE key = ?", [key.as_bytes()])
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Document>> {
        let mut query = self.connection().prepare_cached(match scan.reverse {
            false => "SELECT key, value FROM state WHERE key >= ? AND key < ? ORDER BY key",
            true => "SELECT key, value FROM state WHERE key >= ? AND key < ? ORDER BY key DESC",
        })?;
        // Not a bound LIMIT, for which SQLite would plan the statement again on every run.
        let rows =
            query.query_map([scan.start.as_bytes(), scan.end.as_bytes()], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let document = |row: rusqlite::Result<(Vec<u8>, Vec<u8>)>| {
            let (key, value) = row?;
            Ok((String::from_utf8(key).map_err(|error| Error::corrupt("key", error))?, value))
        };
        rows.take(scan.limit).map(document).collect()
    }

    fn blob(&self, digest: &Digest) -> Result<Option<Vec<u8>>> {
        self.value("SELECT content FROM blobs WHERE digest = ?", [digest.as_str()])
    }

    fn digests(&self, after: &str, limit: usize) -> Result<Vec<Digest>> {
        let mut query =
            self.connection().prepare_cached("SELECT digest FROM blobs WHERE digest > ? ORDER BY digest")?;
        let rows = query.query_map([after], |row| row.get::<_, String>(0))?;
        rows.take(limit).map(|digest| Ok(digest?.into())).collect()
    }

    fn entries(&self, filter: &Filter) -> Result<Vec<Entry>> {
        let mut query = self.connection().prepare_cached(match filter.run {
            Some(_) => {
                "SELECT entry FROM journal WHERE seq > ?1 AND (?2 IS NULL OR actor = ?2) AND run = ?3 ORDER BY seq"
            }
            None => {
                "SELECT entry FROM journal WHERE seq > ?1 AND (?2 IS NULL OR actor = ?2) AND ?3 IS NULL ORDER BY seq"
            }
        })?;
        let rows =
            query.query_map(params![signed(filter.after), filter.actor, filter.run], |row| row.get::<_, Vec<u8>>(0))?;
        rows.take(filter.limit).map(|row| decode("journal entry", &row?)).collect()
    }

    fn writes(&self, seq: u64) -> Result<Writes> {
        let packed: Option<Vec<u8>> = self.value("SELECT writes FROM journal WHERE seq = ?", [signed(seq)])?;
        framing::unpack(seq, &packed.unwrap_or_default())
    }

    fn history(&self, after: u64, limit: usize) -> Result<Vec<(Entry, Writes)>> {
        let mut query =
            self.connection().prepare_cached("SELECT entry, writes FROM journal WHERE seq > ? ORDER BY seq")?;
        let rows = query.query_map([signed(after)], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let read = |row: rusqlite::Result<(Vec<u8>, Vec<u8>)>| {
            let (entry, writes) = row?;
            framing::with_writes(&entry, &writes)
        };
        rows.take(limit).map(read).collect()
    }

    fn now(&self) -> i64 {
        real_time()
    }

    fn lease(&self, key: &str) -> Result<Option<Lease>> {
        let mut query = self.connection().prepare_cached("SELECT holder, until FROM leases WHERE key = ?")?;
        Ok(query.query_row([key], |row| Ok(Lease { holder: row.get(0)?, until: row.get(1)? })).optional()?)
    }
}

impl Transaction for Open<'_> {
    fn record(&mut self, entry: &Entry, writes: &Writes) -> Result<()> {
        let row = params![signed(entry.seq), entry.actor, entry.run, encode(entry), framing::pack(writes)];
        self.execute("INSERT INTO journal VALUES (?, ?, ?, ?, ?)", row)
    }

    fn apply(&mut self, writes: &Writes) -> Result<()> {
        writes.iter().try_for_each(|(key, value)| match value {
            Some(value) => self.execute(
                "INSERT INTO state VALUES (?1, ?2) ON CONFLICT (key) DO UPDATE SET value = ?2",
                [key.as_bytes(), value],
            ),
            None => self.execute("DELETE FROM state WHERE key = ?", [key.as_bytes()]),
        })
    }

    fn forget(&mut self, seq: u64) -> Result<()> {
        self.execute("DELETE FROM journal WHERE seq <= ?", [signed(seq)])
    }

    fn put_blob(&mut self, digest: &Digest, content: &[u8]) -> Result<()> {
        // Asked first, since an insert that is ignored would still copy the content.
        if self.value::<bool>("SELECT 1 FROM blobs WHERE digest = ?", [digest.as_str()])?.is_none() {
            self.execute("INSERT INTO blobs VALUES (?, ?)", params![digest.as_str(), content])?;
        }
        Ok(())
    }

    fn remove_blob(&mut self, digest: &Digest) -> Result<()> {
        self.execute("DELETE FROM blobs WHERE digest = ?", [digest.as_str()])
    }

    // The index is another file, so it is written first: to wake for nothing does no harm.
    fn wake_by(&mut self, time: i64) -> Result<()> {
        self.store.member.as_ref().map_or(Ok(()), |it| it.shared.index.wake_by(&it.key, time))
    }

    fn sleep_until(&mut self, time: Option<i64>) -> Result<()> {
        let (Some(member), Some(log)) = (&self.store.member, self.store.files.lock().log.clone()) else {
            return Ok(());
        };
        // What has ended the work may not be on disk yet, and a power cut would bring the work back unlisted.
        log.sync_data()?;
        member.shared.index.sleep_until(&member.key, time)
    }

    fn set_lease(&mut self, key: &str, lease: Option<&Lease>) -> Result<()> {
        match lease {
            Some(lease) => {
                self.execute("INSERT OR REPLACE INTO leases VALUES (?, ?, ?)", params![key, lease.holder, lease.until])
            }
            None => self.execute("DELETE FROM leases WHERE key = ?", [key]),
        }
    }

    fn commit(mut self: Box<Self>, durability: Durability) -> Result<()> {
        let store = self.store;
        let log = store.files.lock().log.clone().filter(|_| durability == Durability::Synced);
        let Some(log) = log else { return self.end("COMMIT") };
        if self.joined.is_some() {
            self.execute("RELEASE member", [])?;
        }
        let group = self.joined.take().unwrap_or_else(|| Group::new(log));
        if let Some((mut turn, connection)) = self.turn.take().zip(self.connection.take()) {
            *turn = Some((connection, group.clone()));
        }
        store.await_the_disk(&group)
    }
}

impl Drop for Open<'_> {
    /// Those that it has joined are committed now, so that a caller that tries again reads what it met here.
    fn drop(&mut self) {
        if self.joined.is_some() && self.execute("ROLLBACK TO member", []).is_ok() {
            return drop(self.end("COMMIT"));
        }
        // A full disk, for one, makes SQLite undo more than the savepoint.
        let lost = || Err(Error::Database("a write that shared its commit has failed".into()));
        self.joined.take().into_iter().for_each(|group| self.store.settle(group, lost()));
        drop(self.end("ROLLBACK"));
    }
}
