//! Opening, editing, listing, assigning and locking issues.

use serde_json::Value;
use stagehost_replica_kit::{Error, Page, Param, Response, Result};

use super::labels::{self, Label};
use super::lists::{self, Test, test};
use super::milestones::Milestone;
use super::{BODY, ISSUE, Issue, STATE, STATE_FILTER, TITLE};
use crate::scope::{DIRECTION, REPO, Scope};
use crate::{Call, Route};

const FIELDS: &[Param] = &[
    BODY,
    Param::texts("labels").doc("Names. One that does not exist is created."),
    Param::texts("assignees"),
    Param::text("assignee").nullable().unlisted(),
    Param::integer("milestone").nullable(),
];
const FILTERS: &[Param] = &[
    STATE_FILTER,
    Param::comma_text("labels").doc("Names with commas between them. An issue must have all."),
    Param::text("assignee").doc("A login, none or *."),
    Param::text("creator"),
    Param::text("mentioned"),
    Param::text("milestone").doc("A number, none or *."),
    Param::text("since").doc("Updated at or after this time."),
    Param::choice("sort", &["created", "updated", "comments"]),
    DIRECTION,
];
const REASON: Param = Param::choice("state_reason", &["completed", "not_planned", "duplicate", "reopened"]).nullable();
const ASSIGNEES: &[Param] = &[Param::texts("assignees").required().in_body()];

#[rustfmt::skip]
pub const ROUTES: &[Route] = &[
    Route::get("list_issues", "/repos/{owner}/{repo}/issues", &[REPO, FILTERS, Page::PARAMS], list)
        .tool("Lists issues, newest first. Pull requests are among them, and have a pull_request field."),
    Route::post("create_issue", "/repos/{owner}/{repo}/issues", &[REPO, &[TITLE.required()], FIELDS], create)
        .tool("Opens an issue."),
    Route::get("get_issue", "/repos/{owner}/{repo}/issues/{issue_number}", &[REPO, ISSUE], get).tool("An issue."),
    Route::patch("update_issue", "/repos/{owner}/{repo}/issues/{issue_number}",
        &[REPO, ISSUE, &[TITLE, STATE, REASON], FIELDS], update)
        .tool("Edits, closes or reopens an issue. Labels and assignees replace those that it has."),
    Route::post("add_assignees", "/repos/{owner}/{repo}/issues/{issue_number}/assignees",
        &[REPO, ISSUE, ASSIGNEES], assign)
        .tool("Assigns users to an issue or a pull request."),
    Route::delete("remove_assignees", "/repos/{owner}/{repo}/issues/{issue_number}/assignees",
        &[REPO, ISSUE, ASSIGNEES], unassign)
        .tool("Takes users off an issue or a pull request."),
    Route::put("lock_issue", "/repos/{owner}/{repo}/issues/{issue_number}/lock",
        &[REPO, ISSUE, &[Param::choice("lock_reason", &["off-topic", "too heated", "resolved", "spam"])]],
        |call| lock(call, true)),
    Route::delete("unlock_issue", "/repos/{owner}/{repo}/issues/{issue_number}/lock",
        &[REPO, ISSUE], |call| lock(call, false)),
];

fn list(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    let mut tests: Vec<Test> = Vec::new();
    for name in call.texts("labels").unwrap_or_default() {
        let label = Label::find(&here, name)?;
        tests.push(test(move |issue| label.as_ref().is_some_and(|label| issue.labels.contains(&label.id))));
    }
    tests.extend(call.text("assignee").map(|login| match login {
        "none" => test(|issue| issue.assignees.is_empty()),
        "*" => test(|issue| !issue.assignees.is_empty()),
        _ => test(move |issue| issue.assignees.iter().any(|person| person.is(login))),
    }));
    tests.extend(call.text("creator").map(|login| test(move |issue| issue.user.is(login))));
    tests.extend(call.time("since")?.map(|since| test(move |issue| issue.updated_at >= since)));
    if let Some(wanted) = call.text("milestone") {
        let mut milestones = Milestone::all(&here)?;
        if !matches!(wanted, "none" | "*") {
            milestones.retain(|milestone| wanted.trim() == milestone.number.to_string());
            if milestones.is_empty() {
                return Err(Error::invalid("milestone", "milestone must be a milestone's number, none or *"));
            }
        }
        let is_in_one = move |issue: &Issue| milestones.iter().any(|it| issue.milestone == Some(it.number));
        tests.push(test(move |issue| is_in_one(issue) != (wanted == "none")));
    }
    if let Some(login) = call.text("mentioned") {
        tests.push(Box::new(move |issue| lists::mentions(issue, login)));
    }
    lists::page(&here, call, "issues", &tests)?.respond(call, |issue| issue.show(&here))
}

fn get(call: &Call) -> Result<Response> {
    let here = Scope::to_read(call)?;
    Issue::of(&here, call)?.show(&here).map(Response::ok)
}

fn create(call: &Call) -> Result<Response> {
    let here = Scope::to_write(call)?;
    let mut issue = Issue::open(&here, call.str("title"), call.text("body"))?;
    classify(&here, call, &mut issue)?;
    issue.touch(&here)?;
    issue.show(&here).map(Response::created)
}

/// Changes the issue that a call names, and shows it.
fn change(call: &Call, how: impl FnOnce(&Scope, &mut Issue) -> Result<()>) -> Result<Value> {
    let here = Scope::to_write(call)?;
    let mut issue = Issue::of(&here, call)?;
    how(&here, &mut issue)?;
    issue.touch(&here)?;
    issue.show(&here)
}

fn update(call: &Call) -> Result<Response> {
    change(call, |here, issue| issue.edit(here, call).and_then(|()| classify(here, call, issue))).map(Response::ok)
}

fn classify(here: &Scope, call: &Call, issue: &mut Issue) -> Result<()> {
    if let Some(names) = call.texts("labels") {
        issue.labels.clear();
        labels::attach(here, issue, &names)?;
    }
    if call.get("assignees").or(call.get("assignee")).is_some() {
        let mut logins = call.texts("assignees").unwrap_or_default();
        logins.extend(call.text("assignee").filter(|login| !login.is_empty()));
        issue.assignees.clear();
        issue.assign(&logins)?;
    }
    if let Some(given) = call.get("milestone") {
        let unknown = || Error::invalid("milestone", format!("there is no milestone {given}"));
        issue.milestone = match given {
            Value::Null => None,
            _ => Some(Milestone::find(here, call.id("milestone"))?.ok_or_else(unknown)?.number),
        };
    }
    Ok(())
}

fn assign(call: &Call) -> Result<Response> {
    change(call, |_, issue| issue.assign(&call.texts("assignees").unwrap_or_default())).map(Response::created)
}

fn unassign(call: &Call) -> Result<Response> {
    let logins = call.texts("assignees").unwrap_or_default();
    let issue = change(call, |_, issue| {
        issue.assignees.retain(|person| !logins.iter().any(|login| person.is(login)));
        Ok(())
    });
    issue.map(Response::ok)
}

fn lock(call: &Call, locked: bool) -> Result<Response> {
    change(call, |_, issue| {
        (issue.locked, issue.lock_reason) = (locked, call.text("lock_reason").map(str::to_owned));
        Ok(())
    })?;
    Ok(Response::empty(204))
}
