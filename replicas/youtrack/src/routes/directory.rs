//! Users, projects, tags and link types.

use stagehost_replica_kit::{Param, Result};

use super::{FIELDS, PAGE, SENT, one, page};
use crate::catalog::LINK_TYPES;
use crate::entity::Entity;
use crate::model::{Project, Tag, User};
use crate::{Call, Route, missing};

const ID: &[Param] = &[Param::text("id").required()];
const QUERY: &[Param] = &[Param::text("query")];
const NAME: &[Param] = &[Param::text("name").required()];

pub const ROUTES: &[Route] = &[
    Route::get("get_current_user", "/api/users/me", &[FIELDS], |call| one(call, Entity::User(call.user.clone()))),
    Route::get("list_users", "/api/users", &[PAGE, QUERY], |call| {
        page(call, matching(call, User::all(""), |it| format!("{} {}", it.of.login, it.of.full_name)), Entity::User)
    }),
    Route::get("get_user", "/api/users/{id}", &[ID, FIELDS], |call| {
        one(call, Entity::User(User::get(call.str("id"))?))
    }),
    Route::get("list_projects", "/api/admin/projects", &[PAGE, QUERY], |call| {
        let names = |it: &Project| format!("{} {}", it.of.short_name, it.of.name);
        page(call, matching(call, Project::all(""), names), Entity::Project)
    }),
    Route::get("get_project", "/api/admin/projects/{id}", &[ID, FIELDS], |call| {
        one(call, Entity::Project(Project::get(call.str("id"))?))
    }),
    Route::get("list_tags", "/api/tags", &[PAGE, QUERY], |call| {
        page(call, matching(call, Tag::all(""), |it| it.of.name.clone()), Entity::Tag)
    }),
    Route::get("get_tag", "/api/tags/{id}", &[ID, FIELDS], |call| one(call, Entity::Tag(Tag::get(call.str("id"))?))),
    Route::post("create_tag", "/api/tags", &[NAME, SENT], |call| {
        one(call, Entity::Tag(Tag::make(call.str("name"), &call.user)?))
    }),
    Route::get("list_link_types", "/api/issueLinkTypes", &[PAGE], |call| {
        page(call, LINK_TYPES.iter().map(Ok), Entity::LinkType)
    }),
    Route::get("get_link_type", "/api/issueLinkTypes/{id}", &[ID, FIELDS], |call| {
        let found = LINK_TYPES.iter().find(|kind| kind.id == call.str("id"));
        one(call, Entity::LinkType(found.ok_or_else(|| missing(call.str("id")))?))
    }),
];

/// Those whose names hold the call's `query`.
fn matching<T>(
    call: &Call,
    all: impl Iterator<Item = Result<T>>,
    names: fn(&T) -> String,
) -> impl Iterator<Item = Result<T>> {
    let wanted = call.str("query").trim().to_lowercase();
    all.filter(move |it| it.as_ref().map_or(true, |it| names(it).to_lowercase().contains(&wanted)))
}
