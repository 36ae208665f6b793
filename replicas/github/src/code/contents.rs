//! Reading and writing one file at a time.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Entry, Kind, Window};
use stagehost_replica_kit::{Error, Param, Response, Result, encode};

use super::objects::{self, MESSAGE, PEOPLE};
use super::{branches, moves};
use crate::scope::{REPO, Scope};
use crate::shapes::{in_url, join};
use crate::{Call, Route};

pub const PATH: &[Param] = &[Param::text("path").required()];
pub const AT: &[Param] = &[Param::text("ref").doc("A branch, a tag or a SHA. The default branch by default.")];
pub const ONTO: &[Param] = &[MESSAGE.in_body(), Param::text("branch").in_body().doc("The default branch by default.")];
pub const BLOB_SHA: Param = Param::text("sha").in_body().doc("The sha of the file as it is now, from reading it.");
const LARGEST_INLINE: u64 = 1 << 20;
const MOST_ENTRIES: usize = 1_000;

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("get_file_contents", "/repos/{owner}/{repo}/contents/{path*}", &[REPO, PATH, AT], get),
    Route::get("get_root_contents", "/repos/{owner}/{repo}/contents", &[REPO, AT], get),
    Route::get("get_file_contents", "/repos/{owner}/{repo}/readme", &[REPO, AT], get_readme),
    Route::put("create_or_update_file", "/repos/{owner}/{repo}/contents/{path*}",
        &[REPO, PATH, ONTO, &[Param::text("content").required(), BLOB_SHA], PEOPLE],
        |call| write(call, Some(git::decode_base64("content", call.str("content"))?))),
    Route::delete("delete_file", "/repos/{owner}/{repo}/contents/{path*}",
        &[REPO, PATH, ONTO, &[BLOB_SHA.required()], PEOPLE], |call| write(call, None))
        .tool("Commits the deletion of a file to a branch."),
    Route::get("get_file_contents", "/{owner}/{repo}/raw/{ref}/{path*}", &[REPO, PATH, AT], download),
];

/// `revision` is what the client called the commit.
fn show(here: &Scope, entry: &Entry, revision: &str) -> Value {
    let (kind, object) = match entry.kind {
        Kind::Tree => ("dir", Some("trees")),
        Kind::Blob => (if entry.mode == "120000" { "symlink" } else { "file" }, Some("blobs")),
        _ => ("submodule", None),
    };
    let (path, at) = (in_url(&entry.path), in_url(revision));
    let url = format!("{}/contents/{path}?ref={}", here.url, encode(revision));
    let html = format!("{}/{}/{at}/{path}", here.html, if entry.kind == Kind::Blob { "blob" } else { "tree" });
    let git_url = object.map(|object| format!("{}/git/{object}/{}", here.url, entry.id));
    let download = (entry.kind == Kind::Blob).then(|| format!("{}/raw/{}/{path}", here.html, encode(revision)));
    json!({
        "type": kind, "name": entry.path.rsplit('/').next(), "path": entry.path, "sha": entry.id,
        "size": entry.size.unwrap_or(0), "url": url, "html_url": html, "git_url": git_url, "download_url": download,
        "_links": { "self": url, "git": git_url, "html": html },
    })
}

fn revision<'a>(here: &'a Scope, call: &'a Call) -> Result<(&'a str, String)> {
    let name = call.text("ref").filter(|name| !name.is_empty()).unwrap_or(&here.repo.default_branch);
    Ok((
        name,
        here.resolve(name)?
            .ok_or_else(|| Error::not_found(format!("Not Found: no commit found for the ref {name}")))?,
    ))
}

fn get(call: &Call) -> Result<Response> {
    let (here, path) = (Scope::to_read(call)?, call.str("path").trim_matches('/'));
    let (name, commit) = revision(&here, call)?;
    let entry = here.git.entry(&commit, path)?.ok_or_else(|| here.lacks(format!("file {path} at {name}")))?;
    if entry.kind != Kind::Tree {
        return read(&here, call, &entry, name);
    }
    let entries =
        here.git.entries(&commit, path, false, Window { skip: 0, limit: MOST_ENTRIES + 1 })?.unwrap_or_default();
    let listing =
        Response::ok(entries.iter().take(MOST_ENTRIES).map(|entry| show(&here, entry, name)).collect::<Value>());
    let rest = format!("Only the first {MOST_ENTRIES} entries are shown. Read the tree {} for all.", entry.id);
    Ok(if entries.len() > MOST_ENTRIES { listing.more(rest) } else { listing })
}

/// What a file's `download_url` leads to.
fn download(call: &Call) -> Result<Response> {
    let (here, path) = (Scope::to_read(call)?, call.str("path"));
    let (name, commit) = revision(&here, call)?;
    let file = here.git.entry(&commit, path)?.filter(|entry| entry.kind == Kind::Blob);
    let file = file.ok_or_else(|| here.lacks(format!("file {path} at {name}")))?;
    Ok(Response::bytes("application/octet-stream", objects::read_blob(&here, &file.id)?))
}

fn get_readme(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let (name, commit) = revision(&here, call)?;
    let is_it = |entry: &Entry| {
        entry.kind == Kind::Blob && entry.path.split('.').next().is_some_and(|it| it.eq_ignore_ascii_case("readme"))
    };
    let readme = here.git.entries(&commit, "", false, git::ALL)?.into_iter().flatten().find(is_it);
    read(&here, call, &readme.ok_or_else(|| here.lacks("README"))?, name)
}

fn read(here: &Scope, call: &Call, entry: &Entry, revision: &str) -> Result<Response> {
    let shown = show(here, entry, revision);
    let more = if entry.kind != Kind::Blob {
        json!({ "submodule_git_url": "" })
    } else if let Some(response) = objects::raw(here, call, &entry.id)? {
        return Ok(response);
    } else if entry.size.unwrap_or(0) > LARGEST_INLINE {
        json!({ "encoding": "none", "content": "" })
    } else if shown["type"] == "symlink" {
        json!({ "target": String::from_utf8_lossy(&objects::read_blob(here, &entry.id)?) })
    } else {
        json!({ "encoding": "base64", "content": git::encode_base64(&objects::read_blob(here, &entry.id)?) })
    };
    Ok(Response::ok(join(shown, more)))
}

/// Commits a file with this content, or without the file.
fn write(call: &Call, content: Option<Vec<u8>>) -> Result<Response> {
    let (here, path) = (Scope::to_write(call)?, call.str("path"));
    let branch = call.text("branch").unwrap_or(&here.repo.default_branch);
    // An empty repository gets its first branch this way.
    let is_empty = here.git.refs("refs/heads/", Window { skip: 0, limit: 1 })?.is_empty();
    let parent = if is_empty { None } else { Some(branches::tip(&here, branch)?) };
    let old = parent.as_ref().map(|parent| here.git.entry(parent, path)).transpose()?.flatten();
    match (&old, call.text("sha").filter(|sha| !sha.is_empty())) {
        (None, _) if content.is_none() => return Err(here.lacks(format!("file {path} at {branch}"))),
        (Some(old), _) if old.kind != Kind::Blob => {
            return Err(Error::invalid("path", format!("{path} is not a file")));
        }
        (Some(_), None) => {
            let message = format!("\"sha\" wasn't supplied. {path} exists: read it, and give its sha to replace it.");
            return Err(Error::invalid("sha", message).with_code("missing"));
        }
        (_, Some(sha)) if old.as_ref().is_none_or(|old| !old.id.eq_ignore_ascii_case(sha)) => {
            return Err(Error::conflict(format!("{path} does not match {sha}")));
        }
        _ => {}
    }
    let sha =
        objects::authorship(&here, call)?.commit_files(&here.git, parent.as_deref(), [(path, content.as_deref())])?;
    moves::advance(&here, branch, parent.as_deref(), &sha).map_err(moves::as_conflict)?;
    let file = here.git.entry(&sha, path)?.map(|entry| show(&here, &entry, branch));
    Ok(Response::json(
        if old.is_none() { 201 } else { 200 },
        json!({ "content": file, "commit": objects::show_commit(&here, &sha)? }),
    ))
}
