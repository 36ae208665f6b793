//! Refs, by their Git names.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Kind, Ref, Update};
use stagehost_replica_kit::{Error, Page, Paged, Param, Response, Result};

use super::moves;
use crate::scope::{REPO, Scope};
use crate::shapes::in_url;
use crate::{Call, Route};

const REF: &[Param] = &[Param::text("ref").required().doc("As in heads/main or tags/v1.")];
const SHA: Param = Param::text("sha").required();

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("get_ref", "/repos/{owner}/{repo}/git/ref/{ref*}",
        &[REPO, REF], get).tool("What a branch or a tag points at."),
    Route::get("get_ref", "/repos/{owner}/{repo}/git/refs/{ref*}", &[REPO, REF, Page::PARAMS], get_or_list),
    Route::get("list_matching_refs", "/repos/{owner}/{repo}/git/matching-refs/{ref*}", &[REPO, REF, Page::PARAMS], list)
        .tool("Lists the refs that start with some text, such as heads/fix."),
    Route::get("list_matching_refs", "/repos/{owner}/{repo}/git/matching-refs", &[REPO, Page::PARAMS], list),
    Route::get("list_matching_refs", "/repos/{owner}/{repo}/git/refs", &[REPO, Page::PARAMS], list),
    Route::post("create_ref", "/repos/{owner}/{repo}/git/refs",
        &[REPO, &[Param::text("ref").required().doc("As in refs/heads/fix."), SHA]], create)
        .tool("Creates a branch or a tag at a commit."),
    Route::patch("update_ref", "/repos/{owner}/{repo}/git/refs/{ref*}",
        &[REPO, REF, &[SHA, Param::boolean("force")]], update)
        .tool("Moves a branch or a tag. Without force, only forwards."),
    Route::delete("delete_ref", "/repos/{owner}/{repo}/git/refs/{ref*}", &[REPO, REF], delete)
        .tool("Deletes a branch or a tag. A branch's pull requests close."),
];

/// A page of the refs that start with `prefix`.
pub fn page(here: &Scope, prefix: &str, page: Page) -> Result<Paged<Ref>> {
    // Clients count a list by asking for pages of one, and reading the number of the last.
    match page.size {
        1 => Ok(page.of(here.git.refs(prefix, git::ALL)?)),
        _ => page.take(here.git.refs(prefix, page.window())?.into_iter().map(Ok), None),
    }
}

/// An object as a ref or a tag points at it.
pub fn show_target(here: &Scope, id: &str) -> Result<Value> {
    let kind = json!(here.git.kind(id)?.unwrap_or(Kind::Commit));
    Ok(json!({
        "url": format!("{}/git/{}s/{id}", here.url, kind.as_str().unwrap_or_default()), "type": kind, "sha": id,
    }))
}

fn show(here: &Scope, name: &str, target: &str) -> Result<Value> {
    let url = format!("{}/git/{}", here.url, in_url(name));
    Ok(json!({ "ref": name, "node_id": format!("REF_{name}"), "url": url, "object": show_target(here, target)? }))
}

fn full_name(call: &Call) -> String {
    format!("refs/{}", call.str("ref").strip_prefix("refs/").unwrap_or(call.str("ref")))
}

fn existing(here: &Scope, call: &Call) -> Result<Ref> {
    here.git.find_ref(&full_name(call))?.ok_or_else(|| Error::new(422, "Reference does not exist"))
}

/// The object that the argument `sha` names. A branch's has to be a commit.
fn target(here: &Scope, call: &Call, name: &str) -> Result<String> {
    let sha = call.str("sha").to_lowercase();
    match here.git.kind(&sha)? {
        None => Err(Error::new(422, "Object does not exist")),
        Some(kind) if kind != Kind::Commit && name.starts_with("refs/heads/") => {
            Err(Error::new(422, "Object is not a commit"))
        }
        Some(_) => Ok(sha),
    }
}

fn get(call: &Call) -> Result<Response> {
    let (here, name) = (Scope::to_read(call)?, full_name(call));
    let found = here.git.find_ref(&name)?.ok_or_else(|| here.lacks(format!("ref {name}")))?;
    show(&here, &name, &found.target).map(Response::ok)
}

/// The older route: the ref itself, or else those that start like it.
fn get_or_list(call: &Call) -> Result<Response> {
    let (here, name) = (Scope::to_read(call)?, full_name(call));
    let first = here.git.refs(&name, git::Window { skip: 0, limit: 1 })?.pop();
    if first.is_some_and(|first| first.name != name) { list(call) } else { get(call) }
}

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    page(&here, &full_name(call), Page::numbered(call, 100))?.respond(call, |it| show(&here, &it.name, &it.target))
}

fn create(call: &Call) -> Result<Response> {
    let (here, name) = (Scope::to_write(call)?, call.str("ref"));
    if !name.starts_with("refs/") || name.matches('/').count() < 2 {
        return Err(Error::invalid("ref", "ref must start with refs/ and have two slashes, as in refs/heads/fix"));
    }
    if here.git.find_ref(name)?.is_some() {
        return Err(Error::new(422, "Reference already exists"));
    }
    let sha = target(&here, call, name)?;
    moves::make(&here, &Update { name: name.into(), old: None, new: Some(sha.clone()) })?;
    show(&here, name, &sha).map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let Ref { name, target: old, .. } = existing(&here, call)?;
    let sha = target(&here, call, &name)?;
    let is_forwards = match (here.git.resolve(&old)?, here.git.resolve(&sha)?) {
        (Some(from), Some(to)) => git::is_ancestor(&here.git, &from, &to)?,
        _ => old == sha,
    };
    if !is_forwards && !call.is("force") {
        return Err(Error::new(422, "Update is not a fast forward"));
    }
    moves::make(&here, &Update { name: name.clone(), old: Some(old), new: Some(sha.clone()) })?;
    show(&here, &name, &sha).map(Response::ok)
}

fn delete(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let Ref { name, target, .. } = existing(&here, call)?;
    moves::make(&here, &Update { name, old: Some(target), new: None }).map(|()| Response::empty(204))
}
