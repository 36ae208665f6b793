//! Deployments, processes and components by digest, each loaded once for all the environments that use it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use stagehost_process::{Problem, Process, Prompt, Severity, load_folder};
use stagehost_sandbox::{Component, Listing, Sandbox};
use stagehost_store::{Digest, Durability, Store, View, decode, encode};

use super::Deployment;
use super::components::usable;
use crate::project::Source;
use crate::{BuiltIn, Result};

/// How many versions of processes stay loaded that no deployment uses.
const IDLE_SKILLS: usize = 64;

pub(crate) struct Library {
    pub sandbox: Arc<Sandbox>,
    built_ins: Vec<(&'static BuiltIn, Arc<Component>)>,
    deployments: Mutex<HashMap<Digest, Weak<Deployment>>>,
    skills: Mutex<HashMap<Digest, Arc<Skill>>>,
    components: Mutex<HashMap<Digest, Weak<Component>>>,
    /// Holds dropped-in components, which are too large to keep in each environment.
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
        let built_ins = built_ins.iter().map(|built_in| (built_in, Component::new(built_in.wasm.into()))).collect();
        Self {
            sandbox,
            built_ins,
            deployments: Mutex::default(),
            skills: Mutex::default(),
            components: Mutex::default(),
            store,
        }
    }

    pub(crate) fn built_ins(&self) -> &[(&'static BuiltIn, Arc<Component>)] {
        &self.built_ins
    }

    pub(crate) fn deployment(&self, digest: Digest, view: &dyn View) -> Result<Arc<Deployment>> {
        if let Some(deployment) = self.deployments.lock().get(&digest).and_then(Weak::upgrade) {
            return Ok(deployment);
        }
        let loaded = Arc::new(Deployment::load(digest.clone(), view, self)?);
        let mut deployments = self.deployments.lock();
        deployments.retain(|_, deployment| deployment.strong_count() > 0);
        deployments.insert(digest, Arc::downgrade(&loaded));
        Ok(loaded)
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
        if skills.values().filter(|skill| Arc::strong_count(skill) == 1).count() >= IDLE_SKILLS {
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
    /// One that has been deployed before is loaded by its first call, so that a command need not load them all.
    pub(crate) fn add_component(
        &self,
        wasm: Vec<u8>,
        is_new: impl Fn(&Digest) -> bool,
    ) -> Result<Result<(Arc<Component>, Listing), String>> {
        let fresh = Component::new(wasm.clone().into());
        let known = self.known(&fresh.digest);
        let component = known.clone().unwrap_or(fresh);
        let prepared = if is_new(&component.digest) { self.sandbox.prepare(&component) } else { Ok(()) };
        let listing = match prepared.and_then(|()| self.inspect(&component)) {
            Ok(listing) => listing,
            Err(why) => return Ok(Err(why)),
        };
        if known.is_none() || self.built_ins.iter().any(|(_, code)| code.digest == component.digest) {
            self.keep(&component.digest, &wasm)?;
            self.remember(&component);
        }
        Ok(Ok((component, listing)))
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
        Ok(wasm.map(|wasm| Component::new(wasm.into())).inspect(|component| self.remember(component)))
    }

    fn keep(&self, digest: &Digest, wasm: &[u8]) -> Result<()> {
        let mut transaction = self.store.write()?;
        transaction.put_blob(digest, wasm)?;
        Ok(transaction.commit(Durability::Synced)?)
    }

    fn remember(&self, component: &Arc<Component>) {
        let mut components = self.components.lock();
        components.retain(|_, component| component.strong_count() > 0);
        components.insert(component.digest.clone(), Arc::downgrade(component));
    }

    fn known(&self, digest: &Digest) -> Option<Arc<Component>> {
        let built_in = self.built_ins.iter().map(|(_, code)| code).find(|code| code.digest == *digest);
        built_in.cloned().or_else(|| self.components.lock().get(digest)?.upgrade())
    }
}
