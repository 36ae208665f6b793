//! How an environment or a snapshot starts: from a template, as a copy, or from a file.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use stagehost_process::Problem;
use stagehost_store::{Digest, Sqlite, Store, encode};

use super::files::{self, failure};
use super::{Environments, Slot, Sort, contents, image, legacy};
use crate::conditions::{Conditions, EPOCH, VirtualClock};
use crate::project::{CONNECTORS, STATE, read_bytes};
use crate::services::{Service, template};
use crate::{Error, Host, Result, decode_text};

const MAX_EXPORT_BYTES: u64 = 128 << 20;

/// What a new environment starts with.
pub enum Start<'a> {
    Empty,
    /// A built-in id or a file.
    Template(&'a str),
    /// An environment or a snapshot, as it is or as it was at a `seq`.
    Copy(&'a str, Option<u64>),
}

impl Environments {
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
        let conditions = Conditions { origin, ..Conditions::default() };
        let Some((built, installed)) = self.cached(&services, &conditions) else {
            return self.fill(&slot, services, Conditions { clock, ..conditions });
        };
        let warnings = self.check_plugins(&services)?;
        if !built.path.exists() {
            // What an earlier program has built is never used again.
            files::sweep(built.path.parent().unwrap_or(&built.path), installed.min(SystemTime::now()));
            // Another process may be making the same one.
            let made = self.fill(&built, services, conditions.clone());
            made.map(drop).or_else(|error| if built.path.exists() { Ok(()) } else { Err(error) })?;
        }
        match clock {
            None => slot.copy_from(&built.path)?,
            Some(_) => keep(&Sqlite::open(&built.path)?, &slot, Conditions { clock, ..conditions })?,
        }
        Ok(warnings)
    }

    pub fn snapshot(&self, source: &str, name: &str) -> Result<()> {
        self.copy(source, None, &self.vacant(Sort::Snapshot, name)?, None)
    }

    /// Gives what is worth a warning.
    pub fn import(&self, name: &str, path: &Path) -> Result<Vec<Problem>> {
        let (slot, file) = (self.vacant(Sort::Environment, name)?, path.display().to_string());
        let conditions = Conditions { is_isolated: true, origin: Some(file.clone()), ..Conditions::default() };
        let mut input = BufReader::new(File::open(path).map_err(|error| failure(path, &error))?);
        let start = input.fill_buf().map_err(|error| failure(path, &error))?;
        let start = String::from_utf8_lossy(&start[..start.len().min(64)]).into_owned();
        if start.starts_with("SQLite format 3") {
            let (events, claims) = stagehost_store::legacy::read(path)?;
            let host = self.workshop(Vec::new())?;
            let warning = legacy::adopt(&file, host.environment(), events, &claims)?;
            keep(&*host.environment().store, &slot, conditions)?;
            return Ok(host.problems().into_iter().chain(warning).collect());
        }
        if start.contains(image::FORMAT) {
            return slot.build(&file, |sink| image::read(&file, input, sink, conditions)).map(|()| Vec::new());
        }
        let bytes = read_bytes(Path::new(""), &file, MAX_EXPORT_BYTES).map_err(|it| Error::Setup(it.to_string()))?;
        let text = decode_text(&bytes.unwrap_or_default());
        let services = legacy::services_of(&file, text.as_deref().map_err(|line| *line))?;
        self.fill(&slot, services, conditions)
    }

    fn copy(&self, source: &str, at: Option<u64>, slot: &Slot, seed: Option<u64>) -> Result<()> {
        let source = self.open(source)?;
        let view = source.store.read()?;
        let documents = at.map_or_else(|| Ok(contents::current(&*view)), |seq| contents::at(&*view, seq))?;
        let seq = at.unwrap_or(view.head()?);
        let (origin, last_entry) = (format!("{}@{seq}", source.name), view.entry(seq)?.map_or(EPOCH, |it| it.at));
        let of_the_copy = |original: Conditions| {
            // It goes on from its original's time, so nothing in it lies in the future and all such copies are equal.
            let from = original.clock.unwrap_or(VirtualClock { now: last_entry.max(EPOCH), ..VirtualClock::new(0) });
            let clock = seed.map(|seed| VirtualClock { seed, ..from }).or(original.clock);
            Conditions { is_frozen: false, is_isolated: true, origin: Some(origin.clone()), clock, ..original }
        };
        slot.build(&origin, |sink| contents::copy((&*view, documents), sink, of_the_copy))
    }

    /// Makes `slot` with these services, seeded, and gives what is wrong with their replicas.
    fn fill(&self, slot: &Slot, services: Vec<Service>, conditions: Conditions) -> Result<Vec<Problem>> {
        let mut warnings = self.check_plugins(&services)?;
        let files: Vec<_> = services.iter().map(|service| format!("{CONNECTORS}/{}.", service.plugin)).collect();
        let host = self.workshop(services)?;
        keep(&*host.environment().store, slot, conditions)?;
        warnings.extend(host.problems().into_iter().filter(|it| files.iter().any(|file| it.file.starts_with(file))));
        Ok(warnings)
    }

    fn workshop(&self, services: Vec<Service>) -> Result<Arc<Host>> {
        Host::in_memory(&self.root, services, self.built_ins, self.reactor.clone())
    }

    /// Where a template is kept once this program has built it, and the program's own time. `None` if a dropped-in
    /// replica has a say in it.
    fn cached(&self, services: &[Service], conditions: &Conditions) -> Option<(Slot, SystemTime)> {
        if services.iter().any(|service| self.is_dropped_in(&service.plugin)) {
            return None;
        }
        let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
        let installed = program.modified().ok()?;
        let name = Digest::of(&encode(&(services, conditions, program.len(), installed))).to_string();
        let path = self.root.join(STATE).join("templates").join(format!("{name}.db"));
        Some((Slot { path, name, sort: Sort::Snapshot }, installed))
    }

    fn check_plugins(&self, services: &[Service]) -> Result<Vec<Problem>> {
        let replicas = || self.built_ins.iter().filter(|it| it.is_replica).map(|it| it.name);
        let is_missing = |it: &&Service| !replicas().any(|name| name == it.plugin) && !self.is_dropped_in(&it.plugin);
        services.iter().filter(is_missing).map(|service| service.missing(replicas(), true)).collect()
    }

    fn is_dropped_in(&self, plugin: &str) -> bool {
        self.root.join(CONNECTORS).join(format!("{plugin}.wasm")).exists()
    }
}

fn keep(store: &dyn Store, slot: &Slot, conditions: Conditions) -> Result<()> {
    let (view, origin) = (store.read()?, conditions.origin.clone().unwrap_or_default());
    slot.build(&origin, |sink| contents::copy((&*view, contents::current(&*view)), sink, |_| conditions))
}
