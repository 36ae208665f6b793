//! What is left to do in a repository, and the part of it that needs no judgement.

use records_core::Args;
use serde_json::{Value, json};
use stagehost_sdk::{Error, Result, calls};

use crate::forge::{Listing, Repository};
use crate::{after, git};

fn covers(args: &Args, part: &str) -> Result<bool> {
    match args.text("scope").to_lowercase().replace('-', "_").as_str() {
        scope @ ("all" | "local" | "issues" | "change_requests") => Ok(scope == "all" || scope == part),
        scope => Err(Error::new(format!("`scope` is \"{scope}\", but must be all, local, issues or change_requests."))),
    }
}

fn local_actions() -> Result<Vec<Value>> {
    let (status, mut actions) = (git::status()?, Vec::new());
    if !status.changes.is_empty() {
        actions.push(json!({ "tool": "commit_local_changes", "changes": status.changes }));
    }
    if status.branch.is_some() && status.head.is_some() {
        let commits: u64 = git::run(git::UNPUSHED, &[], "")?.trim().parse().unwrap_or_default();
        let push = json!({ "tool": "push_current_branch", "branch": status.branch, "commits": commits });
        actions.extend((commits > 0).then_some(push));
    }
    Ok(actions)
}

fn remote_actions(args: &Args, listing: Listing, limit: i64) -> Result<Vec<Value>> {
    let tool = if listing == Listing::Issues { "resolve_repo_issue" } else { "merge_change_request" };
    let open = Repository::of(args)?.list(listing, "open", limit)?.into_iter().filter(|item| item["draft"] != true);
    Ok(open.map(|item| json!({ "tool": tool, "id": item["id"], "title": item["title"], "url": item["url"] })).collect())
}

/// A part that cannot be looked at is a blocker, and does not hide the others.
fn what_is_left(args: &Args, limit: i64) -> Result<Value> {
    let (mut actions, mut blockers) = (Vec::new(), Vec::new());
    for (part, listing) in
        [("local", None), ("issues", Some(Listing::Issues)), ("change_requests", Some(Listing::Changes))]
    {
        match covers(args, part)?
            .then(|| listing.map_or_else(local_actions, |listing| remote_actions(args, listing, limit)))
        {
            Some(Ok(found)) => actions.extend(found),
            Some(Err(error)) => blockers.push(json!({ "scope": part, "reason": error.message })),
            None => {}
        }
    }
    Ok(json!({ "ok": blockers.is_empty(), "dry_run": true, "actions": actions, "blockers": blockers }))
}

pub fn plan(args: &Args) -> Result<Value> {
    what_is_left(args, args.integer("limit"))
}

/// It calls the other tools through the host, so that a gate on one of them holds here too.
pub fn run(args: &Args) -> Result<Value> {
    let (acts, mut done) = (!args.flag("dry_run") && covers(args, "local")?, json!({}));
    if let Some(message) = args.filled("commit_message").filter(|_| acts)
        && !git::status()?.changes.is_empty()
    {
        done["commit"] = calls::call("commit_local_changes", &json!({ "message": message }))?;
    }
    if acts && args.flag("push") {
        let has_committed = !done["commit"].is_null();
        let pushed = calls::call("push_current_branch", &json!({}));
        done["push"] =
            pushed.map_err(|error| if has_committed { after("The changes were committed.", error) } else { error })?;
    }
    let mut result = what_is_left(args, args.integer("max_items"))?;
    (result["dry_run"], result["done"]) = (args.flag("dry_run").into(), done);
    Ok(result)
}
