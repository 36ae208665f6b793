//! Reads one store, in a transaction of its own or in a writer's.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Instant;

use tokio_postgres::Row;

use super::Shelf;
use super::connection::{LONG_PATIENCE, PATIENCE, Query, query};
use super::pool::Lent;
use super::transaction::Writing;
use crate::{Digest, Document, Entry, Error, Filter, Lease, Result, Scan, View, Writes, decode, framing, signed};

/// How much of a key is in the index as it is.
const HEAD_BYTES: usize = 1_024;
/// How many documents a transaction remembers, and of what size.
const REMEMBERED: (usize, usize) = (256, 16 << 10);
const MOST_USUAL_KEYS: usize = 8;

const OVERVIEW: &str = "
    SELECT (SELECT coalesce(max(seq), 0) FROM journal WHERE store = $1),
           (extract(epoch FROM clock_timestamp()) * 1000)::bigint
    FROM stores WHERE id = $1";
const USUAL: &str = "
    SELECT key, value FROM unnest($2::text[]) key
    LEFT JOIN LATERAL (SELECT value FROM state WHERE store = $1 AND head = convert_to(key, 'UTF8') LIMIT 1) found ON true
    WHERE coalesce(length(value), 0) <= 1024";

macro_rules! scan {
    ($order:literal) => {
        concat!(
            "SELECT head || tail, value FROM state WHERE store = $1 AND head >= $2 AND head <= $4
             AND (head > $2 OR tail >= $3) AND (head < $4 OR tail < $5) ORDER BY ",
            $order,
            " LIMIT $6"
        )
    };
}

pub(super) struct Open<'a> {
    pub shelf: &'a Shelf,
    pub connection: Lent<'a>,
    /// Changes that go out with the next request, so that they cost no round trip.
    pub pending: RefCell<Vec<Query>>,
    /// The server would answer a `COMMIT` by rolling back, and report no error.
    pub has_failed: Cell<bool>,
    /// Whether the next request carries a statement that goes through the whole store.
    pub is_slow: Cell<bool>,
    /// `None` once entries have been removed.
    pub head: Option<u64>,
    pub documents: RefCell<HashMap<String, Option<Vec<u8>>>>,
    pub writing: Writing<'a>,
    clock: (i64, Instant),
}

impl<'a> Open<'a> {
    /// Runs `queries`, which begin a transaction, and gives the rows of the last of them too.
    pub(super) fn begin(shelf: &'a Shelf, mut queries: Vec<Query>) -> Result<(Self, Vec<Row>)> {
        let usual = shelf.shared.usual_keys.lock().clone();
        queries.extend([query!(OVERVIEW, shelf.id), query!(USUAL, shelf.id, usual)]);
        let (connection, mut rows) = shelf.shared.pool.begin(&queries)?;
        let [usual, overview, last] = [(); 3].map(|()| rows.pop().unwrap_or_default());
        let overview = overview.first().ok_or_else(|| Error::Gone(shelf.key.name.clone()))?;
        let open = Self {
            shelf,
            connection,
            pending: RefCell::default(),
            has_failed: Cell::new(false),
            is_slow: Cell::new(false),
            head: Some(overview.get::<_, i64>(0).unsigned_abs()),
            documents: RefCell::new(usual.iter().map(|row| (row.get(0), row.get(1))).collect()),
            writing: Writing::default(),
            clock: (overview.get(1), Instant::now()),
        };
        Ok((open, last))
    }

    pub(super) fn rows(&self, query: Query) -> Result<Vec<Row>> {
        self.pending.borrow_mut().push(query);
        self.send()
    }

    /// Sends what is pending, and gives the rows of the last of it.
    pub(super) fn send(&self) -> Result<Vec<Row>> {
        let rows =
            self.connection.run(if self.is_slow.take() { LONG_PATIENCE } else { PATIENCE }, &self.pending.take());
        Ok(rows.inspect_err(|_| self.has_failed.set(true))?.pop().unwrap_or_default())
    }

    fn bytes(&self, query: Query) -> Result<Option<Vec<u8>>> {
        Ok(self.rows(query)?.first().map(|row| row.get(0)))
    }
}

impl View for Open<'_> {
    fn head(&self) -> Result<u64> {
        let ask =
            || Ok(self.rows(query!(OVERVIEW, self.shelf.id))?.first().map_or(0, |row| row.get::<_, i64>(0)) as u64);
        self.head.map_or_else(ask, Ok)
    }

    fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        if let Some(known) = self.documents.borrow().get(key) {
            return Ok(known.clone());
        }
        let (head, tail) = cut(key);
        let sql = "SELECT value FROM state WHERE store = $1 AND head = $2 AND tail = $3";
        let (value, mut documents) = (self.bytes(query!(sql, self.shelf.id, head, tail))?, self.documents.borrow_mut());
        if documents.len() < REMEMBERED.0 && value.as_ref().is_none_or(|value| value.len() <= REMEMBERED.1) {
            documents.insert(key.to_owned(), value.clone());
        }
        // A key that is one word is a setting, which most transactions ask for.
        if key.len() <= 32 && key.bytes().all(|letter| letter.is_ascii_lowercase()) {
            let mut usual = self.shelf.shared.usual_keys.lock();
            if usual.len() < MOST_USUAL_KEYS && !usual.iter().any(|usual| usual == key) {
                usual.push(key.to_owned());
            }
        }
        Ok(value)
    }

    fn scan(&self, scan: &Scan) -> Result<Vec<Document>> {
        let sql = if scan.reverse { scan!("head DESC, tail DESC") } else { scan!("head, tail") };
        let (start, end) = (cut(&scan.start), cut(&scan.end));
        let rows = self.rows(query!(sql, self.shelf.id, start.0, start.1, end.0, end.1, most(scan.limit)))?;
        let key = |row: &Row| String::from_utf8(row.get(0)).map_err(|error| Error::corrupt("key", error));
        rows.into_iter().map(|row| Ok((key(&row)?, row.get(1)))).collect()
    }

    fn blob(&self, digest: &Digest) -> Result<Option<Vec<u8>>> {
        let sql = "SELECT content FROM blobs WHERE store = $1 AND digest = $2";
        self.bytes(query!(sql, self.shelf.id, digest.as_str().replace('\0', "?")))
    }

    fn digests(&self, after: &str, limit: usize) -> Result<Vec<Digest>> {
        let sql = "SELECT digest FROM blobs WHERE store = $1 AND digest > $2 ORDER BY digest LIMIT $3";
        let rows = self.rows(query!(sql, self.shelf.id, after.to_owned(), most(limit)))?;
        Ok(rows.iter().map(|row| row.get::<_, String>(0).into()).collect())
    }

    fn entries(&self, filter: &Filter) -> Result<Vec<Entry>> {
        let sql = match filter.run {
            Some(_) => {
                "SELECT entry FROM journal WHERE store = $1 AND seq > $2 AND ($3::bytea IS NULL OR actor = $3)
                 AND run = $4 ORDER BY seq LIMIT $5"
            }
            None => {
                "SELECT entry FROM journal WHERE store = $1 AND seq > $2 AND ($3::bytea IS NULL OR actor = $3)
                 AND $4::bytea IS NULL ORDER BY seq LIMIT $5"
            }
        };
        let (actor, run) = (filter.actor.clone().map(String::into_bytes), filter.run.as_deref().map(short));
        let rows = self.rows(query!(sql, self.shelf.id, signed(filter.after), actor, run, most(filter.limit)))?;
        rows.into_iter().map(|row| decode("journal entry", row.get(0))).collect()
    }

    fn writes(&self, seq: u64) -> Result<Writes> {
        let sql = "SELECT writes FROM journal WHERE store = $1 AND seq = $2";
        framing::unpack(seq, &self.bytes(query!(sql, self.shelf.id, signed(seq)))?.unwrap_or_default())
    }

    fn history(&self, after: u64, limit: usize) -> Result<Vec<(Entry, Writes)>> {
        let sql = "SELECT entry, writes FROM journal WHERE store = $1 AND seq > $2 ORDER BY seq LIMIT $3";
        let rows = self.rows(query!(sql, self.shelf.id, signed(after), most(limit)))?;
        rows.into_iter().map(|row| framing::with_writes(row.get(0), row.get(1))).collect()
    }

    fn now(&self) -> i64 {
        self.clock.0 + self.clock.1.elapsed().as_millis() as i64
    }

    fn lease(&self, key: &str) -> Result<Option<Lease>> {
        let sql = "SELECT holder, until FROM leases WHERE store = $1 AND key = $2";
        let rows = self.rows(query!(sql, self.shelf.id, short(key)))?;
        Ok(rows.first().map(|row| Lease { holder: row.get(0), until: row.get(1) }))
    }
}

/// A key's head and tail, which sort as the key does.
pub(super) fn cut(key: &str) -> (Vec<u8>, Vec<u8>) {
    let (head, tail) = key.as_bytes().split_at(key.len().min(HEAD_BYTES));
    (head.to_vec(), tail.to_vec())
}

pub(super) fn short(name: &str) -> Vec<u8> {
    Digest::raw(name.as_bytes()).to_vec()
}

fn most(limit: usize) -> i64 {
    signed(limit as u64)
}
