//! What the tools that Stagehost replaces have stored: MCPSystem's export and mmc-mcp's `events.db`.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;
use stagehost_process::run::{Claim, Run};
use stagehost_process::{Facts, Kind, Slice};
use stagehost_store::legacy::{LegacyClaim, LegacyEvent};
use stagehost_store::{Origin, Status};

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

/// The services of MCPSystem's export, each with its rows and repositories for a seed.
pub(super) fn services_of(file: &str, text: &str) -> Result<Vec<Service>> {
    let fix = "Give an image from `stagehost env export`, MCPSystem's export or mmc-mcp's events.db.";
    let wrong = |line: usize, why: String| Error::Setup(format!("{file}:{line}: error: {why}\n  fix: {fix}"));
    let Export { format_version, mcp_surfaces, services } =
        serde_json::from_str(text).map_err(|error| wrong(error.line().max(1), error.to_string()))?;
    if format_version != 1 {
        return Err(wrong(1, format!("its formatVersion is {format_version}, and only 1 is known")));
    }
    let mut ids = BTreeSet::new();
    let service = |input: Value| {
        let id = |key: &str| {
            template::checked_id(input[key].as_str().unwrap_or_default().into())
                .map_err(|why| wrong(1, format!("{key}: {why}")))
        };
        let (id, plugin) = (id("instanceId")?, id("pluginId")?);
        if !ids.insert(id.clone()) {
            return Err(wrong(1, format!("two services have the instanceId \"{id}\"")));
        }
        let is_offered =
            mcp_surfaces.is_empty() || mcp_surfaces.iter().any(|surface| template::is_of(surface, &plugin));
        let seed = Seed { operation: "$import".into(), input, origin: format!("{file}:1") };
        Ok(Service { id, plugin, is_offered, live: None, seed: Some(seed) })
    };
    services.into_iter().map(service).collect()
}

/// Makes runs of mmc-mcp's events. One whose process the project has goes on where it stood.
pub(super) fn adopt(environment: &Arc<Environment>, events: Vec<LegacyEvent>, claims: &[LegacyClaim]) -> Result<()> {
    let (deployment, mut ids) = (environment.deployment(&*environment.store.read()?)?, BTreeSet::new());
    for event in events.into_iter().filter(|event| event.name != "TOOL_CALLED") {
        let mut commit = Commit::begin(environment, HOST, "import", Origin::Operator)?;
        commit.entry.at = event.timestamp.parse().map_or(commit.entry.at, jiff::Timestamp::as_millisecond);
        let id = event.run.clone().filter(|id| !id.trim().is_empty()).unwrap_or_else(|| "no-session".into());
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
    for id in ids {
        let mut commit = Commit::begin(environment, HOST, "import", Origin::Operator)?;
        let mut run = crate::state::require_run(commit.view(), &id)?;
        let Some(process) = environment.process_of(&run, commit.view())? else { continue };
        commit.drive(&process, &mut run, |engine| engine.settle(crate::OWNER))?;
        let now = commit.now();
        commit.amend(&mut run, |run| {
            for opening in &mut run.openings {
                let is_its = |claim: &&LegacyClaim| {
                    claim.run == id && slice_in(&process, &claim.slice).is_some_and(|it| it.name == opening.slice)
                };
                opening.claim = claims.iter().find(is_its).map(|claim| Claim { by: claim.by.to_lowercase(), at: now });
            }
        });
        commit.finish(Status::Ok, Value::Null)?;
    }
    Ok(())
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
    let fields = match serde_json::from_str(payload) {
        Ok(Value::Object(fields)) => fields,
        Ok(Value::Null) => Facts::new(),
        other => Facts::from_iter([("payload".to_owned(), other.unwrap_or_else(|_| payload.into()))]),
    };
    let bare = |(key, value): (String, Value)| (key.split_once(':').map_or(&*key, |it| it.1).to_owned(), value);
    fields.into_iter().filter(|(key, _)| key != "sessionId" && key != "correlationId").map(bare).collect()
}
