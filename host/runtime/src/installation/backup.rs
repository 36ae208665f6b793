//! Writes every store of an installation to one file, while hosts go on using them.

use std::io::Write;

use stagehost_store::{Database, Key, Sort, View, encode};

use super::archive::{BLOB, DELETION, DOCUMENT, ENTRY, STORE, WRITE, Writer};
use super::{COMPONENTS, Installation};
use crate::Result;
use crate::environments::current_state;
use crate::state::history;

impl Installation {
    /// Each store is in it as it was at one moment. Gives their keys.
    pub fn back_up(&self, out: &mut dyn Write) -> Result<Vec<Key>> {
        let (mut archive, mut written) = (Writer::start(out)?, Vec::new());
        let mut keys = stores(&*self.database)?;
        // What others refer to comes after them, so that nothing that they need is too new to be in it.
        keys.sort_by_key(|key| (key.sort == Sort::Internal, key.sort == Sort::Internal && key.name == COMPONENTS));
        for key in keys {
            let Some(store) = self.database.open(&key)? else { continue };
            let view = match store.read() {
                Err(stagehost_store::Error::Gone(_)) => continue,
                view => view?,
            };
            archive.record(STORE, &encode(&key), &[])?;
            write(&*view, &mut archive)?;
            written.push(key);
        }
        archive.end().map(|()| written)
    }
}

/// All but the templates, which are made again when they are needed.
pub(super) fn stores(database: &dyn Database) -> Result<Vec<Key>> {
    let mut keys = database.list(None)?;
    for tenant in database.tenants()? {
        keys.extend(database.list(Some(&tenant))?);
    }
    keys.retain(|key| key.sort != Sort::Template);
    Ok(keys)
}

fn write(view: &dyn View, archive: &mut Writer<'_>) -> Result<()> {
    for item in history(view, 0) {
        let (entry, writes) = item?;
        writes.iter().try_for_each(|(key, value)| match value {
            Some(value) => archive.record(WRITE, key.as_bytes(), value),
            None => archive.record(DELETION, key.as_bytes(), &[]),
        })?;
        archive.record(ENTRY, &[], &encode(&entry))?;
    }
    for document in current_state(view) {
        document.and_then(|(key, value)| archive.record(DOCUMENT, key.as_bytes(), &value))?;
    }
    for digest in view.digests("", usize::MAX)? {
        archive.record(BLOB, digest.as_str().as_bytes(), &view.known_blob(&digest)?)?;
    }
    Ok(())
}
