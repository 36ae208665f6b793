use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Param, Response, Result};

use super::{ISSUE, NOTIFY};
use crate::edit::Edit;
use crate::model::Worklog;
use crate::site::Site;
use crate::{Call, Route, paging, show};

const ALL: &str = "/rest/api/3/issue/{issueIdOrKey}/worklog";
const ONE: &str = "/rest/api/3/issue/{issueIdOrKey}/worklog/{id}";

const PAGING: &[Param] = &[Param::integer("startAt"), Param::integer("maxResults")];
const ID: &[Param] = &[Param::integer("id")];
pub const WORKLOG: &[Param] = &[
    Param::text("timeSpent").doc("As in 1d 2h 30m."),
    Param::integer("timeSpentSeconds"),
    Param::text("started").doc("As in 2026-01-31T09:30:00.000+0000."),
    Param::any("comment").doc("An Atlassian document, or plain text."),
];
/// Issues have no time estimate, so these two come to the same.
const ESTIMATE: &[Param] = &[Param::choice("adjustEstimate", &["auto", "leave"]).in_query()];

pub const ROUTES: &[Route] = &[
    Route::get("list_worklogs", ALL, &[ISSUE, PAGING], list).tool("Lists the work logged on an issue."),
    Route::post("add_worklog", ALL, &[ISSUE, WORKLOG, ESTIMATE, NOTIFY], |call| {
        write(call, 201, |edit| edit.add_worklog(call))
    }),
    Route::get("get_worklog", ONE, &[ISSUE, ID], |call| {
        let site = Site::of(call);
        let edit = Edit::open(&site, call.str("issueIdOrKey"))?;
        Ok(Response::ok(show::worklog(&site, &edit.issue, &edit.worklog(call.id("id"))?)?))
    }),
    Route::put("update_worklog", ONE, &[ISSUE, ID, WORKLOG, ESTIMATE, NOTIFY], |call| {
        write(call, 200, |edit| edit.edit_worklog(call.id("id"), call))
    }),
    Route::delete("delete_worklog", ONE, &[ISSUE, ID, ESTIMATE, NOTIFY], |call| {
        let site = Site::to_change(call)?;
        let mut edit = Edit::open(&site, call.str("issueIdOrKey"))?;
        edit.remove_worklog(call.id("id"))?;
        edit.save().map(|_| Response::empty(204))
    }),
];

fn list(call: &Call) -> Result<Response> {
    let site = Site::of(call);
    let issue = site.issue(call.str("issueIdOrKey"))?;
    let page = paging::page_within(call, 5_000, 5_000);
    let worklogs = records::page(&Worklog::index(&issue.name()), Order::Rising, page)?;
    Ok(paging::respond(&worklogs, paging::envelope(&worklogs, "worklogs", |it| show::worklog(&site, &issue, it))?))
}

fn write(call: &Call, status: u16, change: impl FnOnce(&mut Edit) -> Result<Worklog>) -> Result<Response> {
    let site = Site::to_change(call)?;
    let mut edit = Edit::open(&site, call.str("issueIdOrKey"))?;
    let worklog = change(&mut edit)?;
    Ok(Response::json(status, show::worklog(&site, &edit.save()?, &worklog)?))
}
