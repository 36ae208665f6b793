//! Branches and tags as lists, and merging one branch into another.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Authorship, MergeMethod, Ref};
use stagehost_replica_kit::{Error, Page, Param, Response, Result};

use super::rules::Rules;
use super::{commits, moves, protection, refs};
use crate::scope::{LONGEST_BODY, REPO, Scope};
use crate::shapes::{in_url, join};
use crate::{Call, Route};

pub const BRANCH: &[Param] = &[Param::text("branch").required()];
const MERGE: &[Param] = &[
    Param::text("base").required(),
    Param::text("head").required(),
    Param::text("commit_message").at_most(LONGEST_BODY),
];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_branches", "/repos/{owner}/{repo}/branches",
        &[REPO, &[Param::boolean("protected")], Page::PARAMS], list)
        .tool("Lists branches, by name."),
    Route::get("get_branch", "/repos/{owner}/{repo}/branches/{branch*}", &[REPO, BRANCH], get),
    Route::get("list_tags", "/repos/{owner}/{repo}/tags", &[REPO, Page::PARAMS], list_tags),
    Route::post("merge_branch", "/repos/{owner}/{repo}/merges", &[REPO, MERGE], merge),
];

pub fn tip(here: &Scope, branch: &str) -> Result<String> {
    here.branch(branch)?.ok_or_else(|| Error::not_found(format!("Branch not found: {branch}")))
}

fn show(here: &Scope, name: &str, commit: Value) -> Result<Value> {
    let rules = Rules::of(here, name)?;
    let shown = rules.as_ref().map(|rules| protection::show(here, name, rules)).transpose()?;
    Ok(json!({
        "name": name, "commit": commit, "protected": rules.is_some(), "protection_url": protection::url(here, name),
        "protection": join(json!({ "enabled": rules.is_some() }), shown.into()),
    }))
}

fn pointer(here: &Scope, sha: &str) -> Value {
    json!({ "sha": sha, "url": format!("{}/commits/{sha}", here.url) })
}

fn list(call: &Call) -> Result<Response> {
    const PREFIX: &str = "refs/heads/";
    let (here, page) = (Scope::to_read(call)?, Page::numbered(call, 30));
    let branches = match call.boolean("protected") {
        None => refs::page(&here, PREFIX, page)?,
        Some(wanted) => page.find(here.git.refs(PREFIX, git::ALL)?.into_iter().map(Ok), |branch: &Ref| {
            Ok(Rules::of(&here, &branch.name[PREFIX.len()..])?.is_some() == wanted)
        })?,
    };
    branches.respond(call, |branch| show(&here, &branch.name[PREFIX.len()..], pointer(&here, &branch.target)))
}

fn get(call: &Call) -> Result<Response> {
    let (here, name) = (Scope::to_read(call)?, call.str("branch"));
    let commit = commits::show(&here, &here.commit(&tip(&here, name)?)?)?;
    let links = json!({
        "self": format!("{}/branches/{}", here.url, in_url(name)),
        "html": format!("{}/tree/{}", here.html, in_url(name)),
    });
    Ok(Response::ok(join(show(&here, name, commit)?, json!({ "_links": links }))))
}

fn list_tags(call: &Call) -> Result<Response> {
    const PREFIX: &str = "refs/tags/";
    let here = Scope::to_read(call)?;
    let tags = here.git.refs(PREFIX, git::ALL)?.into_iter().rev().collect();
    Page::numbered(call, 30).of(tags).respond(call, |tag: &Ref| {
        let archive = |kind| format!("{}/{kind}/{}", here.url, in_url(&tag.name));
        Ok(json!({
            "name": tag.name[PREFIX.len()..], "commit": pointer(&here, &tag.peeled),
            "node_id": format!("REF_{}", tag.name),
            "zipball_url": archive("zipball"), "tarball_url": archive("tarball"),
        }))
    })
}

fn merge(call: &Call) -> Result<Response> {
    let (here, branch, source) = (Scope::to_write(call)?, call.str("base"), call.str("head"));
    let base = here.branch(branch)?.ok_or_else(|| Error::not_found("Base does not exist"))?;
    let head = here.resolve(source)?.ok_or_else(|| Error::not_found("Head does not exist"))?;
    match here.git.merge_base(&base, &head)? {
        None => return Err(Error::conflict(format!("{source} has no history in common with {branch}"))),
        Some(fork) if fork == head => return Ok(Response::empty(204)),
        Some(_) => {}
    }
    let message = call.text("commit_message").map_or_else(|| format!("Merge {source} into {branch}"), str::to_owned);
    let merged = Authorship::by(here.signature(), message).merge(&here.git, (&base, &head), MergeMethod::Merge)?;
    let sha = merged.map_err(|paths| Error::conflict(format!("Merge conflict in {}", paths.join(", "))))?;
    moves::advance(&here, branch, Some(&base), &sha).map_err(moves::as_conflict)?;
    commits::show(&here, &here.commit(&sha)?).map(Response::created)
}
