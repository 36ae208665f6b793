//! The end of a call: what it leaves to be committed, and whether that still holds.

use std::collections::BTreeMap;
use std::time::Duration;

use stagehost_store::{Digest, Effect, View, Writes};

use super::documents::Reads;
use super::{CACHE_FOLDER, Effects, Held, World};

/// What a finished call leaves to be committed.
pub struct Aftermath {
    pub effects: Vec<Effect>,
    pub blobs: Vec<(Digest, Vec<u8>)>,
    /// Whether a request that must not be repeated has left the machine.
    pub has_written_outside: bool,
    /// Whether it has depended on what its effects do not hold: real time, `wasi:filesystem`, an exposed secret
    /// or the operator's policy.
    pub is_opaque: bool,
    /// How long a server has asked to be left alone.
    pub retry_after: Duration,
    has_reached_outside: bool,
    held: Held,
    reads: Reads,
}

impl Effects {
    pub fn finish(mut self: Box<Self>) -> Aftermath {
        let has_reached_outside = self.requests > 0;
        if has_reached_outside {
            self.journal_reads();
            // Its reads are not checked when it commits, so what it would cache may be stale.
            self.held.documents.retain(|key, _| !key.starts_with(CACHE_FOLDER));
            self.held.growth.retain(|key, _| !key.starts_with(CACHE_FOLDER));
        }
        if self.recorded.is_some() {
            self.held.files.clear();
        }
        let Self { effects, blobs, has_written_outside, is_opaque, retry_after, held, reads, .. } = *self;
        Aftermath { effects, blobs, has_written_outside, is_opaque, retry_after, has_reached_outside, held, reads }
    }
}

impl Aftermath {
    pub fn writes_anything(&self) -> bool {
        !self.held.documents.is_empty() || !self.held.files.is_empty()
    }

    /// Each component whose documents the call writes, with the code that it ran.
    pub fn writers(&self) -> &BTreeMap<String, Digest> {
        &self.held.writers
    }

    /// Drops the call's writes, as when it has failed.
    pub fn discard_writes(&mut self) {
        self.held = Held::default();
    }

    /// Whether the store still holds what the call read. One that reached outside cannot be run again, and
    /// has journaled its reads instead.
    pub fn is_current(&self, view: &dyn View) -> stagehost_store::Result<bool> {
        Ok(self.has_reached_outside || self.reads.still_hold(view)?)
    }

    pub fn can_run_again(&self) -> bool {
        !self.has_reached_outside
    }

    /// Readies the call's file writes. `None` if a file has changed since the call read it.
    pub fn stage<'a>(&self, world: &'a World) -> std::io::Result<Option<crate::Staged<'a>>> {
        world.folder.stage(&*world.store, self.held.files.values().cloned().collect())
    }

    /// The call's writes to the store, or why they do not fit.
    pub fn writes(&self, view: &dyn View) -> stagehost_store::Result<Result<Writes, String>> {
        let mut writes = self.held.documents.clone();
        for (key, &(growth, limit)) in self.held.growth.iter().filter(|(_, (growth, _))| *growth != 0) {
            let component = key.split_once('/').unwrap_or_default().1;
            let used = view.json::<u64>(key)?.unwrap_or(0).saturating_add_signed(growth);
            if growth > 0 && used > limit {
                let limit = crate::grants::Size(limit);
                return Ok(Err(format!(
                    "{component} would store more than {limit}. Raise `storage` under [limits] in its grants."
                )));
            }
            writes.insert(key.clone(), Some(stagehost_store::encode(&used)));
        }
        Ok(Ok(writes))
    }
}
