//! A tenant's environments and snapshots: making, listing, comparing, moving and deleting them.

pub(crate) mod contents;
mod diff;
mod difference;
mod image;
mod inspection;
mod interval;
mod legacy;
mod making;
mod names;
mod pruning;
mod scrutiny;
mod sink;
mod workshop;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};
use stagehost_store::{Database, Key, Sort, Store};

pub(crate) use contents::current as current_state;
pub use diff::Change;
pub use difference::Difference;
pub use making::Start;
pub(crate) use names::{all as keys_of, open_live};
pub use pruning::Keep;
use workshop::ProjectFolder;
pub(crate) use workshop::Workshop;

use crate::conditions::Conditions;
use crate::host::DEFAULT_ENVIRONMENT;
use crate::project::make_state_folder;
use crate::{BuiltIn, Error, Installation, Result, services};

pub struct Environments {
    database: Arc<dyn Database>,
    built_ins: &'static [BuiltIn],
    tenant: Option<String>,
    workshop: Arc<dyn Workshop>,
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

impl Environments {
    /// Those of the project in `root`.
    pub fn of(installation: &Installation, root: &Path) -> Result<Self> {
        let folder = ProjectFolder { installation: installation.clone(), root: make_state_folder(root)? };
        Ok(Self::with(installation, None, Arc::new(folder)))
    }

    pub(crate) fn with(installation: &Installation, tenant: Option<&str>, workshop: Arc<dyn Workshop>) -> Self {
        let (database, built_ins) = (installation.database.clone(), installation.built_ins);
        Self { database, built_ins, tenant: tenant.map(Into::into), workshop }
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        match self.database.delete(&self.find(name)?) {
            Err(error @ stagehost_store::Error::InUse(_)) => crate::refuse(error.to_string()),
            other => Ok(other?),
        }
    }

    pub fn list(&self) -> Result<Vec<EnvironmentInfo>> {
        self.workshop.deploy_default()?;
        let describe = |key: Key| match self.database.open(&key) {
            Ok(store) => Some(describe(key, &*store?)),
            Err(error) => Some(Err(error.into())),
        };
        // Another process may delete one meanwhile.
        let is_there = |it: &Result<_>| !matches!(it, Err(Error::Store(stagehost_store::Error::Gone(_))));
        names::all(&*self.database, self.tenant.as_deref())?.into_iter().filter_map(describe).filter(is_there).collect()
    }

    pub fn describe(&self, name: &str) -> Result<EnvironmentInfo> {
        self.open(name).and_then(|(key, store)| describe(key, &*store))
    }

    pub fn built_in_templates() -> impl Iterator<Item = &'static str> {
        services::template::BUILT_IN.iter().map(|(id, _)| *id)
    }

    pub fn export(&self, name: &str, out: &mut dyn Write) -> Result<()> {
        image::write(&*self.open(name)?.1.read()?, out)
    }

    fn open(&self, name: &str) -> Result<(Key, Arc<dyn Store>)> {
        let key = self.find(name)?;
        // It exists unasked, with what the settings give it.
        if key.name == DEFAULT_ENVIRONMENT {
            self.workshop.deploy_default()?;
        }
        let store = self.database.open(&key)?.ok_or_else(|| names::unknown(&*self.database, &key))?;
        Ok((key, store))
    }

    fn find(&self, name: &str) -> Result<Key> {
        let key = names::key(self.tenant.as_deref(), Sort::Environment, name)?;
        match self.namesake(&key)? {
            Some(found) => Ok(found),
            None if key.name == DEFAULT_ENVIRONMENT => Ok(key),
            None => Err(names::unknown(&*self.database, &key)),
        }
    }

    fn vacant(&self, sort: Sort, name: &str) -> Result<Key> {
        let key = names::key(self.tenant.as_deref(), sort, name)?;
        match self.namesake(&key)? {
            Some(found) => Err(names::taken(&found)),
            None if sort == Sort::Snapshot && key.name == DEFAULT_ENVIRONMENT => {
                Err(names::taken(&Key { sort: Sort::Environment, ..key }))
            }
            None => self.workshop.admit(&key.name).map(|()| key),
        }
    }

    /// Environments and snapshots share their names, since either can be copied or compared.
    fn namesake(&self, key: &Key) -> Result<Option<Key>> {
        for key in [Sort::Environment, Sort::Snapshot].map(|sort| Key { sort, ..key.clone() }) {
            if self.database.open(&key)?.is_some() {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }
}

fn describe(Key { name, sort, .. }: Key, store: &dyn Store) -> Result<EnvironmentInfo> {
    let view = store.read()?;
    let services = services::stored(&*view)?.unwrap_or_default();
    let live = services.iter().filter_map(|it| Some((it.id.clone(), json!(it.live.as_ref()?)))).collect();
    let services = services.into_iter().map(|service| service.id).collect();
    Ok(EnvironmentInfo { name, sort, services, live, seq: view.head()?, conditions: Conditions::of(&*view)? })
}
