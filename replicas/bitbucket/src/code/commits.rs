//! Commits, and lists of them.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Commit, History};
use stagehost_replica_kit::{Error, Param, Response, Result, Time};

use crate::lists::{self, PAGE};
use crate::people::User;
use crate::repositories::{REPOSITORY, Scope};
use crate::{Call, Route, links};

pub const COMMIT: &[Param] =
    &[REPOSITORY[0], REPOSITORY[1], Param::text("commit").required().doc("A hash, a branch or a tag.")];
const RANGE: &[Param] = &[
    Param::comma_text("include").doc("Branches, tags or hashes. By default, every branch."),
    Param::comma_text("exclude"),
    Param::text("path").doc("Only those that change this file or folder."),
];

pub const ROUTES: &[Route] = &[
    Route::get("list_commits", in_repository!("/commits"), &[REPOSITORY, RANGE, PAGE], list)
        .tool("Lists commits, newest first."),
    Route::get("list_commits", in_repository!("/commits/{commit*}"), &[COMMIT, RANGE, PAGE], list),
    Route::get("get_commit", in_repository!("/commit/{commit*}"), &[COMMIT], |call| {
        let scope = Scope::of(call)?;
        show_by_id(&scope, &scope.commit(call.str("commit"))?).map(Response::ok)
    })
    .tool("Gets a commit."),
];

fn list(call: &Call) -> Result<Response> {
    let scope = Scope::of(call)?;
    let commits = |names: Vec<&str>| names.into_iter().map(|name| scope.commit(name)).collect::<Result<Vec<_>>>();
    let mut from = commits(call.texts("include").into_iter().flatten().chain(call.text("commit")).collect())?;
    if from.is_empty() {
        from.extend(scope.git.refs("refs/heads/", git::ALL)?.into_iter().map(|branch| branch.target));
    }
    let (exclude, path) =
        (commits(call.texts("exclude").unwrap_or_default())?, call.filled("path").ok().map(str::to_owned));
    respond(call, &scope, &History { from, exclude, path, ..History::default() })
}

pub fn respond(call: &Call, scope: &Scope, history: &History) -> Result<Response> {
    let page = lists::page(call);
    let commits = page.take(scope.git.log(history, page.window())?.into_iter().map(Ok), None)?;
    lists::envelope(call, &commits, |commit| show(scope, commit))
}

fn show_by_id(scope: &Scope, id: &str) -> Result<Value> {
    show(scope, &scope.git.commit(id)?.ok_or_else(|| Error::not_found(format!("Commit not found: {id}")))?)
}

pub fn show_briefly(scope: &Scope, id: &str) -> Value {
    json!({ "type": "commit", "hash": id, "links": links([("self", scope.link(format_args!("/commit/{id}")))]) })
}

pub fn show(scope: &Scope, Commit { id, parents, author, message, .. }: &Commit) -> Result<Value> {
    let is_its =
        |user: &Result<User>| user.as_ref().map_or(true, |user| user.address().eq_ignore_ascii_case(&author.email));
    let user = User::all().find(is_its).transpose()?.map(|user| user.show(scope.base));
    let mut shown = show_briefly(scope, id);
    shown["message"] = message.as_str().into();
    shown["date"] = Time(author.seconds.saturating_mul(1_000)).to_the_second().replace('Z', "+00:00").into();
    shown["author"] = json!({ "type": "author", "raw": format!("{} <{}>", author.name, author.email), "user": user });
    shown["parents"] = parents.iter().map(|parent| show_briefly(scope, parent)).collect();
    Ok(shown)
}
