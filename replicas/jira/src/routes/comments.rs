use stagehost_replica_kit::records::Order;
use stagehost_replica_kit::{Param, Response, Result};

use super::{ISSUE, NOTIFY};
use crate::edit::Edit;
use crate::model::Comment;
use crate::paging::{self, PAGING};
use crate::site::Site;
use crate::{Call, Route, show};

const ALL: &str = "/rest/api/3/issue/{issueIdOrKey}/comment";
const ONE: &str = "/rest/api/3/issue/{issueIdOrKey}/comment/{id}";

pub const COMMENT_ID: &[Param] = &[Param::integer("id").required().doc("The comment's.")];
pub const COMMENT: &[Param] = &[
    Param::any("body").required().doc("An Atlassian document, or plain text."),
    Param::object("visibility").nullable().doc(r#"As in {"type": "role", "value": "Administrator"}."#),
    Param::objects("properties"),
];
/// Properties are always shown.
const EXPAND: &[Param] = &[Param::choice("expand", &["properties"]).in_query().unlisted()];
const ORDER: &[Param] = &[Param::choice("orderBy", &["created", "+created", "-created"])];

pub const ROUTES: &[Route] = &[
    Route::get("list_comments", ALL, &[ISSUE, PAGING, ORDER, EXPAND], list)
        .tool("Lists an issue's comments, oldest first."),
    Route::post("add_comment", ALL, &[ISSUE, COMMENT, EXPAND], |call| write(call, 201, |edit| edit.add_comment(call))),
    Route::get("get_comment", ONE, &[ISSUE, COMMENT_ID, EXPAND], |call| {
        let site = Site::of(call);
        let edit = Edit::open(&site, call.str("issueIdOrKey"))?;
        Ok(Response::ok(show::comment(&site, &edit.issue, &edit.comment(call.id("id"))?)?))
    }),
    Route::put("update_comment", ONE, &[ISSUE, COMMENT_ID, COMMENT, EXPAND, NOTIFY], |call| {
        write(call, 200, |edit| edit.edit_comment(call.id("id"), call))
    }),
    Route::delete("delete_comment", ONE, &[ISSUE, COMMENT_ID], |call| {
        let site = Site::to_change(call)?;
        let mut edit = Edit::open(&site, call.str("issueIdOrKey"))?;
        edit.remove_comment(call.id("id"))?;
        edit.save().map(|_| Response::empty(204))
    }),
];

fn list(call: &Call) -> Result<Response> {
    let site = Site::of(call);
    let issue = site.issue(call.str("issueIdOrKey"))?;
    let order = if call.str("orderBy") == "-created" { Order::Falling } else { Order::Rising };
    let comments = Comment::page(&issue, &site.user, order, paging::page(call))?;
    Ok(paging::respond(&comments, paging::envelope(&comments, "comments", |it| show::comment(&site, &issue, it))?))
}

fn write(call: &Call, status: u16, change: impl FnOnce(&mut Edit) -> Result<Comment>) -> Result<Response> {
    let site = Site::to_change(call)?;
    let mut edit = Edit::open(&site, call.str("issueIdOrKey"))?;
    let comment = change(&mut edit)?;
    Ok(Response::json(status, show::comment(&site, &edit.save()?, &comment)?))
}
