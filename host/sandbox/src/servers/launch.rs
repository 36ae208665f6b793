//! How a child server is set up, and how that becomes a command or an address.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Variables;
use crate::grants::Time;
use crate::secrets::{secret_parts, sounds_secret};

/// What a program needs in order to run at all. It gets no other variable unless the settings name it.
const INHERITED: [&str; 27] = [
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "TZ",
    "TMPDIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "APPDATA",
    "LOCALAPPDATA",
    "USERPROFILE",
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "PROGRAMFILES",
    "PATHEXT",
    "COMSPEC",
    "TEMP",
    "TMP",
];

/// A variable's value that is at least this long is taken for a secret, whatever its name.
const SECRET_LENGTH: usize = 16;
/// A shorter value is a setting, as in `USE_AUTH=true`, and scrubbing it would garble the results.
const SHORTEST_SECRET: usize = 6;

/// `[servers.NAME]`. In any of its text, `{{NAME}}` stands for that variable.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// Whether agents are offered its tools. Slices' jobs always have them.
    pub expose: bool,
    /// For each call.
    pub timeout: Time,
}

/// Settings with their variables filled in. They hold secrets, and so are never stored.
#[derive(Clone, PartialEq)]
pub struct Launch {
    pub(super) settings: Settings,
    pub(super) folder: PathBuf,
    pub(super) secrets: BTreeMap<String, String>,
    /// The variables that the settings name, and that have no value.
    pub unset: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        let (args, env, headers) = Default::default();
        Self { command: None, args, env, url: None, headers, expose: true, timeout: Time(Duration::from_secs(60)) }
    }
}

impl Settings {
    pub fn check(&self) -> Result<(), &'static str> {
        match (&self.command, &self.url) {
            (Some(_), None) if self.headers.is_empty() => Ok(()),
            (None, Some(_)) if self.args.is_empty() && self.env.is_empty() => Ok(()),
            _ => Err("a server has either `command`, with `args` and `env`, or `url`, with `headers`"),
        }
    }

    /// Its command or its URL, without the parts that may hold a secret.
    pub fn summary(&self) -> String {
        let origin =
            |text: &String| url::Url::parse(text).map_or(text.clone(), |url| url.origin().ascii_serialization());
        self.command.clone().or(self.url.as_ref().map(origin)).unwrap_or_default()
    }
}

impl Launch {
    pub fn new(settings: &Settings, project: &Path, variables: &Variables) -> Self {
        let (mut secrets, mut unset, mut settings) = (BTreeMap::new(), Vec::new(), settings.clone());
        let Settings { command, args, env, url, headers, .. } = &mut settings;
        let mut parts = BTreeSet::new();
        let named = env.iter_mut().chain(headers).map(|(name, text)| (name.as_str(), text));
        for (key, text) in named.chain(command.iter_mut().chain(args).chain(url).map(|text| ("", text))) {
            if sounds_secret(key) && !text.contains("{{") {
                secrets.insert(key.to_owned(), text.clone());
            }
            *text = fill_in(text, |name| {
                let value = variables.get(name).unwrap_or_else(|| (unset.push(name.to_owned()), String::new()).1);
                let is_a_place = Path::new(&value).has_root() || (value.contains("://") && !value.contains(['@', '?']));
                if sounds_secret(name) || sounds_secret(key) || (value.len() >= SECRET_LENGTH && !is_a_place) {
                    secrets.insert(name.to_owned(), value.clone());
                }
                value
            });
            parts.extend(secret_parts(text));
        }
        parts.retain(|part| !secrets.values().any(|secret| secret == part));
        secrets.extend(parts.into_iter().zip(1..).map(|(part, number)| (number.to_string(), part)));
        unset.sort();
        unset.dedup();
        secrets.retain(|_, value| value.trim().len() >= SHORTEST_SECRET);
        Self { settings, folder: project.to_owned(), secrets, unset }
    }

    /// With no shell between, so arguments stay as they are.
    pub(super) fn command(&self, program: &str) -> tokio::process::Command {
        let is_a_path = Path::new(program).components().count() > 1;
        let mut command =
            tokio::process::Command::new(if is_a_path { self.folder.join(program) } else { program.into() });
        let inherited = INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
        command
            .args(&self.settings.args)
            .current_dir(&self.folder)
            .env_clear()
            .envs(inherited)
            .envs(&self.settings.env);
        command
    }
}

fn fill_in(text: &str, mut value_of: impl FnMut(&str) -> String) -> String {
    let (mut filled, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("{{") {
        let is_a_name = |name: &str| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        filled.push_str(before);
        match after.split_once("}}").filter(|(name, _)| is_a_name(name.trim())) {
            Some((name, after)) => (filled, rest) = (filled + &value_of(name.trim()), after),
            None => (filled, rest) = (filled + "{{", after),
        }
    }
    filled + rest
}
