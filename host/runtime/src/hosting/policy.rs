//! The operator's policy: the most that a tenant can grant its components.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stagehost_process::Problem;
use stagehost_sandbox::grants::{Grants, Limits, Size, Time};
use stagehost_sandbox::{Reachable, servers};

use super::Quotas;
use crate::deployment::{ConnectorOrigin, Draft};
use crate::project::{CONNECTORS, Project, STATE, parse_toml, read_text, stays_inside};
use crate::{Error, Result};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    /// The variables of the host's process that tenants may read.
    pub variables: Vec<String>,
    /// The folders of the host that they may read.
    pub folders: Vec<String>,
    /// Whether `wasi:filesystem` sees granted folders.
    pub preopens: bool,
    pub http: Reachable,
    /// A tenant that has a server of one of these names gets this one.
    pub servers: BTreeMap<String, servers::Settings>,
    pub limits: HighestLimits,
    /// For tenants that have none of their own.
    pub quotas: Quotas,
}

/// For one component. The defaults leave room for every built-in.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HighestLimits {
    pub memory: Size,
    pub time: Time,
    pub output: Size,
    pub storage: Size,
}

impl Default for HighestLimits {
    fn default() -> Self {
        let time = Time(Duration::from_secs(120));
        Self { memory: Size(1 << 30), time, output: Size(32 << 20), storage: Size(1 << 30) }
    }
}

impl Policy {
    pub fn read(file: &Path) -> Result<Self> {
        let name = file.display().to_string();
        let wrong = |problem| Problem { fix: "docs/hosting.md has the keys.".into(), ..problem }.into();
        let text = read_text(Path::new(""), &name)?;
        parse_toml(&name, &text.ok_or_else(|| Error::Setup(format!("There is no file {name}.")))?).map_err(wrong)
    }

    pub(super) fn check(&self) -> Result<()> {
        let own = self.variables.iter().find(|name| name.to_uppercase().starts_with("STAGEHOST_"));
        let own = own.map(|name| format!("{name} is the host's own, and cannot be among its `variables`"));
        let relative = self.folders.iter().find(|folder| !Path::new(folder).is_absolute());
        let relative = relative.map(|folder| format!("\"{folder}\" is not a full path, as its `folders` must be"));
        let server = self.servers.iter().find_map(|(name, it)| Some(format!("in {name}, {}", it.check().err()?)));
        own.or(relative).or(server).map_or(Ok(()), |why| Err(Error::Setup(format!("The policy is wrong: {why}."))))
    }

    /// Leaves the project only the servers that the policy names, as the policy sets them up.
    pub(super) fn cap_servers(&self, project: &mut Project) {
        project.settings.servers.retain(|name, asked| {
            let Some(allowed) = self.servers.get(name) else {
                project.problems.push(withheld(asked.file, asked.line, &format!("the server {name}")));
                return false;
            };
            asked.settings = servers::Settings { expose: asked.settings.expose, ..allowed.clone() };
            true
        });
    }

    /// Cuts every component's grants to the policy. Requests are judged as they leave, and variables by what there is.
    pub(super) fn cap_grants(&self, draft: &mut Draft, host_root: &Path) {
        for (name, entry) in &mut draft.manifest.components {
            if entry.origin == ConnectorOrigin::Server {
                continue;
            }
            // Each kind is named, so that a new one cannot pass without a thought.
            let Grants { http: _, variables: _, secrets: _, tools: _, client: _, files, programs, limits } =
                &mut entry.grants;
            let asks_for_programs = !std::mem::take(programs).run.is_empty();
            let mut cut = Vec::from_iter(asks_for_programs.then(|| "running programs".to_owned()));
            for paths in [&mut files.read, &mut files.write] {
                let refused = paths.extract_if(.., |path| !stays_inside(path) && !self.has_folder(path, host_root));
                cut.extend(refused.map(|path| format!("the folder {path}")));
            }
            let lowered = self.lower(limits);
            cut.extend(lowered.into_iter().filter(|_| entry.origin == ConnectorOrigin::DropIn));
            let file = entry.service.as_ref().map_or(name, |service| &service.plugin);
            draft.problems.extend(cut.iter().map(|what| withheld(&format!("{CONNECTORS}/{file}.toml"), 1, what)));
        }
    }

    /// Never one that has the host's own state or `.env` in it.
    fn has_folder(&self, path: &str, host_root: &Path) -> bool {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let (asked, own) = (real(Path::new(path)), real(host_root));
        let is_under = |folder: &String| {
            asked.strip_prefix(real(Path::new(folder))).is_ok_and(|it| stays_inside(&it.to_string_lossy()))
        };
        let is_the_hosts = own.starts_with(&asked) || asked.starts_with(own.join(STATE)) || asked == own.join(".env");
        Path::new(path).is_absolute() && self.folders.iter().any(is_under) && !is_the_hosts
    }

    /// Says which it has lowered.
    fn lower(&self, Limits { memory, time, output, storage }: &mut Limits) -> Vec<String> {
        let (most, mut lowered) = (&self.limits, Vec::new());
        let sizes =
            [("memory", memory, most.memory), ("output", output, most.output), ("storage", storage, most.storage)];
        for (name, size, most) in sizes.into_iter().filter(|(_, size, most)| size.0 > most.0) {
            *size = most;
            lowered.push(format!("more than {most} of {name}"));
        }
        if time.0 > most.time.0 {
            *time = most.time;
            lowered.push(format!("more than {} of time", String::from(most.time)));
        }
        lowered
    }
}

fn withheld(file: &str, line: usize, what: &str) -> Problem {
    let message = format!("the operator's policy does not allow {what}, so it is not granted");
    Problem::warning(file, line, message, "Do without it, or ask the operator.")
}
