//! Wassette's policy files, as grants. A rule that cannot be enforced is refused by name.

use serde::Deserialize;

use super::{Grants, HostRule, Secret, Size, Variable};
use crate::secrets::sounds_secret;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Policy {
    version: Option<Version>,
    permissions: Option<Permissions>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Permissions {
    network: Option<Lists<Network>>,
    storage: Option<Lists<Storage>>,
    environment: Option<Lists<Key>>,
    resources: Option<Resources>,
}

#[derive(Debug, Deserialize)]
struct Lists<Rule> {
    allow: Option<Vec<Rule>>,
    deny: Option<Vec<Rule>>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Resources {
    limits: Option<Box<Resources>>,
    memory: Option<Memory>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Scalar {
    Whole(u64),
    Number(f64),
    Text(String),
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenKey")]
struct Key {
    key: String,
}

#[derive(Deserialize)]
struct WrittenKey {
    key: String,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "Scalar")]
struct Version;

#[derive(Debug, Deserialize)]
#[serde(try_from = "Scalar")]
struct Memory(Size);

#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenNetwork")]
struct Network(HostRule);

#[derive(Deserialize)]
struct WrittenNetwork {
    host: Option<String>,
    cidr: Option<String>,
}

/// With no path if its URI is not of the scheme `fs`.
#[derive(Debug, Deserialize)]
#[serde(try_from = "WrittenStorage")]
struct Storage {
    path: Option<String>,
    writes: bool,
}

#[derive(Deserialize)]
struct WrittenStorage {
    uri: String,
    access: Vec<String>,
}

impl Policy {
    /// `folder` is where the component is, from the project. Relative paths start there.
    pub fn into_grants(self, folder: &str) -> Grants {
        let (Self { version: _checked, permissions }, mut grants) = (self, Grants::default());
        let Permissions { network, storage, environment, resources } = permissions.unwrap_or_default();
        let (allowed, denied) = lists(network);
        grants.http.allow = allowed.into_iter().map(|rule| rule.0).collect();
        grants.http.deny = denied.into_iter().map(|rule| rule.0).collect();

        let from_project = |path: &str| match std::path::Path::new(path).has_root() {
            true => path.to_owned(),
            false => format!("{folder}/{}", path.trim_start_matches("./")),
        };
        let ((allowed, denied), files) = (lists(storage), &mut grants.files);
        for (path, writes) in allowed.into_iter().filter_map(|rule| Some((rule.path?, rule.writes))) {
            if writes { &mut files.write } else { &mut files.read }.push(from_project(&path));
            files.seen_as.insert(from_project(&path), path);
        }
        files.deny = denied.iter().filter_map(|rule| rule.path.as_deref()).map(from_project).collect();

        let (allowed, denied) = lists(environment);
        for Key { key } in allowed.into_iter().filter(|it| denied.iter().all(|denied| denied.key != it.key)) {
            // Either way the component sees the value. A secret is also kept out of results and the journal.
            match sounds_secret(&key) {
                true => drop(grants.secrets.insert(key, Secret { hosts: Vec::new(), expose: true })),
                false => drop(grants.variables.insert(key, Variable::default())),
            }
        }
        let Resources { limits, memory } = resources.unwrap_or_default();
        if let Some(Memory(limit)) = limits.and_then(|limits| limits.memory).or(memory) {
            grants.limits.memory = limit;
        }
        grants
    }
}

fn lists<Rule>(lists: Option<Lists<Rule>>) -> (Vec<Rule>, Vec<Rule>) {
    lists.map(|lists| (lists.allow.unwrap_or_default(), lists.deny.unwrap_or_default())).unwrap_or_default()
}

impl Scalar {
    fn text(self) -> String {
        match self {
            Self::Whole(number) => number.to_string(),
            Self::Number(number) => number.to_string(),
            Self::Text(text) => text.trim().to_owned(),
        }
    }
}

impl TryFrom<Scalar> for Version {
    type Error = String;

    fn try_from(version: Scalar) -> Result<Self, String> {
        match version.text() {
            text if text == "1" || text.starts_with("1.") => Ok(Self),
            text => Err(format!("the version \"{text}\" is not known. Write version: \"1.0\"")),
        }
    }
}

impl TryFrom<Scalar> for Memory {
    type Error = String;

    fn try_from(memory: Scalar) -> Result<Self, String> {
        let text = memory.text();
        if text.parse::<u64>().is_ok() { format!("{text}MiB") } else { text }.parse().map(Self)
    }
}

impl TryFrom<WrittenKey> for Key {
    type Error = String;

    fn try_from(WrittenKey { key }: WrittenKey) -> Result<Self, String> {
        match key.contains('*') {
            true => Err(format!("the environment rule \"{key}\" cannot be enforced. Name each variable")),
            false => Ok(Self { key }),
        }
    }
}

impl TryFrom<WrittenNetwork> for Network {
    type Error = String;

    fn try_from(written: WrittenNetwork) -> Result<Self, String> {
        let (text, rule) = match (written.host, written.cidr) {
            (None, Some(range)) => (range.clone(), range),
            (Some(host), None) => {
                // As in Wassette, a path counts for nothing, and a rule that names no port covers them all.
                let (scheme, rest) = host.trim().split_once("://").unwrap_or(("*", host.trim()));
                let authority = rest.split('/').next().unwrap_or_default();
                let has_port = authority.contains(':') && !authority.ends_with(']');
                (host.clone(), format!("{scheme}://{authority}{}", if has_port { "" } else { ":*" }))
            }
            _ => return Err("a network rule has either `host` or `cidr`".into()),
        };
        let examples = "api.example.com, \"*.example.com\" or the cidr 10.0.0.0/8";
        rule.try_into().map(Self).map_err(|_| format!("the network rule \"{text}\" is not one such as {examples}"))
    }
}

impl TryFrom<WrittenStorage> for Storage {
    type Error = String;

    fn try_from(WrittenStorage { uri, access }: WrittenStorage) -> Result<Self, String> {
        let has = |wanted: &str| access.iter().filter(|it| it.eq_ignore_ascii_case(wanted)).count();
        if access.is_empty() || has("read") + has("write") < access.len() {
            return Err(format!("the access of \"{uri}\" must be [read] or [read, write]"));
        }
        let path = uri.trim().split_once("://").filter(|(scheme, _)| scheme.eq_ignore_ascii_case("fs"));
        let path = path.map(|(_, path)| path.strip_suffix("/**").unwrap_or(path));
        if path.is_some_and(|path| path.contains('*') || path.is_empty()) {
            return Err(format!("the storage rule \"{uri}\" cannot be enforced. Name a whole folder, as in fs://data"));
        }
        Ok(Self { path: path.map(str::to_owned), writes: has("write") > 0 })
    }
}
