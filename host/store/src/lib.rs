//! Each environment's journal and state, behind traits that any transactional database can implement.
//!
//! State is documents under bytewise-ordered keys. It changes only by appending a journal entry that
//! carries the writes, so the state at any `seq` can be rebuilt from the journal.

mod database;
mod digest;
pub mod disk;
mod entry;
mod error;
mod framing;
pub mod legacy;
mod postgres;
mod sqlite;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use database::{Database, Hint, Key, LONGEST_NAME, OnDemand, Sort, Unfinished, plain_name};
pub use digest::Digest;
pub use entry::{Effect, EffectKind, Entry, Origin, Status};
pub use error::Error;
pub use postgres::Postgres;
pub use sqlite::{Sqlite, SqliteFolder};

/// Each key's new value, or `None` to delete it.
pub type Writes = BTreeMap<String, Option<Vec<u8>>>;
pub type Document = (String, Vec<u8>);
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// May be shared by threads, and what it stores by processes. A thread holds one transaction at a time.
pub trait Store: Send + Sync {
    /// A consistent snapshot, to be held briefly.
    fn read(&self) -> Result<Box<dyn View + '_>>;

    /// Waits for the environment's one write lock. Dropping the transaction rolls it back.
    fn write(&self) -> Result<Box<dyn Transaction + '_>>;

    /// The same for a brief transaction, which may share its commit with those that come at the same time. It sees
    /// their changes before anything else does, so all that it depends on has to be read through it.
    fn write_in_company(&self) -> Result<Box<dyn Transaction + '_>> {
        self.write()
    }

    /// Where it is in its database. One in memory is in none.
    fn key(&self) -> Option<&Key>;

    /// Gives back the room of what has been removed, where the database does not see to that itself.
    fn compact(&self) -> Result<()> {
        Ok(())
    }
}

pub trait View {
    /// The `seq` of the latest entry, or 0.
    fn head(&self) -> Result<u64>;

    fn get(&self, key: &str) -> Result<Option<Vec<u8>>>;

    fn scan(&self, scan: &Scan) -> Result<Vec<Document>>;

    fn blob(&self, digest: &Digest) -> Result<Option<Vec<u8>>>;

    /// The digests of up to `limit` blobs, in order, from just past `after`.
    fn digests(&self, after: &str, limit: usize) -> Result<Vec<Digest>>;

    /// Oldest first.
    fn entries(&self, filter: &Filter) -> Result<Vec<Entry>>;

    /// What the entry at `seq` wrote.
    fn writes(&self, seq: u64) -> Result<Writes>;

    /// Up to `limit` entries from just past `after`, each with what it wrote.
    fn history(&self, after: u64, limit: usize) -> Result<Vec<(Entry, Writes)>>;

    /// The database's clock, which all its hosts share, in milliseconds since the Unix epoch.
    fn now(&self) -> i64;

    /// Who last took the lease on `key`, unless they have released it. It may have run out.
    fn lease(&self, key: &str) -> Result<Option<Lease>>;
}

/// Sees its own changes.
pub trait Transaction: View {
    /// Journals `entry`, whose `seq` must be one past the head, and applies `writes`.
    fn append(&mut self, entry: &Entry, writes: &Writes) -> Result<()> {
        self.record(entry, writes)?;
        self.apply(writes)
    }

    /// Journals `entry` with `writes`, and leaves the state alone.
    fn record(&mut self, entry: &Entry, writes: &Writes) -> Result<()>;

    /// Changes the state, and leaves the journal alone. This is not for an environment's own writes.
    fn apply(&mut self, writes: &Writes) -> Result<()>;

    /// Removes the entries up to and including `seq`.
    fn forget(&mut self, seq: u64) -> Result<()>;

    /// Keeps `content`, whose digest is `digest`, unless it is already there.
    fn put_blob(&mut self, digest: &Digest, content: &[u8]) -> Result<()>;

    fn remove_blob(&mut self, digest: &Digest) -> Result<()>;

    /// Has [`Database::due`] list this store from `time` on, unless it does so earlier already.
    fn wake_by(&mut self, time: i64) -> Result<()>;

    /// Has [`Database::due`] list this store from `time` on and no earlier, or not at all.
    fn sleep_until(&mut self, time: Option<i64>) -> Result<()>;

    /// Takes, renews or releases a lease. Leases use real time, so they are no part of the journal or the state.
    fn set_lease(&mut self, key: &str, lease: Option<&Lease>) -> Result<()>;

    fn commit(self: Box<Self>, durability: Durability) -> Result<()>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Durability {
    /// On disk when `commit` returns, along with every commit before it.
    Synced,
    /// Survives the end of the process, but perhaps not a power cut.
    Lazy,
}

/// At most `limit` documents with `start <= key < end`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scan {
    pub start: String,
    pub end: String,
    pub limit: usize,
    pub reverse: bool,
}

impl Scan {
    /// The keys that begin with `folder`, which ends in `/`.
    pub fn under(folder: &str, limit: usize) -> Self {
        // `0` is the character after `/`.
        let end = format!("{}0", folder.strip_suffix('/').unwrap_or(folder));
        Self { start: folder.to_owned(), end, limit, reverse: false }
    }

    pub fn reversed(self) -> Self {
        Self { reverse: true, ..self }
    }

    /// The same scan, from just past `key`.
    pub fn after(self, key: &str) -> Self {
        match self.reverse {
            false => Self { start: format!("{key}\0").max(self.start), ..self },
            true => Self { end: key.to_owned().min(self.end), ..self },
        }
    }
}

#[derive(Debug, Clone, Default)]
pub struct Filter {
    pub after: u64,
    pub actor: Option<String>,
    pub run: Option<String>,
    pub limit: usize,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Lease {
    pub holder: String,
    /// By [`View::now`].
    pub until: i64,
}

impl dyn View + '_ {
    /// The `seq` of the earliest entry, or 0. It is above 1 once the journal has been pruned.
    pub fn first(&self) -> Result<u64> {
        Ok(self.entries(&Filter { limit: 1, ..Filter::default() })?.first().map_or(0, |entry| entry.seq))
    }

    pub fn entry(&self, seq: u64) -> Result<Option<Entry>> {
        let filter = Filter { after: seq.saturating_sub(1), limit: 1, ..Filter::default() };
        Ok(self.entries(&filter)?.pop().filter(|entry| entry.seq == seq))
    }

    /// A blob that something stored refers to.
    pub fn known_blob(&self, digest: &Digest) -> Result<Vec<u8>> {
        self.blob(digest)?.ok_or_else(|| Error::corrupt(format!("blob {digest}"), "it is missing"))
    }

    /// A document that holds JSON.
    pub fn json<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.get(key)?.map(|bytes| decode(key, &bytes)).transpose()
    }
}

/// This machine's clock, in milliseconds since the Unix epoch.
fn real_time() -> i64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as i64)
}

fn signed(seq: u64) -> i64 {
    i64::try_from(seq).unwrap_or(i64::MAX)
}

/// Reads stored JSON. `what` names it in the error.
pub fn decode<T: serde::de::DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T> {
    serde_json::from_slice(bytes).map_err(|error| Error::corrupt(what, error))
}

/// The one encoding of stored JSON: compact, with fields in the order of their declaration.
pub fn encode(value: &impl serde::Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("stored types have only text keys, so they always serialise")
}
