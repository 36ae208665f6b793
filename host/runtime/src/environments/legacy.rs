//! What the tools that Stagehost replaces have stored: MCPSystem's export and mmc-mcp's `events.db`.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use stagehost_process::engine::{MAX_DEPTH, is_too_deep};
use stagehost_process::run::{Claim, Run};
use stagehost_process::{Facts, Kind, Problem, Slice};
use stagehost_store::legacy::{LegacyClaim, LegacyEvent};
use stagehost_store::{Origin, Status};

use super::scrutiny::check_services;
use crate::deployment::{Deployed, Deployment, slice_in};
use crate::environment::HOST;
use crate::services::{Seed, Service, template};
use crate::state::{Commit, load_run};
use crate::{Environment, Error, Result};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Export {
    format_version: u32,
    #[serde(default)]
    mcp_surfaces: Vec<String>,
    services: Vec<Value>,
}

/// The services of MCPSystem's export, each with its rows and repositories for a seed. If the file is not text,
/// `text` has the line at which that shows.
pub(super) fn services_of(file: &str, text: Result<&str, usize>) -> Result<Vec<Service>> {
    let fix = "Give an image from `stagehost env export`, MCPSystem's export or mmc-mcp's events.db.";
    let wrong = |line: usize, why: String| Error::from(Problem::error(file, line, why, fix));
    let text = text.map_err(|line| wrong(line, "it is not UTF-8 text".into()))?;
    let Export { format_version, mcp_surfaces, services } =
        serde_json::from_str(text).map_err(|error| wrong(error.line().max(1), error.to_string()))?;
    if format_version != 1 {
        return Err(wrong(1, format!("its formatVersion is {format_version}, and only 1 is known")));
    }
    if services.iter().any(is_too_deep) {
        return Err(wrong(1, format!("a service nests more than {MAX_DEPTH} levels deep")));
    }
    let service = |input: Value| {
        let [id, plugin] = ["instanceId", "pluginId"].map(|key| input[key].as_str().unwrap_or_default().to_owned());
        let is_offered =
            mcp_surfaces.is_empty() || mcp_surfaces.iter().any(|surface| template::is_of(surface, &plugin));
        let seed = Seed { operation: "$import".into(), input, origin: format!("{file}:1"), text: None };
        Service { id, plugin, is_offered, live: None, seed: Some(seed) }
    };
    let services: Vec<_> = services.into_iter().map(service).collect();
    check_services(&services).map(|()| services).map_err(|why| wrong(1, why))
}

/// Makes runs of mmc-mcp's events. One whose process the project has goes on where it stood, and the others are
/// worth a warning.
pub(super) fn adopt(
    file: &str,
    environment: &Arc<Environment>,
    events: Vec<LegacyEvent>,
    claims: &[LegacyClaim],
) -> Result<Option<Problem>> {
    let (deployment, mut ids) = (environment.deployment(&*environment.store.read()?)?, BTreeSet::new());
    for event in events.into_iter().filter(|event| event.name != "TOOL_CALLED") {
        let mut commit = Commit::begin(environment, HOST, "import", Origin::Operator)?;
        commit.entry.at = time_of(&event.timestamp).unwrap_or(commit.entry.at);
        let id = Some(event.run.trim()).filter(|id| !id.is_empty()).unwrap_or("no-session").to_owned();
        let mut run = load_run(commit.view(), &id)?.unwrap_or_else(|| Run::new(&id, commit.now()));
        let facts = facts_of(&event.payload);
        if let Some((deployed, slice)) = owner_of(&deployment, &run, &event) {
            run.process = Some(deployed.pin.clone());
            run.closed.entry(slice.name.clone()).or_default().after = run.last_event;
            run.fixed.extend(
                facts.keys().filter(|it| slice.kind == Kind::Automated && !run.facts.contains_key(*it)).cloned(),
            );
        }
        run.facts.extend(facts.clone().into_iter().filter(|(_, value)| !value.is_null()));
        commit.add_imported(&mut run, event, facts)?;
        commit.finish(Status::Ok, Value::Null)?;
        ids.insert(id);
    }
    let mut strays = Vec::new();
    for id in ids {
        let mut commit = Commit::begin(environment, HOST, "import", Origin::Operator)?;
        let mut run = crate::state::require_run(commit.view(), &id)?;
        let Some(process) = environment.process_of(&run, commit.view())? else {
            strays.push(id);
            continue;
        };
        commit.drive(&process, &mut run, |engine| engine.settle(crate::OWNER))?;
        let now = commit.now();
        commit.amend(&mut run, |run| {
            for opening in &mut run.openings {
                let is_its = |claim: &&LegacyClaim| {
                    claim.run.trim() == id
                        && slice_in(&process, &claim.slice).is_some_and(|it| it.name == opening.slice)
                };
                opening.claim = claims.iter().find(is_its).map(|claim| Claim { by: claim.by.to_lowercase(), at: now });
            }
        });
        commit.finish(Status::Ok, Value::Null)?;
    }
    Ok(strays.first().map(|first| {
        let message = format!("{} of its sessions, such as {first}, fit no process and are only history", strays.len());
        Problem::warning(file, 1, message, "For them to go on, put their processes in skills/ and import it again.")
    }))
}

/// With no offset it is in UTC, as SQLite's own times are. A number counts milliseconds.
fn time_of(text: &str) -> Option<i64> {
    let counted = || jiff::Timestamp::from_millisecond(text.parse().ok()?).ok();
    text.parse().ok().or_else(counted).or_else(|| format!("{text}Z").parse().ok()).map(jiff::Timestamp::as_millisecond)
}

/// An event's source is `PROCESS/SLICE`, unless an agent logged it.
fn owner_of<'a>(deployment: &'a Deployment, run: &Run, event: &LegacyEvent) -> Option<(&'a Deployed, &'a Slice)> {
    let is_the_runs = |it: &&Deployed| run.process.as_ref().is_none_or(|pin| pin.name == it.pin.name);
    let owners = deployment.processes.iter().filter(is_the_runs);
    let owners: Vec<_> = owners.flat_map(|it| it.process.owners(&event.name).map(move |slice| (it, slice))).collect();
    let is_the_source = |(it, slice): &&(&Deployed, &Slice)| {
        slice_in(&it.process, &event.source).is_some_and(|source| source.name == slice.name)
    };
    owners.iter().find(is_the_source).or(owners.first()).copied()
}

/// Automation put its slice's id in front of each name, and added the run's.
fn facts_of(payload: &str) -> Facts {
    let fields = match serde_json::from_str(payload).ok().filter(|value| !is_too_deep(value)) {
        Some(Value::Object(fields)) => fields,
        Some(Value::Null) => Facts::new(),
        None if payload.trim().is_empty() => Facts::new(),
        other => Facts::from_iter([("payload".to_owned(), other.unwrap_or_else(|| payload.into()))]),
    };
    let bare = |(key, value): (String, Value)| (key.split_once(':').map_or(&*key, |it| it.1).to_owned(), value);
    fields.into_iter().filter(|(key, _)| key != "sessionId" && key != "correlationId").map(bare).collect()
}
