//! The readings that the inspector draws.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::environments::page_of_changes;
use super::request::Call;
use super::route::{Outcome, Route, answer};

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /environments/{env}/changes", "listChanges", changes).about(
            "List the changes between two points of the journal",
            "As a diff, with `isPartial` if lookBack has cut short the search for earlier values.",
        ),
        Route::new("GET /environments/{env}/blobs/{digest}", "getBlob", |call, Blob { digest }| {
            answer(call.environment()?.show_blob(&digest)?)
        })
        .about("Read a long value that an entry names", "Its first 256 KiB as `text`, its `bytes`, and `isCut`."),
        Route::new("GET /environments/{env}/runs/{run}/graph", "drawRun", |call, Named { run }| {
            answer(call.environment()?.draw_run(run.trim())?)
        })
        .about("Give a run's process as a graph", "Its `nodes` and `edges`, and the run's `progress` with each slice."),
        Route::new("GET /environments/{env}/services/{service}/view", "viewService", |call, view: View| {
            answer(call.environment()?.view_service(&view.service.to_lowercase(), &json!(view))?)
        })
        .about(
            "Show a replica's projects, tickets, changes or builds, in words that are no vendor's",
            "`items` and `next`, the `sections` that it has, and for one item its `remarks`, `builds` and `files`.",
        ),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Stretch {
    /// The state after this seq is what is compared with.
    from: u64,
    /// The state after this seq. By default, the latest.
    to: Option<u64>,
    /// In how many earlier entries to look for what a value was. By default, in all.
    look_back: Option<u64>,
    /// How many changes to pass over.
    #[serde(default)]
    skip: usize,
    /// How many to give: 1000 by default, and 10000 at most.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Blob {
    /// The `blob` of a request's body, an answer or a file in an entry's effects.
    digest: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    /// The run's sessionId.
    run: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct View {
    /// The service's id.
    service: String,
    /// projects, which is the default, tickets, changes or builds.
    #[serde(default)]
    section: Section,
    /// The id of one of its projects.
    #[serde(default)]
    project: String,
    /// The id of one ticket or change.
    id: Option<String>,
    /// The `next` of the page before.
    page: Option<String>,
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Section {
    #[default]
    Projects,
    Tickets,
    Changes,
    Builds,
}

fn changes(call: &Call, Stretch { from, to, look_back, skip, limit }: Stretch) -> Outcome {
    let (environment, wanted) = (call.environment()?, page_of_changes(skip, limit));
    let to = to.map_or_else(|| environment.head(), Ok)?;
    answer(environment.interval((from, to), look_back.unwrap_or(u64::MAX), wanted)?)
}
