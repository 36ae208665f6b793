//! Reading and removing the properties of an issue. They are set when it is created, edited or transitioned.

use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Param, Response, Result, encode};

use super::ISSUE;
use crate::edit::Edit;
use crate::site::Site;
use crate::{Call, Route};

const ONE: &str = "/rest/api/3/issue/{issueIdOrKey}/properties/{key}";
const KEY: &[Param] = &[Param::text("key")];

pub const ROUTES: &[Route] = &[
    Route::get("list_issue_properties", "/rest/api/3/issue/{issueIdOrKey}/properties", &[ISSUE], list),
    Route::get("get_issue_property", ONE, &[ISSUE, KEY], |call| {
        let issue = Site::of(call).issue(call.str("issueIdOrKey"))?;
        let value = issue.properties.get(call.str("key")).ok_or_else(|| missing(call))?;
        Ok(Response::ok(json!({ "key": call.str("key"), "value": value })))
    }),
    Route::delete("delete_issue_property", ONE, &[ISSUE, KEY], |call| {
        let site = Site::to_change(call)?;
        let mut edit = Edit::open(&site, call.str("issueIdOrKey"))?;
        edit.issue.properties.shift_remove(call.str("key")).ok_or_else(|| missing(call))?;
        edit.save().map(|_| Response::empty(204))
    }),
];

fn list(call: &Call) -> Result<Response> {
    let site = Site::of(call);
    let issue = site.issue(call.str("issueIdOrKey"))?;
    let entry = |key: &String| json!({ "self": site.link(format_args!("issue/{}/properties/{}", issue.id, encode(key))), "key": key });
    Ok(Response::ok(json!({ "keys": issue.properties.keys().map(entry).collect::<Value>() })))
}

fn missing(call: &Call) -> Error {
    Error::not_found(format!("The property with key '{}' does not exist.", call.str("key")))
}
