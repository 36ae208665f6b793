//! Branches.

use serde_json::{Value, json};
use stagehost_replica_kit::{Param, Response, Result, git};

use super::moves::{Cause, move_branch};
use super::{commits, protection, resolve};
use crate::lists::{self, PAGE, SEARCH};
use crate::scope::{Level, PROJECT, Scope};
use crate::{Call, Route, missing, refused};

const BRANCH: &[Param] = &[PROJECT[0], Param::text("branch").required()];
const FROM: &[Param] = &[Param::text("ref").required().doc("The branch, tag or commit to start at.")];

const ALL: &str = in_project!("/repository/branches");
const ONE: &str = in_project!("/repository/branches/{branch}");

pub const ROUTES: &[Route] = &[
    Route::get("list_branches", ALL, &[PROJECT, &[SEARCH], PAGE], list).tool("Lists branches by name."),
    Route::get("get_branch", ONE, &[BRANCH], get).tool("Gets a branch and its last commit."),
    Route::post("create_branch", ALL, &[BRANCH, FROM], create).tool("Creates a branch."),
    Route::delete("delete_branch", ONE, &[BRANCH], delete).tool("Deletes a branch, and closes its merge requests."),
];

fn show(scope: &Scope, name: &str, head: &str) -> Result<Value> {
    let default = resolve(scope, "HEAD")?.filter(|default| default != head);
    let is_merged = default.map_or(Ok(false), |default| git::is_ancestor(&scope.repository, head, &default))?;
    let is_protected = protection::is_protected(scope, name);
    let developers_can = |cause| is_protected && protection::allows(scope, name, Level::DEVELOPER, cause);
    Ok(json!({
        "name": name, "commit": commits::show_id(scope, head)?, "merged": is_merged, "protected": is_protected,
        "default": name == scope.project.default_branch, "developers_can_push": developers_can(Cause::Push),
        "developers_can_merge": developers_can(Cause::Merge),
        "can_push": protection::allows(scope, name, scope.level, Cause::Push),
        "web_url": scope.web_url(format_args!("tree/{name}")),
    }))
}

fn head(call: &Call, scope: &Scope) -> Result<String> {
    git::branch(&scope.repository, call.str("branch"))?.ok_or_else(|| missing("Branch"))
}

fn list(call: &Call) -> Result<Response> {
    const PREFIX: &str = "refs/heads/";
    let scope = Scope::of_code(call)?;
    let mut branches = scope.repository.refs(PREFIX, git::ALL)?;
    branches.retain(|branch| lists::is_ref_found(call, &branch.name[PREFIX.len()..]));
    lists::of(call, branches, |branch| show(&scope, &branch.name[PREFIX.len()..], &branch.target))
}

fn get(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    show(&scope, call.str("branch"), &head(call, &scope)?).map(Response::ok)
}

fn create(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "create a branch")?;
    let (name, from) = (call.str("branch"), call.filled("ref")?);
    if git::branch(&scope.repository, name)?.is_some() {
        return Err(refused("Branch already exists"));
    }
    let start = resolve(&scope, from)?.ok_or_else(|| refused(format!("Invalid reference name: {from}")))?;
    move_branch(&scope, name, Some(&start), Cause::Push)?;
    show(&scope, name, &start).map(Response::created)
}

fn delete(call: &Call) -> Result<Response> {
    let scope = Scope::needing(call, Level::DEVELOPER, "delete a branch")?;
    head(call, &scope)?;
    move_branch(&scope, call.str("branch"), None, Cause::Push).map(|()| Response::empty(204))
}
