//! `startAt` and `maxResults`.

use serde_json::{Value, json};
use stagehost_replica_kit::{Args, Page, Paged, Param, Response, Result};

use crate::Call;

pub const MAX_RESULTS: Param = Param::integer("maxResults").doc("50 if left out, and 100 at most.");
pub const PAGING: &[Param] = &[Param::integer("startAt"), MAX_RESULTS];

pub fn page(args: &Args) -> Page {
    page_within(args, 50, 100)
}

/// As in Jira, what is out of range is brought into it.
pub fn page_within(args: &Args, usual: usize, most: usize) -> Page {
    let size =
        args.integer("maxResults").filter(|size| *size >= 0).map_or(usual, |size| size.min(most as i64) as usize);
    Page { skip: args.integer("startAt").unwrap_or(0).clamp(0, 1_000_000_000) as usize, size }
}

/// The page as an object, with its items under `name`.
pub fn envelope<T>(paged: &Paged<T>, name: &str, show: impl FnMut(&T) -> Result<Value>) -> Result<Value> {
    let items = paged.items.iter().map(show).collect::<Result<Value>>()?;
    Ok(json!({ "startAt": paged.page.skip, "maxResults": paged.page.size, "total": paged.total, name: items }))
}

pub fn respond<T>(paged: &Paged<T>, body: Value) -> Response {
    match paged.has_more {
        true => Response::ok(body).more(format!("There are more. Call again with startAt {}.", next_start(paged))),
        false => Response::ok(body),
    }
}

/// The newer form of a page, which has `values` and `isLast`.
pub fn values<T>(call: &Call, paged: &Paged<T>, show: impl FnMut(&T) -> Result<Value>) -> Result<Response> {
    let mut body = envelope(paged, "values", show)?;
    body["isLast"] = (!paged.has_more).into();
    if paged.has_more && paged.page.size > 0 {
        body["nextPage"] = call.url_with(&[("startAt", next_start(paged).to_string())]).into();
    }
    Ok(respond(paged, body))
}

fn next_start<T>(paged: &Paged<T>) -> usize {
    paged.page.skip + paged.items.len()
}
