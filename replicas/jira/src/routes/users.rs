use serde_json::Value;
use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Paged, Param, Response, Result};

use super::mentions;
use crate::model::User;
use crate::paging::{self, PAGING};
use crate::site::Site;
use crate::{Call, Route, bad_request, show};

const QUERY: &[Param] = &[Param::text("query"), Param::text("accountId")];
const ACTIVITY: &[Param] = &[Param::boolean("includeActive"), Param::boolean("includeInactive")];

pub const ROUTES: &[Route] = &[
    Route::get("get_current_user", "/rest/api/3/myself", &[], |call| {
        Ok(Response::ok(show::user(&Site::of(call), &call.user)))
    })
    .tool("Gets the user that you act as."),
    Route::get("list_users", "/rest/api/3/users/search", &[PAGING], list).tool("Lists users, with their account ids."),
    Route::get("list_users", "/rest/api/3/users", &[PAGING], list),
    Route::get("get_user", "/rest/api/3/user", &[&[Param::text("accountId").required()]], |call| {
        Ok(Response::ok(show::account(&Site::of(call), call.str("accountId"))?))
    }),
    Route::get("list_users", "/rest/api/3/user/search", &[QUERY, ACTIVITY, PAGING], search),
    Route::get(
        "list_users",
        "/rest/api/3/user/assignable/search",
        &[QUERY, &[Param::text("project"), Param::text("issueKey")], PAGING],
        assignable,
    ),
];

fn list(call: &Call) -> Result<Response> {
    Ok(respond(call, &records::page(User::ALL, Order::Rising, paging::page(call))?))
}

fn search(call: &Call) -> Result<Response> {
    if call.get("query").or(call.get("accountId")).is_none() {
        return Err(bad_request("The query parameter 'query' or 'accountId' must be provided."));
    }
    find(
        call,
        |user| if user.is_active { call.boolean("includeActive") != Some(false) } else { call.is("includeInactive") },
    )
}

fn assignable(call: &Call) -> Result<Response> {
    let site = Site::of(call);
    match (call.text("issueKey"), call.text("project")) {
        (Some(issue), _) => site.issue(issue).map(drop)?,
        (_, Some(project)) => site.project(project).map(drop)?,
        _ => return Err(bad_request("The query parameter 'project' or 'issueKey' must be provided.")),
    }
    find(call, User::may_write)
}

fn find(call: &Call, is_wanted: impl Fn(&User) -> bool) -> Result<Response> {
    let is_meant = |user: &User| {
        mentions(user.email.iter().chain([&user.account, &user.name]), call.str("query"))
            && call.text("accountId").is_none_or(|account| account == user.account)
    };
    let all = records::within(User::ALL, Order::Rising);
    Ok(respond(call, &paging::page(call).find(all, |user| Ok(is_wanted(user) && is_meant(user)))?))
}

fn respond(call: &Call, users: &Paged<User>) -> Response {
    let site = Site::of(call);
    paging::respond(users, users.items.iter().map(|user| show::user(&site, user)).collect::<Value>())
}
