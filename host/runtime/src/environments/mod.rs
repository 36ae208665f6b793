//! A project's environments and snapshots: making, listing, comparing, moving and deleting them.

mod contents;
mod diff;
mod files;
mod image;
mod legacy;

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use stagehost_process::Problem;
use stagehost_process::names::did_you_mean;
use stagehost_store::{Digest, Sqlite, Store, encode};

pub use diff::Change;
pub(crate) use files::Slot;
pub use files::Sort;

use crate::conditions::{Conditions, VirtualClock};
use crate::host::{DEFAULT_ENVIRONMENT, make_state_folder};
use crate::project::{CONNECTORS, STATE, read_bytes};
use crate::services::{self, Service, template};
use crate::{BuiltIn, Error, Host, Result, decode_text};
use files::failure;

const MAX_EXPORT_BYTES: u64 = 128 << 20;

pub struct Environments {
    root: PathBuf,
    built_ins: &'static [BuiltIn],
    reactor: tokio::runtime::Handle,
}

/// What a new environment starts with.
pub enum Start<'a> {
    Empty,
    /// A built-in id or a file.
    Template(&'a str),
    /// An environment or a snapshot, as it is or as it was at a `seq`.
    Copy(&'a str, Option<u64>),
}

#[derive(Debug, Serialize)]
pub struct EnvironmentInfo {
    pub name: String,
    #[serde(rename = "kind")]
    pub sort: Sort,
    pub services: Vec<String>,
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

    /// Gives what is worth a warning. With a seed its clock is virtual.
    pub fn create(&self, name: &str, start: &Start<'_>, seed: Option<u64>) -> Result<Vec<Problem>> {
        let (slot, clock) = (self.vacant(Sort::Environment, name)?, seed.map(VirtualClock::new));
        let (services, origin) = match *start {
            Start::Copy(source, at) => return self.copy(source, at, &slot, seed).map(|()| Vec::new()),
            Start::Empty => (Vec::new(), None),
            Start::Template(named) => {
                let services =
                    template::read(Path::new(""), named).map_err(|problem| Error::Setup(problem.to_string()))?;
                (services, Some(named.to_owned()))
            }
        };
        let warnings = self.check_plugins(&services)?;
        let (conditions, seeded) = (Conditions { origin, ..Conditions::default() }, self.seeded(&services));
        let fill = |slot: &Slot, conditions: Conditions| {
            let host = Host::in_memory(&self.root, services, self.built_ins, self.reactor.clone())?;
            keep(&*host.environment().store, slot, conditions)
        };
        let Some(seeded) = seeded.and_then(|seeded| self.cached(&seeded, &conditions)) else {
            return fill(&slot, Conditions { clock, ..conditions }).map(|()| warnings);
        };
        if !seeded.path.exists() {
            // Another process may be making the same one.
            fill(&seeded, conditions.clone())
                .or_else(|error| if seeded.path.exists() { Ok(()) } else { Err(error) })?;
        }
        match clock {
            None => slot.copy_from(&seeded.path)?,
            Some(_) => keep(&Sqlite::open(&seeded.path)?, &slot, Conditions { clock, ..conditions })?,
        }
        Ok(warnings)
    }

    pub fn snapshot(&self, source: &str, name: &str) -> Result<()> {
        self.copy(source, None, &self.vacant(Sort::Snapshot, name)?, None)
    }

    pub fn delete(&self, name: &str) -> Result<()> {
        match self.find(name)? {
            unmade if !unmade.path.exists() => Ok(()),
            slot => slot.delete(),
        }
    }

    pub fn list(&self) -> Result<Vec<EnvironmentInfo>> {
        self.open(DEFAULT_ENVIRONMENT)?;
        self.slots().iter().map(|slot| self.describe(&slot.name)).collect()
    }

    pub fn describe(&self, name: &str) -> Result<EnvironmentInfo> {
        let (Slot { name, sort, .. }, opened) = (self.find(name)?, self.open(name)?);
        let view = opened.store.read()?;
        let services = services::stored(&*view)?.into_iter().flatten().map(|service| service.id).collect();
        Ok(EnvironmentInfo { name, sort, services, seq: view.head()?, conditions: Conditions::of(&*view)? })
    }

    /// Hands over each change that leads from one to the other.
    pub fn diff(&self, one: &str, other: &str, take: &mut dyn FnMut(Change) -> Result<()>) -> Result<()> {
        let (one, other) = (self.open(one)?, self.open(other)?);
        diff::compare(&*one.store.read()?, &*other.store.read()?, take)
    }

    pub fn export(&self, name: &str, out: &mut dyn Write) -> Result<()> {
        image::write(&*self.open(name)?.store.read()?, out)
    }

    /// Gives what is worth a warning.
    pub fn import(&self, name: &str, path: &Path) -> Result<Vec<Problem>> {
        let (slot, file) = (self.vacant(Sort::Environment, name)?, path.display().to_string());
        let conditions = Conditions { is_isolated: true, origin: Some(file.clone()), ..Conditions::default() };
        let mut input = BufReader::new(File::open(path).map_err(|error| failure(path, &error))?);
        let start = input.fill_buf().map_err(|error| failure(path, &error))?;
        let start = String::from_utf8_lossy(&start[..start.len().min(64)]).into_owned();
        if start.contains(image::FORMAT) {
            return slot.build(&file, |sink| image::read(&file, input, sink, conditions)).map(|()| Vec::new());
        }
        if start.starts_with("SQLite format 3") {
            let (events, claims) = stagehost_store::legacy::read(path)?;
            let host = Host::in_memory(&self.root, Vec::new(), self.built_ins, self.reactor.clone())?;
            legacy::adopt(host.environment(), events, &claims)?;
            return keep(&*host.environment().store, &slot, conditions).map(|()| Vec::new());
        }
        let bytes = read_bytes(Path::new(""), &file, MAX_EXPORT_BYTES).map_err(|it| Error::Setup(it.to_string()))?;
        let services = legacy::services_of(&file, &decode_text(&bytes.unwrap_or_default()).unwrap_or_default())?;
        let warnings = self.check_plugins(&services)?;
        let host = Host::in_memory(&self.root, services, self.built_ins, self.reactor.clone())?;
        keep(&*host.environment().store, &slot, conditions).map(|()| warnings)
    }

    fn copy(&self, source: &str, at: Option<u64>, slot: &Slot, seed: Option<u64>) -> Result<()> {
        let source = self.open(source)?;
        let view = source.store.read()?;
        let documents = at.map_or_else(|| Ok(contents::current(&*view)), |seq| contents::at(&*view, seq))?;
        let origin = format!("{}@{}", source.name, at.unwrap_or(view.head()?));
        let of_the_copy = |original: Conditions| {
            // It goes on from the time that its original had, so that nothing in it lies in the future.
            let now = original.clock.map_or_else(crate::real_time, |clock| clock.now);
            let clock = seed.map(|seed| VirtualClock { seed, now, writes: original.clock.map_or(0, |it| it.writes) });
            Conditions {
                is_frozen: false,
                is_isolated: true,
                origin: Some(origin.clone()),
                clock: clock.or(original.clock),
            }
        };
        slot.build(&origin, |sink| contents::copy((&*view, documents), sink, of_the_copy))
    }

    /// The services, unless a dropped-in replica has a say in what their seeds come to.
    fn seeded(&self, services: &[Service]) -> Option<Vec<u8>> {
        (!services.iter().any(|service| self.is_dropped_in(&service.plugin))).then(|| encode(&services))
    }

    /// Where a template is kept once it has been built, for as long as this is the same program.
    fn cached(&self, services: &[u8], conditions: &Conditions) -> Option<Slot> {
        let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
        let key = encode(&(Digest::of(services), conditions, program.len(), program.modified().ok()?));
        let (name, folder) = (Digest::of(&key).to_string(), self.root.join(STATE).join("templates"));
        Some(Slot { path: folder.join(format!("{name}.db")), name, sort: Sort::Snapshot })
    }

    fn check_plugins(&self, services: &[Service]) -> Result<Vec<Problem>> {
        let replicas = || self.built_ins.iter().filter(|it| it.is_replica).map(|it| it.name);
        let is_missing = |it: &&Service| !replicas().any(|name| name == it.plugin) && !self.is_dropped_in(&it.plugin);
        services.iter().filter(is_missing).map(|service| service.missing(replicas(), true)).collect()
    }

    fn is_dropped_in(&self, plugin: &str) -> bool {
        self.root.join(CONNECTORS).join(format!("{plugin}.wasm")).exists()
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

fn keep(store: &dyn Store, slot: &Slot, conditions: Conditions) -> Result<()> {
    let (view, origin) = (store.read()?, conditions.origin.clone().unwrap_or_default());
    slot.build(&origin, |sink| contents::copy((&*view, contents::current(&*view)), sink, |_| conditions))
}
