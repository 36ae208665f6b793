//! The one path of every call to a component: gate, sandbox, effects, commit.
//!
//! The component runs without the write lock. Its commit checks that the call is still allowed and that what
//! it read still holds, and otherwise it runs again, so the journal's order is one in which the calls could
//! have run one after another.

mod ending;
mod faulting;
mod gate;
mod given;
mod outages;
mod outside;
mod stored;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use stagehost_git::Staged;
use stagehost_process::engine::{self, MAX_DEPTH, MODEL_INSTRUCT, MODEL_JUDGE, Refusal, is_too_deep, next_call};
use stagehost_process::facts::coerce_arguments;
use stagehost_process::run::{Opening, Run};
use stagehost_sandbox::{
    Aftermath, CallStart, Code, Effects, Installed, Kind, Outside, Replicas, Stop, Tool, ToolError, Toolbox, World,
};
use stagehost_store::Origin;

use crate::deployment::Deployment;
use crate::observation::Watched;
use crate::scheduler::Held;
use crate::services::Routing;
use crate::state::{Commit, OpeningId, keys, load_run};
use crate::work::Next;
use crate::{Environment, Error, Reply, Result};
use ending::Ending;
pub(crate) use given::Given;
pub(crate) use stored::{ComponentCall, Via};
use stored::{Doubt, Job};

/// How long a call keeps trying while others change what it has read.
const LONGEST_CONTENTION: Duration = Duration::from_secs(30);

/// A call under way.
pub(crate) struct Flight {
    environment: Arc<Environment>,
    call: ComponentCall,
    /// What the engine asked for, to tell whether it still does.
    asked: Option<engine::Call>,
    /// Once it has been found.
    tool: Option<Arc<Tool>>,
    held: Option<Arc<Held>>,
    /// Why the journal turned down one of its steps.
    setback: Option<Standing>,
    /// The Git objects of the push that it answers.
    pushed: Option<Arc<Staged>>,
    replicas: Option<Arc<dyn Replicas>>,
    /// The journal's head when it last looked. While that stays, nothing that it has read can have changed.
    head: u64,
}

/// Whether a call may commit.
enum Standing {
    Good,
    /// The run has moved on, and may now want something else.
    Stale,
    /// Another process or an operator has taken it over.
    Lost,
    Refused(Refusal),
}

impl Flight {
    /// An actor's own call.
    pub(crate) fn direct(environment: &Arc<Environment>, actor: &str, tool: &str, arguments: Value) -> Result<Self> {
        let seed = environment.seed_for(|| format!("{actor}/{tool}/{arguments}"))?;
        let call = ComponentCall {
            actor: actor.to_owned(),
            tool: tool.to_owned(),
            arguments,
            job: None,
            via: Via::Tool,
            within: None,
            clock: environment.cues.get().map_or_else(|| environment.now(), |cues| cues.began()),
            seed,
            context: Value::Null,
            code: None,
            entries: Vec::new(),
            doubt: None,
            may_resend: false,
            is_inherited: false,
            is_opaque: false,
        };
        Ok(Self::of(environment, call))
    }

    fn of(environment: &Arc<Environment>, call: ComponentCall) -> Self {
        let environment = environment.clone();
        Self {
            environment,
            call,
            asked: None,
            tool: None,
            held: None,
            setback: None,
            pushed: None,
            replicas: None,
            head: 0,
        }
    }

    pub(crate) fn with_pushed(self, pushed: Option<Arc<Staged>>) -> Self {
        Self { pushed, ..self }
    }

    pub(crate) fn via(mut self, via: Via) -> Self {
        self.call.via = via;
        self
    }

    /// What an opening asked for at the time `now`.
    pub(crate) fn for_job(
        held: &Arc<Held>,
        (run, opening): (&Run, &Opening),
        asked: engine::Call,
        now: i64,
    ) -> Result<Self> {
        let mut flight = Self::direct(&held.environment, &asked.actor, &asked.tool, asked.arguments.clone())?;
        let id = OpeningId { run: run.id.clone(), number: opening.number };
        flight.call.job = Some(Job { opening: id, purpose: asked.purpose.clone() });
        flight.call.within = Some((run.id.clone(), opening.slice.clone()));
        flight.call.clock = now;
        Ok(Self { asked: Some(asked), held: Some(held.clone()), ..flight })
    }

    /// A call that was outside when it was last heard of.
    pub(crate) fn resume(held: &Arc<Held>, call: ComponentCall) -> Self {
        Self { held: Some(held.clone()), ..Self::of(&held.environment, call) }
    }

    /// Makes the call and commits it.
    pub(crate) fn run(self) -> Result<(Reply, Next)> {
        let watched = Watched::of_a_flight(&self.environment, &self.call, self.held.is_some());
        let ended = self.fly();
        if let Some(watched) = watched {
            watched.end(ended.as_ref().ok().map(|(reply, _)| reply));
        }
        ended
    }

    fn fly(mut self) -> Result<(Reply, Next)> {
        if std::mem::take(&mut self.call.is_inherited) && !self.call.may_resend {
            return self.end_unrun(Ending::InDoubt("it was outside when this environment was copied".into()));
        }
        let (tool, world) = match self.prepare() {
            Ok(prepared) => prepared,
            Err(Error::Refused(refusal)) if self.call.entries.is_empty() => {
                return self.end_unrun(Ending::Refused(refusal));
            }
            Err(Error::Refused(refusal)) => {
                return self.end_unrun(Ending::InDoubt(format!("it cannot be resumed: {refusal}")));
            }
            Err(error) => return Err(error),
        };
        if let Some(given) = self.environment.script.get().and_then(|it| it.result(&tool, &self.call.arguments)) {
            return self.end_unrun(given.map_or_else(Ending::Failed, Ending::Result));
        }
        if let Some(ended) = self.take_as_given(&world)? {
            return Ok(ended);
        }
        let turn = self.environment.turn(&tool.component.name);
        let (shared, began) = (Arc::new(Mutex::new(self)), Instant::now());
        let mut held_turn = None;
        loop {
            let (effects, arguments) = shared.lock().effects(&world, &shared)?;
            let (answer, mut aftermath) = effects.call(&tool, &arguments);
            let mut flight = shared.lock();
            let ending = match (flight.setback.take(), answer) {
                (Some(Standing::Refused(refusal)), _) => Ending::Refused(refusal),
                (Some(_), _) => return Ok(ending::withdrawn()),
                (None, _) if flight.lacks_a_recording() => return Ok(ending::withdrawn()),
                (None, answer) => ending_of(&tool, answer, &aftermath).map_err(|it| flight.cut_short(it))?,
            };
            if !matches!(ending, Ending::Result(_)) {
                aftermath.discard_writes();
            }
            // A wait for the turn is bounded, since its holder may be a component that is slow the second time.
            let wait_for_turn = || turn.try_lock_for(Duration::from_millis(250));
            if aftermath.writes_anything() && held_turn.is_none() {
                held_turn = wait_for_turn();
            }
            let may_run_again = aftermath.can_run_again() && began.elapsed() < LONGEST_CONTENTION;
            let ended = flight.end(ending, &mut aftermath, &world, may_run_again);
            if let Some(ended) = ended.map_err(|error| flight.cut_short(error))? {
                return Ok(ended);
            }
            held_turn = held_turn.or_else(wait_for_turn);
        }
    }

    /// Finds the tool, fits the arguments to it and passes the gate.
    fn prepare(&mut self) -> Result<(Arc<Tool>, World)> {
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

    fn effects(&self, world: &World, shared: &Arc<Mutex<Self>>) -> Result<(Box<Effects>, Value)> {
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

    /// Starts the call's next entry.
    fn begin<'a>(&self, environment: &'a Arc<Environment>) -> Result<Commit<'a>> {
        let call = &self.call;
        let origin = if call.job.is_some() { Origin::Automation } else { Origin::Caller };
        let mut commit = self.with_patience(|| Commit::begin(environment, &call.actor, &call.tool, origin))?;
        let entry = &mut commit.entry;
        (entry.run, entry.slice) = call.within.clone().unzip();
        entry.continues = call.entries.first().copied();
        if entry.continues.is_none() && !is_too_deep(&call.arguments) {
            entry.arguments = call.arguments.clone();
        }
        if let Via::Service { .. } = &call.via {
            entry.connection = json!(call.via);
        }
        if entry.continues.is_none() && (call.code.is_some() || call.job.is_some()) {
            (entry.component, entry.clock, entry.seed) = (call.code.clone(), Some(call.clock), Some(call.seed.clone()));
        }
        Ok(commit)
    }

    fn standing(&self, commit: &Commit<'_>) -> Result<Standing> {
        let (environment, view, call) = (&*self.environment, commit.view(), &self.call);
        if let Some(held) = &self.held {
            let was_taken_back = !call.entries.is_empty() && view.get(&keys::call(&held.work.id()))?.is_none();
            if was_taken_back || !held.is_still_ours(view)? {
                return Ok(Standing::Lost);
            }
        }
        // Once a call is outside it has been admitted for good, and has to be seen to its end.
        if !call.entries.is_empty() {
            return Ok(Standing::Good);
        }
        if let Some(job) = &call.job {
            let run = load_run(view, &job.opening.run)?.unwrap_or_default();
            let wanted = environment.process_of(&run, view)?.zip(run.opening(job.opening.number));
            let wanted = wanted.and_then(|(process, opening)| next_call(&process, &run, opening, call.clock));
            return Ok(if wanted == self.asked && !commit.conditions.is_frozen {
                Standing::Good
            } else {
                Standing::Stale
            });
        }
        let deployment = environment.deployment(view)?;
        let Some(tool) = call.find_tool(&deployment).filter(|_| call.code.is_some()) else {
            return Ok(Standing::Good);
        };
        let state = (environment, view, &*deployment, &commit.conditions);
        match gate::admit(state, call, &tool, commit.now()) {
            Ok(_) => Ok(Standing::Good),
            Err(Error::Refused(refusal)) => Ok(Standing::Refused(refusal)),
            Err(error) => Err(error),
        }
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

fn ending_of(tool: &Tool, answer: Result<Result<Value, ToolError>, Stop>, aftermath: &Aftermath) -> Result<Ending> {
    Ok(match answer {
        Ok(Ok(result) | Err(ToolError { body: result, .. })) if is_too_deep(&result) => Ending::Failed(ToolError::new(
            format!("The result of {} nests more than {MAX_DEPTH} levels deep.", tool.name),
        )),
        Ok(Ok(result)) => Ending::Result(result),
        Ok(Err(error)) => Ending::Failed(error),
        Err(Stop::Store(error)) => return Err(error.into()),
        Err(Stop::InDoubt(why)) => Ending::InDoubt(why),
        Err(stop) if aftermath.has_written_outside => Ending::InDoubt(format!("after it had written outside, {stop}")),
        Err(Stop::OverQuota(over)) => Ending::Failed(over.into()),
        Err(stop) => {
            let retryable = matches!(stop, Stop::Time(_));
            Ending::Failed(ToolError { retryable, ..ToolError::new(format!("{} was stopped: {stop}.", tool.name)) })
        }
    })
}
