//! What an environment runs: processes, components, grants, the gate and the names of tools.

mod activation;
mod components;
mod in_use;
mod library;
mod manifest;
mod names;
mod schemas;
mod servers;
mod services;
mod stores;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use serde_json::Value;
use stagehost_process::engine::{Actor, Refusal};
use stagehost_process::facts::coerce_arguments;
use stagehost_process::names::did_you_mean;
use stagehost_process::run::Pin;
use stagehost_process::{Kind, Process, Prompt, Slice};
use stagehost_sandbox::{Code, Declared, Installed, Kind as ComponentKind, Tool, Toolbox};
use stagehost_store::{Digest, View};
use wildmatch::WildMatch;

pub(crate) use library::Library;
pub use manifest::ConnectorOrigin;
pub(crate) use manifest::{ComponentEntry, Draft, Manifest};
pub(crate) use servers::SERVER_PATIENCE;

use crate::{OWNER, Result, tools};

/// A manifest, loaded.
pub(crate) struct Deployment {
    pub digest: Digest,
    pub manifest: Arc<Manifest>,
    pub processes: Vec<Deployed>,
    /// Interface slices and views, each with the name of its tool.
    pub slice_tools: Vec<SliceTool>,
    /// Those that agents are offered, and those that only slices run.
    pub tools: BTreeMap<String, Arc<Tool>>,
    /// By their ids.
    pub services: BTreeMap<String, Arc<Installed>>,
    skills: Vec<Arc<library::Skill>>,
    gated: Vec<WildMatch>,
}

#[derive(Clone)]
pub(crate) struct Deployed {
    pub pin: Pin,
    pub process: Arc<Process>,
}

pub(crate) struct SliceTool {
    pub name: String,
    pub of: Deployed,
    index: usize,
}

impl SliceTool {
    pub(crate) fn slice(&self) -> &Slice {
        &self.of.process.slices[self.index]
    }
}

impl Deployment {
    pub(crate) fn of(manifest: Arc<Manifest>, digest: Digest, view: &dyn View, library: &Library) -> Result<Self> {
        let (mut tools, mut services) = (BTreeMap::new(), BTreeMap::new());
        for (name, entry) in manifest.components.iter().filter(|(_, entry)| entry.has_tools()) {
            let code = match entry.origin {
                // Another version of the host may have made the deployment, so built-ins are found by name.
                ConnectorOrigin::BuiltIn => {
                    let name = entry.service.as_ref().map_or(name, |service| &service.plugin);
                    library.built_in(name).map(|(_, code)| Code::Component(code.clone()))
                }
                ConnectorOrigin::DropIn => library.component(&entry.code)?.map(Code::Component),
                ConnectorOrigin::Server => Some(Code::Server(entry.code.clone())),
            };
            let Some(code) = code else { continue };
            let (kind, grants, has_policy_file) = (entry.kind, entry.grants.clone(), entry.has_policy_file);
            let service = entry.service.as_ref().map(|service| service.binding());
            // The tools of a service that is not offered are for slices alone, as a job's are.
            let kind = if entry.service.iter().all(|service| service.is_offered) { kind } else { ComponentKind::Job };
            let component = Arc::new(Installed { name: name.clone(), kind, grants, has_policy_file, code, service });
            services.extend(entry.service.as_ref().map(|service| (service.id.clone(), component.clone())));
            for (name, declared) in entry.tools.iter().cloned() {
                let declared = Declared { effect: entry.grants.effect_of(&declared), ..declared };
                tools.insert(name.clone(), Arc::new(Tool { name, declared, component: component.clone() }));
            }
        }
        let (mut skills, mut processes, mut slice_tools) = (Vec::new(), Vec::new(), Vec::new());
        for (name, source) in &manifest.skills {
            let skill = library.skill(source, view)?;
            let pin = Pin { name: name.clone(), digest: source.to_string() };
            processes.extend(skill.process.clone().map(|process| Deployed { pin, process }));
            skills.push(skill);
        }
        let mut taken: HashSet<String> = tools::names().map(String::from).collect();
        for deployed in &processes {
            for (index, slice) in
                deployed.process.slices.iter().enumerate().filter(|(_, slice)| slice.kind != Kind::Automated)
            {
                let name = names::fit(&slice.tool_name, |name| tools.contains_key(name) || taken.contains(name));
                taken.insert(name.clone());
                slice_tools.push(SliceTool { name, of: deployed.clone(), index });
            }
        }
        let gated = manifest.gate.tools.iter().map(|pattern| WildMatch::new_case_insensitive(pattern)).collect();
        Ok(Self { digest, manifest, processes, slice_tools, tools, services, skills, gated })
    }

    pub(crate) fn actor(&self, name: &str) -> Actor {
        let roles = self.manifest.actors.get(name).cloned().unwrap_or_default();
        Actor { name: name.to_owned(), roles, has_every_role: name == OWNER }
    }

    /// A tool by its name, or by its name in full if that had to be shortened or tidied for clients.
    pub(crate) fn tool(&self, name: &str) -> Option<&Arc<Tool>> {
        let by_full_name = || self.tools.get(&names::fit(name, |_| false)).filter(|tool| tool.declared.name == name);
        self.tools.get(name).or_else(by_full_name)
    }

    /// The names that `tool` is called by.
    pub(crate) fn names_of<'a>(&self, tool: &'a Tool) -> [&'a str; 2] {
        let is_its_own = self.tool(&tool.declared.name).is_some_and(|found| found.name == tool.name);
        [&tool.name, if is_its_own { &tool.declared.name } else { &tool.name }]
    }

    /// A pattern for the name that a tool declares holds too, so a clash of names cannot take it out of the gate.
    pub(crate) fn is_gated(&self, tool: &Tool) -> bool {
        self.gated.iter().any(|pattern| pattern.matches(&tool.name) || pattern.matches(&tool.declared.name))
    }

    pub(crate) fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        self.skills.iter().flat_map(|skill| &skill.prompts)
    }

    /// The one slice that `id` names, in whichever process.
    pub(crate) fn find_slice(&self, id: &str) -> Result<(&Deployed, &Slice), Refusal> {
        if let Some(tool) = self.slice_tools.iter().find(|tool| tool.name == id) {
            return Ok((&tool.of, tool.slice()));
        }
        let found: Vec<_> = self.processes.iter().filter_map(|it| Some((it, slice_in(&it.process, id)?))).collect();
        let in_full =
            |(deployed, slice): &(&Deployed, &Slice)| format!("\"{}--{}\"", deployed.process.name, slice.name);
        match &found[..] {
            [only] => Ok(*only),
            [] => {
                let slices = self.processes.iter().flat_map(|it| &it.process.slices);
                let guess = did_you_mean(id.rsplit("--").next().unwrap_or(id), slices.map(|slice| slice.name.as_str()));
                Err(Refusal::new(format!(
                    "There is no slice \"{id}\".{guess} start-workflow lists those that start a run."
                )))
            }
            several => {
                let names = several.iter().map(in_full).collect::<Vec<_>>().join(" or ");
                Err(Refusal::new(format!("Several processes have a slice \"{id}\". Say which: {names}.")))
            }
        }
    }
}

/// The slice of `process` that `id` names, with or without the process's name in front.
pub(crate) fn slice_in<'a>(process: &'a Process, id: &str) -> Option<&'a Slice> {
    let id = id.trim();
    let rest =
        id.split_at_checked(process.name.len()).filter(|(name, _)| name.to_lowercase() == process.name.to_lowercase());
    let unprefixed = rest.and_then(|(_, rest)| rest.strip_prefix("--").or_else(|| rest.strip_prefix('/')));
    unprefixed.and_then(|name| process.slice(name)).or_else(|| process.slice(id))
}

impl Toolbox for Deployment {
    fn needs_a_slice(&self, tool: &Tool) -> bool {
        self.is_gated(tool)
    }

    fn prepare(&self, name: &str, arguments: &mut Value) -> Result<Arc<Tool>, String> {
        let for_anyone = self.tool(name).filter(|tool| !tool.declared.operator_only);
        let Some(tool) = for_anyone.cloned().or_else(|| self.manifest.unlisted_tool(name)) else {
            return Err(format!(
                "There is no tool \"{name}\".{}",
                did_you_mean(name, self.tools.keys().map(String::as_str))
            ));
        };
        coerce_arguments(&tool.declared.input_schema, arguments)?;
        Ok(tool)
    }
}
