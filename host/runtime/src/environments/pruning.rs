//! Replaces the start of a journal by the state that it came to.

use std::collections::HashSet;

use serde::Serialize;
use serde_json::json;
use stagehost_process::expression::parse_duration;
use stagehost_store::{Digest, Durability, Entry, Origin, View, Writes, decode, encode};

use super::contents::{self, is_starting};
use super::sink::{ENTRY_BYTES, PRUNE};
use super::{Environments, open_live};
use crate::calls::ComponentCall;
use crate::conditions::Conditions;
use crate::state::{history, keys};
use crate::{Error, Result, refuse};

/// Which entries stay.
pub enum Keep<'a> {
    /// Those after this `seq`.
    After(u64),
    Latest(u64),
    /// Those of this long ago and since, by the environment's clock.
    Recent(&'a str),
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pruned {
    /// How many entries have gone.
    pub entries: u64,
    pub blobs: usize,
    /// The last of them.
    pub through: Option<u64>,
    /// The first entry of a call that was outside or in doubt, if that kept more from going.
    pub stopped_by: Option<u64>,
}

/// The blobs that nothing is known to refer to.
struct Orphans(HashSet<Vec<u8>>);

impl Environments {
    /// The state, and the `seq` of each entry that stays, are as they were.
    pub fn prune(&self, name: &str, operator: &str, keep: &Keep<'_>) -> Result<Pruned> {
        let actor = crate::connection::actor_name(operator).map_err(Error::Setup)?;
        let (_, store) = open_live(&*self.database, self.tenant.as_deref(), name)?;
        // What is there never changes, so all but the latest entries can be gone through without the lock.
        let view = store.read()?;
        let (first, head) = (view.first()?, view.head()?);
        let (last, stopped_by) = find_the_cut(&*view, keep)?;
        let Some(Entry { seq: through, at, .. }) = last else { return Ok(Pruned { stopped_by, ..Pruned::default() }) };
        let entries = through - first + 1;
        let parts = in_parts(contents::at(&*view, through)?.collect::<Result<_>>()?, entries);
        let mut orphans = Orphans::all(&*view)?;
        parts.iter().try_for_each(|writes| orphans.spare_for(&*view, &Entry::default(), writes))?;
        orphans.spare_after(&*view, through)?;
        drop(view);

        let mut transaction = store.write()?;
        if (&*transaction as &dyn View).entry(through)?.is_none_or(|entry| is_starting(&entry)) {
            return refuse("Another command has pruned it meanwhile. Try again.");
        }
        orphans.spare_after(&*transaction, head)?;
        transaction.forget(through)?;
        let (arguments, origin) = (json!({ "through": through }), Origin::Operator);
        let model = Entry { at, actor, tool: PRUNE.into(), origin, arguments, ..Entry::default() };
        for (seq, writes) in (through + 1 - parts.len() as u64..).zip(&parts) {
            transaction.record(&Entry { seq, ..model.clone() }, writes)?;
        }
        orphans.0.iter().try_for_each(|hex| transaction.remove_blob(&digest_of(hex)))?;
        transaction.commit(Durability::Synced)?;
        if let Err(error) = store.compact() {
            tracing::warn!("It is pruned, but its file keeps its size: {error}");
        }
        Ok(Pruned { entries, blobs: orphans.0.len(), through: Some(through), stopped_by })
    }
}

/// The last entry that can go, and the call that keeps later ones from going. A call is resumed, resolved and
/// replayed from its entries, so they stay or go together.
fn find_the_cut(view: &dyn View, keep: &Keep<'_>) -> Result<(Option<Entry>, Option<u64>)> {
    let head = view.head()?;
    let (last_seq, first_time) = match *keep {
        Keep::After(seq) if seq > head => {
            return Err(Error::Setup(format!("--through {seq} is no entry: the journal ends at {head}.")));
        }
        Keep::After(seq) => (seq, i64::MAX),
        Keep::Latest(count) => (head.saturating_sub(count), i64::MAX),
        Keep::Recent(duration) => {
            let length = parse_duration(duration).map_err(Error::Setup)?.abs().as_millis() as i64;
            (head, Conditions::of(view)?.clock.map_or_else(crate::real_time, |clock| clock.now) - length)
        }
    };
    let (mut cut, mut candidate, mut outside) = (None, None, Vec::<(String, u64)>::new());
    for item in history(view, 0) {
        let (entry, writes) = item?;
        if !contents::is_a_sequel(&entry) {
            cut = candidate.take().or(cut);
        }
        candidate = None;
        if entry.seq > last_seq || entry.at >= first_time && !is_starting(&entry) {
            break;
        }
        for (key, value) in writes.into_iter().filter(|(key, _)| key.starts_with(keys::CALLS)) {
            let call = value.map(|value| decode::<ComponentCall>(&key, &value)).transpose()?;
            outside.retain(|(other, _)| *other != key);
            outside.extend(call.and_then(|call| call.entries.into_iter().find(|seq| *seq > 0)).map(|seq| (key, seq)));
        }
        candidate = Some(entry).filter(|entry| outside.is_empty() && !is_starting(entry));
    }
    Ok((candidate.or(cut), outside.iter().map(|(_, seq)| *seq).min()))
}

/// At least one part, and at most `most`.
fn in_parts(documents: Vec<(String, Vec<u8>)>, most: u64) -> Vec<Writes> {
    let total: usize = documents.iter().map(|(key, value)| key.len() + value.len()).sum();
    let (size, mut parts, mut bytes) = (ENTRY_BYTES.max(total / most as usize + 1), Vec::new(), 0);
    let mut part = Writes::new();
    for (key, value) in documents {
        if bytes >= size {
            parts.push(std::mem::take(&mut part));
            bytes = 0;
        }
        bytes += key.len() + value.len();
        part.insert(key, Some(value));
    }
    parts.push(part);
    parts
}

impl Orphans {
    fn all(view: &dyn View) -> Result<Self> {
        Ok(Self(view.digests("", usize::MAX)?.iter().map(|digest| digest.as_str().into()).collect()))
    }

    fn spare_after(&mut self, view: &dyn View, seq: u64) -> Result<()> {
        history(view, seq).try_for_each(|item| item.and_then(|(entry, writes)| self.spare_for(view, &entry, &writes)))
    }

    fn spare_for(&mut self, view: &dyn View, entry: &Entry, writes: &Writes) -> Result<()> {
        self.spare_named_in(view, &encode(entry))?;
        writes.values().flatten().try_for_each(|value| self.spare_named_in(view, value))
    }

    /// Whatever looks like a blob's digest counts as a reference, so no kind of reference can be overlooked.
    fn spare_named_in(&mut self, view: &dyn View, bytes: &[u8]) -> Result<()> {
        let mut named_in = |bytes: &[u8]| -> Vec<Digest> {
            let words = bytes.split(|byte| !byte.is_ascii_hexdigit());
            words.filter(|word| word.len() == 64 && self.0.remove(*word)).map(digest_of).collect()
        };
        let mut unread = named_in(bytes);
        while let Some(digest) = unread.pop() {
            unread.extend(named_in(&view.blob(&digest)?.unwrap_or_default()));
        }
        Ok(())
    }
}

fn digest_of(hexadecimal: &[u8]) -> Digest {
    String::from_utf8_lossy(hexadecimal).into_owned().into()
}
