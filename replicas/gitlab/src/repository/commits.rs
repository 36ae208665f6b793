//! Commits, and comparing them.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Commit, History, Signature, Window};
use stagehost_replica_kit::{Param, Response, Result, Time};

use super::edits::{self, ACTIONS, COMMIT};
use super::{commit_at, diffs, resolve};
use crate::ci::Pipeline;
use crate::lists::{self, PAGE};
use crate::scope::{PROJECT, Scope};
use crate::{Call, Route, joined, missing, refused};

const MOST_COMPARED: Window = Window { skip: 0, limit: 1_000 };

pub const SHA: &[Param] = &[PROJECT[0], Param::text("sha").required().doc("A commit, branch or tag.")];
const STATS: &[Param] = &[Param::boolean("stats").unlisted()];
const START: &[Param] = &[Param::text("start_sha"), Param::boolean("force").unlisted()];
const FILTERS: &[Param] = &[
    Param::text("ref_name").doc("A branch, tag, commit or range a..b. The default branch if left out."),
    Param::text("path"),
    Param::text("since"),
    Param::text("until"),
    Param::text("author").doc("A whole name or address."),
    Param::boolean("all").unlisted(),
    Param::boolean("first_parent").unlisted(),
    Param::boolean("with_stats").unlisted(),
];
const ENDS: &[Param] = &[
    Param::text("from_ref").required().on_the_wire("from"),
    Param::text("to_ref").required().on_the_wire("to"),
    Param::boolean("straight").doc("From from_ref itself, not from the merge base."),
];

const ALL: &str = in_project!("/repository/commits");

pub const ROUTES: &[Route] = &[
    Route::get("list_commits", ALL, &[PROJECT, FILTERS, PAGE], list).tool("Lists commits, newest first."),
    Route::get("get_commit", in_project!("/repository/commits/{sha}"), &[SHA, STATS], get).tool("Gets a commit."),
    Route::get("get_commit_diff", in_project!("/repository/commits/{sha}/diff"), &[SHA, PAGE], diff)
        .tool("Lists what a commit changed, file by file."),
    Route::post("create_repository_commit", ALL, &[PROJECT, COMMIT, ACTIONS, START, STATS], create)
        .tool("Creates, updates, moves and deletes files in one commit. A new branch needs start_branch or start_sha."),
    Route::get("compare_repository", in_project!("/repository/compare"), &[PROJECT, ENDS], compare)
        .tool("Gives the commits and the diff between two refs."),
];

pub fn time_of(signature: &Signature) -> Time {
    Time(signature.seconds.saturating_mul(1_000))
}

pub fn show(scope: &Scope, commit: &Commit) -> Value {
    let Commit { id, author, committer, message, parents, .. } = commit;
    json!({
        "id": id, "short_id": id[..8], "title": message.lines().next().unwrap_or_default(), "message": message,
        "parent_ids": parents, "created_at": time_of(committer), "author_name": author.name,
        "author_email": author.email, "authored_date": time_of(author), "committer_name": committer.name,
        "committer_email": committer.email, "committed_date": time_of(committer),
        "web_url": scope.web_url(format_args!("commit/{id}")),
    })
}

/// Null for what is no commit, as a tag may name.
pub fn show_id(scope: &Scope, id: &str) -> Result<Value> {
    Ok(scope.repository.commit(id)?.map(|commit| show(scope, &commit)).into())
}

fn load(scope: &Scope, revision: &str) -> Result<Commit> {
    scope.repository.commit(&commit_at(scope, revision)?)?.ok_or_else(|| missing("Commit"))
}

fn stats(scope: &Scope, commit: &Commit) -> Result<Value> {
    let diff = scope.repository.diff(commit.parents.first().map(String::as_str), &commit.id, Window::default())?;
    let total = diff.additions + diff.deletions;
    Ok(json!({ "stats": { "additions": diff.additions, "deletions": diff.deletions, "total": total } }))
}

pub fn show_in_full(call: &Call, scope: &Scope, revision: &str) -> Result<Value> {
    let commit = load(scope, revision)?;
    let pipeline = Pipeline::latest_of(scope, &commit.id, |_| true)?;
    let more = json!({
        "project_id": scope.project.id, "status": pipeline.as_ref().map(|it| it.status),
        "last_pipeline": pipeline.map(|it| it.show(scope)).transpose()?,
    });
    let shown = joined(show(scope, &commit), more);
    Ok(if call.boolean("stats") == Some(false) { shown } else { joined(shown, stats(scope, &commit)?) })
}

pub fn respond(call: &Call, scope: &Scope, history: &History, total: Option<usize>) -> Result<Response> {
    let page = lists::page(call);
    let commits = if history.from.is_empty() { Vec::new() } else { scope.repository.log(history, page.window())? };
    lists::respond(call, &page.take(commits.into_iter().map(Ok), total)?, |commit| {
        let shown = show(scope, commit);
        Ok(if call.is("with_stats") { joined(shown, stats(scope, commit)?) } else { shown })
    })
}

fn list(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    let mut history = History {
        path: Some(call.str("path").trim_matches('/').to_owned()).filter(|path| !path.is_empty()),
        authors: call.text("author").map(str::to_owned).into_iter().collect(),
        since: call.time("since")?.map(Time::seconds),
        until: call.time("until")?.map(Time::seconds),
        first_parent: call.is("first_parent"),
        ..History::default()
    };
    if call.is("all") {
        history.from = scope.repository.refs("refs/heads/", git::ALL)?.into_iter().map(|it| it.target).collect();
    } else if let Some((base, head)) = call.str("ref_name").split_once("..") {
        (history.exclude, history.from) = (vec![commit_at(&scope, base)?], vec![commit_at(&scope, head)?]);
    } else {
        // As at GitLab, a ref that is not there has no commits.
        history.from.extend(resolve(&scope, call.str("ref_name"))?);
    }
    respond(call, &scope, &history, None)
}

fn get(call: &Call) -> Result<Response> {
    show_in_full(call, &Scope::of_code(call)?, call.str("sha")).map(Response::ok)
}

fn diff(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    let commit = load(&scope, call.str("sha"))?;
    diffs::list(call, &scope, commit.parents.first().map(String::as_str), &commit.id)
}

fn create(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    let id = edits::commit_as_asked(call, &scope, &edits::actions(call)?)?;
    show_in_full(call, &scope, &id).map(Response::created)
}

fn compare(call: &Call) -> Result<Response> {
    let scope = Scope::of_code(call)?;
    let end = |name| resolve(&scope, call.str(name))?.ok_or_else(|| missing("Ref"));
    let (from, to) = (end("from_ref")?, end("to_ref")?);
    let base = if call.is("straight") { Some(from.clone()) } else { scope.repository.merge_base(&from, &to)? };
    let base = base.ok_or_else(|| refused("The refs have no commit in common. Compare them with straight."))?;
    let diff = scope.repository.diff(Some(&base), &to, diffs::MOST_FILES)?;
    let history = git::between(Some(&from), &to);
    let commits: Vec<_> =
        scope.repository.log(&history, MOST_COMPARED)?.iter().rev().map(|it| show(&scope, it)).collect();
    let is_cut = diffs::is_cut(&diff) || scope.repository.count(&history)? > commits.len();
    let response = Response::ok(json!({
        "commit": commits.last(), "commits": commits, "diffs": diffs::show_all(&diff), "compare_timeout": is_cut,
        "compare_same_ref": from == to, "web_url": scope.web_url(format_args!("compare/{from}...{to}")),
    }));
    let rest = "It is cut at 1,000 commits or files. Use list_commits with ref_name from..to, and get_commit_diff.";
    Ok(if is_cut { response.more(rest) } else { response })
}
