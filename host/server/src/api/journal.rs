//! An environment's journal.

use schemars::JsonSchema;
use serde::Deserialize;
use stagehost_runtime::{EntryStatus, Keep, Query, on_a_thread};

use super::request::Call;
use super::route::{Outcome, Route, answer};
use super::waiting::deadline_in;
use crate::http::Failure;

const MOST_ENTRIES: usize = 1_000;

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::waiting("GET /environments/{env}/log", "readLog", read).about(
            "Read a page of the journal, or wait for new entries",
            "`entries`, the journal's `head`, `hasMore`, and `next`: the next page's `after`, or with desc its `before`.",
        ),
        Route::new("GET /environments/{env}/log/{seq}", "getEntry", |call, Place { seq }| {
            answer(call.environment()?.entry(seq)?)
        })
        .about("Read one entry", "The entry, with the keys of the state that it `wrote` and `deleted`."),
        Route::new("POST /environments/{env}/prune", "pruneLog", prune).about(
            "Replace the start of the journal by the state that it came to. It cannot be undone",
            "How many `entries` and `blobs` have gone, `through` which seq, and what it was `stoppedBy`.",
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wanted {
    /// Only entries after this seq.
    #[serde(default)]
    after: u64,
    /// Only entries before this seq.
    before: Option<u64>,
    /// asc for the oldest first, which is the default, or desc.
    order: Option<Order>,
    /// 100 by default, and 1000 at most.
    limit: Option<usize>,
    /// Only this actor's.
    #[serde(alias = "by")]
    actor: Option<String>,
    /// Only this run's.
    run: Option<String>,
    /// Only calls to this tool, or to those that match a pattern such as github_*.
    tool: Option<String>,
    /// Only calls to this service, however they came.
    service: Option<String>,
    /// ok, refused, error, started, sending, answered or in-doubt.
    #[schemars(with = "Option<String>")]
    status: Option<EntryStatus>,
    /// How many seconds to wait if there is no such entry yet, up to 60. Not with desc or before.
    #[serde(default)]
    wait: f64,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Order {
    Asc,
    Desc,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Place {
    /// The entry's seq.
    seq: u64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Cut {
    /// Remove the entries that are older than this, such as 30d.
    older_than: Option<String>,
    /// Remove all but this many.
    keep: Option<u64>,
    /// Remove those up to and including this seq.
    through: Option<u64>,
}

fn prune(call: &Call, Cut { older_than, keep, through }: Cut) -> Outcome {
    let keep = match (&older_than, keep, through) {
        (Some(age), None, None) => Keep::Recent(age),
        (None, Some(count), None) => Keep::Latest(count),
        (None, None, Some(seq)) => Keep::After(seq),
        _ => return Err(Failure::bad_request("Give one of olderThan, keep and through.")),
    };
    answer(call.environments()?.prune(&call.env, &call.operator(), &keep)?)
}

async fn read(mut call: Call, wanted: Wanted) -> Outcome {
    let Wanted { after, before, order, limit, actor, run, tool, service, status, wait } = wanted;
    // A form that is sent with an empty field means no filter.
    let given = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let mut query = Query {
        after,
        before,
        is_newest_first: order == Some(Order::Desc),
        limit: limit.unwrap_or(100).clamp(1, MOST_ENTRIES),
        actor: given(actor).map(|name| name.to_lowercase()),
        run: given(run),
        tool: given(tool),
        service: given(service).map(|id| id.to_lowercase()),
        status,
    };
    if wait > 0.0 && (query.is_newest_first || before.is_some()) {
        return Err(Failure::bad_request("New entries come at the end, so wait goes with neither desc nor before."));
    }
    let deadline = deadline_in(wait)?;
    let environment = on_a_thread(|| call.environment()).await?;
    loop {
        let page = on_a_thread(|| environment.page(&query)).await?;
        if !page.entries.is_empty() || page.has_more || !call.pause(deadline).await {
            return answer(page);
        }
        query.after = page.next;
    }
}
