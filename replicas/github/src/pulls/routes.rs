//! Opening, editing and reading pull requests, and asking for reviews.

use serde_json::json;
use stagehost_replica_kit::{Error, Page, Param, Response, Result};

use super::{PULL, Pull, Request, branch_of, reviews};
use crate::code::{commits, diffs};
use crate::issues::lists::{self, Test, test};
use crate::issues::{BODY, Issue, STATE, STATE_FILTER, TITLE};
use crate::people::Person;
use crate::scope::{DIRECTION, REPO, Scope, unsupported};
use crate::{Call, Route, repositories};

const FILTERS: &[Param] = &[
    STATE_FILTER,
    Param::text("head").doc("As in acme:fix."),
    Param::text("base"),
    Param::choice("sort", &["created", "updated", "popularity"]),
    DIRECTION,
];
/// It matters only between forks.
const MAINTAINER: Param = Param::boolean("maintainer_can_modify").unlisted();
const NEW: &[Param] = &[
    TITLE.required(),
    Param::text("head").required().doc("The branch with the changes."),
    Param::text("base").required().doc("The branch that they are to go into."),
    BODY,
    Param::boolean("draft"),
    MAINTAINER,
];
const CHANGES: &[Param] =
    &[TITLE, BODY, STATE, Param::text("base"), Param::boolean("draft").doc("Only in a replica."), MAINTAINER];
const REVIEWERS: &[Param] =
    &[Param::texts("reviewers").required().in_body(), Param::texts("team_reviewers").in_body().unlisted()];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_pull_requests", "/repos/{owner}/{repo}/pulls", &[REPO, FILTERS, Page::PARAMS], list)
        .tool("Lists pull requests, newest first."),
    Route::post("create_pull_request", "/repos/{owner}/{repo}/pulls", &[REPO, NEW], create)
        .tool("Opens a pull request. \"Fixes #1\" in its body closes that issue once it is in the default branch."),
    Route::get("get_pull_request", "/repos/{owner}/{repo}/pulls/{pull_number}", &[REPO, PULL], get)
        .tool("A pull request, with whether it can be merged."),
    Route::patch("update_pull_request", "/repos/{owner}/{repo}/pulls/{pull_number}", &[REPO, PULL, CHANGES], update)
        .tool("Edits, closes, reopens or retargets a pull request."),
    Route::get("list_pull_request_files", "/repos/{owner}/{repo}/pulls/{pull_number}/files",
        &[REPO, PULL, Page::PARAMS], list_files)
        .tool("Lists the files that a pull request changes, each with its patch."),
    Route::get("list_pull_request_commits", "/repos/{owner}/{repo}/pulls/{pull_number}/commits",
        &[REPO, PULL, Page::PARAMS], list_commits),
    Route::get("list_requested_reviewers", "/repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers",
        &[REPO, PULL, Page::PARAMS], list_reviewers)
        .tool("Lists who has been asked for a review and has not given it."),
    Route::post("request_reviewers", "/repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers",
        &[REPO, PULL, REVIEWERS],
        |call| change_reviewers(call, true))
        .tool("Asks users to review a pull request."),
    Route::delete("remove_requested_reviewers", "/repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers",
        &[REPO, PULL, REVIEWERS],
        |call| change_reviewers(call, false))
        .tool("Withdraws requests for a review."),
];

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let mut tests: Vec<Test> = Vec::new();
    if let Some(head) = call.text("head").map(|head| branch_of(&here, head)) {
        tests.push(test(move |issue| issue.pull.as_ref().is_some_and(|pull| pull.head == head)));
    }
    if let Some(base) = call.text("base") {
        tests.push(test(move |issue| issue.pull.as_ref().is_some_and(|pull| pull.base == base)));
    }
    let repo = repositories::show(&here)?;
    lists::page(&here, call, "pulls", &tests)?.respond(call, |issue| {
        Request::from(issue.clone()).map_or(Ok(json!(null)), |request| request.show_briefly(&here, &repo))
    })
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let request = Request::of(&here, call)?;
    match diffs::is_asked_for(call)? {
        true => diffs::as_text(&request.diff(&here, &request.pull.head_sha, diffs::MOST_FILES)?),
        false => request.show(&here).map(Response::ok),
    }
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let issue = Issue::open(&here, call.str("title"), call.text("body"))?;
    Request::open(&here, issue, (call.str("head"), call.str("base")), call.is("draft"))?
        .show(&here)
        .map(Response::created)
}

fn update(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let Request { mut issue, pull } = Request::of(&here, call)?;
    let was_open = issue.is_open();
    issue.edit(&here, call)?;
    let mut request = Request { pull: issue.pull.clone().unwrap_or(pull), issue };
    let base = call.text("base").filter(|base| *base != request.pull.base);
    let draft = call.boolean("draft").filter(|draft| *draft != request.pull.draft);
    if !was_open && !request.issue.is_open() && (base.is_some() || draft.is_some()) {
        return Err(Error::new(422, "Cannot change the base branch or the draft state of a closed pull request."));
    }
    request.pull.draft = draft.unwrap_or(request.pull.draft);
    if let Some(base) = base {
        let Pull { base, base_sha, .. } = Pull::between(&here, (&request.pull.head, base), request.issue.number)?;
        (request.pull.base, request.pull.base_sha) = (base, base_sha);
    }
    request.touch(&here)?;
    if base.is_some() {
        reviews::dismiss_stale(&here, &request.issue)?;
    }
    request.show(&here).map(Response::ok)
}

fn list_files(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let (request, page) = (Request::of(&here, call)?, Page::numbered(call, 30));
    let diff = request.diff(&here, &request.pull.head_sha, page.window())?;
    let files = page.take(diff.files.into_iter().map(Ok), Some(diff.total_files))?;
    files.respond(call, |file| Ok(diffs::show(&here, file, &request.pull.head_sha)))
}

fn list_commits(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let history = Request::of(&here, call)?.history(&here)?;
    commits::oldest_first(&here, &history, Page::numbered(call, 30))?
        .respond(call, |commit| commits::show(&here, commit))
}

fn list_reviewers(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let reviewers = Page::numbered(call, 30).of(Request::of(&here, call)?.pull.reviewers);
    let users = reviewers.respond(call, |person: &Person| Ok(person.show(&here.links)))?;
    Ok(users.map(|users| json!({ "users": users, "teams": [] })))
}

fn change_reviewers(call: &Call, is_asking: bool) -> Result<Response> {
    let here = Scope::to_write(call)?;
    unsupported("team_reviewers", call.texts("team_reviewers").is_some_and(|teams| !teams.is_empty()))?;
    let (mut request, logins) = (Request::of(&here, call)?, call.texts("reviewers").unwrap_or_default());
    match is_asking {
        true => request.ask(&logins)?,
        false => request.pull.reviewers.retain(|person| !logins.iter().any(|login| person.is(login))),
    }
    request.touch(&here)?;
    Ok(Response::json(if is_asking { 201 } else { 200 }, request.show_briefly(&here, &repositories::show(&here)?)?))
}
