//! The control store, which has what all the hosts of an installation share beside environments.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_store::{Durability, Entry, Origin, View, Writes, encode};

use crate::environment::HOST;
use crate::{Installation, Result};

/// How long a host goes without looking whether another has changed anything.
const FRESH_FOR: Duration = Duration::from_millis(100);
const VERSION: u32 = 1;

pub(super) mod keys {
    pub const TENANTS: &str = "tenants/";
    pub const SECRETS: &str = "secrets/";
    /// The ids of deleted tenants whose stores may still be there.
    pub const DELETED: &str = "deleted/";
    /// The ids of those whose stores are gone too.
    pub const SWEPT: &str = "swept/";
    pub const POLICY: &str = "policy";

    pub fn tenant(name: &str) -> String {
        format!("{TENANTS}{name}")
    }

    /// Has the tenant's name.
    pub fn id(id: &str) -> String {
        format!("ids/{id}")
    }

    /// With an empty `rest`, the folder of all that goes when the tenant does.
    pub fn owned(id: &str, rest: &str) -> String {
        format!("owned/{id}/{rest}")
    }

    pub fn secret(id: &str, name: &str) -> String {
        format!("{SECRETS}{id}/{name}")
    }
}

pub(crate) struct Control {
    pub installation: Installation,
    /// The host's own folder.
    pub root: PathBuf,
    head: Mutex<Option<(Instant, u64)>>,
}

/// The form of every document.
#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    content: T,
}

impl Control {
    pub(super) fn new(installation: Installation, root: PathBuf) -> Self {
        Self { installation, root, head: Mutex::default() }
    }

    pub(super) fn view(&self) -> Result<Box<dyn View + '_>> {
        Ok(self.installation.control.read()?)
    }

    /// Rises with every change.
    pub(super) fn head(&self) -> Result<u64> {
        let known = *self.head.lock();
        known.filter(|(seen, _)| seen.elapsed() < FRESH_FOR).map_or_else(|| self.fresh_head(), |(_, head)| Ok(head))
    }

    pub(super) fn fresh_head(&self) -> Result<u64> {
        let head = self.view()?.head()?;
        Ok(self.observe(head))
    }

    /// The entry says what was done. The writes are not journaled, so that what is deleted is gone.
    pub(super) fn change(
        &self,
        tool: &str,
        arguments: Value,
        writes: impl FnOnce(&dyn View) -> Result<Writes>,
    ) -> Result<()> {
        let mut transaction = self.installation.control.write()?;
        let (writes, seq, at) = (writes(&*transaction)?, transaction.head()? + 1, crate::real_time());
        let (actor, tool) = (HOST.into(), tool.into());
        let entry = Entry { seq, at, actor, tool, origin: Origin::Operator, arguments, ..Entry::default() };
        transaction.append(&entry, &Writes::new())?;
        transaction.apply(&writes)?;
        transaction.commit(Durability::Synced)?;
        self.observe(seq);
        Ok(())
    }

    fn observe(&self, head: u64) -> u64 {
        let mut known = self.head.lock();
        let head = known.map_or(head, |(_, known)| known.max(head));
        *known = Some((Instant::now(), head));
        head
    }
}

/// What to write under a key.
pub(super) fn stored(content: &impl Serialize) -> Option<Vec<u8>> {
    Some(encode(&Versioned { version: VERSION, content }))
}

pub(super) fn load<T: DeserializeOwned>(view: &dyn View, key: &str) -> Result<Option<T>> {
    view.get(key)?.map(|bytes| unwrap(key, &bytes)).transpose()
}

pub(super) fn unwrap<T: DeserializeOwned>(key: &str, bytes: &[u8]) -> Result<T> {
    let Versioned::<Value> { version, content } = stagehost_store::decode(key, bytes)?;
    if version > VERSION {
        return Err(stagehost_store::Error::TooNew { place: key.to_owned(), found: version, known: VERSION }.into());
    }
    Ok(serde_json::from_value(content).map_err(|error| stagehost_store::Error::corrupt(key, error))?)
}
