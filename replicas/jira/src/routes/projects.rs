//! Projects, and what an issue in one may be created with.

use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Param, Response, Result};

use super::mentions;
use crate::catalog::TYPES;
use crate::fields::{expansions, list};
use crate::model::Project;
use crate::paging::{self, PAGING};
use crate::site::Site;
use crate::{Call, Route, show};

const PROJECT: &[Param] = &[Param::text("projectIdOrKey").required()];
const EXPAND: &[Param] = &[Param::comma_text("expand").unlisted()];
const FILTERS: &[Param] = &[
    Param::text("query").doc("Part of a key or a name."),
    Param::texts("keys").unlisted(),
    Param::texts("id").unlisted(),
    Param::choice("orderBy", &["key", "-key", "name", "-name"]).unlisted(),
];
const OF_CREATION: &[Param] = &[
    Param::texts("projectKeys"),
    Param::texts("projectIds"),
    Param::texts("issuetypeIds"),
    Param::texts("issuetypeNames"),
];

pub const ROUTES: &[Route] = &[
    Route::get("list_projects", "/rest/api/3/project/search", &[FILTERS, PAGING, EXPAND], search)
        .tool("Lists projects."),
    Route::get("list_projects", "/rest/api/3/project", &[EXPAND], |call| {
        let site = site_for(call)?;
        Ok(Response::ok(site.projects()?.iter().map(|it| show::project(&site, it)).collect::<Result<Value>>()?))
    }),
    Route::get("get_project", "/rest/api/3/project/{projectIdOrKey}", &[PROJECT, EXPAND], |call| {
        let site = site_for(call)?;
        Ok(Response::ok(show::project(&site, site.project(call.str("projectIdOrKey"))?)?))
    })
    .tool("Gets a project, with its lead and its issue types."),
    Route::get("list_statuses", "/rest/api/3/project/{projectIdOrKey}/statuses", &[PROJECT], statuses),
    Route::get("get_create_meta", "/rest/api/3/issue/createmeta", &[OF_CREATION, EXPAND], creation_meta),
    Route::get(
        "get_create_meta",
        "/rest/api/3/issue/createmeta/{projectIdOrKey}/issuetypes",
        &[PROJECT, PAGING],
        |call| {
            let site = Site::of(call);
            site.project(call.str("projectIdOrKey"))?;
            page_of(call, "issueTypes", show::entries(&site, &TYPES))
        },
    ),
    Route::get(
        "get_create_meta",
        "/rest/api/3/issue/createmeta/{projectIdOrKey}/issuetypes/{issueTypeId}",
        &[PROJECT, &[Param::text("issueTypeId")], PAGING],
        creation_fields,
    ),
];

/// A project is always shown with all that can be expanded.
fn site_for(call: &Call) -> Result<Site> {
    expansions(call, &["description", "lead", "issueTypes"]).map(|_| Site::of(call))
}

/// Whether the list called `name` is empty or holds `value`.
fn allows(call: &Call, name: &str, value: &str) -> bool {
    let listed = list(call, name);
    listed.is_empty() || listed.iter().any(|item| item.eq_ignore_ascii_case(value))
}

fn search(call: &Call) -> Result<Response> {
    let site = site_for(call)?;
    let is_meant = |it: &&Project| {
        mentions([&it.key, &it.name], call.str("query"))
            && allows(call, "keys", &it.key)
            && allows(call, "id", &it.id.to_string())
    };
    let mut projects: Vec<_> = site.projects()?.iter().filter(is_meant).collect();
    if call.str("orderBy").ends_with("name") {
        projects.sort_by_key(|project| project.name.to_lowercase());
    }
    if call.str("orderBy").starts_with('-') {
        projects.reverse();
    }
    paging::values(call, &paging::page(call).of(projects), |project| show::project(&site, project))
}

fn statuses(call: &Call) -> Result<Response> {
    let site = Site::of(call);
    let statuses: Value =
        site.project(call.str("projectIdOrKey"))?.statuses.iter().map(|it| show::status(&site, it)).collect();
    let mut types = show::entries(&site, &TYPES);
    types.iter_mut().for_each(|shown| shown["statuses"] = statuses.clone());
    Ok(Response::ok(types))
}

fn creation_meta(call: &Call) -> Result<Response> {
    let (site, with_fields) = (Site::of(call), !expansions(call, &["projects.issuetypes.fields"])?.is_empty());
    let describe = |project: &Project| {
        let types = TYPES
            .entries
            .iter()
            .filter(|it| allows(call, "issuetypeIds", it.id) && allows(call, "issuetypeNames", it.name));
        let types = types.map(|kind| {
            let mut shown = show::entry(&site, &TYPES, kind.name);
            if with_fields {
                shown["fields"] = show::creation_screen(&site, project, kind.name).into();
            }
            shown
        });
        let mut shown = show::project_in_brief(&site, project);
        shown["issuetypes"] = types.collect();
        shown
    };
    let is_meant =
        |it: &&Project| allows(call, "projectKeys", &it.key) && allows(call, "projectIds", &it.id.to_string());
    Ok(Response::ok(json!({ "projects": site.projects()?.iter().filter(is_meant).map(describe).collect::<Value>() })))
}

fn creation_fields(call: &Call) -> Result<Response> {
    let (site, id) = (Site::of(call), call.str("issueTypeId"));
    let kind = TYPES.find(id).ok_or_else(|| Error::not_found(format!("The issue type '{id}' does not exist.")))?;
    let fields = show::creation_screen(&site, site.project(call.str("projectIdOrKey"))?, kind.name);
    page_of(call, "fields", fields.into_values().collect())
}

fn page_of(call: &Call, name: &str, all: Vec<Value>) -> Result<Response> {
    let paged = paging::page(call).of(all);
    Ok(paging::respond(&paged, paging::envelope(&paged, name, |item| Ok(item.clone()))?))
}
