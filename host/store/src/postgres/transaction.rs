//! Writes one store, under the lock on its row in `stores`.

use std::time::{Duration, Instant};

use parking_lot::MutexGuard;

use super::Shelf;
use super::connection::{LONG_PATIENCE, PATIENCE, Query, query};
use super::view::{Open, cut, short};
use crate::{
    Digest, Durability, Entry, Error, Hint, Lease, Result, Sort, Transaction, Writes, encode, framing, real_time,
    signed,
};

/// How many statements, and how many bytes, may wait to be sent.
const MOST_PENDING: (usize, usize) = (512, 4 << 20);
/// Above this size, it is worth a round trip to learn that a blob is there already.
const LARGE_BLOB: usize = 64 << 10;
/// For how long the server is asked what became of a commit whose answer was lost.
const INQUIRY: Duration = Duration::from_secs(10);

#[derive(Default)]
pub(super) struct Writing<'a> {
    _turn: Option<MutexGuard<'a, ()>>,
    /// The server's number for the transaction.
    number: i64,
    due: Option<i64>,
    is_unfinished: bool,
    pending_bytes: usize,
    last_entry: Option<(i64, Vec<u8>)>,
    has_written: bool,
    has_woken: bool,
}

/// Begins a transaction whose locks the server takes back after 2 s of silence, as from a host that is paused.
/// That is less than a lease has left when it is due for renewal.
pub(super) fn begin() -> Vec<Query> {
    vec![query!("BEGIN ISOLATION LEVEL READ COMMITTED"), query!("SET LOCAL idle_in_transaction_session_timeout = '2s'")]
}

fn lock(shelf: &Shelf) -> Vec<Query> {
    let lock = query!("SELECT due, txid_current(), name IS NULL FROM stores WHERE id = $1 FOR NO KEY UPDATE", shelf.id);
    begin().into_iter().chain([lock]).collect()
}

impl<'a> Open<'a> {
    pub(super) fn to_write(shelf: &'a Shelf) -> Result<Self> {
        let turn = shelf.writer.try_lock_for(PATIENCE);
        let turn = turn.ok_or_else(|| Error::Unavailable("earlier writes are still waiting for it".into()))?;
        let (mut open, locked) = Self::begin(shelf, lock(shelf))?;
        let row = locked.first().ok_or_else(|| Error::Gone(shelf.key.name.clone()))?;
        let (due, number, is_unfinished) = (row.get(0), row.get(1), row.get(2));
        open.writing = Writing { _turn: Some(turn), due, number, is_unfinished, ..Writing::default() };
        Ok(open)
    }

    fn change(&mut self, bytes: usize, query: Query) -> Result<()> {
        let pending = self.pending.get_mut();
        self.writing.pending_bytes = bytes + if pending.is_empty() { 0 } else { self.writing.pending_bytes };
        pending.push(query);
        if pending.len() < MOST_PENDING.0 && self.writing.pending_bytes < MOST_PENDING.1 {
            return Ok(());
        }
        self.send().map(drop)
    }
}

impl Transaction for Open<'_> {
    fn record(&mut self, entry: &Entry, writes: &Writes) -> Result<()> {
        let (seq, encoded, packed) = (signed(entry.seq), encode(entry), framing::pack(writes));
        let (actor, run) = (entry.actor.clone().into_bytes(), entry.run.as_deref().map(short));
        self.head = self.head.map(|head| head.max(entry.seq));
        self.writing.last_entry = Some((seq, encoded.clone()));
        let sql = "INSERT INTO journal VALUES ($1, $2, $3, $4, $5, $6)";
        self.change(encoded.len() + packed.len(), query!(sql, self.shelf.id, seq, actor, run, encoded, packed))
    }

    fn apply(&mut self, writes: &Writes) -> Result<()> {
        let (mut heads, mut tails, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (key, value) in writes {
            self.documents.get_mut().remove(key);
            let (head, tail) = cut(key);
            let Some(value) = value else {
                let sql = "DELETE FROM state WHERE store = $1 AND head = $2 AND tail = $3";
                self.change(key.len(), query!(sql, self.shelf.id, head, tail))?;
                continue;
            };
            heads.push(head);
            tails.push(tail);
            values.push(value.clone());
        }
        self.writing.has_written |= !writes.is_empty();
        if values.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO state SELECT $1::bigint, * FROM unnest($2::bytea[], $3::bytea[], $4::bytea[])
                   ON CONFLICT (store, head, sha256(tail)) DO UPDATE SET value = excluded.value";
        self.change(values.iter().map(Vec::len).sum(), query!(sql, self.shelf.id, heads, tails, values))
    }

    fn forget(&mut self, seq: u64) -> Result<()> {
        self.head = None;
        self.is_slow.set(true);
        self.change(0, query!("DELETE FROM journal WHERE store = $1 AND seq <= $2", self.shelf.id, signed(seq)))
    }

    fn put_blob(&mut self, digest: &Digest, content: &[u8]) -> Result<()> {
        let (id, find) = (self.shelf.id, "SELECT 1 FROM blobs WHERE store = $1 AND digest = $2");
        if content.len() > LARGE_BLOB && !self.rows(query!(find, id, digest.to_string()))?.is_empty() {
            return Ok(());
        }
        let sql = "INSERT INTO blobs VALUES ($1, $2, $3) ON CONFLICT DO NOTHING";
        self.change(content.len(), query!(sql, id, digest.to_string(), content.to_vec()))
    }

    fn remove_blob(&mut self, digest: &Digest) -> Result<()> {
        self.change(0, query!("DELETE FROM blobs WHERE store = $1 AND digest = $2", self.shelf.id, digest.to_string()))
    }

    fn wake_by(&mut self, time: i64) -> Result<()> {
        self.writing.has_woken |= time <= real_time();
        self.sleep_until(Some(self.writing.due.map_or(time, |due| due.min(time))))
    }

    fn sleep_until(&mut self, time: Option<i64>) -> Result<()> {
        if std::mem::replace(&mut self.writing.due, time) == time {
            return Ok(());
        }
        let sql = "UPDATE stores SET due = $2 WHERE id = $1 AND name IS NOT NULL";
        self.change(0, query!(sql, self.shelf.id, time))
    }

    fn set_lease(&mut self, key: &str, lease: Option<&Lease>) -> Result<()> {
        let put =
            "INSERT INTO leases VALUES ($1, $2, $3, $4) ON CONFLICT (store, key) DO UPDATE SET holder = $3, until = $4";
        let query = match lease {
            Some(lease) => query!(put, self.shelf.id, short(key), lease.holder.clone(), lease.until),
            None => query!("DELETE FROM leases WHERE store = $1 AND key = $2", self.shelf.id, short(key)),
        };
        self.change(0, query)
    }

    fn commit(self: Box<Self>, durability: Durability) -> Result<()> {
        if self.has_failed.get() {
            return Err(Error::Unavailable("an earlier step of the change has failed".into()));
        }
        let (patience, mut queries) = (if self.is_slow.get() { LONG_PATIENCE } else { PATIENCE }, self.pending.take());
        // The host may outlive a crash of the server, and would then finish a store that has lost its contents.
        let is_lazy = durability == Durability::Lazy && !self.writing.is_unfinished;
        queries.extend(is_lazy.then(|| query!("SET LOCAL synchronous_commit = off")));
        queries.push(query!("COMMIT"));
        let (shelf, writing) = (self.shelf, &self.writing);
        match self.connection.commit(patience, &queries) {
            Err(Error::Unconfirmed(cause)) => match inquire(shelf, writing) {
                Some(true) => {}
                Some(false) => return Err(Error::Unavailable(cause)),
                None => return Err(Error::Unconfirmed(cause)),
            },
            answered => drop(answered?),
        }
        if writing.has_written && shelf.key.sort == Sort::Environment {
            shelf.shared.hints.tell(Hint::Changed(shelf.key.clone()));
        }
        if writing.has_woken {
            shelf.shared.hints.tell(Hint::WorkIsDue);
        }
        Ok(())
    }
}

/// Whether a commit has happened, if its entry can tell. Once the lock can be had again, it has or it never will.
fn inquire(shelf: &Shelf, writing: &Writing<'_>) -> Option<bool> {
    let ((seq, entry), began) = (writing.last_entry.clone()?, Instant::now());
    // After a crash the number may be given out again, and another process may write the same bytes.
    let sql = "SELECT 1 FROM journal WHERE store = $1 AND seq = $2 AND entry = $3 AND xmin::text::bigint = $4";
    let mut queries = lock(shelf);
    queries.push(query!(sql, shelf.id, seq, entry, writing.number & 0xFFFF_FFFF));
    while began.elapsed() < INQUIRY {
        if let Ok((_, rows)) = shelf.shared.pool.begin(&queries) {
            return rows.last().map(|found| !found.is_empty());
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    None
}
