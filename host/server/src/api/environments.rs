//! Environments and snapshots. Nothing in a request is ever taken as a path.

use std::io::BufReader;
use std::ops::Range;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stagehost_runtime::replay::{Extent, record};
use stagehost_runtime::{Environment, Environments, Faults, Problem, Start};

use super::request::Call;
use super::route::{Needs, Nothing, Outcome, Route, Takes, answer, lines};
use crate::http::Failure;

const MAX_IMAGE_BYTES: usize = 256 << 20;
const USUAL_CHANGES: usize = 1_000;
const MOST_CHANGES: usize = 10_000;
const DESCRIPTION: &str =
    "The environment: `name`, `kind`, `services`, `seq`, `isFrozen`, `isIsolated`, `origin`, `clock`.";
const WITH_WARNINGS: &str = "The environment, with `warnings`.";

pub(super) fn routes() -> Vec<Route> {
    vec![
        Route::new("GET /templates", "listTemplates", |_, Nothing {}| {
            answer(json!({ "templates": Vec::from_iter(Environments::built_in_templates()) }))
        })
        .about("List the built-in templates", "Their ids, in `templates`."),
        Route::new("GET /environments", "listEnvironments", |call, Nothing {}| {
            answer(json!({ "environments": call.environments()?.list()? }))
        })
        .about("List the environments and snapshots", "Each of them, in `environments`."),
        Route::new("POST /environments", "createEnvironment", create)
            .about("Make an environment: empty, from a template, as a copy or as a fork", WITH_WARNINGS)
            .creates(),
        Route::new("GET /environments/{env}", "getEnvironment", |call, Nothing {}| {
            answer(call.environments()?.describe(&call.env)?)
        })
        .about("Describe an environment or a snapshot", DESCRIPTION),
        Route::new("DELETE /environments/{env}", "deleteEnvironment", |call, Nothing {}| {
            call.environments()?.delete(&call.env)?;
            answer(json!({ "deleted": call.env }))
        })
        .about("Delete an environment or a snapshot", "Its name, in `deleted`."),
        Route::new("POST /environments/{env}/freeze", "freezeEnvironment", |call, Nothing {}| {
            change(call, |it, by| it.set_frozen(by, true))
        })
        .about("Refuse writes and pause automation", DESCRIPTION),
        Route::new("POST /environments/{env}/thaw", "thawEnvironment", |call, Nothing {}| {
            let host = call.host()?;
            // A migration or a seed may have waited for this.
            change(call, |it, by| it.set_frozen(by, false).and_then(|()| host.reload()))
        })
        .about("Undo a freeze", DESCRIPTION),
        Route::new("POST /environments/{env}/connect", "connectEnvironment", |call, Nothing {}| {
            change(call, |it, by| it.set_connected(by, true))
        })
        .about("Give an environment its secrets and its outside access", DESCRIPTION)
        .needs(Needs::AdminsToken),
        Route::new("POST /environments/{env}/disconnect", "disconnectEnvironment", |call, Nothing {}| {
            change(call, |it, by| it.set_connected(by, false))
        })
        .about("Take away its secrets and its outside access", DESCRIPTION),
        Route::new("POST /environments/{env}/advance", "advanceClock", |call, Advance { duration }| {
            change(call, |it, by| it.advance(by, &duration))
        })
        .about("Move a virtual clock on, and fire the deadlines that it passes", DESCRIPTION),
        Route::new("GET /environments/{env}/faults", "getFaults", |call, Nothing {}| {
            answer(call.environment()?.faults()?)
        })
        .about("Show the rules by which its replicas fail", "`seed`, and `rules` with their counts."),
        Route::new("PUT /environments/{env}/faults", "setFaults", |call, NewFaults { faults }| {
            answer(json!({ "warnings": call.environment()?.set_faults(&call.operator(), faults.checked()?)? }))
        })
        .about("Replace the rules by which its replicas fail", "`warnings`.")
        .takes(Takes::Argument("faults")),
        Route::new("POST /environments/{env}/snapshots", "createSnapshot", |call, Snapshot { name }| {
            call.environments()?.snapshot(&call.env, &name)?;
            made(call, &name, Vec::new())
        })
        .about("Keep an environment's state under a name", "The snapshot.")
        .creates(),
        Route::new("GET /environments/{env}/diff", "diffEnvironments", diff).about(
            "List the changes that lead from this environment or snapshot to another",
            "`differ`, `summary`, `gitObjects`, and one page of `changes`.",
        ),
        Route::new("GET /environments/{env}/export", "exportEnvironment", |call, Nothing {}| {
            let all = call.environments()?;
            lines(|out| all.export(&call.env, out))
        })
        .about("Write an environment or a snapshot as an image", "The bytes that `stagehost env export` writes.")
        .gives_lines(),
        Route::new("GET /environments/{env}/recording", "recordEnvironment", |call, Recording { from }| {
            let host = call.host()?;
            lines(|out| record(&host, &Extent { from }, out).map(drop))
        })
        .about("Write an environment's history as a recording", "The bytes that `stagehost record` writes.")
        .gives_lines(),
        Route::new("POST /environments/{env}/import", "importEnvironment", import)
            .about("Make this environment from an image, or from MCPSystem's export", WITH_WARNINGS)
            .takes(Takes::File)
            .up_to(MAX_IMAGE_BYTES)
            .creates(),
    ]
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct New {
    /// Up to 63 letters, digits, _, - and dots.
    name: String,
    /// The id of a built-in template.
    template: Option<String>,
    /// A template itself, as TOML. If it has a live service, the environment is not connected at first.
    template_text: Option<String>,
    /// The environment or snapshot to copy. The copy is not connected at first.
    from: Option<String>,
    /// Copy it as it was after this entry of its journal.
    at: Option<u64>,
    /// Makes its clock virtual and its randomness repeatable.
    seed: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Advance {
    /// Such as 90m, 24h or 3d.
    duration: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct NewFaults {
    /// `seed` and `rules`, each with the keys that it has in a file of faults.
    #[schemars(with = "Map<String, Value>")]
    faults: Faults,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Snapshot {
    /// Snapshots and environments share their names.
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Comparison {
    /// The other environment or snapshot.
    to: String,
    /// How many changes to pass over.
    #[serde(default)]
    skip: usize,
    /// How many to give: 1000 by default, and 10000 at most.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recording {
    /// Start from the state after this entry of the journal.
    from: Option<u64>,
}

fn create(call: &Call, New { name, template, template_text, from, at, seed }: New) -> Outcome {
    let start = match (&template, &template_text, &from, at) {
        (None, None, None, None) => Start::Empty,
        (Some(id), None, None, None) => Start::Template(built_in(id)?),
        (None, Some(text), None, None) => Start::Text(text),
        (None, None, Some(from), at) => Start::Copy(from, at),
        _ => return Err(Failure::bad_request("Give one of template, templateText and from. Only from takes at.")),
    };
    let warnings = call.environments()?.create(&name, &start, seed)?;
    made(call, &name, warnings)
}

fn built_in(typed: &str) -> Result<&'static str, Failure> {
    let typed = typed.trim().to_lowercase().replace('-', "_");
    Environments::built_in_templates().find(|id| *id == typed).ok_or_else(|| {
        let ids = Vec::from_iter(Environments::built_in_templates()).join(", ");
        Failure::bad_request(format!("Argument \"template\" is one of {ids}. Send any other as templateText."))
    })
}

fn import(call: &Call, _: Nothing) -> Outcome {
    let upload = call.upload.as_ref().ok_or_else(|| Failure::bad_request("Send the image as the body."))?;
    made(call, &call.env, call.environments()?.import_from(&call.env, "upload", BufReader::new(upload))?)
}

fn made(call: &Call, name: &str, warnings: Vec<Problem>) -> Outcome {
    let mut described = json!(call.environments()?.describe(name)?);
    described["warnings"] = warnings.iter().map(ToString::to_string).collect();
    answer(described)
}

fn change(call: &Call, act: impl FnOnce(&Arc<Environment>, &str) -> stagehost_runtime::Result<()>) -> Outcome {
    act(&call.environment()?, &call.operator())?;
    answer(call.environments()?.describe(&call.env)?)
}

fn diff(call: &Call, Comparison { to, skip, limit }: Comparison) -> Outcome {
    answer(call.environments()?.difference((&call.env, &to), page_of_changes(skip, limit), false)?)
}

pub(super) fn page_of_changes(skip: usize, limit: Option<usize>) -> Range<usize> {
    skip..skip.saturating_add(limit.unwrap_or(USUAL_CHANGES).min(MOST_CHANGES))
}
