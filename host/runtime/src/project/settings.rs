//! `stagehost.toml`, mmc-mcp's `config/config.json`, `data/roles.json` and `.env`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use stagehost_process::Problem;
use stagehost_sandbox::Variables;

use super::servers;
use super::text::{line_at, read_json, read_text, read_toml};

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
        let own: SettingsFile = read_toml(root, SETTINGS)?;
        let legacy: LegacySettingsFile =
            read_json(root, LEGACY_SETTINGS, r#"{"externalServers": [{"name": "slack", "command": "slack-mcp"}]}"#)?;
        let text = read_text(root, SETTINGS)?.unwrap_or_default();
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
        let skills = own.skills.or(legacy.skills_dir).unwrap_or_else(|| "skills".into()).replace('\\', "/");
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
        Ok(Self { skills, template: own.template, gate: own.gate, actors, servers, sync })
    }
}

/// A line that cannot be read is reported by its number alone, since it may hold a secret.
pub(super) fn read_variables(root: &Path, problems: &mut Vec<Problem>) -> Variables {
    let text = read_text(root, DOTENV).unwrap_or_else(|problem| {
        problems.push(problem);
        None
    });
    let text = text.unwrap_or_default();
    let mut variables = Variables::default();
    for item in dotenvy::from_read_iter(text.as_bytes()) {
        match item {
            Ok((name, value)) => drop(variables.of_project.insert(name, value)),
            Err(error) => {
                let position = match &error {
                    dotenvy::Error::LineParse(line, _) => text.find(line.trim()),
                    _ => None,
                };
                let line = line_at(text.as_bytes(), position.unwrap_or(0));
                let fix = "Write NAME=value, and put a value with spaces or quotes in it between single quotes.";
                problems.push(Problem::error(DOTENV, line, "this line cannot be read, and is skipped", fix));
            }
        }
    }
    variables
}
