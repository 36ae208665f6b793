use serde_json::json;
use stagehost_replica_kit::records::{self, pad};
use stagehost_replica_kit::{Error, Param, Response, Result};

use crate::catalog::LINK_TYPES;
use crate::edit::{Edit, links};
use crate::model::Link;
use crate::site::Site;
use crate::{Call, Route, show};

const ONE: &str = "/rest/api/3/issueLink/{linkId}";
const ID: &[Param] = &[Param::integer("linkId")];
pub const LINK: &[Param] = &[
    Param::object("type").required().doc(r#"As in {"name": "Blocks"}. There are also Clones, Duplicate and Relates."#),
    Param::object("inwardIssue")
        .required()
        .doc(r#"The one that blocks, clones or duplicates, as in {"key": "PROD-1"}."#),
    Param::object("outwardIssue").required(),
    Param::object("comment").doc("With a body, which is added to the inward issue."),
];

pub const ROUTES: &[Route] = &[
    Route::post("create_issue_link", "/rest/api/3/issueLink", &[LINK], create),
    Route::get("get_issue_link", ONE, &[ID], get),
    Route::delete("delete_issue_link", ONE, &[ID], |call| {
        links::remove(&Site::to_change(call)?, &find(call)?).map(|()| Response::empty(204))
    }),
];

fn create(call: &Call) -> Result<Response> {
    let site = Site::to_change(call)?;
    let mut edit = Edit::of(&site, links::end(&site, call, "inwardIssue")?);
    let link = edit.link(call, "outwardIssue")?;
    if let Some(comment) = call.get("comment") {
        edit.add_nested_comment(comment)?;
    }
    edit.save()?;
    Ok(Response::empty(201).header("location", site.link(format_args!("issueLink/{}", link.id))))
}

fn get(call: &Call) -> Result<Response> {
    let (site, link) = (Site::of(call), find(call)?);
    Ok(Response::ok(json!({
        "id": link.id.to_string(),
        "self": site.link(format_args!("issueLink/{}", link.id)),
        "type": show::entry(&site, &LINK_TYPES, &link.kind),
        "inwardIssue": show::linked_issue(&site, &site.issue(&link.inward)?)?,
        "outwardIssue": show::linked_issue(&site, &site.issue(&link.outward)?)?,
    })))
}

fn find(call: &Call) -> Result<Link> {
    let id = call.id("linkId");
    records::load(&format!("links/{}", pad(id)))?
        .ok_or_else(|| Error::not_found(format!("No issue link with id '{id}' exists.")))
}
