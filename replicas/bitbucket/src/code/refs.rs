//! Branches and tags. Every move of a branch comes through here.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Ref, Tag, Update, Window};
use stagehost_replica_kit::{Error, Param, Response, Result, encode};

use super::{commits, restrictions};
use crate::issues::Issue;
use crate::lists::{self, FILTERED, PAGE};
use crate::people::Level;
use crate::repositories::{REPOSITORY, Scope};
use crate::{Call, Route, links, pulls, refusal};

const BRANCHES: &str = "refs/heads/";
const TAGS: &str = "refs/tags/";
/// How many of a push's commits are read for the issues that they resolve.
const COMMITS_READ: usize = 100;

const NAME: &[Param] = &[REPOSITORY[0], REPOSITORY[1], Param::text("name").required()];
const TARGET: &[Param] = &[Param::object("target").required()];

pub const ROUTES: &[Route] = &[
    Route::get("list_refs", in_repository!("/refs"), &[REPOSITORY, PAGE, FILTERED], |call| {
        list(call, &[BRANCHES, TAGS])
    }),
    Route::get("list_branches", in_repository!("/refs/branches"), &[REPOSITORY, PAGE, FILTERED], |call| {
        list(call, &[BRANCHES])
    })
    .tool("Lists branches, by name."),
    Route::post("create_branch", in_repository!("/refs/branches"), &[NAME, TARGET], |call| create(call, BRANCHES)),
    Route::get("get_branch", in_repository!("/refs/branches/{name*}"), &[NAME], |call| get(call, BRANCHES))
        .tool("Gets a branch."),
    Route::delete("delete_branch", in_repository!("/refs/branches/{name*}"), &[NAME], |call| delete(call, BRANCHES))
        .tool("Deletes a branch."),
    Route::get("list_tags", in_repository!("/refs/tags"), &[REPOSITORY, PAGE, FILTERED], |call| list(call, &[TAGS]))
        .tool("Lists tags, by name."),
    Route::post("create_tag", in_repository!("/refs/tags"), &[NAME, TARGET, &[Param::text("message")]], |call| {
        create(call, TAGS)
    }),
    Route::get("get_tag", in_repository!("/refs/tags/{name*}"), &[NAME], |call| get(call, TAGS)).tool("Gets a tag."),
    Route::delete("delete_tag", in_repository!("/refs/tags/{name*}"), &[NAME], |call| delete(call, TAGS)),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Push,
    /// Of a pull request, which has met the branch's restrictions.
    Merge,
}

/// It refuses before it writes anything.
pub fn push(scope: &Scope, Update { name, new, .. }: &Update) -> Result<()> {
    scope.need(Level::Write, "change branches and tags")?;
    match name.strip_prefix(BRANCHES) {
        Some(branch) => move_branch(scope, branch, new.as_deref(), Cause::Push),
        None => Ok(scope.git.set_ref(name, new.as_deref())?),
    }
}

/// Makes, moves or, with `None`, deletes a branch.
pub fn move_branch(scope: &Scope, branch: &str, new: Option<&str>, cause: Cause) -> Result<()> {
    let (old, is_main) = (git::branch(&scope.git, branch)?, branch == scope.repo.main);
    if is_main && new.is_none() {
        return Err(refusal("The main branch cannot be deleted."));
    }
    if cause == Cause::Push {
        restrictions::check_push(scope, branch, old.as_deref(), new)?;
    }
    scope.git.set_ref(&format!("{BRANCHES}{branch}"), new)?;
    let Some(new) = new else { return Ok(()) };
    pulls::follow(scope, branch, old.as_deref(), new)?;
    if is_main {
        let commits = scope.git.log(&git::between(old.as_deref(), new), Window { skip: 0, limit: COMMITS_READ })?;
        commits.iter().try_for_each(|commit| Issue::resolve_by(scope, &commit.message))?;
    }
    Ok(())
}

fn list(call: &Call, folders: &[&str]) -> Result<Response> {
    let (scope, mut all) = (Scope::of(call)?, Vec::new());
    for folder in folders {
        all.extend(scope.git.refs(folder, git::ALL)?);
    }
    lists::respond(call, all.into_iter().map(Ok), |found| show(&scope, found))
}

fn find(call: &Call, scope: &Scope, folder: &str) -> Result<Ref> {
    let (name, kind) = (call.str("name"), if folder == TAGS { "Tag" } else { "Branch" });
    scope
        .git
        .find_ref(&format!("{folder}{name}"))?
        .ok_or_else(|| Error::not_found(format!("{kind} \"{name}\" not found")))
}

fn get(call: &Call, folder: &str) -> Result<Response> {
    let scope = Scope::of(call)?;
    show(&scope, &find(call, &scope, folder)?).map(Response::ok)
}

fn create(call: &Call, folder: &str) -> Result<Response> {
    let (scope, name) = (Scope::of(call)?, call.filled("name")?);
    scope.need(Level::Write, "change branches and tags")?;
    if find(call, &scope, folder).is_ok() {
        return Err(refusal(format!("\"{name}\" already exists.")));
    }
    let hash = call.get("target").and_then(|target| target["hash"].as_str()).unwrap_or_default();
    let mut target = scope.commit(hash).map_err(|error| Error::invalid("target", error.message))?;
    if let Ok(message) = call.filled("message") {
        let tagger = Some(scope.user.signature(scope.now));
        target = scope.git.write_tag(&Tag { name: name.into(), target, tagger, message: message.into() })?;
    }
    push(&scope, &Update { name: format!("{folder}{name}"), old: None, new: Some(target) })?;
    show(&scope, &find(call, &scope, folder)?).map(Response::created)
}

fn delete(call: &Call, folder: &str) -> Result<Response> {
    let scope = Scope::of(call)?;
    let Ref { name, target, .. } = find(call, &scope, folder)?;
    push(&scope, &Update { name, old: Some(target), new: None }).map(|()| Response::empty(204))
}

fn show(scope: &Scope, Ref { name, target, peeled }: &Ref) -> Result<Value> {
    let (kind, folder, name) = match name.strip_prefix(TAGS) {
        Some(tag) => ("tag", "tags", tag),
        None => ("branch", "branches", name.strip_prefix(BRANCHES).unwrap_or(name)),
    };
    let links = links([("self", scope.link(format_args!("/refs/{folder}/{}", encode(name))))]);
    // A tag may name a tree or a blob.
    let commit = scope.git.commit(peeled)?.map(|commit| commits::show(scope, &commit)).transpose()?;
    let mut shown = json!({ "type": kind, "name": name, "target": commit, "links": links });
    if kind == "tag" {
        shown["message"] = scope.git.tag(target)?.map(|tag| tag.message).into();
    }
    Ok(shown)
}
