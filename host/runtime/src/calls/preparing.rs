//! What comes before the component runs: its tool, the gate, and what it can reach.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Value, json};
use stagehost_process::engine::{MAX_DEPTH, MODEL_INSTRUCT, MODEL_JUDGE, Refusal, is_too_deep};
use stagehost_process::facts::coerce_arguments;
use stagehost_sandbox::{CallStart, Code, Effects, Installed, Kind, Outside, Tool, Toolbox, World};

use super::{Flight, Via, gate, outside};
use crate::deployment::Deployment;
use crate::services::Routing;
use crate::{Environment, Result};

impl Flight {
    /// Finds the tool, fits the arguments to it and passes the gate.
    pub(super) fn prepare(&mut self) -> Result<(Arc<Tool>, World)> {
        let (environment, call) = (&self.environment, &mut self.call);
        let view = environment.store.read()?;
        let deployment = environment.deployment(&*view)?;
        let found = match call.via {
            Via::Tool => None,
            Via::Operator | Via::Service { .. } => call.find_tool(&deployment),
        };
        let mut tool = match found {
            Some(tool) => coerce_arguments(&tool.declared.input_schema, &mut call.arguments).map(|()| tool),
            None => deployment.prepare(&call.tool, &mut call.arguments),
        }
        .map_err(Refusal::new)?;
        if is_too_deep(&call.arguments) {
            return crate::refuse(format!("The arguments nest more than {MAX_DEPTH} levels deep. Flatten them."));
        }
        let conditions = environment.conditions(&*view)?;
        (self.head, self.tool) = (view.head()?, Some(tool.clone()));
        if call.entries.is_empty() {
            if call.job.is_none() {
                let state = (&**environment, &*view, &*deployment, &conditions);
                call.within = gate::admit(state, call, &tool, call.clock)?;
            }
            call.context = json!({ "actor": call.actor, "roles": deployment.actor(&call.actor).roles });
            if let Some((run, slice)) = &call.within {
                (call.context["run"], call.context["slice"]) = (run.as_str().into(), slice.as_str().into());
                // A guard has judged the arguments as they are, so the tool must not read them any other way.
                call.context["guarded"] = (call.job.is_none() && call.admitted_by().is_none()).into();
            }
            // A job's result becomes facts, which under a seed must not depend on a port.
            let served = environment.origin.get().filter(|_| call.job.is_none() || conditions.clock.is_none());
            let recorded = || environment.cues.get()?.current()?.given.origin.clone();
            if let Some(origin) = served.cloned().or_else(recorded) {
                call.context["origin"] = origin.into();
            }
            if let Via::Service { http, .. } = &call.via {
                call.context["http"] = http.clone();
            }
        }
        drop(view);
        let pinned = call.code.get_or_insert_with(|| tool.component.code.digest().clone());
        if pinned != tool.component.code.digest()
            && let Some(code) = environment.shared.library.component(pinned)?
        {
            let component = Arc::new(Installed { code: Code::Component(code), ..(*tool.component).clone() });
            tool = Arc::new(Tool { name: tool.name.clone(), declared: tool.declared.clone(), component });
        }
        let outside =
            if conditions.is_isolated { Outside::NotYet } else { outside_for(environment, &deployment, &tool) };
        if tool.component.service.is_none() {
            self.replicas = Routing::of(environment, &deployment, (&call.actor, &call.within));
        }
        let mut world = environment.world(deployment, outside);
        if let Some(script) = environment.script.get() {
            (world.outside, self.replicas) = (Outside::None, Some(script.behind(self.replicas.take())));
        }
        environment.cues.get().into_iter().for_each(|cues| cues.furnish(&mut world));
        if call.within.is_some() {
            world.gated_refs.clear();
        }
        self.tool = Some(tool.clone());
        Ok((tool, world))
    }

    pub(super) fn effects(&self, world: &World, shared: &Arc<Mutex<Self>>) -> Result<(Box<Effects>, Value)> {
        let call = &self.call;
        let start = CallStart { clock: call.clock, seed: call.seed.clone(), context: call.context.clone() };
        let mut effects = Effects::new(world.clone(), start, Some(Box::new(outside::Steps(shared.clone()))));
        if let Some(pushed) = &self.pushed {
            effects.offer_objects(pushed.clone());
        }
        if let Some(replicas) = &self.replicas {
            effects.route_to(replicas.clone());
        }
        if !call.entries.is_empty() {
            let view = self.environment.store.read()?;
            let entries = call.entries.iter().map(|&seq| view.entry(seq)).collect::<Result<Vec<_>, _>>()?;
            drop(view);
            effects.resume(entries.into_iter().flatten().flat_map(|entry| entry.effects).collect(), call.may_resend)?;
        }
        if let Some(cues) = self.environment.cues.get() {
            effects.resume(cues.reads(), call.may_resend)?;
            effects.replay(cues.clone());
        }
        Ok((effects, call.arguments.clone()))
    }
}

/// In a throw-away copy a pushed skill can run any tool as a job, so it reaches outside only as far as its
/// actor could without it, and to the language model.
fn outside_for(environment: &Environment, deployment: &Deployment, tool: &Tool) -> Outside {
    let is_offered = tool.component.kind != Kind::Job || [MODEL_JUDGE, MODEL_INSTRUCT].contains(&tool.name.as_str());
    match environment.is_throw_away {
        false => Outside::All,
        true if is_offered && !deployment.is_gated(tool) => Outside::ToolsThatRead,
        true => Outside::None,
    }
}
