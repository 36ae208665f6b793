//! All the stores of an installation.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Sqlite, Store, Transaction, View};

pub const LONGEST_NAME: usize = 63;
/// After this long, an unfinished store is one that a kill has left.
pub(crate) const STALE: Duration = Duration::from_secs(24 * 60 * 60);

/// May be shared by threads, and what it stores by processes.
///
/// A store that it hands out holds no file and no connection while it is idle. Once it has been deleted it gives
/// [`Error::Gone`], even if another has been made under its key.
pub trait Database: Send + Sync {
    fn open(&self, key: &Key) -> Result<Option<Arc<dyn Store>>>;

    /// Makes it empty if there is none.
    fn open_or_make(&self, key: &Key) -> Result<Arc<dyn Store>>;

    /// Starts a store that nobody sees until it is finished.
    fn create(&self, key: &Key) -> Result<Box<dyn Unfinished + '_>>;

    /// Makes `to` whole, or not at all, as a copy of a store that is never written and has no work.
    fn copy(&self, from: &Key, to: &Key) -> Result<()>;

    /// It is no error if there is none.
    fn delete(&self, key: &Key) -> Result<()>;

    /// Deletes the templates that were made before `time`.
    fn sweep_templates(&self, time: SystemTime) -> Result<()>;

    /// In order.
    fn list(&self, tenant: Option<&str>) -> Result<Vec<Key>>;

    /// Those that have a store, in order.
    fn tenants(&self) -> Result<Vec<String>>;

    /// About how many bytes it takes, or 0 if there is none. It may take as long as reading the store.
    fn size(&self, key: &Key) -> Result<u64>;

    /// The environments that may have work due by `time`, and from when, earliest first.
    fn due(&self, time: i64) -> Result<Vec<(Key, i64)>>;

    /// Has `hear` told of other processes' commits from now on, and says whether this database can do that.
    /// A hint may be lost. `hear` must not block.
    fn listen(&self, _hear: Box<dyn Fn(Hint) + Send + Sync>) -> bool {
        false
    }
}

/// Dropping it leaves nothing behind.
pub trait Unfinished {
    fn store(&self) -> &dyn Store;

    /// Gives [`Error::Taken`] if its key is in use by now. `due` is when it first has work.
    fn finish(self: Box<Self>, due: Option<i64>) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Hint {
    Changed(Key),
    WorkIsDue,
}

/// Its tenant and its name are [plain](plain_name).
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    /// Local use has one tenant, which has no name.
    pub tenant: Option<String>,
    pub sort: Sort,
    pub name: String,
}

/// The numbers are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Sort {
    Environment = 0,
    Snapshot = 1,
    /// A seeded template, kept to be copied. It can always be made again.
    Template = 2,
    /// The installation's own.
    Internal = 3,
}

impl Sort {
    pub const ALL: [Self; 4] = [Self::Environment, Self::Snapshot, Self::Template, Self::Internal];
}

impl Key {
    pub fn new(tenant: Option<&str>, sort: Sort, name: &str) -> Self {
        Self { tenant: tenant.map(Into::into), sort, name: name.into() }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let odd = self.tenant.iter().chain([&self.name]).find(|name| plain_name(name).as_ref() != Some(name));
        odd.map_or(Ok(()), |name| Err(Error::Name(name.clone())))
    }
}

impl fmt::Display for Key {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.tenant.iter().try_for_each(|tenant| write!(out, "{tenant}/"))?;
        out.write_str(&self.name)
    }
}

/// What was typed, in lower case, if it is letters, digits, `_`, `-` and dots with a letter or a digit first.
pub fn plain_name(typed: &str) -> Option<String> {
    let name = typed.trim().to_lowercase();
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-.".contains(letter);
    (name.len() <= LONGEST_NAME
        && name.starts_with(|it: char| it.is_ascii_alphanumeric())
        && name.chars().all(is_plain))
    .then_some(name)
}

/// A store that reads as empty, and is not made, until it is first written. It is never deleted.
pub struct OnDemand {
    database: Arc<dyn Database>,
    key: Key,
    made: OnceLock<Arc<dyn Store>>,
    empty: OnceLock<Sqlite>,
}

impl OnDemand {
    pub fn new(database: Arc<dyn Database>, key: Key) -> Self {
        Self { database, key, made: OnceLock::new(), empty: OnceLock::new() }
    }
}

impl Store for OnDemand {
    fn read(&self) -> Result<Box<dyn View + '_>> {
        if let Some(store) = self.made.get() {
            return store.read();
        }
        match (self.database.open(&self.key)?, self.empty.get()) {
            (Some(store), _) => self.made.get_or_init(|| store).read(),
            (None, Some(empty)) => empty.read(),
            (None, None) => Sqlite::in_memory().and_then(|empty| self.empty.get_or_init(|| empty).read()),
        }
    }

    fn write(&self) -> Result<Box<dyn Transaction + '_>> {
        match self.made.get() {
            Some(store) => store.write(),
            None => self.database.open_or_make(&self.key).and_then(|store| self.made.get_or_init(|| store).write()),
        }
    }

    fn key(&self) -> Option<&Key> {
        Some(&self.key)
    }
}
