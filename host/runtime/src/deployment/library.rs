//! Deployments, processes and components by digest, each loaded once for all the environments that use it.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use stagehost_process::{Problem, Process, Prompt, Severity, load_folder};
use stagehost_sandbox::{Component, Listing, Sandbox};
use stagehost_store::{Digest, Durability, Store, View, Writes, decode, encode};

use super::components::usable;
use super::in_use::InUse;
use super::{Deployment, Manifest};
use crate::project::{Source, Wasm};
use crate::{BuiltIn, Result};

/// Versions of processes that no deployment uses are not unloaded while there are fewer than this.
const IDLE_SKILLS: usize = 64;

pub(crate) struct Library {
    pub sandbox: Arc<Sandbox>,
    built_ins: Vec<(&'static BuiltIn, Arc<Component>)>,
    manifests: InUse<Manifest>,
    deployments: InUse<Deployment>,
    skills: Mutex<HashMap<Digest, Arc<Skill>>>,
    components: InUse<Component>,
    /// Holds dropped-in components, which are too large to keep in each environment, and the digest of each file
    /// that they were read from, by its fingerprint.
    store: Arc<dyn Store>,
}

/// One folder of `skills/`, loaded.
pub(crate) struct Skill {
    pub process: Option<Arc<Process>>,
    pub prompts: Vec<Prompt>,
    pub problems: Vec<Problem>,
}

impl Library {
    pub(crate) fn new(sandbox: Arc<Sandbox>, built_ins: &'static [BuiltIn], store: Arc<dyn Store>) -> Self {
        let code = |built_in: &BuiltIn| Component::built_in(built_in.digest.to_owned().into(), built_in.wasm);
        Self {
            sandbox,
            built_ins: built_ins.iter().map(|built_in| (built_in, code(built_in))).collect(),
            manifests: InUse::new(),
            deployments: InUse::new(),
            skills: Mutex::default(),
            components: InUse::new(),
            store,
        }
    }

    pub(crate) fn built_ins(&self) -> &[(&'static BuiltIn, Arc<Component>)] {
        &self.built_ins
    }

    pub(crate) fn built_in(&self, name: &str) -> Option<&(&'static BuiltIn, Arc<Component>)> {
        self.built_ins.iter().find(|(built_in, _)| built_in.name == name)
    }

    pub(crate) fn manifest(&self, digest: &Digest, view: &dyn View) -> Result<Arc<Manifest>> {
        if let Some(manifest) = self.manifests.get(digest) {
            return Ok(manifest);
        }
        Ok(self.manifests.insert(digest, decode("deployment", &view.known_blob(digest)?)?))
    }

    pub(crate) fn deployment(&self, digest: Digest, view: &dyn View) -> Result<Arc<Deployment>> {
        if let Some(deployment) = self.deployments.get(&digest) {
            return Ok(deployment);
        }
        let loaded = Deployment::of(self.manifest(&digest, view)?, digest.clone(), view, self)?;
        Ok(self.deployments.insert(&digest, Arc::new(loaded)))
    }

    pub(crate) fn load(&self, source: &Source) -> (Digest, Arc<Skill>) {
        let digest = Digest::of(&encode(source));
        if let Some(skill) = self.skills.lock().get(&digest) {
            return (digest, skill.clone());
        }
        let loaded = load_folder(&source.name, &source.files);
        let skill = Arc::new(Skill {
            process: loaded.process.map(Arc::new),
            prompts: loaded.prompts,
            problems: loaded.problems,
        });
        let mut skills = self.skills.lock();
        let is_full = skills.len() == skills.capacity();
        if is_full && skills.values().filter(|skill| Arc::strong_count(skill) == 1).count() >= IDLE_SKILLS {
            skills.retain(|_, skill| Arc::strong_count(skill) > 1);
        }
        skills.insert(digest.clone(), skill.clone());
        (digest, skill)
    }

    pub(crate) fn skill(&self, digest: &Digest, view: &dyn View) -> Result<Arc<Skill>> {
        if let Some(skill) = self.skills.lock().get(digest) {
            return Ok(skill.clone());
        }
        Ok(self.load(&decode("process", &view.known_blob(digest)?)?).1)
    }

    pub(crate) fn process(&self, digest: &str, view: &dyn View) -> Result<Arc<Process>> {
        let skill = self.skill(&digest.to_owned().into(), view)?;
        let why = || {
            skill.problems.iter().find(|it| it.severity == Severity::Error).map(ToString::to_string).unwrap_or_default()
        };
        Ok(skill.process.clone().ok_or_else(|| stagehost_store::Error::corrupt(format!("process {digest}"), why()))?)
    }

    /// Compiles a component and stores it, unless it cannot be used: then it gives the reason.
    ///
    /// A file that has been stored before is not read again, and one that has been deployed before is loaded by its
    /// first call, so that a command need not load them all.
    pub(crate) fn add_component(
        &self,
        (file, wasm): (&str, &Wasm),
        is_new: impl Fn(&Digest) -> bool,
    ) -> Result<Result<(Arc<Component>, Listing), Problem>> {
        let key = wasm.fingerprint(file).map(|fingerprint| format!("file/{fingerprint}"));
        let stored = match &key {
            Some(key) => self.store.read()?.json(key)?,
            None => None,
        };
        let (fresh, bytes) = match stored {
            Some(digest) => (Component::stored(digest, self.store.clone()), None),
            None => match wasm.read(file) {
                Ok(bytes) => (Component::new(bytes.clone().into()), Some(bytes)),
                Err(problem) => return Ok(Err(problem)),
            },
        };
        let known = self.known(&fresh.digest);
        let component = known.clone().unwrap_or(fresh);
        let listing = wasm.check_pin(file, &component.digest).and_then(|()| {
            let prepared = if is_new(&component.digest) { self.sandbox.prepare(&component) } else { Ok(()) };
            let unusable = |why| Problem::error(file, 1, why, "Copy the file again, or build it again.");
            prepared.and_then(|()| self.inspect(&component)).map_err(unusable)
        });
        if let Some(bytes) = bytes.filter(|_| listing.is_ok()) {
            if known.is_none() || self.built_ins.iter().any(|(_, code)| code.digest == component.digest) {
                self.keep(&component.digest, &bytes)?;
            }
            // Without it the file is only read again.
            key.into_iter().for_each(|key| drop(self.note(key, &component.digest)));
        }
        Ok(listing.map(|listing| (self.components.insert(&component.digest, component.clone()), listing)))
    }

    pub(crate) fn inspect(&self, component: &Arc<Component>) -> Result<Listing, String> {
        let listing = usable(self.sandbox.list(component)?)?;
        match listing.tools.is_empty() && listing.warnings.is_empty() {
            true => Err("it has no tools, and exports no function that could be one".into()),
            false => Ok(listing),
        }
    }

    pub(crate) fn component(&self, digest: &Digest) -> Result<Option<Arc<Component>>> {
        if let Some(component) = self.known(digest) {
            return Ok(Some(component));
        }
        let wasm = self.store.read()?.blob(digest)?;
        let component = wasm.map(|wasm| Component::new(wasm.into()));
        Ok(component.map(|it| self.components.insert(&it.digest, it.clone())))
    }

    fn keep(&self, digest: &Digest, wasm: &[u8]) -> Result<()> {
        let mut transaction = self.store.write()?;
        transaction.put_blob(digest, wasm)?;
        Ok(transaction.commit(Durability::Synced)?)
    }

    fn note(&self, key: String, digest: &Digest) -> Result<()> {
        let mut transaction = self.store.write()?;
        transaction.apply(&Writes::from([(key, Some(encode(digest)))]))?;
        Ok(transaction.commit(Durability::Lazy)?)
    }

    fn known(&self, digest: &Digest) -> Option<Arc<Component>> {
        let built_in = self.built_ins.iter().map(|(_, code)| code).find(|code| code.digest == *digest);
        built_in.cloned().or_else(|| self.components.get(digest))
    }
}
