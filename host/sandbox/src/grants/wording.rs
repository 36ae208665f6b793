//! Grants in words: what a component may do, and what to add so that it may do more.

use serde_json::json;

use super::{Grants, HostRule};
use crate::Installed;
use crate::secrets::sounds_secret;

pub(crate) enum Missing<'a> {
    Host(&'a str),
    Folder { path: &'a str, writes: bool },
    Secret { name: &'a str, origin: &'a str },
    Variable(&'a str),
    Tool(&'a str),
    ToolAsCaller(&'a str),
    Command(&'a [String]),
}

impl Installed {
    /// The lines that would grant what is missing, in the form of the file that has the component's grants.
    pub(crate) fn to_allow(&self, missing: Missing<'_>) -> String {
        let name = &self.name;
        // Pasted as it is, it would be a second table or key of that name.
        let note = if missing.has_a_table(&self.grants) { "  # beside what is there" } else { "" };
        if let Some(lines) = missing.in_a_policy(&self.grants).filter(|_| self.has_policy_file) {
            return format!("To allow it, add under `permissions` in connectors/{name}.policy.yaml:\n{lines}{note}");
        }
        let lines = match missing {
            Missing::Host(rule) => format!("[http]\nallow = [{}]", json!(rule)),
            Missing::Folder { path, writes } => {
                format!("[files]\n{} = [{}]", if writes { "write" } else { "read" }, json!(path))
            }
            Missing::Secret { name, origin } => format!("[secrets]\n{} = {{ hosts = [{}] }}", key(name), json!(origin)),
            // As a variable it would be in clear, and in the journal. The next refusal names the host to add.
            Missing::Variable(name) if sounds_secret(name) => format!("[secrets]\n{} = {{ hosts = [] }}", key(name)),
            Missing::Variable(name) => format!("[variables]\n{} = {{}}", key(name)),
            Missing::Tool(name) => format!("[tools]\ncall = [{}]", json!(name)),
            Missing::ToolAsCaller(name) => format!("[tools]\nas-caller = [{}]", json!(name)),
            Missing::Command(words) => format!("[programs]\nrun = [{}]", super::programs::written(words)),
        };
        format!("To allow it, add to connectors/{name}.toml:\n{lines}{note}")
    }
}

/// As TOML needs it written.
fn key(name: &str) -> String {
    let is_bare = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it));
    if is_bare { name.to_owned() } else { json!(name).to_string() }
}

impl Missing<'_> {
    fn has_a_table(&self, grants: &Grants) -> bool {
        match *self {
            Self::Host(_) => grants.http != Default::default(),
            Self::Folder { .. } => grants.files != Default::default(),
            Self::Secret { .. } => !grants.secrets.is_empty(),
            Self::Variable(name) if sounds_secret(name) => !grants.secrets.is_empty(),
            Self::Variable(_) => !grants.variables.is_empty(),
            Self::Tool(_) | Self::ToolAsCaller(_) => grants.tools != Default::default(),
            Self::Command(_) => !grants.programs.run.is_empty(),
        }
    }

    fn in_a_policy(&self, grants: &Grants) -> Option<String> {
        let (section, entry) = match *self {
            Self::Host(rule) => ("network", format!("host: {}", json!(rule))),
            Self::Folder { path, writes } => {
                let uri = format!("fs://{}", grants.files.seen_as.get(path).map_or(path, String::as_str));
                ("storage", format!("{{ uri: {}, access: [read{}] }}", json!(uri), if writes { ", write" } else { "" }))
            }
            Self::Variable(name) => ("environment", format!("key: {}", json!(name))),
            Self::Secret { .. } | Self::Tool(_) | Self::ToolAsCaller(_) | Self::Command(_) => return None,
        };
        Some(format!("  {section}:\n    allow:\n      - {entry}"))
    }
}

impl Grants {
    /// One line for each thing that the component may do, and a last one with its limits.
    pub fn describe(&self) -> Vec<String> {
        let requests = |rule: &HostRule| match rule.parts() {
            ([], place) => format!("requests to {place}"),
            (methods, place) => format!("{} to {place}", methods.join(" and ")),
        };
        let mut lines: Vec<String> = self.http.allow.iter().map(|rule| format!("send {}", requests(rule))).collect();
        lines.extend(self.http.deny.iter().map(|rule| format!("never send {}", requests(rule))));
        lines.extend(self.files.read.iter().map(|folder| format!("read the folder {folder}")));
        lines.extend(self.files.write.iter().map(|folder| format!("read and write the folder {folder}")));
        lines.extend(self.files.deny.iter().map(|path| format!("never open {path}")));
        lines.extend(self.variables.iter().map(|(name, variable)| match &variable.default {
            Some(default) => format!("read the variable {name} (by default {default})"),
            None => format!("read the variable {name}"),
        }));
        for (name, secret) in &self.secrets {
            let hosts = secret.hosts.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
            lines.push(match (secret.expose, hosts.is_empty()) {
                (true, _) => format!("read the secret {name} itself"),
                (false, true) => format!("know whether the secret {name} is set"),
                (false, false) => format!("have the secret {name} sent to {hosts}, without seeing it"),
            });
        }
        lines.extend(self.tools.call.iter().map(|tool| format!("call {tool}, if it is a job")));
        lines.extend(self.tools.as_caller.iter().map(|tool| format!("call {tool}, where its caller could")));
        lines.extend(self.programs.run.iter().map(|rule| format!("run {rule} outside the sandbox")));
        lines.extend(self.programs.env.iter().map(|(name, value)| format!("give its programs {name}={value}")));
        let repeatable = self.tools.read.iter().chain(&self.tools.idempotent);
        lines.extend(repeatable.map(|tool| format!("have {tool} run again after a crash")));
        lines.extend(self.client.ask.iter().map(|question| format!("ask the client for {}", question.name())));
        let super::Limits { memory, time, output, storage } = self.limits;
        let time = String::from(time);
        lines.push(format!("use {memory} of memory, {time} and {output} of output a call, and {storage} of storage"));
        lines
    }
}
