//! How an environment or a snapshot starts: from a template, as a copy, or from a file.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::SystemTime;

use stagehost_process::Problem;
use stagehost_store::Error::Gone;
use stagehost_store::{Digest, Key, Sort, Store, encode};

use super::sink::build;
use super::{Environments, contents, image, legacy, names};
use crate::conditions::{Conditions, EPOCH, VirtualClock};
use crate::deployment::{ComponentEntry, ConnectorOrigin};
use crate::project::CONNECTORS;
use crate::services::{Service, template};
use crate::{Error, Result, decode_text, refuse};

const MAX_EXPORT_BYTES: u64 = 128 << 20;

/// What a new environment starts with.
pub enum Start<'a> {
    Empty,
    /// A built-in id or a file.
    Template(&'a str),
    /// What a template's file would hold.
    Text(&'a str),
    /// An environment or a snapshot, as it is or as it was at a `seq`.
    Copy(&'a str, Option<u64>),
}

impl Environments {
    /// Gives what is worth a warning. With a seed its clock is virtual.
    pub fn create(&self, name: &str, start: &Start<'_>, seed: Option<u64>) -> Result<Vec<Problem>> {
        let (key, clock) = (self.vacant(Sort::Environment, name)?, seed.map(VirtualClock::new));
        let (services, origin) = match *start {
            Start::Copy(source, at) => return self.copy(source, at, &key, seed).map(|()| Vec::new()),
            Start::Empty => (Vec::new(), None),
            // Not kept to be copied, since anyone who can make an environment can send any number of them.
            Start::Text(text) => {
                let services = template::parse("template", text)?;
                // Its sender may have chosen where a secret goes, so it waits to be connected as an import does.
                let is_isolated = services.iter().any(|service| service.live.is_some());
                return self.fill(&key, services, Conditions { clock, is_isolated, ..Conditions::default() });
            }
            Start::Template(named) => (template::read(Path::new(""), named)?, Some(named.to_owned())),
        };
        let conditions = Conditions { origin, ..Conditions::default() };
        let Some((built, installed)) = self.cached(&services, &conditions) else {
            return self.fill(&key, services, Conditions { clock, ..conditions });
        };
        let warnings = self.check_plugins(&services)?;
        if self.database.open(&built)?.is_none() {
            // What an earlier program has built is never used again.
            self.database.sweep_templates(installed.min(SystemTime::now()))?;
            let made = self.fill(&built, services.clone(), conditions.clone());
            // Another process may be making the same one.
            if made.is_err() && self.database.open(&built)?.is_none() {
                return made;
            }
        }
        let conditions = Conditions { clock, ..conditions };
        match self.copy_template(&built, &key, conditions.clone()) {
            // A host with a later program has swept it.
            Err(Error::Store(Gone(_))) => self.fill(&key, services, conditions),
            copied => copied.map(|()| warnings),
        }
    }

    fn copy_template(&self, built: &Key, key: &Key, conditions: Conditions) -> Result<()> {
        if conditions.clock.is_none() {
            return self.database.copy(built, key).map_err(|error| names::if_taken(key, error));
        }
        self.keep(&*self.database.open(built)?.ok_or_else(|| Gone(built.name.clone()))?, key, conditions)
    }

    pub fn snapshot(&self, source: &str, name: &str) -> Result<()> {
        self.copy(source, None, &self.vacant(Sort::Snapshot, name)?, None)
    }

    /// Gives what is worth a warning.
    pub fn import(&self, name: &str, path: &Path) -> Result<Vec<Problem>> {
        let (key, file) = (self.vacant(Sort::Environment, name)?, path.display().to_string());
        let mut input = BufReader::new(File::open(path).map_err(unreadable(&file))?);
        if !input.fill_buf().map_err(unreadable(&file))?.starts_with(b"SQLite format 3") {
            return self.import_from(name, &file, input);
        }
        let (events, claims) = stagehost_store::legacy::read(path)?;
        let (prepared, problems) = self.workshop.prepare(Vec::new())?;
        let warning = legacy::adopt(&file, &prepared, events, &claims)?;
        self.keep(&*prepared.store, &key, imported_from(&file))?;
        Ok(problems.into_iter().chain(warning).collect())
    }

    /// The same for an image or MCPSystem's export, which errors call `file`.
    pub fn import_from(&self, name: &str, file: &str, mut input: impl BufRead) -> Result<Vec<Problem>> {
        let (key, conditions) = (self.vacant(Sort::Environment, name)?, imported_from(file));
        let start = input.fill_buf().map_err(unreadable(file))?;
        if String::from_utf8_lossy(&start[..start.len().min(64)]).contains(image::FORMAT) {
            build(&*self.database, &key, file, |sink| image::read(file, input, sink, conditions))?;
            return Ok(Vec::new());
        }
        let mut bytes = Vec::new();
        if input.take(MAX_EXPORT_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable(file))? as u64 > MAX_EXPORT_BYTES
        {
            let limit = MAX_EXPORT_BYTES >> 20;
            return Err(Error::Setup(format!(
                "{file} is no image, and MCPSystem's export can be at most {limit} MiB."
            )));
        }
        let services = legacy::services_of(file, decode_text(&bytes).as_deref().map_err(|line| *line))?;
        self.fill(&key, services, conditions)
    }

    fn copy(&self, source: &str, at: Option<u64>, key: &Key, seed: Option<u64>) -> Result<()> {
        let (source, store) = self.open(source)?;
        let view = store.read()?;
        let documents = at.map_or_else(|| Ok(contents::current(&*view)), |seq| contents::at(&*view, seq))?;
        let seq = at.unwrap_or(view.head()?);
        let (origin, last_entry) = (format!("{}@{seq}", source.name), view.entry(seq)?.map_or(EPOCH, |it| it.at));
        let of_the_copy = |original: Conditions| {
            // It goes on from its original's time, so nothing in it lies in the future and all such copies are equal.
            let from = original.clock.unwrap_or(VirtualClock { now: last_entry.max(EPOCH), ..VirtualClock::new(0) });
            let clock = seed.map(|seed| VirtualClock { seed, ..from }).or(original.clock);
            Conditions { is_frozen: false, is_isolated: true, origin: Some(origin.clone()), clock, ..original }
        };
        build(&*self.database, key, &origin, |sink| contents::copy((&*view, documents), sink, of_the_copy))
    }

    /// Makes `key` with these services, seeded, and gives what is wrong with their replicas.
    fn fill(&self, key: &Key, services: Vec<Service>, conditions: Conditions) -> Result<Vec<Problem>> {
        let mut warnings = self.check_plugins(&services)?;
        let files: Vec<_> = services.iter().map(|service| format!("{CONNECTORS}/{}.", service.plugin)).collect();
        let (prepared, problems) = self.workshop.prepare(services)?;
        // Every tenant copies a kept template, so no project's own code may have filled it.
        let is_a_projects = |it: &ComponentEntry| it.service.is_some() && it.origin != ConnectorOrigin::BuiltIn;
        if key.sort == Sort::Template && prepared.manifest()?.components.values().any(is_a_projects) {
            return refuse("A replica was dropped into the project meanwhile. Try again.");
        }
        self.keep(&*prepared.store, key, conditions)?;
        warnings.extend(problems.into_iter().filter(|it| files.iter().any(|file| it.file.starts_with(file))));
        Ok(warnings)
    }

    fn keep(&self, store: &dyn Store, key: &Key, conditions: Conditions) -> Result<()> {
        let (view, origin) = (store.read()?, conditions.origin.clone().unwrap_or_default());
        let contents = (&*view, contents::current(&*view));
        build(&*self.database, key, &origin, |sink| contents::copy(contents, sink, |_| conditions))
    }

    /// Where a template is kept once this program has built it, and the program's own time. `None` if a dropped-in
    /// replica has a say in it.
    fn cached(&self, services: &[Service], conditions: &Conditions) -> Option<(Key, SystemTime)> {
        if services.iter().any(|service| self.workshop.has_connector(&service.plugin)) {
            return None;
        }
        let program = std::env::current_exe().and_then(std::fs::metadata).ok()?;
        let installed = program.modified().ok()?;
        let name = Digest::of(&encode(&(services, conditions, program.len(), installed))).to_string();
        Some((Key::new(None, Sort::Template, &name[..48]), installed))
    }

    fn check_plugins(&self, services: &[Service]) -> Result<Vec<Problem>> {
        let replicas = || self.built_ins.iter().filter(|it| it.is_replica).map(|it| it.name);
        let is_missing =
            |it: &&Service| !replicas().any(|name| name == it.plugin) && !self.workshop.has_connector(&it.plugin);
        services.iter().filter(is_missing).map(|service| service.missing(replicas(), true)).collect()
    }
}

fn imported_from(file: &str) -> Conditions {
    Conditions { is_isolated: true, origin: Some(file.into()), ..Conditions::default() }
}

fn unreadable(file: &str) -> impl Fn(std::io::Error) -> Error {
    move |error| Error::Setup(format!("{file}: {error}."))
}
