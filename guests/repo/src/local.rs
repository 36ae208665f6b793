//! The project's own working tree.

use records_core::Args;
use serde_json::{Value, json};
use stagehost_sdk::{Error, Result, context, programs};
use wildmatch::WildMatch;

use crate::git::{self, Status};

pub fn inspect(args: &Args) -> Result<Value> {
    let Status { branch, head, upstream, ahead, behind, changes } = git::status()?;
    let mut state = json!({
        "branch": branch, "head": head, "upstream": upstream, "ahead": ahead, "behind": behind,
        "dirty": !changes.is_empty(), "changes": changes,
    });
    if args.flag("include_remote") {
        state["remotes"] = git::remotes()?.into_iter().map(|(name, url)| json!({ "name": name, "url": url })).collect();
    }
    Ok(state)
}

pub fn commit(args: &Args) -> Result<Value> {
    let message = args.filled("message").ok_or_else(|| Error::new("`message` is blank. Say what has changed."))?;
    let mut paths = args.texts("paths").into_iter().map(pathspec).collect::<Result<Vec<_>>>()?;
    if paths.is_empty() {
        paths.push(".".into());
    }
    let paths = Vec::from_iter(paths.iter().map(String::as_str).chain([git::NOT_THE_SECRETS]));
    let checks = args.get("checks").and_then(Value::as_array).into_iter().flatten();
    let checks = checks.map(check).collect::<Result<Vec<_>>>()?;
    // Adding a file tells Git that its conflict is resolved.
    if let Some(change) = git::status()?.changes.iter().find(|change| change["conflict"] == true) {
        return Err(Error::new(format!("{} has a conflict. Resolve it first.", change["path"])));
    }
    git::run(git::ADD, &paths, "")?;
    git::run(git::COMMIT, &paths, message)?;
    let Status { branch, head, .. } = git::status()?;
    Ok(json!({ "ok": true, "commit": head, "branch": branch, "checks": checks }))
}

fn pathspec(path: &str) -> Result<String> {
    match path.is_empty() || path.starts_with('/') || path.split(['/', '\\']).any(|part| part == "..") {
        true => Err(Error::new(format!("`paths` has \"{path}\". Give paths from the project's folder, without `..`."))),
        false => Ok(format!(":(literal){path}")),
    }
}

fn check(command: &Value) -> Result<Value> {
    let words = Vec::from_iter(command.as_array().into_iter().flatten().filter_map(Value::as_str));
    // The rules for this component's own Git commands would otherwise let a check push, past any gate.
    if words.first() == Some(&"git") && !matches!(words.get(1), Some(&"diff")) {
        return Err(Error::new(format!(
            "The check {command} is refused: of Git's commands, only `git diff` can be a check."
        )));
    }
    let output = programs::run(&words, "")?;
    match output.succeeded() {
        true => Ok(json!({ "command": command, "status": 0 })),
        false => Err(Error::new(format!(
            "The check {command} failed, so nothing was committed: {}",
            git::last_words(&output)
        ))),
    }
}

pub fn push(args: &Args) -> Result<Value> {
    let branch = match args.filled("branch") {
        Some(branch) => branch.to_owned(),
        None => git::status()?.branch.ok_or_else(|| Error::new("No branch is checked out. Give `branch`."))?,
    };
    if branch.starts_with(['-', '+'])
        || branch.contains(|it: char| it.is_whitespace() || it.is_control() || ":*?[\\^~".contains(it))
    {
        return Err(Error::new(format!("`branch` is \"{branch}\", which is not the name of a branch.")));
    }
    let (remote, name) = (args.text("remote"), format!("refs/heads/{branch}"));
    let url = git::url_of(remote)?;
    let context: Value = context::get_as()?;
    let mut gated = context["gatedRefs"].as_array().into_iter().flatten().filter_map(Value::as_str);
    if gated.any(|pattern| WildMatch::new(pattern).matches(&name)) {
        return Err(Error::new(format!(
            "{name} is gated in this project, so only a process moves it. Push another branch."
        )));
    }
    let output = git::run(git::PUSH, &[remote, &format!("{name}:{name}")], "")?;
    Ok(json!({ "ok": true, "remote": remote, "url": url, "branch": branch, "output": output.trim() }))
}
