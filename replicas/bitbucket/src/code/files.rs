//! Reading files, and committing them.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Authorship, Entry, Kind};
use stagehost_replica_kit::{Error, Param, Response, Result};

use super::commits::{COMMIT, show_briefly};
use super::refs::{Cause, move_branch};
use crate::lists::{self, FILTERED, PAGE};
use crate::people::Level;
use crate::repositories::{REPOSITORY, Scope};
use crate::{Call, Route, refusal};

const READ: &[Param] = &[Param::text("path"), Param::choice("format", &["meta"])];
const NEW_COMMIT: &[Param] = &[
    Param::text("message"),
    Param::text("branch"),
    Param::comma_text("parents"),
    Param::text("author"),
    // The paths to delete. `texts` would split one at its commas.
    Param::any("files"),
    Param::object("contents").rest_of_a_form(),
];

pub const ROUTES: &[Route] = &[
    Route::post("create_commit", in_repository!("/src"), &[REPOSITORY, NEW_COMMIT], commit),
    Route::get("get_file", in_repository!("/src/{commit}/{path*}"), &[COMMIT, READ, PAGE, FILTERED], read),
    Route::get("list_files", in_repository!("/src/{commit}"), &[COMMIT, READ, PAGE, FILTERED], read),
    Route::get("list_files", in_repository!("/src"), &[REPOSITORY, READ, PAGE, FILTERED], read),
];

fn read(call: &Call) -> Result<Response> {
    let (scope, path) = (Scope::of(call)?, call.str("path").trim_matches('/'));
    let commit = scope.commit(call.text("commit").unwrap_or("HEAD"))?;
    let missing = || Error::not_found(format!("No such file or directory: {path}"));
    let entry = scope.git.entry(&commit, path)?.ok_or_else(missing)?;
    let show = |Entry { path, kind, size, .. }: &Entry| {
        let kind = if *kind == Kind::Tree { "commit_directory" } else { "commit_file" };
        Ok(json!({ "type": kind, "path": path, "size": size, "commit": show_briefly(&scope, &commit) }))
    };
    match entry.kind {
        _ if call.get("format").is_some() => show(&entry).map(Response::ok),
        Kind::Tree => {
            lists::respond(call, scope.git.entries(&commit, path, false, git::ALL)?.into_iter().flatten().map(Ok), show)
        }
        _ => Ok(Response::bytes("text/plain", scope.git.blob(&entry.id)?.ok_or_else(missing)?)),
    }
}

fn commit(call: &Call) -> Result<Response> {
    let scope = Scope::of(call)?;
    scope.need(Level::Write, "commit")?;
    let branch = call.filled("branch").unwrap_or(&scope.repo.main);
    let tip = git::branch(&scope.git, branch)?;
    let mut parents =
        call.texts("parents").into_iter().flatten().map(|it| scope.commit(it)).collect::<Result<Vec<_>>>()?;
    if parents.is_empty() {
        parents.extend(tip.clone().map_or_else(|| git::branch(&scope.git, &scope.repo.main), |tip| Ok(Some(tip)))?);
    }
    if tip.is_some() && tip.as_ref() != parents.first() {
        return Err(Error::conflict(format!("The branch {branch} has moved on from that parent. Read it again.")));
    }

    let written = call.get("contents").and_then(Value::as_object).into_iter().flatten();
    let mut files = Vec::new();
    for (path, content) in written {
        let content =
            content.as_str().ok_or_else(|| refusal(format!("The content of {path} must be text, given once.")))?;
        files.push((path.trim_start_matches('/'), Some(content.as_bytes())));
    }
    let named = call.get("files").map_or(&[][..], |it| it.as_array().map_or(std::slice::from_ref(it), Vec::as_slice));
    for path in named.iter().filter_map(Value::as_str).map(|path| path.trim_start_matches('/')) {
        // One that also has content is written.
        if files.iter().all(|(written, _)| *written != path) {
            files.push((path, None));
        }
    }

    let mut authorship =
        Authorship::by(scope.user.signature(scope.now), call.filled("message").unwrap_or("Edited with Bitbucket"));
    if let Ok(author) = call.filled("author") {
        let parts = author.trim().strip_suffix('>').and_then(|author| author.split_once('<'));
        let (name, email) =
            parts.ok_or_else(|| Error::invalid("author", "author must be as in Name <name@example.com>."))?;
        authorship.author = git::signature(name.trim(), email, scope.now);
    }
    let tree = git::tree_with(&scope.git, parents.first().map(String::as_str), files)?;
    let id = authorship.commit(&scope.git, tree, parents)?;
    move_branch(&scope, branch, Some(&id), Cause::Push)?;
    Ok(Response::empty(201).header("location", scope.link(format_args!("/commit/{id}"))))
}
