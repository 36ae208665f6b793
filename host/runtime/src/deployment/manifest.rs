//! A deployment as it is stored, and how one is made from a project.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stagehost_process::{Problem, Severity};
use stagehost_sandbox::grants::Grants;
use stagehost_sandbox::servers::Servers;
use stagehost_sandbox::{Component, Declared, Kind};
use stagehost_store::{Digest, encode};

use super::library::{Library, Skill};
use super::names::fit;
use super::services::ServiceEntry;
use crate::project::{Connector, Gate, Project, Source};
use crate::services::Service;
use crate::{Result, tools};

const MEND_THE_ERRORS: &str = "Mend the errors above.";

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Manifest {
    /// The digest of the source of each folder in `skills/`.
    pub skills: BTreeMap<String, Digest>,
    pub components: BTreeMap<String, ComponentEntry>,
    pub gate: Gate,
    pub actors: BTreeMap<String, Vec<String>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct ComponentEntry {
    pub origin: ConnectorOrigin,
    /// For a server, that of its settings.
    pub code: Digest,
    pub kind: Kind,
    pub grants: Grants,
    pub has_policy_file: bool,
    /// Its code exports `migrate`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub migrates: bool,
    /// A replica has tools only as a service.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub service: Option<ServiceEntry>,
    /// Each tool with the name that it was assigned.
    pub tools: Vec<(String, Declared)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ConnectorOrigin {
    /// Its code comes with the host, and is not stored.
    BuiltIn,
    DropIn,
    Server,
}

/// A manifest, with the sources that it names and all that was wrong with the project.
#[derive(Default)]
pub(crate) struct Draft {
    pub manifest: Manifest,
    pub sources: Vec<Source>,
    pub problems: Vec<Problem>,
    /// Keeps new components loaded until the deployment has them.
    pub compiled: Vec<Arc<Component>>,
    /// And its skills.
    pub loaded: Vec<Arc<Skill>>,
    /// The environment is only now being given its services.
    pub has_new_services: bool,
    /// The names of its slices' tools, which no new tool of a component may take.
    pub slice_tools: BTreeSet<String>,
}

impl Draft {
    /// What is broken in `project` stays as it is in `earlier`, if it is there.
    pub(crate) fn of(
        project: Project,
        (services, has_new_services): (&[Service], bool),
        earlier: &Manifest,
        library: &Library,
        servers: &Servers,
    ) -> Result<Self> {
        let Project { settings, skills, connectors, folders, problems, .. } = project;
        let manifest = Manifest { gate: settings.gate, actors: settings.actors, ..Manifest::default() };
        let mut draft = Self { manifest, problems, has_new_services, ..Self::default() };
        for (name, source) in skills {
            let digest = source.and_then(|source| draft.add_source(source, &settings.skills, library));
            let digest =
                digest.or_else(|| draft.keep(earlier.skills.get(&name), &format!("{}/{name}", settings.skills)));
            draft.manifest.skills.extend(digest.map(|digest| (name, digest)));
        }
        draft.add_built_ins(&connectors, &folders, library)?;
        let is_of_a_replica = |(name, connector): &(String, Connector)| {
            let is_built_in = library.built_in(name).is_some_and(|(it, _)| it.is_replica);
            is_built_in && matches!(connector, Connector::Grants { .. })
        };
        let (of_replicas, connectors): (Vec<_>, Vec<_>) = connectors.into_iter().partition(is_of_a_replica);
        for connector in connectors {
            draft.add_connector(connector, earlier, library)?;
        }
        draft.manifest.components.retain(|_, it| it.grants.files.required.iter().all(|name| folders.contains(name)));
        draft.add_services(services, &of_replicas, library)?;
        draft.add_servers(servers, &settings.servers, earlier);
        draft.manifest.assign_names(earlier, &draft.slice_tools);
        Ok(draft)
    }

    /// The source's digest, unless it has errors.
    pub(crate) fn add_source(&mut self, source: Source, folder: &str, library: &Library) -> Option<Digest> {
        let (digest, skill) = library.load(&source);
        let from_project = |problem: &Problem| Problem {
            file: format!("{folder}/{}/{}", source.name, problem.file),
            ..problem.clone()
        };
        self.problems.extend(skill.problems.iter().map(from_project));
        let slices = skill.process.iter().flat_map(|process| &process.slices);
        self.slice_tools.extend(slices.map(|slice| fit(&slice.tool_name, |_| false)));
        self.sources.push(source);
        self.loaded.push(skill.clone());
        skill.problems.iter().all(|problem| problem.severity != Severity::Error).then_some(digest)
    }

    pub(super) fn keep<T: Clone>(&mut self, earlier: Option<&T>, shown: &str) -> Option<T> {
        let message = if earlier.is_some() { "its last good version keeps serving" } else { "it is not served" };
        self.problems.push(Problem::warning(shown, 1, message, MEND_THE_ERRORS));
        earlier.cloned()
    }

    /// Whether it only says what follows from other problems for a server.
    pub(crate) fn is_about_serving(problem: &Problem) -> bool {
        problem.fix == MEND_THE_ERRORS
    }
}

impl ComponentEntry {
    pub(super) fn has_tools(&self) -> bool {
        self.kind != Kind::Replica || self.service.is_some()
    }
}

impl Manifest {
    pub(crate) fn digest(&self) -> Digest {
        Digest::of(&encode(self))
    }

    pub(crate) fn without_skills(&self) -> Self {
        Self { skills: BTreeMap::new(), ..self.clone() }
    }

    /// A tool keeps the name that it had, so adding a component never renames another's tools.
    pub(crate) fn assign_names(&mut self, earlier: &Manifest, of_slices: &BTreeSet<String>) {
        let mut taken: BTreeSet<String> = tools::names().map(String::from).collect();
        let mut components: Vec<_> = self.components.iter_mut().filter(|(_, entry)| entry.has_tools()).collect();
        components.sort_by_key(|(_, entry)| entry.origin);
        for (component, entry) in &mut components {
            let before = earlier.components.get(*component).map_or(&[][..], |entry| &entry.tools);
            for (name, tool) in &mut entry.tools {
                let kept = before.iter().find(|(_, old)| old.name == tool.name).map(|(name, _)| name);
                *name = kept.filter(|kept| taken.insert((*kept).clone())).cloned().unwrap_or_default();
            }
        }
        taken.extend(of_slices.iter().cloned());
        for (component, entry) in components {
            for (name, tool) in entry.tools.iter_mut().filter(|(name, _)| name.is_empty()) {
                // A built-in has the very names of the tools that it stands in for.
                let is_built_in = entry.origin == ConnectorOrigin::BuiltIn && entry.service.is_none();
                *name = if is_built_in { tool.name.clone() } else { fit(&tool.name, |_| false) };
                if taken.contains(name) {
                    *name = fit(&format!("{component}_{}", tool.name), |name| taken.contains(name));
                }
                taken.insert(name.clone());
            }
        }
    }
}
