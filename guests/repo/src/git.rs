//! The Git commands. A caller's text goes in only as input or after `--`, and so is never an option.

use serde_json::{Value, json};
use stagehost_sdk::programs::{self, Output};
use stagehost_sdk::{Error, Result, context};

/// Each is also the rule that grants it, with `*` or `...` where the operands go.
const ROOT: &str = "git rev-parse --show-toplevel --show-prefix";
const REMOTES: &str = "git remote -v";
const STATUS: &str = "git status --porcelain=v2 --branch -z -- ...";
pub const UNPUSHED: &str = "git rev-list --count HEAD --not --remotes --";
pub const ADD: &str = "git add --all -- ...";
pub const COMMIT: &str = "git commit --file=- -- ...";
pub const PUSH: &str = "git push --porcelain --no-follow-tags -- * *";

/// As a glob, since `git add` fails on a plain name that is also ignored.
pub const NOT_THE_SECRETS: &str = ":(exclude,glob)[.]env";
const SHOWN_BYTES: usize = 4_000;

#[derive(Default)]
pub struct Status {
    /// `None` if the head is detached.
    pub branch: Option<String>,
    pub head: Option<String>,
    pub upstream: Option<String>,
    pub ahead: Option<u64>,
    pub behind: Option<u64>,
    pub changes: Vec<Value>,
}

/// Gives what it printed, if it succeeded.
pub fn run(rule: &str, operands: &[&str], input: &str) -> Result<String> {
    let pinned = rule.split(' ').filter(|word| !["*", "..."].contains(word));
    let command = Vec::from_iter(pinned.chain(operands.iter().copied()));
    let output = programs::run(&command, input).map_err(with_all_the_rules)?;
    match output.succeeded() {
        true => Ok(output.stdout),
        false => Err(Error::new(format!("git {} failed: {}", command[1], last_words(&output)))),
    }
}

/// The host names the one command that it refused. Granted one by one, they would take a try each.
fn with_all_the_rules(error: Error) -> Error {
    if error.code() != Some("denied") || !error.message.contains("[programs]") {
        return error;
    }
    let name = context::get().map(|context| context.component).unwrap_or_default();
    let uses = [
        (ROOT, "look"),
        (REMOTES, "look"),
        (STATUS, "look"),
        (UNPUSHED, "look"),
        (ADD, "commit"),
        (COMMIT, "commit"),
        (PUSH, "push"),
    ];
    let rules = uses.map(|(rule, purpose)| format!("    \"{rule}\",  # to {purpose}\n")).concat();
    Error::new(format!(
        "{name} may not run this Git command. To allow it, add to connectors/{name}.toml:\n[programs]\nrun = [\n{rules}]"
    ))
}

pub fn last_words(output: &Output) -> String {
    let all = format!("{}\n{}", output.stdout.trim(), output.stderr.trim());
    all[all.ceil_char_boundary(all.len().saturating_sub(SHOWN_BYTES))..].trim().to_owned()
}

/// Programs run in the project and nowhere else, so another root is refused and not ignored.
pub fn check_root(given: &str) -> Result<()> {
    let given = given.trim();
    if ["", ".", "./"].contains(&given) {
        return Ok(());
    }
    let root = run(ROOT, &[], "")?.lines().collect::<Vec<_>>().join("/");
    match root.trim_end_matches('/') == given.trim_end_matches('/') {
        true => Ok(()),
        false => Err(Error::new(format!("`project_root` can only be this project, {root}. Leave it out."))),
    }
}

/// Each remote's name and the address that it is fetched from.
pub fn remotes() -> Result<Vec<(String, String)>> {
    let remote = |line: &str| {
        let (name, rest) = line.split_once('\t')?;
        Some((name.to_owned(), rest.split_once(" (fetch)")?.0.to_owned()))
    };
    Ok(run(REMOTES, &[], "")?.lines().filter_map(remote).collect())
}

pub fn url_of(remote: &str) -> Result<String> {
    let remotes = remotes()?;
    let names = json!(Vec::from_iter(remotes.iter().map(|(name, _)| name)));
    let found = remotes.into_iter().find(|(name, _)| name == remote);
    found
        .map(|(_, url)| url)
        .ok_or_else(|| Error::new(format!("There is no remote \"{remote}\". The repository has: {names}.")))
}

pub fn status() -> Result<Status> {
    let (output, mut status) = (run(STATUS, &[".", NOT_THE_SECRETS], "")?, Status::default());
    let mut lines = output.split('\0');
    while let Some(line) = lines.next() {
        let (kind, rest) = line.split_once(' ').unwrap_or_default();
        let (key, value) = rest.split_once(' ').unwrap_or_default();
        let path_after = |fields: usize| rest.splitn(fields + 1, ' ').last();
        let unless = |none: &str| (value != none).then(|| value.to_owned());
        match (kind, key) {
            ("#", "branch.oid") => status.head = unless("(initial)"),
            ("#", "branch.head") => status.branch = unless("(detached)"),
            ("#", "branch.upstream") => status.upstream = unless(""),
            ("#", "branch.ab") => {
                let (ahead, behind) = value.split_once(" -").unwrap_or_default();
                (status.ahead, status.behind) = (ahead.parse().ok(), behind.parse().ok());
            }
            ("1", _) => status.changes.push(json!({ "status": key, "path": path_after(7) })),
            ("2", _) => status.changes.push(json!({ "status": key, "path": path_after(8), "from": lines.next() })),
            ("u", _) => status.changes.push(json!({ "status": key, "path": path_after(9), "conflict": true })),
            ("?", _) => status.changes.push(json!({ "status": "??", "path": rest })),
            _ => {}
        }
    }
    Ok(status)
}
