//! What a component may do. Without a grant it has no file, host, variable, secret, tool or program.

mod client;
mod hosts;
mod paths;
mod policy;
mod programs;
mod reach;
#[cfg(test)]
mod tests;
mod units;
mod wording;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

pub use client::{Client, Question};
pub use hosts::HostRule;
pub(crate) use hosts::Target;
pub use policy::Policy;
pub use programs::Programs;
pub(crate) use reach::Verdict;
pub use units::{Size, Time};
pub(crate) use wording::Missing;

use crate::{Declared, ToolEffect};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub http: Http,
    pub files: Files,
    /// Host variables that it sees in clear.
    pub variables: BTreeMap<String, Variable>,
    pub secrets: BTreeMap<String, Secret>,
    pub tools: Tools,
    #[serde(skip_serializing_if = "Programs::is_empty")]
    pub programs: Programs,
    #[serde(skip_serializing_if = "Client::is_empty")]
    pub client: Client,
    pub limits: Limits,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub allow: Vec<HostRule>,
    /// Wins over `allow`.
    pub deny: Vec<HostRule>,
    /// For a replica: the hosts whose requests it answers, when a connector of its environment sends them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub serves: Vec<HostRule>,
    /// Its requests go to the real host even where a replica serves that.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub real: bool,
}

/// Folders, relative to the project. One that may be written may also be read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    /// Folders at the top of the project. While one is missing, the component is not served.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub required: Vec<String>,
    #[serde(deserialize_with = "paths::list")]
    pub read: Vec<String>,
    #[serde(deserialize_with = "paths::list")]
    pub write: Vec<String>,
    /// Files and folders inside those, which it may not open.
    #[serde(deserialize_with = "paths::list")]
    pub deny: Vec<String>,
    /// The names that `wasi:filesystem` gives to folders, where they are not their own.
    #[serde(rename = "seen-as")]
    pub seen_as: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Variable {
    pub default: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Secret {
    /// Where the host may send it.
    pub hosts: Vec<HostRule>,
    /// Gives the component the secret itself, for code that must sign with it.
    pub expose: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tools {
    /// What a job may call. `*` matches any run of characters.
    pub call: Vec<String>,
    /// What a connector may call, where its own caller could.
    #[serde(rename = "as-caller", skip_serializing_if = "Vec::is_empty")]
    pub as_caller: Vec<String>,
    /// Of a component that does not say what its tools do, those that only read.
    pub read: Vec<String>,
    /// And those that may safely run twice.
    pub idempotent: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub memory: Size,
    /// For the whole call, waiting included.
    pub time: Time,
    /// For its result, and again for what it prints.
    pub output: Size,
    /// For all its documents in an environment's store, and again for what a call writes to files.
    pub storage: Size,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: Size(256 << 20),
            time: Time(Duration::from_secs(30)),
            output: Size(8 << 20),
            storage: Size(1 << 30),
        }
    }
}

impl Grants {
    /// What the operator says that a tool does, where its component does not.
    pub fn effect_of(&self, tool: &Declared) -> ToolEffect {
        let lists_it = |patterns: &[String]| patterns.iter().any(|it| WildMatch::new(it).matches(&tool.name));
        match tool.effect {
            ToolEffect::Undeclared if lists_it(&self.tools.read) => ToolEffect::Read,
            ToolEffect::Undeclared if lists_it(&self.tools.idempotent) => ToolEffect::Idempotent,
            declared => declared,
        }
    }

    /// The value that the component sees for one of its variables.
    pub fn variable(&self, name: &str, variables: &crate::Variables) -> Option<String> {
        let granted = self.variables.get(name)?;
        variables.get(name).or_else(|| granted.default.clone())
    }
}
