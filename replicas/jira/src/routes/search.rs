use serde_json::{Value, json};
use stagehost_replica_kit::records::Order;
use stagehost_replica_kit::{Param, Response, Result};

use super::SELECTION;
use crate::fields::Selection;
use crate::jql::{Field, Filter, Query, Sorting};
use crate::paging::{self, PAGING};
use crate::search::{Search, Token};
use crate::site::Site;
use crate::{Call, Route, bad_request, show};

pub const JQL: Param = Param::text("jql").doc("As in: project = PROD AND status != Done ORDER BY priority DESC");
pub const BY_TOKEN: &[Param] = &[
    paging::MAX_RESULTS,
    Param::text("nextPageToken").doc("From the page before."),
    // Every search sees every write, so there is nothing to reconcile.
    Param::integers("reconcileIssues"),
];
/// A query is always validated in full.
const BY_OFFSET: &[Param] = &[JQL, Param::choice("validateQuery", &["true", "strict"]).unlisted()];

pub const ROUTES: &[Route] = &[
    Route::post("search_issues", "/rest/api/3/search/jql", &[&[JQL], BY_TOKEN, SELECTION], by_token).reads(),
    Route::get("search_issues", "/rest/api/3/search/jql", &[&[JQL], BY_TOKEN, SELECTION], by_token),
    Route::post("search_issues", "/rest/api/3/search", &[BY_OFFSET, PAGING, SELECTION], by_offset).reads(),
    Route::get("search_issues", "/rest/api/3/search", &[BY_OFFSET, PAGING, SELECTION], by_offset),
    Route::post("search_issues", "/rest/api/3/search/approximate-count", &[&[JQL]], |call| {
        Ok(Response::ok(json!({ "count": bounded(&Site::of(call), call)?.count()? })))
    })
    .reads(),
];

fn latest_first() -> Sorting {
    Sorting::by(Field::Updated, Order::Falling)
}

fn bounded<'a>(site: &'a Site, call: &Call) -> Result<Search<'a>> {
    let query = Query::read(site, call.str("jql"))?;
    if query.filters.is_empty() {
        return Err(bad_request(
            "Unbounded JQL queries are not allowed here. Please add a search restriction to your query.",
        ));
    }
    Search::new(site, query, latest_first())
}

fn by_token(call: &Call) -> Result<Response> {
    let (site, jql, selection) = (Site::of(call), call.str("jql"), Selection::of(call, "id")?);
    let search = bounded(&site, call)?;
    let token = call.text("nextPageToken").filter(|token| !token.is_empty());
    let position = token.map(|token| Token::read(jql, token)).transpose()?;
    let size = paging::page_within(call, 50, if selection.fields.is_empty() { 5_000 } else { 100 }).size;
    if size == 0 {
        return Err(bad_request("The max results parameter has to be between 1 and 5,000."));
    }
    let paged = search.page_after(position.as_deref(), size)?;
    let issues = paged.items.iter().map(|issue| show::issue(&site, issue, &selection)).collect::<Result<Value>>()?;
    let mut body = json!({ "issues": issues, "isLast": !paged.has_more });
    selection.explain(&mut body);
    let Some(last) = paged.items.last().filter(|_| paged.has_more) else { return Ok(Response::ok(body)) };
    body["nextPageToken"] = Token::write(jql, search.sorting.position(last))?.into();
    Ok(Response::ok(body))
}

fn by_offset(call: &Call) -> Result<Response> {
    let site = Site::of(call);
    respond(call, &site, &Search::new(&site, Query::read(&site, call.str("jql"))?, latest_first())?)
}

/// The issues of a board, a backlog or a sprint, narrowed by `jql` and in the order of their ranks.
pub fn on_a_board(call: &Call, scope: impl IntoIterator<Item = Filter>) -> Result<Response> {
    let site = Site::of(call);
    let mut query = Query::read(&site, call.str("jql"))?;
    query.filters.extend(scope);
    respond(call, &site, &Search::new(&site, query, Sorting::by(Field::Rank, Order::Rising))?)
}

fn respond(call: &Call, site: &Site, search: &Search) -> Result<Response> {
    let (selection, paged) = (Selection::of(call, "*navigable")?, search.page(paging::page(call))?);
    let mut body = paging::envelope(&paged, "issues", |issue| show::issue(site, issue, &selection))?;
    selection.explain(&mut body);
    Ok(paging::respond(&paged, body))
}
