//! The users, and the one group that they are in.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Error, Param, Response, Result, Time};

use crate::lists::{self, PAGE, SEARCH, SORT};
use crate::projects::Visibility;
use crate::scope::{Level, PROJECT, Scope};
use crate::{Call, Route, joined, missing};

pub const GROUP: &[Param] = &[Param::text("group").required().doc("Path or id.")];
const USER_ID: &[Param] = &[Param::integer("user_id").required()];
const QUERY: &[Param] = &[Param::text("query").doc("Part of a name.")];
const USER_FILTERS: &[Param] =
    &[Param::text("username"), SEARCH, Param::choice("order_by", &["id", "name", "username"]), SORT];

pub const ROUTES: &[Route] = &[
    Route::get("get_version", "/api/v4/version", &[], version),
    Route::get("get_version", "/api/v4/metadata", &[], version),
    Route::get("get_current_user", "/api/v4/user", &[], current).tool("Gets the user whom you act as."),
    Route::get("list_users", "/api/v4/users", &[USER_FILTERS, PAGE], list).tool("Lists users."),
    Route::get("get_user", "/api/v4/users/{user_id}", &[USER_ID], get),
    Route::get("list_groups", "/api/v4/groups", &[&[SEARCH], PAGE], list_groups),
    Route::get("get_group", "/api/v4/groups/{group}", &[GROUP, &[lists::never("with_projects")]], get_group)
        .tool("Gets a group."),
    Route::get("list_group_members", "/api/v4/groups/{group}/members", &[GROUP, QUERY, PAGE], group_members)
        .tool("Lists a group's members, with their access levels."),
    Route::get("list_group_members", "/api/v4/groups/{group}/members/all", &[GROUP, QUERY, PAGE], group_members),
    Route::get("list_project_members", in_project!("/members"), &[PROJECT, QUERY, PAGE], project_members),
    Route::get("list_project_members", in_project!("/members/all"), &[PROJECT, QUERY, PAGE], project_members),
    Route::get("list_project_members", in_project!("/users"), &[PROJECT, &[SEARCH], PAGE], project_members),
];

#[derive(Clone, Serialize, Deserialize)]
pub struct User {
    pub id: u64,
    pub username: String,
    pub name: String,
    pub email: String,
    pub is_admin: bool,
    /// In the group, and so in all of its projects.
    pub level: Level,
    pub created_at: Time,
}

#[derive(Serialize, Deserialize)]
pub struct Group {
    pub id: u64,
    pub path: String,
    pub name: String,
    pub visibility: Visibility,
    pub created_at: Time,
}

impl Record for User {
    fn key(&self) -> String {
        format!("users/{}", pad(self.id))
    }

    fn places(&self) -> Vec<(String, String)> {
        let mut places = vec![("usernames".into(), records::part(&self.username))];
        if self.is_admin || self.level >= Level::OWNER {
            // Administrators come before the group's owners.
            places.push(("owners".into(), format!("{}{}", u8::from(!self.is_admin), pad(self.id))));
        }
        places
    }
}

impl Record for Group {
    fn key(&self) -> String {
        "group".into()
    }
}

pub fn acting_as(actor: Option<&str>) -> Result<User> {
    let found = match actor {
        Some(name) => User::named(name)?,
        None => records::within("owners", Order::Rising).next().transpose()?.map(|it| User { is_admin: true, ..it }),
    };
    found.ok_or_else(|| Error::new(401, format!("401 Unauthorized - there is no user {}", actor.unwrap_or("owner"))))
}

impl User {
    pub fn load(id: u64) -> Result<Option<Self>> {
        records::load(&format!("users/{}", pad(id)))
    }

    pub fn named(username: &str) -> Result<Option<Self>> {
        if username.len() > 255 { Ok(None) } else { records::find("usernames", &records::part(username)) }
    }

    pub fn show(&self, base: &str) -> Value {
        json!({
            "id": self.id, "username": self.username, "name": self.name, "state": "active", "locked": false,
            "avatar_url": null, "web_url": format!("{base}/{}", self.username),
        })
    }

    fn show_in_full(&self, base: &str) -> Value {
        let more =
            json!({ "email": self.email, "is_admin": self.is_admin, "bot": false, "created_at": self.created_at });
        joined(self.show(base), more)
    }
}

impl Group {
    pub fn load() -> Result<Self> {
        records::load("group")?.ok_or_else(|| missing("Group"))
    }

    /// The call's group.
    pub fn of(call: &Call) -> Result<Self> {
        let (group, asked) = (Self::load()?, call.str("group"));
        let is_meant = asked.eq_ignore_ascii_case(&group.path) || asked == group.id.to_string();
        if is_meant && group.is_visible(call) { Ok(group) } else { Err(missing("Group")) }
    }

    fn is_visible(&self, call: &Call) -> bool {
        call.user.is_admin || call.user.level >= Level::GUEST || self.visibility != Visibility::Private
    }

    pub fn show(&self, base: &str) -> Value {
        json!({
            "id": self.id, "name": self.name, "path": self.path, "kind": "group", "full_name": self.name,
            "full_path": self.path, "description": "", "visibility": self.visibility, "parent_id": null,
            "avatar_url": null, "web_url": format!("{base}/groups/{}", self.path), "created_at": self.created_at,
        })
    }
}

fn everyone() -> Result<Vec<User>> {
    records::under("users/", Order::Rising).collect()
}

fn version(_: &Call) -> Result<Response> {
    Ok(Response::ok(json!({ "version": "18.0.0", "revision": "stagehost", "enterprise": false })))
}

fn current(call: &Call) -> Result<Response> {
    Ok(Response::ok(call.user.show_in_full(&call.base)))
}

fn get(call: &Call) -> Result<Response> {
    Ok(Response::ok(User::load(call.id("user_id"))?.ok_or_else(|| missing("User"))?.show_in_full(&call.base)))
}

fn list(call: &Call) -> Result<Response> {
    let mut users = match call.text("username") {
        Some(username) => User::named(username)?.into_iter().collect(),
        None => everyone()?,
    };
    users.retain(|user| lists::is_found(call, &[&user.username, &user.name, &user.email]));
    match call.str("order_by") {
        "name" => users.sort_by_key(|user| user.name.to_lowercase()),
        "username" => users.sort_by_key(|user| user.username.to_lowercase()),
        _ => {}
    }
    lists::of(call, lists::sorted(call, users), |user| Ok(user.show_in_full(&call.base)))
}

fn list_groups(call: &Call) -> Result<Response> {
    let mut groups = vec![Group::load()?];
    groups.retain(|group| group.is_visible(call) && lists::is_found(call, &[&group.path, &group.name]));
    lists::of(call, groups, |group| Ok(group.show(&call.base)))
}

fn get_group(call: &Call) -> Result<Response> {
    Ok(Response::ok(Group::of(call)?.show(&call.base)))
}

fn group_members(call: &Call) -> Result<Response> {
    Group::of(call)?;
    members(call, |user| user.level)
}

fn project_members(call: &Call) -> Result<Response> {
    let scope = Scope::of(call)?;
    members(call, |user| scope.project.level_of(user))
}

fn members(call: &Call, level_of: impl Fn(&User) -> Level) -> Result<Response> {
    let (mut users, wanted) = (everyone()?, call.text("query").unwrap_or(call.str("search")).to_lowercase());
    users.retain(|user| level_of(user) > Level::NONE);
    users.retain(|user| [&user.username, &user.name].iter().any(|name| name.to_lowercase().contains(&wanted)));
    lists::of(call, users, |user| {
        let membership = json!({ "access_level": level_of(user), "created_at": user.created_at, "expires_at": null });
        Ok(joined(user.show(&call.base), membership))
    })
}
