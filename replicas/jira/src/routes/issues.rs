use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record};
use stagehost_replica_kit::{Args, Param, Response, Result, Vendor};

use super::{ISSUE, NOTIFY, SELECTION};
use crate::edit::{Edit, links};
use crate::fields::{Selection, expansions};
use crate::model::{Change, Comment, Issue, Link, Scope, Worklog};
use crate::paging::{self, PAGING};
use crate::site::Site;
use crate::{Call, Jira, Route, bad_field, bad_request, show};

const PATH: &str = "/rest/api/3/issue/{issueIdOrKey}";
const TRANSITIONS: &str = "/rest/api/3/issue/{issueIdOrKey}/transitions";
const MOST_IN_BULK: usize = 50;

pub const FIELDS: Param = Param::object("fields").doc(
    "Any of summary, description, issuetype {name}, priority {name}, assignee {accountId}, reporter, labels, \
     parent {key}, duedate, customfield_10016 (story points) and customfield_10020 (sprint id). Null clears one.",
);
pub const TRANSITION: Param = Param::object("transition").doc(r#"As in {"id": "21"}."#);
pub const CHANGES: &[Param] = &[
    Param::object("update").doc(r#"Operations by field, as in {"labels": [{"add": "a"}, {"remove": "b"}]}."#),
    Param::objects("properties"),
    Param::object("historyMetadata"),
];
/// There is no list of recently viewed issues to add to.
const HISTORY: &[Param] = &[Param::boolean("updateHistory").in_query().unlisted()];

pub const ROUTES: &[Route] = &[
    Route::get("get_issue", PATH, &[ISSUE, SELECTION, HISTORY], get)
        .tool("Gets an issue, with its links, subtasks and comments."),
    Route::get("get_issue", "/rest/agile/1.0/issue/{issueIdOrKey}", &[ISSUE, SELECTION, HISTORY], get),
    Route::post("create_issue", "/rest/api/3/issue", &[&[FIELDS, TRANSITION], CHANGES, HISTORY], |call| {
        let site = Site::to_change(call)?;
        Ok(Response::created(show::identity(&site, &Edit::draft(&site, call)?.create(call)?)))
    }),
    Route::post("create_issue", "/rest/api/3/issue/bulk", &[&[Param::objects("issueUpdates").required()]], create_many),
    Route::put(
        "update_issue",
        PATH,
        &[ISSUE, &[FIELDS, TRANSITION, Param::boolean("returnIssue").in_query()], CHANGES, NOTIFY],
        update,
    ),
    Route::delete("delete_issue", PATH, &[ISSUE, &[Param::boolean("deleteSubtasks")]], delete)
        .tool("Deletes an issue for good. Only a project's administrators may."),
    Route::put(
        "assign_issue",
        "/rest/api/3/issue/{issueIdOrKey}/assignee",
        &[ISSUE, &[Param::text("accountId").nullable().required().doc("Null unassigns it.")]],
        assign,
    )
    .tool("Assigns an issue to a user, or to nobody."),
    Route::get(
        "list_transitions",
        TRANSITIONS,
        &[ISSUE, &[Param::text("transitionId").unlisted(), Param::comma_text("expand").unlisted()]],
        transitions,
    )
    .tool("Lists the transitions that an issue can take from its present status."),
    Route::post("transition_issue", TRANSITIONS, &[ISSUE, &[FIELDS, TRANSITION], CHANGES], transition),
    Route::get("get_edit_meta", "/rest/api/3/issue/{issueIdOrKey}/editmeta", &[ISSUE], |call| {
        let site = Site::of(call);
        site.issue(call.str("issueIdOrKey")).map(|_| Response::ok(show::editing_screen(&site)))
    }),
    Route::get("list_changes", "/rest/api/3/issue/{issueIdOrKey}/changelog", &[ISSUE, PAGING], changelog),
];

fn get(call: &Call) -> Result<Response> {
    let (site, selection) = (Site::of(call), Selection::of(call, "*all")?);
    let mut shown = show::issue(&site, &site.issue(call.str("issueIdOrKey"))?, &selection)?;
    selection.explain(&mut shown);
    let comments = &shown["fields"]["comment"];
    let more = (comments["total"].as_u64() > comments["maxResults"].as_u64())
        .then(|| format!("There are more comments. List them with startAt {}.", comments["maxResults"]));
    Ok(Response { more, ..Response::ok(shown) })
}

/// Those whose fields are wrong are reported, and the others are created.
fn create_many(call: &Call) -> Result<Response> {
    let (site, mut issues, mut errors) = (Site::to_change(call)?, Vec::new(), Vec::new());
    let requests = call.get("issueUpdates").and_then(Value::as_array).map_or(&[][..], Vec::as_slice);
    if !(1..=MOST_IN_BULK).contains(&requests.len()) {
        return Err(bad_request(format!("issueUpdates must hold from 1 to {MOST_IN_BULK} issues.")));
    }
    for (number, request) in requests.iter().enumerate() {
        match Edit::request_in(request).and_then(|request: Args| Ok((Edit::draft(&site, &request)?, request))) {
            Ok((draft, request)) => issues.push(show::identity(&site, &draft.create(&request)?)),
            Err(error) if error.status >= 500 => return Err(error),
            Err(error) => {
                errors.push(
                    json!({ "status": 400, "elementErrors": Jira::error_body(&error), "failedElementNumber": number }),
                );
            }
        }
    }
    Ok(Response::json(if issues.is_empty() { 400 } else { 201 }, json!({ "issues": issues, "errors": errors })))
}

fn update(call: &Call) -> Result<Response> {
    let site = Site::to_change(call)?;
    let mut edit = Edit::open(&site, call.str("issueIdOrKey"))?;
    if call.get("transition").is_some() {
        return Err(bad_field("transition", "An edit cannot change the status. Transition the issue instead."));
    }
    if ["fields", "update", "properties"].iter().all(|name| call.get(name).is_none()) {
        return Err(bad_request("one of 'fields' or 'update' required"));
    }
    edit.apply(call)?;
    let issue = edit.save()?;
    match call.is("returnIssue") {
        true => Ok(Response::ok(show::issue(&site, &issue, &Selection::of(&Args::default(), "*all")?)?)),
        false => Ok(Response::empty(204)),
    }
}

fn assign(call: &Call) -> Result<Response> {
    let site = Site::to_change(call)?;
    let mut edit = Edit::open(&site, call.str("issueIdOrKey"))?;
    edit.set("assignee", &json!({ "accountId": call.get("accountId") }))?;
    edit.save().map(|_| Response::empty(204))
}

fn transitions(call: &Call) -> Result<Response> {
    let (site, with_fields) = (Site::of(call), !expansions(call, &["transitions.fields"])?.is_empty());
    let mut open = show::transitions(&site, &site.issue(call.str("issueIdOrKey"))?, with_fields)?;
    open.retain(|transition| call.text("transitionId").is_none_or(|id| transition["id"] == id));
    Ok(Response::ok(json!({ "expand": "transitions", "transitions": open })))
}

fn transition(call: &Call) -> Result<Response> {
    let site = Site::to_change(call)?;
    let mut edit = Edit::open(&site, call.str("issueIdOrKey"))?;
    edit.transition(call.get("transition").unwrap_or(&Value::Null))?;
    edit.apply(call)?;
    edit.save().map(|_| Response::empty(204))
}

fn changelog(call: &Call) -> Result<Response> {
    let site = Site::of(call);
    let index = Change::index(&site.issue(call.str("issueIdOrKey"))?.name());
    let changes = records::page(&index, Order::Rising, paging::page_within(call, 100, 100))?;
    paging::values(call, &changes, |change| show::change(&site, change))
}

fn delete(call: &Call) -> Result<Response> {
    let site = Site::to_change(call)?;
    let issue = site.issue(call.str("issueIdOrKey"))?;
    site.check_administers(&issue, "delete issues in this project")?;
    for child in Scope::Children(&issue.name()).all()? {
        if child.level() >= 0 {
            let mut edit = Edit::of(&site, child);
            edit.issue.parent = None;
            edit.save()?;
        } else if call.is("deleteSubtasks") {
            erase(&site, &child)?;
        } else {
            return Err(bad_request(format!(
                "The issue '{}' has subtasks. Set deleteSubtasks to delete them too.",
                issue.name()
            )));
        }
    }
    erase(&site, &issue).map(|()| Response::empty(204))
}

fn erase(site: &Site, issue: &Issue) -> Result<()> {
    fn empty<R: Record>(index: &str) -> Result<()> {
        records::within(index, Order::Rising).try_for_each(|record: Result<R>| records::remove(&record?))
    }
    let name = issue.name();
    Link::of(&name)?.iter().try_for_each(|link| links::remove(site, link))?;
    empty::<Comment>(&Comment::index(&name))?;
    empty::<Worklog>(&Worklog::index(&name))?;
    empty::<Change>(&Change::index(&name))?;
    records::remove(issue)
}
