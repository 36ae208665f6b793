//! `stagehost.toml`, mmc-mcp's `config/config.json`, `data/roles.json` and `.env`.

mod dotenv;
mod misnamed;

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stagehost_process::{Problem, Severity};

use super::text::{line_at, read_json, read_text, read_toml};
use super::{CONNECTORS, servers};
pub(super) use dotenv::read_variables;

pub(super) const SETTINGS: &str = "stagehost.toml";
pub(super) const LEGACY_SETTINGS: &str = "config/config.json";
pub(super) const ROLES: &str = "data/roles.json";
pub(super) const DOTENV: &str = ".env";

#[derive(Debug, Clone)]
pub(crate) struct Settings {
    /// Relative to the project, unless it is absolute.
    pub skills: String,
    /// What the `default` environment starts with.
    pub template: Option<String>,
    pub gate: Gate,
    /// Each actor's roles, all in lower case.
    pub actors: BTreeMap<String, Vec<String>>,
    pub servers: BTreeMap<String, ServerSettings>,
    pub sync: Vec<SkillSource>,
}

/// With where they are written.
#[derive(Debug, Clone)]
pub(crate) struct ServerSettings {
    pub file: &'static str,
    pub line: usize,
    pub settings: stagehost_sandbox::servers::Settings,
}

/// A folder of a repository that skills are fetched from.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SkillSource {
    owner: String,
    repo: String,
    #[serde(default)]
    path: String,
    #[serde(default)]
    branch: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Gate {
    pub tools: Vec<String>,
    pub refs: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SettingsFile {
    skills: Option<String>,
    template: Option<String>,
    gate: Gate,
    actors: BTreeMap<String, ActorEntry>,
    servers: BTreeMap<servers::Name, toml::Spanned<servers::Own>>,
    sync: Option<Vec<SkillSource>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ActorEntry {
    roles: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LegacySettingsFile {
    skills_dir: Option<String>,
    external_servers: Option<Vec<servers::Legacy>>,
    mmc_github_server: Option<Vec<LegacySkillSource>>,
}

/// Unlike our own form, it may have keys that mean nothing here.
#[derive(Deserialize)]
struct LegacySkillSource {
    owner: String,
    repo: String,
    path: Option<String>,
    branch: Option<String>,
}

#[derive(Deserialize)]
struct RolesEntry {
    username: String,
    #[serde(default)]
    roles: Vec<String>,
}

impl Settings {
    pub(crate) const FILE: &str = SETTINGS;

    /// Every file in the folder of skills.
    pub(crate) fn skill_files(&self, root: &Path) -> impl Iterator<Item = std::path::PathBuf> + use<> {
        super::files_under(&root.join(&self.skills))
    }

    /// Settings that cannot be read are an error, since the gate is among them. Lesser faults go in `problems`.
    pub(super) fn read(root: &Path, problems: &mut Vec<Problem>) -> Result<Self, Problem> {
        // Only a name that no component can write stops the project.
        match misnamed::find(root, SETTINGS) {
            Some(it) if it.file.eq_ignore_ascii_case(SETTINGS) => {
                return Err(Problem { severity: Severity::Error, ..it });
            }
            other => problems.extend(other),
        }
        let own: SettingsFile = read_toml(root, SETTINGS)?;
        let legacy: LegacySettingsFile =
            read_json(root, LEGACY_SETTINGS, r#"{"externalServers": [{"name": "slack", "command": "slack-mcp"}]}"#)?;
        let text = read_text(root, SETTINGS)?.unwrap_or_default();
        own.gate.check(&text)?;
        let listed: Vec<RolesEntry> = read_json(root, ROLES, r#"[{"username": "ann", "roles": ["manager"]}]"#)
            .unwrap_or_else(|problem| {
                problems.push(problem);
                Vec::new()
            });
        let plain = |name: &String| name.trim().to_lowercase();
        let mut actors: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for entry in &listed {
            actors.entry(plain(&entry.username)).or_default().extend(entry.roles.iter().map(plain));
        }
        actors.extend(own.actors.iter().map(|(name, entry)| (plain(name), entry.roles.iter().map(plain).collect())));
        let named_in = own.skills.as_ref().map(|_| SETTINGS).or(legacy.skills_dir.as_ref().map(|_| LEGACY_SETTINGS));
        let skills = own.skills.or(legacy.skills_dir).unwrap_or_else(|| "skills".into()).trim().replace('\\', "/");
        let skills = skills.trim_start_matches("./").trim_end_matches('/').to_owned();

        let mut servers = BTreeMap::new();
        for (name, settings) in legacy.external_servers.into_iter().flatten().map(servers::Legacy::into_settings) {
            servers.insert(name, ServerSettings { file: LEGACY_SETTINGS, line: 1, settings });
        }
        for (name, server) in own.servers {
            let line = line_at(text.as_bytes(), server.span().start);
            servers.insert(name.0, ServerSettings { file: SETTINGS, line, settings: server.into_inner().0 });
        }
        let in_our_form = |LegacySkillSource { owner, repo, path, branch }| SkillSource {
            owner,
            repo,
            path: path.unwrap_or_default(),
            branch: branch.unwrap_or_default(),
        };
        let sync =
            own.sync.unwrap_or_else(|| legacy.mmc_github_server.into_iter().flatten().map(in_our_form).collect());
        let others = [LEGACY_SETTINGS, ROLES, DOTENV, CONNECTORS, &skills, "data", "context"];
        problems.extend(others.into_iter().filter_map(|name| misnamed::find(root, name)));
        // A sync makes the folder, and mmc-mcp's settings name the usual one whether or not it is there.
        if let Some(file) = named_in.filter(|_| sync.is_empty() && skills != "skills" && !root.join(&skills).is_dir()) {
            let why = format!("there is no folder \"{skills}\", so there are no processes");
            problems.push(Problem::warning(file, 1, why, "Correct its name, or make it."));
        }
        Ok(Self { skills, template: own.template, gate: own.gate, actors, servers, sync })
    }
}

impl Gate {
    /// Refuses a ref such as `main`, which would match nothing and so guard nothing.
    fn check(&self, settings: &str) -> Result<(), Problem> {
        let can_match = |pattern: &str| match pattern.split_once(['*', '?']) {
            Some((start, _)) => start.starts_with("refs/") || "refs/".starts_with(start),
            None => pattern.starts_with("refs/"),
        };
        let Some(short) = self.refs.iter().find(|pattern| !can_match(pattern)) else { return Ok(()) };
        let position = ['"', '\''].iter().find_map(|quote| settings.find(&format!("{quote}{short}{quote}")));
        let (line, why) = (line_at(settings.as_bytes(), position.unwrap_or(0)), format!("\"{short}\" matches no ref"));
        Err(Problem::error(SETTINGS, line, why, "Write its full name, as in refs/heads/main."))
    }
}
