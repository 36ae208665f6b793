//! Readies a component's store for its code: migrates it, and fills a new service's from its seed.

use std::sync::Arc;

use serde_json::json;
use stagehost_process::Problem;
use stagehost_sandbox::grants::Grants;
use stagehost_sandbox::{Aftermath, CallStart, Effects, Installed, Outside, Stop, ToolEffect, ToolError, World};

use super::Deployment;
use crate::conditions::EPOCH;
use crate::services::{PREFIX, Seed, tool_of};
use crate::state::keys;
use crate::{Environment, OWNER, Result};

/// The writes that ready a store, and its layout before and after them.
pub(super) struct Readied {
    pub aftermath: Aftermath,
    pub from: u32,
    pub to: u32,
}

impl Environment {
    /// Writes nothing yet. `file` is where the component's problems are reported.
    pub(super) fn ready_store(
        &self,
        deployment: &Arc<Deployment>,
        (name, file): (&str, &str),
        seed: Option<&Seed>,
    ) -> Result<Result<Readied, Problem>> {
        let mut installed = deployment.services.values().chain(deployment.tools.values().map(|tool| &tool.component));
        let from = self.store.read()?.json(&keys::layout(name))?.unwrap_or(0);
        let start = CallStart {
            // A template comes to the same whenever it is built.
            clock: if seed.is_some() { EPOCH } else { self.now() },
            seed: if seed.is_some() { name.to_owned() } else { self.seed_for(|| format!("{name}/migrate"))? },
            context: json!({ "actor": OWNER }),
        };
        // The gate is for actors, and must not keep a seed from building a branch commit by commit.
        let world = World { gated_refs: Vec::new(), ..self.world(deployment.clone(), Outside::None) };
        let effects = Effects::new(world, start, None).in_bulk();
        let Some(component) = installed.find(|it| it.name == name).map(with_its_store_alone) else {
            return Ok(Ok(Readied { aftermath: effects.finish(), from, to: from }));
        };

        let unmigrated = |why: String| {
            let message = format!("the store of {name} cannot be migrated from layout {from}: {why}");
            Problem::error(file, 1, message, "Mend its `migrate`, or put the earlier build back.")
        };
        let (answer, effects) = effects.migrate(&component, from);
        let to = match said(answer)? {
            Ok(layout) => layout,
            Err(error) => return Ok(Err(unmigrated(error.message))),
        };
        let Some(seed) = seed else {
            let aftermath = effects.finish();
            let fits = aftermath.writes(&*self.store.read()?)?;
            return Ok(fits.map(|_| Readied { aftermath, from, to }).map_err(unmigrated));
        };
        let _shown = tracing::info_span!(target: "progress", "seeding", service = %name.trim_start_matches(PREFIX));
        let (answer, aftermath) = effects
            .call(&tool_of(&with_room_for_a_seed(&component), "seed", &seed.operation, ToolEffect::Write), &seed.input);
        let fits = aftermath.writes(&*self.store.read()?)?.map_err(ToolError::new);
        Ok(said(answer)?.and(fits).map(|_| Readied { aftermath, from, to }).map_err(|error| seed.problem(name, &error)))
    }
}

impl Readied {
    pub(super) fn changes_anything(&self) -> bool {
        self.from != self.to || self.aftermath.writes_anything()
    }
}

/// Only writes to the store can commit with a deployment.
fn with_its_store_alone(component: &Arc<Installed>) -> Arc<Installed> {
    let grants = Grants { limits: component.grants.limits.clone(), ..Grants::default() };
    Arc::new(Installed { grants, ..Installed::clone(component) })
}

/// A seed does the work of many calls in one.
fn with_room_for_a_seed(component: &Installed) -> Arc<Installed> {
    let mut roomy = component.clone();
    let limits = &mut roomy.grants.limits;
    (limits.time.0, limits.memory.0) = (limits.time.0 * 10, limits.memory.0.saturating_mul(8));
    Arc::new(roomy)
}

fn said<T>(answer: Result<Result<T, ToolError>, Stop>) -> Result<Result<T, ToolError>> {
    match answer {
        Err(Stop::Store(error)) => Err(error.into()),
        Err(stop) => Ok(Err(ToolError::new(stop.to_string()))),
        Ok(answer) => Ok(answer),
    }
}
