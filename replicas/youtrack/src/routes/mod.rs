//! The REST API, under `/api`.

mod boards;
mod directory;
mod issues;
mod parts;
mod references;

use serde_json::Value;
use stagehost_replica_kit::{Error, Param, Response, Result, Time};

use crate::entity::{Entity, Shower};
use crate::issue::Issue;
use crate::{Call, Route};
use references::Reference;

pub const ALL: &[&[Route]] = &[directory::ROUTES, issues::ROUTES, parts::ROUTES, boards::ROUTES];

pub const LARGEST_PAGE: usize = 1_000;
const USUAL_PAGE: usize = 42;

const FIELDS: &[Param] = &[Param::text("fields").in_query().at_most(10_000)];
/// Of a request with a body, whose `$type` says nothing that the route does not.
const SENT: &[Param] = &[FIELDS[0], Param::text("$type"), Param::boolean("muteUpdateNotifications").in_query()];
const PAGE: &[Param] = &[FIELDS[0], Param::integer("$skip"), Param::integer("$top")];
const ISSUE: &[Param] = &[Param::text("issueId").required()];

fn one(call: &Call, entity: Entity) -> Result<Response> {
    Shower::new(call.str("fields"))?.show(&entity).map(Response::ok)
}

fn page<T>(call: &Call, all: impl IntoIterator<Item = Result<T>>, entity: impl Fn(T) -> Entity) -> Result<Response> {
    let (skip, top) = (call.id("$skip"), call.integer("$top"));
    // Below zero, it asks for all.
    let size = top.map_or(USUAL_PAGE, |top| usize::try_from(top).unwrap_or(usize::MAX)).min(LARGEST_PAGE + 1);
    let items =
        all.into_iter().skip(usize::try_from(skip).unwrap_or(usize::MAX)).take(size).collect::<Result<Vec<_>>>()?;
    if items.len() > LARGEST_PAGE {
        return Err(Error::invalid(
            "$top",
            format!("There are over {LARGEST_PAGE}. Page through them with $top and $skip."),
        ));
    }
    let mut shower = Shower::new(call.str("fields"))?;
    items.into_iter().map(|item| shower.show(&entity(item))).collect::<Result<Value>>().map(Response::ok)
}

fn issue_of(call: &Call) -> Result<Issue> {
    Issue::get(call.str("issueId"))
}

/// Milliseconds since the Unix epoch, up to the year 9000.
fn time_of(call: &Call, name: &str) -> Result<Option<Time>> {
    match call.integer(name) {
        time @ (None | Some(0..221_845_392_000_000)) => Ok(time.map(Time)),
        Some(_) => Err(Error::invalid(name, format!("{name} is a time in milliseconds since 1970."))),
    }
}
