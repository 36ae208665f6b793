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
mod preparing;
mod stored;

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Value, json};
use stagehost_git::Staged;
use stagehost_process::engine::{self, is_too_deep, next_call};
use stagehost_process::run::{Opening, Run};
use stagehost_sandbox::{Replicas, Tool};
use stagehost_store::Origin;

use crate::observation::Watched;
use crate::scheduler::Held;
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
    /// The gate no longer admits it as it did.
    Unadmitted,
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
        if self.setback.is_some() {
            return self.afresh().fly();
        }
        let turn = self.environment.turn(&tool.component.name);
        let (shared, began) = (Arc::new(Mutex::new(self)), Instant::now());
        let mut held_turn = None;
        loop {
            let (effects, arguments) = shared.lock().effects(&world, &shared)?;
            let (answer, mut aftermath) = effects.call(&tool, &arguments);
            let mut flight = shared.lock();
            let ending = match (flight.setback.take(), answer) {
                (Some(Standing::Unadmitted), _) => break,
                (Some(_), _) => return Ok(ending::withdrawn()),
                (None, _) if flight.lacks_a_recording() => return Ok(ending::withdrawn()),
                (None, answer) => Ending::of(&tool, answer, &aftermath).map_err(|it| flight.cut_short(it))?,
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
            if flight.setback.take().is_some() {
                break;
            }
            held_turn = held_turn.or_else(wait_for_turn);
        }
        drop(held_turn);
        let afresh = shared.lock().afresh();
        afresh.fly()
    }

    /// The same call as if it came now. It has left no trace, so a replay meets the gate as this one will.
    fn afresh(&self) -> Self {
        let (clock, context) = (self.environment.now(), Value::Null);
        let call = ComponentCall { clock, context, within: None, code: None, ..self.call.clone() };
        Self::of(&self.environment, call).with_pushed(self.pushed.clone())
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
            Ok(within) if within == call.within => Ok(Standing::Good),
            Ok(_) | Err(Error::Refused(_)) => Ok(Standing::Unadmitted),
            Err(error) => Err(error),
        }
    }
}
