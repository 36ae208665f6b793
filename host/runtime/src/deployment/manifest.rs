//! A deployment as it is stored, and how one is made from a project.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use stagehost_process::{Problem, Severity};
use stagehost_sandbox::grants::Grants;
use stagehost_sandbox::{Declared, Kind, Listing};
use stagehost_store::Digest;

use super::library::Library;
use super::names::fit;
use crate::project::{CONNECTORS, DropIn, Gate, Project, Source, parse_toml};
use crate::{Error, Result, tools};

const MAX_TOOLS_OF_A_COMPONENT: usize = 1_000;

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
    pub code: Digest,
    /// Its code comes with the host, and is not stored.
    pub built_in: bool,
    pub kind: Kind,
    pub grants: Grants,
    /// Each tool with the name that it was assigned.
    pub tools: Vec<(String, Declared)>,
}

/// A manifest, with the sources that it names and all that was wrong with the project.
pub(crate) struct Draft {
    pub manifest: Manifest,
    pub sources: Vec<Source>,
    pub problems: Vec<Problem>,
}

impl Draft {
    /// What is broken in `project` stays as it is in `earlier`, if it is there.
    pub(crate) fn of(project: Project, earlier: &Manifest, library: &Library) -> Result<Self> {
        let Project { settings, skills, connectors, problems, .. } = project;
        let manifest = Manifest { gate: settings.gate, actors: settings.actors, ..Manifest::default() };
        let mut draft = Self { manifest, sources: Vec::new(), problems };
        for (name, source) in skills {
            let digest = source.and_then(|source| draft.add_source(source, &settings.skills, library));
            let digest =
                digest.or_else(|| draft.keep(earlier.skills.get(&name), &format!("{}/{name}", settings.skills)));
            draft.manifest.skills.extend(digest.map(|digest| (name, digest)));
        }
        for (built_in, code) in library.built_ins() {
            let broken =
                |why: String| Error::Setup(format!("The built-in component {} is broken: {why}", built_in.name));
            let listing = library.sandbox.list(code).map_err(broken)?;
            let grants = parse_toml(built_in.name, built_in.grants).map_err(|problem| broken(problem.to_string()))?;
            draft
                .manifest
                .components
                .insert(built_in.name.to_owned(), entry(code.digest.clone(), true, listing, grants));
        }
        for (name, drop_in) in connectors {
            let added = drop_in.map(|drop_in| draft.add_component(&name, drop_in, library)).transpose()?.flatten();
            let kept = earlier.components.get(&name).filter(|entry| !entry.built_in);
            let entry = added.or_else(|| draft.keep(kept, &format!("{CONNECTORS}/{name}.wasm")));
            draft.manifest.components.extend(entry.map(|entry| (name, entry)));
        }
        draft.manifest.assign_names(earlier);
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
        self.sources.push(source);
        skill.problems.iter().all(|problem| problem.severity != Severity::Error).then_some(digest)
    }

    fn add_component(&mut self, name: &str, drop_in: DropIn, library: &Library) -> Result<Option<ComponentEntry>> {
        let DropIn { file, wasm, grants } = drop_in;
        if self.manifest.components.get(name).is_some_and(|entry| entry.built_in) {
            self.problems.push(Problem::error(
                &file,
                1,
                format!("\"{name}\" is the name of a built-in component"),
                "Rename the file.",
            ));
            return Ok(None);
        }
        match library.add_component(wasm)?.and_then(|(code, listing)| Ok((code, usable(listing)?))) {
            Ok((code, listing)) => Ok(Some(entry(code, false, listing, grants))),
            Err(why) => {
                self.problems.push(Problem::error(
                    &file,
                    1,
                    why,
                    "Copy the file again, or build it again as a component.",
                ));
                Ok(None)
            }
        }
    }

    fn keep<T: Clone>(&mut self, earlier: Option<&T>, shown: &str) -> Option<T> {
        let message = if earlier.is_some() { "its last good version keeps serving" } else { "it is not served" };
        self.problems.push(Problem::warning(shown, 1, message, "Mend the errors above."));
        earlier.cloned()
    }
}

fn entry(code: Digest, built_in: bool, listing: Listing, grants: Grants) -> ComponentEntry {
    let tools = listing.tools.into_iter().map(|tool| (String::new(), tool)).collect();
    ComponentEntry { code, built_in, kind: listing.kind, grants, tools }
}

fn usable(listing: Listing) -> Result<Listing, String> {
    if listing.tools.len() > MAX_TOOLS_OF_A_COMPONENT {
        return Err(format!("it has more than {MAX_TOOLS_OF_A_COMPONENT} tools"));
    }
    let mut names = BTreeSet::new();
    for tool in &listing.tools {
        if !names.insert(&tool.name) {
            return Err(format!("it has two tools called \"{}\"", tool.name));
        }
        if tool.input_schema["type"] != "object" || stagehost_process::engine::is_too_deep(&tool.input_schema) {
            return Err(format!(
                "the inputSchema of \"{}\" is not of the type \"object\", or nests too deeply",
                tool.name
            ));
        }
    }
    Ok(listing)
}

impl Manifest {
    /// A tool keeps the name that it had, so adding a component never renames another's tools.
    fn assign_names(&mut self, earlier: &Manifest) {
        let mut taken: BTreeSet<String> = tools::names().map(String::from).collect();
        let mut components: Vec<_> = self.components.iter_mut().collect();
        components.sort_by_key(|(_, entry)| !entry.built_in);
        for (component, entry) in &mut components {
            let before = earlier.components.get(*component).map_or(&[][..], |entry| &entry.tools);
            for (name, tool) in &mut entry.tools {
                let kept = before.iter().find(|(_, old)| old.name == tool.name).map(|(name, _)| name);
                *name = kept.filter(|kept| taken.insert((*kept).clone())).cloned().unwrap_or_default();
            }
        }
        for (component, entry) in components {
            for (name, tool) in entry.tools.iter_mut().filter(|(name, _)| name.is_empty()) {
                *name = fit(&tool.name, |_| false);
                if taken.contains(name) {
                    *name = fit(&format!("{component}_{}", tool.name), |name| taken.contains(name));
                }
                taken.insert(name.clone());
            }
        }
    }
}
