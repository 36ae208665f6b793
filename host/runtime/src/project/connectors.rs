//! Gathers the components in `connectors/`, each with its grants.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_process::Problem;
use stagehost_sandbox::grants::{Grants, Policy};
use stagehost_store::Digest;

use super::Wasm;
use super::text::{parse_toml, parse_yaml, read_json, read_text};

pub(crate) const CONNECTORS: &str = "connectors";
const LONGEST_NAME: usize = 100;

/// The endings of a connector's files, in the order of `Files`.
const ENDINGS: [&str; 5] = [".wasm", ".toml", ".policy.yaml", ".policy.yml", ".pin"];

/// What `connectors/` holds under one name.
#[allow(clippy::large_enum_variant, reason = "most are drop-ins, and none outlasts the making of a deployment")]
pub(crate) enum Connector {
    DropIn(DropIn),
    /// A grants file alone, as JSON. For a built-in, it adds to the grants that come with that.
    Grants {
        file: String,
        grants: Option<Value>,
    },
}

/// A part is `None` if it could not be read, which has been reported.
pub(crate) struct DropIn {
    /// From the project.
    pub file: String,
    pub wasm: Option<Wasm>,
    pub grants: Option<Grants>,
    pub has_policy_file: bool,
}

/// `connectors/NAME.pin`: the only bytes that `NAME.wasm` may have, and where they came from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub version: u32,
    /// As in `sha256:HEX`.
    pub digest: String,
    #[serde(default)]
    pub source: String,
}

impl Pin {
    pub fn of(wasm: &[u8], source: String) -> Self {
        Self { version: 1, digest: format!("sha256:{}", Digest::of(wasm)), source }
    }
}

type Files = [Option<String>; ENDINGS.len()];

pub(super) fn read(root: &Path, problems: &mut Vec<Problem>) -> Vec<(String, Connector)> {
    let mut found: BTreeMap<String, Files> = BTreeMap::new();
    for path in files(root) {
        let file = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if let Some((name, kind)) = split_name(&file) {
            found.entry(name.to_owned()).or_default()[kind] = Some(format!("{CONNECTORS}/{file}"));
        }
    }
    let read_one = |(name, files): (String, Files)| Some((name.clone(), read_connector(root, &name, files, problems)?));
    found.into_iter().filter_map(read_one).collect()
}

/// Those directly in the folder that belong to a connector, sorted.
pub(super) fn files(root: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(root.join(CONNECTORS)).into_iter().flatten().flatten();
    let wanted = entries.filter(|entry| split_name(&entry.file_name().to_string_lossy()).is_some());
    let mut paths: Vec<_> = wanted.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn split_name(file: &str) -> Option<(&str, usize)> {
    let lower = Some(file.to_ascii_lowercase()).filter(|file| !file.starts_with('.'))?;
    let kind = ENDINGS.iter().position(|ending| lower.ends_with(ending))?;
    Some((&file[..file.len() - ENDINGS[kind].len()], kind))
}

fn read_connector(root: &Path, name: &str, files: Files, problems: &mut Vec<Problem>) -> Option<Connector> {
    let [wasm, own, policy, short_policy, pin] = files;
    if let [used, others @ ..] = &[&own, &policy, &short_policy].into_iter().flatten().collect::<Vec<_>>()[..] {
        let why = format!("it is ignored, since there is {used}");
        problems.extend(others.iter().map(|file| Problem::warning(file, 1, why.as_str(), "Keep one of them.")));
    }
    let policy = policy.or(short_policy);
    let text_of = |file: &str| Ok(read_text(root, file)?.unwrap_or_default());
    let Some(file) = wasm else {
        let Some(file) = own else {
            let fix = format!("Put the component beside it. A built-in's grants go in {name}.toml.");
            problems.push(Problem::warning(&policy?, 1, format!("there is no {name}.wasm for it"), fix));
            return None;
        };
        let grants = text_of(&file).and_then(|text| parse_grants(&file, &text).and_then(|_| parse_toml(&file, &text)));
        return Some(Connector::Grants { file, grants: grants.map_err(|problem| problems.push(problem)).ok() });
    };
    if let Err(why) = check_connector_name(name) {
        problems.push(Problem::error(&file, 1, why, "Rename the file."));
        return None;
    }
    let has_policy_file = own.is_none() && policy.is_some();
    let grants = own.or(policy).map_or(Ok(Grants::default()), |file| parse_grants(&file, &text_of(&file)?));
    let grants = grants.map_err(|problem| problems.push(problem)).ok();
    let pin = pin.map_or(Ok(None), |file| read_pin(root, &file).map(|pin| pin.map(|pin| (file, pin))));
    let wasm = pin.map_err(|problem| problems.push(problem)).ok().map(|pin| Wasm::File { root: root.to_owned(), pin });
    Some(Connector::DropIn(DropIn { file, wasm, grants, has_policy_file }))
}

pub(crate) fn read_pin(root: &Path, file: &str) -> Result<Option<Pin>, Problem> {
    match read_json::<Option<Pin>>(root, file, r#"{"version": 1, "digest": "sha256:..."}"#)? {
        Some(pin) if pin.version != 1 => {
            Err(Problem::error(file, 1, format!("it has the version {}", pin.version), "Upgrade Stagehost."))
        }
        pin => Ok(pin),
    }
}

/// A grants file, or one of Wassette's policy files if `file` is named like YAML.
pub fn parse_grants(file: &str, text: &str) -> Result<Grants, Problem> {
    let parsed = match [".yaml", ".yml"].iter().any(|ending| file.to_ascii_lowercase().ends_with(ending)) {
        true => parse_yaml::<Policy>(file, text).map(|policy| policy.into_grants(CONNECTORS)),
        false => parse_toml(file, text),
    };
    parsed.map_err(|problem| {
        let fix = match problem.message.starts_with("duplicate") {
            true => "Write each table and key once, and join their lists.",
            false => "Correct that line; docs/connectors.md has the keys.",
        };
        Problem { fix: fix.into(), ..problem }
    })
}

/// The name is that of its files and of its part of the store.
pub fn check_connector_name(name: &str) -> Result<(), String> {
    let is_plain = |letter: char| !letter.is_control() && !"/\\:".contains(letter);
    match (1..=LONGEST_NAME).contains(&name.len()) && !name.starts_with('.') && name.chars().all(is_plain) {
        true => Ok(()),
        false => Err(format!("a connector's name has 1 to {LONGEST_NAME} bytes, no / \\ or :, and no dot in front")),
    }
}
