//! Runs, and calls in doubt.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_runtime::{Error, Resolution, RunStatus, on_a_thread};

use super::request::Call;
use super::route::{Outcome, Route, answer};
use super::waiting::deadline_in;
use crate::http::Failure;

const MOST_RUNS: usize = 1_000;
const A_RUN: &str = "The run: `status`, `open`, `facts`, `openings` and `events`.";
const A_RUN_OR_NONE: &str = "The run, or for a call that belongs to none, a `sessionId` of null.";

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /environments/{env}/runs", "listRuns", list)
            .about("List runs, newest first, and all calls in doubt", "`runs`, their `total`, and `inDoubt`."),
        Route::waiting("GET /environments/{env}/runs/{run}", "getRun", |call, Named { run, wait }| {
            show_after(call, wait, |_| Ok(Some(run)))
        })
        .about("Show a run", A_RUN),
        Route::waiting("POST /environments/{env}/runs/{run}/retry", "retryRun", |call, Named { run, wait }| {
            show_after(call, wait, move |call| Ok(call.environment()?.retry(&call.operator(), run.trim())?))
        })
        .about("Resume a failed run at the job that failed, or send a call in doubt again", A_RUN_OR_NONE),
        Route::waiting("POST /environments/{env}/runs/{run}/resolve", "resolveCall", resolve)
            .about("End a call in doubt without sending it again", A_RUN_OR_NONE),
        Route::new("POST /environments/{env}/runs/{run}/cancel", "cancelRun", |call, Named { run, .. }| {
            shown(call, &run)?;
            call.environment()?.cancel(&call.operator(), run.trim())?;
            answer(shown(call, &run)?)
        })
        .about("End a run where it stands", A_RUN),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wanted {
    /// cancelled, failed, running, waiting or completed.
    #[schemars(with = "Option<String>")]
    status: Option<RunStatus>,
    /// How many runs to pass over.
    #[serde(default)]
    skip: usize,
    /// How many to give: 100 by default, and 1000 at most.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Named {
    /// The run's sessionId. A retry also takes the seq of a call in doubt.
    run: String,
    /// How many seconds to wait for the run's automation to finish, up to 60.
    #[serde(default)]
    wait: f64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Decision {
    /// The seq of the call, or the sessionId of a run that has just one in doubt.
    run: String,
    /// What stands for the result of a call that took effect. By default, an empty object.
    result: Option<Value>,
    /// It did not take effect, and fails for this reason.
    failed: Option<String>,
    /// How many seconds to wait for the run's automation to finish, up to 60.
    #[serde(default)]
    wait: f64,
}

fn list(call: &Call, Wanted { status, skip, limit }: Wanted) -> Outcome {
    let environment = call.environment()?;
    let (runs, total) = environment.runs(status, skip.saturating_add(limit.unwrap_or(100).min(MOST_RUNS)))?;
    let runs: Vec<_> = runs.into_iter().rev().skip(skip).collect();
    answer(json!({ "runs": runs, "total": total, "inDoubt": environment.calls_in_doubt()? }))
}

async fn resolve(call: Call, Decision { run, result, failed, wait }: Decision) -> Outcome {
    let resolution = match (result, failed) {
        (result, None) => Resolution::Succeeded(result.unwrap_or_else(|| json!({}))),
        (None, Some(why)) => Resolution::Failed(why),
        _ => return Err(Failure::bad_request("A call either has a result or has failed. Give one of the two.")),
    };
    show_after(call, wait, move |call| Ok(call.environment()?.resolve(&call.operator(), run.trim(), resolution)?)).await
}

/// `act` gives the run, if there is one. The hosts' own workers do its automation.
async fn show_after(mut call: Call, wait: f64, act: impl FnOnce(&Call) -> Result<Option<String>, Failure>) -> Outcome {
    let deadline = deadline_in(wait)?;
    let Some(id) = on_a_thread(|| act(&call)).await? else { return answer(json!({ "sessionId": null })) };
    loop {
        let run = on_a_thread(|| shown(&call, &id)).await?;
        if run["status"] != "running" || !call.pause(deadline).await {
            return answer(run);
        }
    }
}

fn shown(call: &Call, run: &str) -> Result<Value, Failure> {
    call.environment()?.show_run(run.trim()).map_err(|error| match error {
        Error::Refused(why) => Failure::not_found(why.to_string()),
        other => other.into(),
    })
}
