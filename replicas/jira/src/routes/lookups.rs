//! The site's fixed lists.

use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Param, Response, Result};

use crate::catalog::{Catalog, Category, LINK_TYPES, PRIORITIES, RESOLUTIONS, TYPES};
use crate::site::Site;
use crate::{Call, Route, fields, show};

const ID: &[&[Param]] = &[&[Param::text("id")]];

pub const ROUTES: &[Route] = &[
    Route::get("get_server_info", "/rest/api/3/serverInfo", &[], server_info),
    Route::get("list_fields", "/rest/api/3/field", &[], |_| {
        Ok(Response::ok(fields::ALL.iter().map(fields::Field::describe).collect::<Value>()))
    }),
    Route::get("list_priorities", "/rest/api/3/priority", &[], |call| all(call, &PRIORITIES))
        .tool("Lists the priorities, highest first."),
    Route::get("get_priority", "/rest/api/3/priority/{id}", ID, |call| one(call, &PRIORITIES)),
    Route::get("list_issue_types", "/rest/api/3/issuetype", &[], |call| all(call, &TYPES))
        .tool("Lists the issue types."),
    Route::get("get_issue_type", "/rest/api/3/issuetype/{id}", ID, |call| one(call, &TYPES)),
    Route::get("list_resolutions", "/rest/api/3/resolution", &[], |call| all(call, &RESOLUTIONS)),
    Route::get("get_resolution", "/rest/api/3/resolution/{id}", ID, |call| one(call, &RESOLUTIONS)),
    Route::get("list_link_types", "/rest/api/3/issueLinkType", &[], |call| {
        Ok(all(call, &LINK_TYPES)?.map(|types| json!({ "issueLinkTypes": types })))
    }),
    Route::get("get_link_type", "/rest/api/3/issueLinkType/{id}", ID, |call| one(call, &LINK_TYPES)),
    Route::get("list_statuses", "/rest/api/3/status", &[], |call| {
        let site = Site::of(call);
        Ok(Response::ok(site.statuses()?.into_iter().map(|status| show::status(&site, status)).collect::<Value>()))
    }),
    Route::get("get_status", "/rest/api/3/status/{id}", ID, |call| {
        let site = Site::of(call);
        let status = site.statuses()?.into_iter().find(|status| status.is_called(call.str("id")));
        found(call, "status", status.map(|status| show::status(&site, status)))
    }),
    Route::get("list_status_categories", "/rest/api/3/statuscategory", &[], |call| {
        Ok(Response::ok(Category::ALL.map(|category| show::category(&Site::of(call), category))))
    }),
    Route::get("get_status_category", "/rest/api/3/statuscategory/{id}", ID, |call| {
        found(call, "status category", Category::find(call.str("id")).map(|it| show::category(&Site::of(call), it)))
    }),
];

fn server_info(call: &Call) -> Result<Response> {
    // Clients tell Cloud from Data Center by the type and by this version, which every Cloud site reports.
    Ok(Response::ok(json!({
        "baseUrl": call.base,
        "version": "1001.0.0-SNAPSHOT",
        "versionNumbers": [1001, 0, 0],
        "deploymentType": "Cloud",
        "serverTime": show::time(Site::of(call).now),
        "serverTitle": "Jira",
    })))
}

fn all(call: &Call, catalog: &Catalog) -> Result<Response> {
    Ok(Response::ok(show::entries(&Site::of(call), catalog)))
}

fn one(call: &Call, catalog: &Catalog) -> Result<Response> {
    found(call, catalog.resource, catalog.find(call.str("id")).map(|it| show::entry(&Site::of(call), catalog, it.name)))
}

fn found(call: &Call, what: &str, shown: Option<Value>) -> Result<Response> {
    shown
        .map(Response::ok)
        .ok_or_else(|| Error::not_found(format!("The {what} with id '{}' does not exist.", call.str("id"))))
}
