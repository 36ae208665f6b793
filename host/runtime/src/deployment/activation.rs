//! Makes a draft the active deployment, in one commit with the migrations and the seeds that it calls for.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::json;
use stagehost_process::Problem;
use stagehost_sandbox::Aftermath;
use stagehost_store::{Digest, Origin, Status, View, encode};

use super::manifest::ComponentEntry;
use super::stores::Readied;
use super::{ConnectorOrigin, Deployment, Draft, Manifest};
use crate::conditions::Conditions;
use crate::environment::HOST;
use crate::project::CONNECTORS;
use crate::services::{self, Service};
use crate::state::{Commit, keys};
use crate::{Environment, Error, Result};

/// What activating a draft comes to, worked out before anything is written.
struct Plan {
    basis: Basis,
    /// The draft's, less the code whose store cannot be readied.
    manifest: Manifest,
    problems: Vec<Problem>,
    services: Vec<Service>,
    stores: BTreeMap<String, Readied>,
}

/// All that a plan depends on, beside what its components have read.
#[derive(PartialEq)]
struct Basis {
    active: Option<Digest>,
    services: Option<Vec<Service>>,
    is_frozen: bool,
}

impl Environment {
    /// Does nothing if `draft` is active already. `services` count only if the environment has none yet.
    pub(crate) fn activate(self: &Arc<Self>, draft: &mut Draft, services: &[Service]) -> Result<()> {
        let basis = Basis::of(&*self.store.read()?)?;
        if !basis.is_met_by(&draft.manifest, draft) {
            self.change_to(draft, services)?;
        }
        self.deployment(&*self.store.read()?).map(drop)
    }

    fn change_to(self: &Arc<Self>, draft: &mut Draft, services: &[Service]) -> Result<()> {
        let mut plan = self.undisturbed_plan(draft, services)?;
        if plan.changes_anything(draft) {
            let commit = Commit::begin(self, HOST, "deploy", Origin::Operator)?;
            if !plan.holds(commit.view())? {
                // This time under the lock, since servers that keep writing could outrun every further try.
                plan = self.plan(draft, services)?;
            }
            if plan.changes_anything(draft) {
                plan.commit(draft, commit)?;
            }
        }
        draft.problems.append(&mut plan.problems);
        Ok(())
    }

    /// If another process deploys meanwhile, a seed or a migration fails on what that one has written.
    fn undisturbed_plan(&self, draft: &Draft, services: &[Service]) -> Result<Plan> {
        loop {
            let before = Basis::of(&*self.store.read()?)?;
            let plan = self.plan(draft, services);
            if Basis::of(&*self.store.read()?)? == before {
                return plan;
            }
        }
    }

    fn plan(&self, draft: &Draft, services: &[Service]) -> Result<Plan> {
        let basis = Basis::of(&*self.store.read()?)?;
        let (manifest, services) = (draft.manifest.clone(), basis.services.as_deref().unwrap_or(services).to_vec());
        let mut plan = Plan { basis, manifest, problems: Vec::new(), services, stores: BTreeMap::new() };
        if !plan.changes_anything(draft) {
            return Ok(plan);
        }
        let earlier = self.manifest()?;
        // Of an environment that is being made only the services are kept, and a template's cache relies on that.
        let has_a_store = |entry: &ComponentEntry| match &entry.service {
            Some(service) => service.live.is_none(),
            None => entry.has_tools() && !self.is_being_made,
        };
        let mut loaded = None;
        for (name, entry) in draft.manifest.components.iter().filter(|(_, entry)| has_a_store(entry)) {
            let before = earlier.components.get(name);
            let is_its = |service: &&mut Service| entry.service.as_ref().is_some_and(|it| it.id == service.id);
            let mut service = plan.services.iter_mut().find(is_its);
            let seed = service.as_ref().and_then(|service| service.seed.as_ref());
            if seed.is_none() && !(entry.migrates && before.is_none_or(|before| before.code != entry.code)) {
                continue;
            }
            let deployment = match &loaded {
                Some(deployment) => deployment,
                None => loaded.insert(self.preview(draft.manifest.without_skills())?),
            };
            let file = format!("{CONNECTORS}/{}.wasm", entry.service.as_ref().map_or(name, |it| &it.plugin));
            let thawed = |store: Readied| match plan.basis.is_frozen && store.changes_anything() {
                true => Err(Problem::warning(&file, 1, "its store is frozen", "Run `stagehost env thaw`.")),
                false => Ok(store),
            };
            match self.ready_store(deployment, (name, &file), seed)?.and_then(thawed) {
                Ok(store) => {
                    service.iter_mut().for_each(|service| service.seed = None);
                    plan.stores.insert(name.clone(), store);
                }
                Err(problem) if seed.is_some() && plan.basis.services.is_none() => {
                    return Err(Error::Setup(problem.to_string()));
                }
                Err(problem) => {
                    // The code of a built-in is gone once the host has been replaced.
                    let is_at_hand = |it: &&ComponentEntry| {
                        it.origin != ConnectorOrigin::Server
                            && self.shared.library.component(&it.code).is_ok_and(|code| code.is_some())
                    };
                    plan.hold_back(name, before.filter(is_at_hand), problem);
                    plan.manifest.assign_names(&earlier, &draft.slice_tools);
                }
            }
        }
        Ok(plan)
    }

    /// Loads a manifest that is not stored. Any skills that it has must be those of a draft that is still held.
    pub(crate) fn preview(&self, manifest: Manifest) -> Result<Arc<Deployment>> {
        let digest = manifest.digest();
        Deployment::of(manifest.into(), digest, &*self.store.read()?, &self.shared.library).map(Arc::new)
    }
}

impl Plan {
    fn changes_anything(&self, draft: &Draft) -> bool {
        !self.basis.is_met_by(&self.manifest, draft)
    }

    fn holds(&self, view: &dyn View) -> Result<bool> {
        for store in self.stores.values() {
            if !store.aftermath.is_current(view)? {
                return Ok(false);
            }
        }
        Ok(self.basis == Basis::of(view)?)
    }

    /// Keeps a component at its earlier code, under its current grants, or else leaves it out.
    fn hold_back(&mut self, name: &str, earlier: Option<&ComponentEntry>, problem: Problem) {
        let kept = self.manifest.components.remove(name).zip(earlier).map(|(new, earlier)| {
            let ComponentEntry { grants, has_policy_file, .. } = new;
            (name.to_owned(), ComponentEntry { grants, has_policy_file, ..earlier.clone() })
        });
        let outcome = if kept.is_some() { "Its last good version keeps serving" } else { "It is not served" };
        let message = format!("{}. {outcome}", problem.message.trim_end_matches('.'));
        self.problems.push(Problem { message, ..problem });
        self.manifest.components.extend(kept);
    }

    fn commit(&self, draft: &mut Draft, mut commit: Commit<'_>) -> Result<()> {
        let Manifest { skills, components, .. } = &self.manifest;
        commit.entry.arguments =
            json!({ "skills": Vec::from_iter(skills.keys()), "components": Vec::from_iter(components.keys()) });
        for (name, Readied { aftermath, from, to }) in &self.stores {
            let writes = aftermath.writes(commit.view())?.map_err(Error::Setup)?;
            commit.writes.extend(writes);
            if from != to {
                commit.writes.insert(keys::layout(name), (*to > 0).then(|| encode(to)));
                commit.entry.arguments["migrated"][name] = json!({ "from": from, "to": to });
            }
        }
        if self.basis.services.as_ref().map_or(draft.has_new_services, |stored| *stored != self.services) {
            commit.put(keys::SERVICES.to_owned(), &self.services);
        }
        draft.manifest.clone_from(&self.manifest);
        commit.deploy(draft)?;
        commit.finish(Status::Ok, json!({ "deployment": self.manifest.digest() }))
    }
}

impl Basis {
    fn of(view: &dyn View) -> Result<Self> {
        let (active, is_frozen) = (view.json(keys::DEPLOYMENT)?, Conditions::of(view)?.is_frozen);
        Ok(Self { active, services: services::stored(view)?, is_frozen })
    }

    /// Whether there is nothing to write for `manifest`, which is `draft`'s or made from that.
    fn is_met_by(&self, manifest: &Manifest, draft: &Draft) -> bool {
        (self.services.is_some() || !draft.has_new_services) && self.active == Some(manifest.digest())
    }
}

impl Deployment {
    /// A component whose documents a call has written with other code than the one that has migrated them.
    pub(crate) fn has_outgrown<'a>(&self, call: &'a Aftermath) -> Option<&'a String> {
        let is_outgrown = |(name, code): &(&String, &Digest)| {
            self.manifest.components.get(*name).is_some_and(|entry| entry.migrates && entry.code != **code)
        };
        call.writers().iter().find(is_outgrown).map(|(name, _)| name)
    }
}
