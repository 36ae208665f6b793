use serde_json::Value;
use stagehost_replica_kit::{Param, Response, Result};

use super::ISSUE;
use crate::edit::Edit;
use crate::model::Issue;
use crate::site::Site;
use crate::{Call, Route, show};

const PATH: &str = "/rest/api/3/issue/{issueIdOrKey}/watchers";

pub const ROUTES: &[Route] = &[
    Route::get("list_watchers", PATH, &[ISSUE], list),
    Route::post("add_watcher", PATH, &[ISSUE, &[Param::text("accountId").whole_body()]], |call| {
        change(call, Issue::watch)
    }),
    Route::delete("remove_watcher", PATH, &[ISSUE, &[Param::text("accountId").required()]], |call| {
        change(call, |issue, account| issue.watchers.retain(|watcher| watcher != account))
    }),
];

fn list(call: &Call) -> Result<Response> {
    let site = Site::of(call);
    let issue = site.issue(call.str("issueIdOrKey"))?;
    let mut shown = show::watches(&site, &issue);
    shown["watchers"] =
        issue.watchers.iter().map(|account| show::account(&site, account)).collect::<Result<Value>>()?;
    Ok(Response::ok(shown))
}

/// Even a viewer may watch, and stop watching.
fn change(call: &Call, change: fn(&mut Issue, &str)) -> Result<Response> {
    let account = call.text("accountId").unwrap_or(&call.user.account);
    let site = if account == call.user.account { Site::of(call) } else { Site::to_change(call)? };
    let mut edit = Edit::open(&site, call.str("issueIdOrKey"))?;
    change(&mut edit.issue, &site.person(account)?.account);
    edit.save().map(|_| Response::empty(204))
}
