//! Writes the starting state of an environment or a snapshot.

use serde_json::json;
use stagehost_store::{Database, Digest, Durability, Entry, Key, Origin, Transaction, Writes};

use crate::Result;
use crate::environment::HOST;
use crate::state::keys;

/// The tool of the entries that hold a starting state.
pub(super) const CREATE: &str = "env-create";
/// The same, in place of entries that have been pruned.
pub(super) const PRUNE: &str = "env-prune";
/// How much of a starting state one entry carries.
pub(super) const ENTRY_BYTES: usize = 4 << 20;

pub(super) struct Sink<'a> {
    transaction: Box<dyn Transaction + 'a>,
    origin: &'a str,
    pending: Writes,
    bytes: usize,
    has_work: bool,
}

/// Makes the store of `key`, whole or not at all.
pub(super) fn build(
    database: &dyn Database,
    key: &Key,
    origin: &str,
    fill: impl FnOnce(&mut Sink<'_>) -> Result<()>,
) -> Result<()> {
    let unfinished = database.create(key)?;
    let due = {
        let transaction = unfinished.store().write()?;
        let mut sink = Sink { transaction, origin, pending: Writes::new(), bytes: 0, has_work: false };
        fill(&mut sink)?;
        if !sink.pending.is_empty() {
            sink.flush()?;
        }
        sink.transaction.commit(Durability::Lazy)?;
        sink.has_work.then(crate::real_time)
    };
    unfinished.finish(due).map_err(|error| super::names::if_taken(key, error))
}

impl Sink<'_> {
    pub(super) fn put(&mut self, key: String, value: Vec<u8>) -> Result<()> {
        self.has_work |= key.starts_with(keys::WORK);
        self.bytes += key.len() + value.len();
        self.pending.insert(key, Some(value));
        if self.bytes >= ENTRY_BYTES { self.flush() } else { Ok(()) }
    }

    pub(super) fn put_blob(&mut self, content: &[u8]) -> Result<()> {
        Ok(self.transaction.put_blob(&Digest::of(content), content)?)
    }

    fn flush(&mut self) -> Result<()> {
        let entry = Entry {
            seq: self.transaction.head()? + 1,
            at: crate::real_time(),
            actor: HOST.into(),
            tool: CREATE.into(),
            origin: Origin::Operator,
            arguments: json!({ "from": self.origin }),
            ..Entry::default()
        };
        self.bytes = 0;
        Ok(self.transaction.append(&entry, &std::mem::take(&mut self.pending))?)
    }
}
