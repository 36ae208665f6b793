//! The repositories that the project's settings name.

use serde::Deserialize;
use stagehost_sdk::{Error, Result};

const MAX_SOURCES: usize = 20;

pub const NONE_CONFIGURED: &str = "No repository is configured. To sync skills from one, add a [[sync]] table with \
    `owner` and `repo`, and optionally `path` and `branch`, to stagehost.toml.";

pub struct Source {
    /// `owner/repo`, which is safe in a URL as it is.
    pub repository: String,
    /// The names that lead to the folder of processes. There are none if that is the repository itself.
    pub folder: Vec<String>,
    /// `None` for the default branch.
    pub branch: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Setting {
    owner: String,
    repo: String,
    path: String,
    branch: String,
}

pub fn configured() -> Result<Vec<Source>> {
    let Some(text) = variable("STAGEHOST_SKILL_SOURCES") else { return Ok(Vec::new()) };
    let settings: Vec<Setting> = serde_json::from_str(&text).map_err(|error| {
        Error::new(format!("STAGEHOST_SKILL_SOURCES is not a list of {{owner, repo, path, branch}}: {error}."))
    })?;
    if settings.len() > MAX_SOURCES {
        return Err(Error::new(format!("The settings name more than {MAX_SOURCES} sources of skills. Remove some.")));
    }
    settings.iter().map(Setting::check).collect()
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

impl Setting {
    fn check(&self) -> Result<Source> {
        let (owner, repo, branch) = (self.owner.trim(), self.repo.trim(), self.branch.trim());
        let repo = repo.strip_suffix(".git").unwrap_or(repo);
        let is_in_a_name = |letter: char| letter.is_ascii_alphanumeric() || "-_.".contains(letter);
        for (key, name) in [("owner", owner), ("repo", repo)] {
            if matches!(name, "" | "." | "..") || !name.chars().all(is_in_a_name) {
                return Err(Error::new(format!(
                    "The `{key}` of a source of skills is {name:?}, which is not a name on GitHub. For \
                     github.com/acme/methods, write owner = \"acme\" and repo = \"methods\"."
                )));
            }
        }
        // Git has no such branch, and in a URL these would lead to another endpoint.
        if matches!(branch, "." | "..") {
            return Err(Error::new(format!(
                "The `branch` of {owner}/{repo} is {branch:?}. Name one, or leave it out."
            )));
        }
        let names = self.path.trim().split(['/', '\\']).filter(|name| !matches!(*name, "" | "."));
        Ok(Source {
            repository: format!("{owner}/{repo}"),
            folder: names.map(str::to_owned).collect(),
            branch: Some(branch.to_owned()).filter(|branch| !branch.is_empty()),
        })
    }
}
