//! An environment's journal.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use stagehost_runtime::{EntryStatus, Query, on_a_thread};
use tokio::time::Instant;

use super::request::Call;
use super::route::{Outcome, Route, answer};
use crate::http::Failure;

const MOST_ENTRIES: usize = 1_000;
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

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

pub(super) fn patience(seconds: f64) -> Result<Duration, Failure> {
    let patience = Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT.as_secs_f64()));
    patience.map_err(|_| Failure::bad_request("Argument \"wait\" is a number of seconds, from 0 to 60."))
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
    let deadline = Instant::now() + patience(wait)?;
    let environment = on_a_thread(|| call.environment()).await?;
    loop {
        let page = on_a_thread(|| environment.page(&query)).await?;
        if !page.entries.is_empty() || page.has_more || Instant::now() >= deadline || *call.served.stopping.borrow() {
            return answer(page);
        }
        // A wait is not one of the tenant's calls at once.
        call.permit.take();
        query.after = page.next;
        tokio::time::sleep_until(deadline.min(Instant::now() + POLL_INTERVAL)).await;
    }
}
