use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use stagehost_sandbox::CACHE_FOLDER;
use stagehost_store::{Digest, Durability, Entry, Lease, Origin, Status, Transaction, View, Writes, encode};

use super::keys;
use crate::conditions::Conditions;
use crate::deployment::Draft;
use crate::work::Work;
use crate::{Environment, Result};

/// One journal entry in the making, with the write lock held. Dropping it changes nothing.
pub(crate) struct Commit<'a> {
    pub environment: &'a Arc<Environment>,
    pub entry: Entry,
    pub conditions: Conditions,
    /// Not seen by `view`.
    pub writes: Writes,
    /// Overrides the rule that an entry is synced if, and only if, it writes.
    pub durability: Option<Durability>,
    /// The end of the completion that this commit's job belonged to, journaled right after it.
    pub sequel: Option<Entry>,
    pub(super) now_due: Vec<Work>,
    transaction: Box<dyn Transaction + 'a>,
}

impl<'a> Commit<'a> {
    pub(crate) fn begin(environment: &'a Arc<Environment>, actor: &str, tool: &str, origin: Origin) -> Result<Self> {
        // An operator's act may take long, and may run components, which read the store for themselves.
        let store = &environment.store;
        let transaction = if origin == Origin::Operator { store.write() } else { store.write_in_company() }?;
        let head = transaction.head()?;
        environment.observe(head);
        let conditions = environment.conditions(&*transaction)?;
        let entry = Entry {
            seq: head + 1,
            at: environment.now(),
            actor: actor.into(),
            tool: tool.into(),
            origin,
            ..Entry::default()
        };
        Ok(Self {
            environment,
            entry,
            conditions,
            writes: Writes::new(),
            durability: None,
            sequel: None,
            now_due: Vec::new(),
            transaction,
        })
    }

    /// The state as it was before this commit.
    pub(crate) fn view(&self) -> &dyn View {
        &*self.transaction
    }

    pub(crate) fn now(&self) -> i64 {
        self.entry.at
    }

    pub(crate) fn put(&mut self, key: String, value: &impl Serialize) {
        self.writes.insert(key, Some(encode(value)));
    }

    pub(crate) fn delete(&mut self, key: String) {
        self.writes.insert(key, None);
    }

    pub(crate) fn save_conditions(&mut self) {
        self.writes.insert(keys::CONDITIONS.to_owned(), Some(encode(&self.conditions)));
    }

    /// Whether it changes anything but a cache, or how far a reader has got.
    pub(crate) fn is_a_write(&self) -> bool {
        self.writes.keys().any(|key| !key.starts_with(CACHE_FOLDER)) && self.durability != Some(Durability::Lazy)
    }

    pub(crate) fn keep_blobs(&mut self, blobs: impl IntoIterator<Item = (Digest, Vec<u8>)>) -> Result<()> {
        Ok(blobs.into_iter().try_for_each(|(digest, content)| self.transaction.put_blob(&digest, &content))?)
    }

    /// Stores a deployment and makes it the active one.
    pub(crate) fn deploy(&mut self, draft: &Draft) -> Result<()> {
        let manifest = encode(&draft.manifest);
        self.put(keys::DEPLOYMENT.to_owned(), &Digest::of(&manifest));
        self.keep_blobs(draft.sources.iter().map(encode).chain([manifest]).map(|blob| (Digest::of(&blob), blob)))
    }

    pub(crate) fn set_lease(&mut self, work: &str, lease: Option<&Lease>) -> Result<()> {
        Ok(self.transaction.set_lease(work, lease)?)
    }

    /// Forgets what was to be written, so that a refusal is journaled alone.
    pub(crate) fn discard(&mut self) {
        self.writes.clear();
        self.entry.events.clear();
        self.now_due.clear();
    }

    pub(crate) fn finish(self, status: Status, result: Value) -> Result<()> {
        self.answer(status, result).map(drop)
    }

    /// Finishes it, and gives the result back, which may be too large to copy for nothing.
    pub(crate) fn answer(mut self, status: Status, result: Value) -> Result<Value> {
        if let Some(time) = self.environment.shared.scheduler.wake_time(self.environment, &self.writes) {
            self.transaction.wake_by(time)?;
        }
        // A read that has been outside ends by deleting the record of that, and is still a read.
        let is_tidying = |(key, value): (&String, &Option<_>)| {
            value.is_none() && (key.starts_with(keys::CALLS) || key.starts_with(keys::WORK))
        };
        let counts = self.is_a_write() && self.entry.origin != Origin::Operator && !self.writes.iter().all(is_tidying);
        if let Some(clock) = self.conditions.clock.as_mut().filter(|_| counts) {
            clock.writes += 1;
            self.save_conditions();
        }
        let Self { environment, mut entry, writes, durability, sequel, now_due, mut transaction, .. } = self;
        (entry.status, entry.result) = (status, result);
        transaction.append(&entry, &writes)?;
        let mut head = entry.seq;
        if let Some(sequel) = sequel {
            head += 1;
            transaction.append(&Entry { seq: head, at: entry.at, ..sequel }, &Writes::new())?;
        }
        environment.expect(head);
        let by_rule = if writes.is_empty() { Durability::Lazy } else { Durability::Synced };
        transaction.commit(durability.unwrap_or(by_rule)).inspect_err(|_| environment.expect(0))?;
        crate::observation::committed(environment, &entry);
        writes.keys().filter_map(|key| key.strip_prefix(keys::RUNS)).for_each(|run| environment.waiters.wake(run));
        now_due.into_iter().for_each(|work| environment.shared.scheduler.offer(environment, work));
        Ok(entry.result)
    }
}
