//! A deployment in a recording. The one that its last entry ran on stands for today's project, so of any other only
//! what differs from that is kept.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use stagehost_process::{Process, load_folder};
use stagehost_sandbox::grants::{Grants, Limits, Time};
use stagehost_sandbox::{Declared, Kind};
use stagehost_store::{Digest, View, decode};

use super::format::{Line, date, is_default};
use super::lines::Writer;
use crate::deployment::{ComponentEntry, Draft, Manifest};
use crate::project::{Gate, Source};
use crate::{ConnectorOrigin, Result};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Setting {
    #[serde(with = "date")]
    pub time: i64,
    /// Child servers belong to the world outside, so what they listed is recorded.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub servers: BTreeMap<String, Server>,
    /// By component, the tools that did not get the names that they declare.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    renamed: BTreeMap<String, BTreeMap<String, String>>,
    #[serde(skip_serializing_if = "is_default")]
    earlier: Earlier,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Server {
    kind: Kind,
    timeout: Time,
    tools: Vec<Declared>,
}

/// `None` stands for what was not there yet.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Earlier {
    /// The version of each process.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    skills: BTreeMap<String, Option<String>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    grants: BTreeMap<String, Option<Grants>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    actors: BTreeMap<String, Option<Vec<String>>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    gate: Option<Gate>,
}

/// Names the versions of processes while a recording is written.
pub(super) struct Versions<'a> {
    pub view: &'a dyn View,
    pub last: &'a Manifest,
    /// `None` for one that differs from the last at most in its wording.
    pub named: HashMap<Digest, Option<String>>,
}

impl Versions<'_> {
    /// `None` if today's stands in for it. Any other is written out the first time that it is met.
    pub(super) fn name(&mut self, digest: &Digest, out: &mut Writer<'_>) -> Result<Option<String>> {
        if let Some(name) = self.named.get(digest) {
            return Ok(name.clone());
        }
        let source_of = |digest| -> Result<Source> { Ok(decode("process", &self.view.known_blob(digest)?)?) };
        let source = source_of(digest)?;
        let is_todays = match self.last.skills.get(&source.name) {
            Some(last) => last == digest || meaning(&source_of(last)?) == meaning(&source),
            None => false,
        };
        let name = (!is_todays).then(|| format!("{} {}", source.name, self.earlier() + 1));
        if let Some(version) = name.clone() {
            out.write(&Line::Process { version, source })?;
        }
        self.named.insert(digest.clone(), name.clone());
        Ok(name)
    }

    pub(super) fn earlier(&self) -> usize {
        self.named.values().flatten().count()
    }
}

fn meaning(source: &Source) -> String {
    let mut process = load_folder(&source.name, &source.files).process;
    process.iter_mut().for_each(Process::forget_wording);
    format!("{process:?}")
}

impl Setting {
    /// Its time is left for the caller to set.
    pub(super) fn of(manifest: &Manifest, versions: &mut Versions<'_>, out: &mut Writer<'_>) -> Result<Self> {
        let (mut setting, last) = (Self::default(), versions.last);
        for (name, digest) in differing(&manifest.skills, &last.skills) {
            match digest.map(|digest| versions.name(&digest, out)).transpose()? {
                Some(None) => {}
                version => drop(setting.earlier.skills.insert(name, version.flatten())),
            }
        }
        let grants = |manifest: &Manifest| {
            let components = manifest.components.iter().filter(|(_, entry)| entry.origin != ConnectorOrigin::Server);
            components.map(|(name, entry)| (name.clone(), entry.grants.clone())).collect()
        };
        setting.earlier.grants = differing(&grants(manifest), &grants(last));
        setting.earlier.actors = differing(&manifest.actors, &last.actors);
        setting.earlier.gate = Some(manifest.gate.clone()).filter(|gate| *gate != last.gate);
        for (name, entry) in &manifest.components {
            for (given, tool) in entry.tools.iter().filter(|(given, tool)| !given.is_empty() && *given != tool.name) {
                setting.renamed.entry(name.clone()).or_default().insert(tool.name.clone(), given.clone());
            }
            if entry.origin == ConnectorOrigin::Server {
                let bare = |(_, tool): &(String, Declared)| Declared { description: String::new(), ..tool.clone() };
                let (timeout, tools) = (entry.grants.limits.time, entry.tools.iter().map(bare).collect());
                setting.servers.insert(name.clone(), Server { kind: entry.kind, timeout, tools });
            }
        }
        Ok(setting)
    }

    /// Makes a draft of today's project into this deployment. `kind_of` tells what today's settings make of a server.
    pub(super) fn apply(
        &self,
        draft: &mut Draft,
        versions: &HashMap<String, Digest>,
        kind_of: impl Fn(&str) -> Option<Kind>,
    ) {
        let (manifest, Earlier { skills, grants, actors, gate }) = (&mut draft.manifest, &self.earlier);
        for (name, version) in skills {
            set(&mut manifest.skills, name, version.as_ref().and_then(|version| versions.get(version)).cloned());
        }
        for (name, grants) in grants {
            let entry = manifest.components.remove(name).zip(grants.clone());
            set(&mut manifest.components, name, entry.map(|(entry, grants)| ComponentEntry { grants, ..entry }));
        }
        actors.iter().for_each(|(name, roles)| set(&mut manifest.actors, name, roles.clone()));
        manifest.gate = gate.as_ref().unwrap_or(&manifest.gate).clone();
        for (name, Server { kind, timeout, tools }) in &self.servers {
            let entry = ComponentEntry {
                origin: ConnectorOrigin::Server,
                code: Digest::of(name.as_bytes()),
                kind: kind_of(name).unwrap_or(*kind),
                grants: Grants { limits: Limits { time: *timeout, ..Limits::default() }, ..Grants::default() },
                has_policy_file: false,
                migrates: false,
                service: None,
                tools: tools.iter().map(|tool| (String::new(), tool.clone())).collect(),
            };
            manifest.components.insert(name.clone(), entry);
        }
        let mut named = manifest.clone();
        for (component, entry) in &mut named.components {
            let given = |tool: &Declared| self.renamed.get(component)?.get(&tool.name).cloned();
            entry.tools = entry.tools.drain(..).filter_map(|(_, tool)| Some((given(&tool)?, tool))).collect();
        }
        manifest.assign_names(&named, &draft.slice_tools);
    }
}

/// What `earlier` has under each name where `last` has something else.
fn differing<T: Clone + PartialEq>(
    earlier: &BTreeMap<String, T>,
    last: &BTreeMap<String, T>,
) -> BTreeMap<String, Option<T>> {
    let names = earlier.keys().chain(last.keys()).filter(|name| earlier.get(*name) != last.get(*name));
    names.map(|name| (name.clone(), earlier.get(name).cloned())).collect()
}

fn set<T>(all: &mut BTreeMap<String, T>, name: &str, value: Option<T>) {
    all.remove(name);
    all.extend(value.map(|value| (name.to_owned(), value)));
}
