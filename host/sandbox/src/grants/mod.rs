//! What a component may do. Without a grant it has no file, host, variable, secret or tool.

mod hosts;
mod units;

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use hosts::HostRule;
pub use units::{Size, Time};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    pub http: Http,
    pub files: Files,
    /// Host variables that it sees in clear.
    pub variables: BTreeMap<String, Variable>,
    pub secrets: BTreeMap<String, Secret>,
    pub tools: Tools,
    pub limits: Limits,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub allow: Vec<HostRule>,
}

/// Folders, relative to the project. One that may be written may also be read.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    pub read: Vec<String>,
    pub write: Vec<String>,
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
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub memory: Size,
    /// For the whole call, waiting included.
    pub time: Time,
    /// For its result, and again for what it prints.
    pub output: Size,
    /// For all its documents in an environment's store.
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
    /// The value that the component sees for one of its variables.
    pub fn variable(&self, name: &str, variables: &crate::Variables) -> Option<String> {
        let granted = self.variables.get(name)?;
        variables.get(name).or_else(|| granted.default.clone())
    }
}
