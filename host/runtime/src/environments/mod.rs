//! A project's environments and snapshots: making, listing, comparing, moving and deleting them.

mod contents;
mod diff;
mod files;
mod image;
mod legacy;
mod making;
mod scrutiny;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use stagehost_process::names::did_you_mean;
use stagehost_store::{Sqlite, Store};

pub use diff::Change;
pub(crate) use files::Slot;
pub use files::Sort;
pub use making::Start;

use crate::conditions::Conditions;
use crate::host::{DEFAULT_ENVIRONMENT, make_state_folder};
use crate::{BuiltIn, Error, Host, Result, services};

pub struct Environments {
    root: PathBuf,
    built_ins: &'static [BuiltIn],
    reactor: tokio::runtime::Handle,
}

#[derive(Debug, Serialize)]
pub struct EnvironmentInfo {
    pub name: String,
    #[serde(rename = "kind")]
    pub sort: Sort,
    pub services: Vec<String>,
    /// The `url` and the `secret` of each service that is live.
    pub live: BTreeMap<String, Value>,
    /// Of its latest entry.
    pub seq: u64,
    #[serde(flatten)]
    pub conditions: Conditions,
}

/// A store that is not deleted while this is held.
struct Opened {
    store: Arc<dyn Store>,
    name: String,
    _hold: File,
}

impl Environments {
    pub fn of(root: &Path, built_ins: &'static [BuiltIn], reactor: tokio::runtime::Handle) -> Result<Self> {
        Ok(Self { root: make_state_folder(root)?, built_ins, reactor })
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        match self.find(name)? {
            unmade if !unmade.path.exists() => Ok(()),
            slot => slot.delete(),
        }
    }

    pub fn list(&self) -> Result<Vec<EnvironmentInfo>> {
        self.open(DEFAULT_ENVIRONMENT)?;
        // Another process may delete one meanwhile.
        let unless_gone = |slot: &Slot| Some(self.describe(&slot.name)).filter(|it| it.is_ok() || slot.path.exists());
        self.slots().iter().filter_map(unless_gone).collect()
    }

    pub fn describe(&self, name: &str) -> Result<EnvironmentInfo> {
        let (Slot { name, sort, .. }, opened) = (self.find(name)?, self.open(name)?);
        let view = opened.store.read()?;
        let services = services::stored(&*view)?.unwrap_or_default();
        let live = services.iter().filter_map(|it| Some((it.id.clone(), json!(it.live.as_ref()?)))).collect();
        let services = services.into_iter().map(|service| service.id).collect();
        Ok(EnvironmentInfo { name, sort, services, live, seq: view.head()?, conditions: Conditions::of(&*view)? })
    }

    /// Hands over each change that leads from one to the other.
    pub fn diff(&self, one: &str, other: &str, take: &mut dyn FnMut(Change) -> Result<()>) -> Result<()> {
        let (one, other) = (self.open(one)?, self.open(other)?);
        diff::compare(&self.root, &*one.store.read()?, &*other.store.read()?, take)
    }

    pub fn export(&self, name: &str, out: &mut dyn Write) -> Result<()> {
        image::write(&*self.open(name)?.store.read()?, out)
    }

    fn open(&self, name: &str) -> Result<Opened> {
        let slot = self.find(name)?;
        let _hold = slot.hold()?;
        // It exists unasked, with what the settings give it.
        let store = match slot.name == DEFAULT_ENVIRONMENT {
            true => Host::open(&self.root, name, self.built_ins, self.reactor.clone())?.environment().store.clone(),
            // Found again, since it may have been deleted before the hold was taken.
            false => Arc::new(Sqlite::open(&self.find(name)?.path)?),
        };
        Ok(Opened { store, name: slot.name, _hold })
    }

    fn find(&self, name: &str) -> Result<Slot> {
        let [environment, snapshot] = [Sort::Environment, Sort::Snapshot].map(|sort| Slot::new(&self.root, sort, name));
        match (environment?, snapshot?) {
            (environment, _) if environment.path.exists() || environment.name == DEFAULT_ENVIRONMENT => Ok(environment),
            (_, snapshot) if snapshot.path.exists() => Ok(snapshot),
            (missing, _) => Err(unknown(&self.root, &missing.name)),
        }
    }

    /// Environments and snapshots share their names, since either can be copied or compared.
    fn vacant(&self, sort: Sort, name: &str) -> Result<Slot> {
        match self.find(name) {
            Ok(slot) if slot.path.exists() || sort == Sort::Snapshot => Err(slot.taken()),
            _ => Slot::new(&self.root, sort, name),
        }
    }

    fn slots(&self) -> Vec<Slot> {
        [Sort::Environment, Sort::Snapshot].into_iter().flat_map(|sort| Slot::all(&self.root, sort)).collect()
    }
}

pub(crate) fn unknown(root: &Path, name: &str) -> Error {
    let (environments, snapshots) = (Slot::all(root, Sort::Environment), Slot::all(root, Sort::Snapshot));
    Error::Setup(if snapshots.iter().any(|slot| slot.name == name) {
        format!("{name} is a snapshot, which never changes. Work on a copy: `stagehost env create NAME --from {name}`.")
    } else {
        let guess = did_you_mean(name, environments.iter().chain(&snapshots).map(|slot| slot.name.as_str()));
        format!("There is no environment \"{name}\".{guess} `stagehost env list` shows those that there are.")
    })
}
