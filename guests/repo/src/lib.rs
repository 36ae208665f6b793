//! Repository management. Local Git runs as granted programs, and the rest through the GitHub and GitLab tools.

mod forge;
mod git;
mod local;
mod reconcile;

use records_core::{Args, input_schema};
use serde_json::{Value, json};
use stagehost_sdk::export::{Guest, encode_error, unknown_tool};
use stagehost_sdk::{Error, Result};

/// An effect, a name, a signature, a description and a function.
type Tool = (&'static str, &'static str, &'static str, &'static str, fn(&Args) -> Result<Value>);

const TOOLS: [Tool; 10] = [
    (
        "read",
        "detect_repo_provider",
        "remote: text = origin, repository?: text",
        "Says whether a remote is on GitHub or GitLab, and which repository it is.",
        forge::detect,
    ),
    (
        "read",
        "inspect_repo_state",
        "include_remote: boolean = true",
        "Gives the branch, its changed files, and how far it is from its upstream as last fetched.",
        local::inspect,
    ),
    (
        "write",
        "commit_local_changes",
        "message: text, paths?: [text], checks?: [[text]]",
        "Runs the granted check commands, then commits the given paths, or else all changes. It never commits .env.",
        local::commit,
    ),
    (
        "write",
        "push_current_branch",
        "remote: text = origin, branch?: text",
        "Pushes a branch to the one of the same name on a remote. It never forces.",
        local::push,
    ),
    (
        "read",
        "list_repo_issues",
        "state: text = open, limit: integer = 50, repository?: text",
        "Lists the repository's issues: open, closed or all.",
        forge::list_issues,
    ),
    (
        "read",
        "list_repo_change_requests",
        "state: text = open, limit: integer = 50, repository?: text",
        "Lists the repository's pull or merge requests: open, closed, merged or all.",
        forge::list_changes,
    ),
    (
        "write",
        "resolve_repo_issue",
        "id: integer, resolution: text, comment?: text, close: boolean = false, confirmation?: text, repository?: text",
        "Comments on an issue with its resolution. Closing it needs the confirmation close-issue:ID.",
        forge::resolve_issue,
    ),
    (
        "write",
        "merge_change_request",
        "id: integer, method: text = squash, auto_queue: boolean = true, confirmation?: text, repository?: text",
        "Merges a pull or merge request now, by squash, merge or rebase. Needs the confirmation merge-change-request:ID. \
         There is no queue: auto_queue has no effect.",
        forge::merge,
    ),
    (
        "read",
        "plan_repo_reconcile",
        "scope: text = all, dry_run: boolean = true, limit: integer = 50, repository?: text",
        "Lists what is left to commit, push, resolve and merge. scope is all, local, issues or change_requests.",
        reconcile::plan,
    ),
    (
        "write",
        "run_repo_reconcile",
        "dry_run: boolean = true, max_items: integer = 50, scope: text = all, commit_message?: text, push: boolean = false, \
         repository?: text",
        "Commits and pushes as far as it is asked to, and lists what is left. Needs dry_run false. It closes and merges nothing.",
        reconcile::run,
    ),
];

pub struct Component;

impl Guest for Component {
    fn list() -> String {
        let tools = TOOLS.map(|(effect, name, signature, description, _)| {
            json!({
                "name": name, "description": description, "inputSchema": input_schema(&in_full(signature)),
                "effect": effect, "server": "repo-management",
            })
        });
        json!({ "version": 1, "kind": "connector", "tools": tools }).to_string()
    }

    fn call(name: String, arguments: String) -> Result<String, String> {
        let tool = TOOLS.iter().find(|tool| tool.1 == name).ok_or_else(|| unknown_tool(&name));
        let result = tool.and_then(|(_, _, signature, _, run)| {
            let args = Args::parse(&in_full(signature), &arguments)?;
            git::check_root(args.text("project_root"))?;
            run(&args)
        });
        result.map(|result| result.to_string()).map_err(|error| {
            let body = json!({ "error": error.message });
            encode_error(error.with_body(body))
        })
    }
}

#[cfg(target_arch = "wasm32")]
stagehost_sdk::bindings::export_tools!(Component with_types_in stagehost_sdk::bindings);

fn in_full(signature: &str) -> String {
    format!("{signature}, project_root?: text")
}

/// Says what had been done when something failed, since that is not undone.
fn after(done: &str, error: Error) -> Error {
    Error::new(format!("{done} Then: {}", error.message))
}
