//! Lists as Bitbucket gives them: `values`, a page at a time, filtered by `q` and sorted by `sort`.

use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order, Record};
use stagehost_replica_kit::{Page, Paged, Param, Response, Result};

use crate::Call;
use crate::filter::{Filter, values_at};

const USUAL_PAGE: i64 = 10;
/// A tool's caller has to ask for each page in a turn of its own.
const USUAL_PAGE_OF_A_TOOL: i64 = 50;

pub const PAGE: &[Param] = &[Param::integer("page"), Param::integer("pagelen").doc("100 at most.")];
pub const FILTERED: &[Param] = &[
    Param::text("q").at_most(4_000).doc("A filter on the items' fields, as in: title ~ \"cart\" AND id > 7"),
    Param::text("sort").doc("A field, with - in front for falling order."),
];

pub fn page(call: &Call) -> Page {
    let usual = if call.sent_path().is_some() { USUAL_PAGE } else { USUAL_PAGE_OF_A_TOOL };
    let size = call.integer("pagelen").filter(|size| *size > 0).unwrap_or(usual).min(100) as usize;
    Page { skip: (call.integer("page").unwrap_or(1).clamp(1, 10_000_000) as usize - 1) * size, size }
}

/// A page of all these.
pub fn respond<T>(
    call: &Call,
    all: impl IntoIterator<Item = Result<T>>,
    show: impl Fn(&T) -> Result<Value>,
) -> Result<Response> {
    let all: Vec<T> = all.into_iter().collect::<Result<_>>()?;
    if !is_filtered(call) {
        return envelope(call, &page(call).of(all), show);
    }
    let (filter, mut kept) = (filter(call)?, Vec::new());
    let sort = call.filled("sort").ok().map(|sort| (sort.trim_start_matches('-'), sort.starts_with('-')));
    for shown in all.iter().map(show) {
        let shown = shown?;
        if filter.as_ref().map_or(Ok(true), |filter| filter.holds(&shown))? {
            let values = sort.map(|(field, _)| values_at(&shown, field)).transpose()?.unwrap_or_default();
            let key = values.first().map(|value| sort_key(value)).unwrap_or_default();
            kept.push((key, shown));
        }
    }
    let falls = sort.is_some_and(|(_, falls)| falls);
    kept.sort_by(|(one, _), (other, _)| if falls { other.cmp(one) } else { one.cmp(other) });
    envelope(call, &page(call).of(kept), |(_, shown)| Ok(shown.clone()))
}

/// A page of an index. Unless it is filtered or sorted, only its own records are read.
pub fn of_index<R: Record>(
    call: &Call,
    (index, order): (&str, Order),
    show: impl Fn(&R) -> Result<Value>,
) -> Result<Response> {
    match is_filtered(call) {
        true => respond(call, records::within(index, order), show),
        false => envelope(call, &records::page(index, order, page(call))?, show),
    }
}

pub fn envelope<T>(call: &Call, paged: &Paged<T>, show: impl Fn(&T) -> Result<Value>) -> Result<Response> {
    let (values, number) = (paged.items.iter().map(show).collect::<Result<Value>>()?, paged.page.number());
    let mut body = json!({ "values": values, "page": number, "pagelen": paged.page.size });
    let link = |number: usize| {
        Value::from(call.url_with(&[("page", number.to_string()), ("pagelen", paged.page.size.to_string())]))
    };
    let more = [
        ("size", paged.total.map(Value::from)),
        ("next", paged.has_more.then(|| link(number + 1))),
        ("previous", (number > 1).then(|| link(number - 1))),
    ];
    more.into_iter().filter_map(|(name, value)| Some((name, value?))).for_each(|(name, value)| body[name] = value);
    let more = paged.has_more.then(|| format!("There are more. Call again with page {}.", number + 1));
    Ok(Response { more, ..Response::ok(body) })
}

/// Whether the call's `q` asks anything of this field.
pub fn is_filtered_by(call: &Call, field: &str) -> Result<bool> {
    fn reads(filter: &Filter, field: &str) -> bool {
        match filter {
            Filter::Any(parts) | Filter::All(parts) => parts.iter().any(|part| reads(part, field)),
            Filter::Compare(its, ..) => its == field,
        }
    }
    Ok(filter(call)?.is_some_and(|filter| reads(&filter, field)))
}

fn filter(call: &Call) -> Result<Option<Filter>> {
    call.filled("q").ok().map(Filter::parse).transpose()
}

/// What has no value comes first. Times are shown in a form that sorts as text.
fn sort_key(value: &Value) -> (Option<i64>, Option<String>) {
    (value.as_i64().or(value.as_bool().map(i64::from)), value.as_str().map(str::to_lowercase))
}

fn is_filtered(call: &Call) -> bool {
    call.filled("q").is_ok() || call.filled("sort").is_ok()
}
