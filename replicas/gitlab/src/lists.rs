//! Lists, with GitLab's paging headers.

use serde_json::Value;
use stagehost_replica_kit::records::Order;
use stagehost_replica_kit::{Page, Paged, Param, Response, Result};

use crate::Call;

pub const PAGE: &[Param] = Page::PARAMS;
pub const SORT: Param = Param::choice("sort", &["asc", "desc"]);
pub const SEARCH: Param = Param::text("search");

/// An option that is accepted only with the value that says what happens anyway.
pub const fn never(name: &'static str) -> Param {
    Param::choice(name, &["false"]).unlisted()
}

pub fn page(call: &Call) -> Page {
    Page::numbered(call, 20)
}

pub fn order(call: &Call) -> Order {
    if call.str("sort") == "asc" { Order::Rising } else { Order::Falling }
}

/// `rising`, in the order that `sort` asks for.
pub fn sorted<T>(call: &Call, mut rising: Vec<T>) -> Vec<T> {
    if order(call) == Order::Falling {
        rising.reverse();
    }
    rising
}

pub fn respond<T>(call: &Call, paged: &Paged<T>, show: impl FnMut(&T) -> Result<Value>) -> Result<Response> {
    let number = paged.page.number();
    let or_blank = |page: Option<usize>| page.map(|page| page.to_string()).unwrap_or_default();
    let response = paged
        .respond(call, show)?
        .header("x-page", number)
        .header("x-per-page", paged.page.size)
        .header("x-next-page", or_blank(paged.has_more.then_some(number + 1)))
        .header("x-prev-page", or_blank((number > 1).then(|| number - 1)));
    Ok(match paged.total.zip(paged.last_page()) {
        Some((total, pages)) => response.header("x-total", total).header("x-total-pages", pages),
        None => response,
    })
}

/// The page of `all` that the call asks for.
pub fn of<T>(call: &Call, all: Vec<T>, show: impl FnMut(&T) -> Result<Value>) -> Result<Response> {
    respond(call, &page(call).of(all), show)
}

/// Whether the call's `search`, if it has one, is in one of `texts`, in any letter case.
pub fn is_found(call: &Call, texts: &[&str]) -> bool {
    let wanted = call.str("search").to_lowercase();
    texts.iter().any(|text| text.to_lowercase().contains(&wanted))
}

/// As `is_found`, for a branch or a tag: `^` ties the search to the start of the name, and `$` to its end.
pub fn is_ref_found(call: &Call, name: &str) -> bool {
    let (wanted, name) = (call.str("search").to_lowercase(), name.to_lowercase());
    let from_start = wanted.strip_prefix('^').map_or(format!("*{wanted}"), str::to_owned);
    let pattern = from_start.strip_suffix('$').map_or(format!("{from_start}*"), str::to_owned);
    wildmatch::WildMatch::new(&pattern).matches(&name)
}

/// Whether the call's argument, if it has it, is `value`.
pub fn allows(call: &Call, name: &str, value: &str) -> bool {
    call.text(name).is_none_or(|wanted| wanted == value)
}
