//! Whether an actor may call a component's tool. A slice's jobs do not come this way.

use stagehost_process::engine::{Refusal, unlocks};
use stagehost_sandbox::{Kind, Tool, ToolEffect};
use stagehost_store::{Scan, View, decode};
use wildmatch::WildMatch;

use super::ComponentCall;
use crate::conditions::Conditions;
use crate::deployment::Deployment;
use crate::state::{OpeningId, each_document, keys, load_run};
use crate::{Environment, Result, refuse};

/// How many openings' reasons a refusal gives.
const REASONS_SHOWN: usize = 3;

/// The run and slice that unlock the call, or `None` if the tool is not gated.
pub(super) fn admit(
    (environment, view, deployment, conditions): (&Environment, &dyn View, &Deployment, &Conditions),
    call: &ComponentCall,
    tool: &Tool,
    now: i64,
) -> Result<Option<(String, String)>> {
    if tool.declared.effect != ToolEffect::Read {
        conditions.refuse_if_frozen()?;
    }
    let name = &tool.name;
    if tool.component.kind == Kind::Job && tool.component.service.is_none() {
        return refuse(format!(
            "{name} is a job, so only a slice can run it. Complete a slice that has it among its jobs."
        ));
    }
    if call.admitted_by().is_some() || !deployment.is_gated(tool) {
        return Ok(call.admitted_by().cloned());
    }
    let (actor, names, mut reasons) = (deployment.actor(&call.actor), deployment.names_of(tool), Vec::new());
    for document in each_document(view, Scan::under(keys::UNLOCKS, 64)) {
        let (key, value) = document?;
        let id: OpeningId = decode(&key, &value)?;
        let Some(run) = load_run(view, &id.run)? else { continue };
        let (Some(process), Some(opening)) = (environment.process_of(&run, view)?, run.opening(id.number)) else {
            continue;
        };
        match unlocks((&process, &run, opening), &actor, (&names, &call.arguments), now) {
            Some(Ok(())) => return Ok(Some((run.id.clone(), opening.slice.clone()))),
            Some(Err(refusal)) if reasons.len() < REASONS_SHOWN => {
                reasons.push(format!("In run {}: {refusal}", run.id))
            }
            _ => {}
        }
    }
    if reasons.is_empty() {
        let lists_it = |all: &[String]| all.iter().any(|it| names.iter().any(|name| WildMatch::new(it).matches(name)));
        let slices = deployment.slice_tools.iter().filter(|it| lists_it(&it.slice().allowed_tools));
        let slices: Vec<_> = slices.map(|it| format!("\"{}\" of {}", it.slice().name, it.of.process.name)).collect();
        reasons.push(match slices.is_empty() {
            true => "No slice lists it, so it runs only as a slice's job. Follow the process that has it.".to_owned(),
            false => format!("Follow the process until {} is open, and call it then.", slices.join(" or ")),
        });
    }
    reasons.insert(0, format!("{name} is gated, and no open slice lets {} make this call.", actor.name));
    Err(Refusal { reasons }.into())
}
