//! A property test: random processes, random calls, and a referee that knows nothing of the engine's state.

mod copies;
mod plan;
mod referee;

use fastrand::Rng;
use serde_json::json;

use super::{Actor, Engine, Failure, Moment, Progress, Refusal, next_call};
use crate::run::Run;
use crate::{Facts, Process};
use plan::{Plan, ROLES};
use referee::Referee;

const PROCESSES: u64 = 250;
const RUNS_OF_EACH: usize = 3;
const CALLS_IN_A_RUN: usize = 80;

#[test]
fn no_sequence_of_calls_publishes_an_outcome_whose_slice_was_not_open() {
    let (mut outcomes, mut refusals) = (0, 0);
    for seed in 0..PROCESSES {
        let mut random = Rng::with_seed(seed);
        let plan = Plan::random(&mut random);
        let process = plan.load();
        for _ in 0..RUNS_OF_EACH {
            let mut trial = Trial::new(&plan, &process);
            for _ in 0..CALLS_IN_A_RUN {
                if let Err(fault) = trial.step(&mut random) {
                    panic!("seed {seed}: {fault}\n{plan:#?}\nafter {:?}", trial.referee.events);
                }
            }
            outcomes += trial.referee.events.len();
            refusals += trial.refusals;
        }
    }
    assert!(outcomes > 5_000 && refusals > 5_000, "too little was tried: {outcomes} events, {refusals} refusals");
}

struct Trial<'a> {
    plan: &'a Plan,
    process: &'a Process,
    referee: Referee<'a>,
    run: Run,
    moment: Moment,
    refusals: usize,
}

impl<'a> Trial<'a> {
    fn new(plan: &'a Plan, process: &'a Process) -> Self {
        let moment = Moment { now: 0, last_event: 0 };
        Self { plan, process, referee: Referee::new(plan), run: Run::new("run", 0), moment, refusals: 0 }
    }

    fn step(&mut self, random: &mut Rng) -> Result<(), String> {
        match random.u8(..10) {
            0 => self.let_time_pass(random),
            1 | 2 => self.answer_a_job(random),
            3 | 4 => self.log_an_event(random),
            5 | 6 => self.complete(random.usize(..self.plan.slices.len()), &random_actor(random), None, random),
            // Aiming at slices that have an opening takes a run deep.
            _ => {
                let index = random.choice(&self.run.openings).map_or(0, |opening| plan::index_of(&opening.slice));
                self.complete(index, &random_actor(random), None, random)
            }
        }
    }

    fn complete(&mut self, index: usize, actor: &Actor, expects: Option<&str>, random: &mut Rng) -> Result<(), String> {
        let (is_valid, agrees) = (random.u8(..8) > 0, random.bool());
        let value = if is_valid { json!(u8::from(agrees)) } else { json!("1x") };
        let facts = Facts::from_iter(self.plan.slices[index].role.map(|_| (format!("n{index}"), value)));
        let slice = self.process.slice(&format!("s{index}")).ok_or("a slice was not loaded")?;
        let verdict = self.referee.may_complete(index, actor, self.moment.now);
        let (answer, events) = self.call(|engine| engine.hand_in(slice, actor, &facts, expects))?;
        match (answer, verdict) {
            (Ok(_), Err(why)) => return Err(format!("{} was let into s{index}, though {why}", actor.name)),
            (Ok(_), Ok(())) if !is_valid => return Err(format!("s{index} took a fact that is no number")),
            (Ok(_), Ok(())) => self.referee.admit(index, actor),
            // Or an engine that refused everything would pass.
            (Err(refusal), Ok(())) if is_valid && expects.is_none() && !self.plan.slices[index].given.is_empty() => {
                return Err(format!("{} was kept out of s{index}: {refusal}", actor.name));
            }
            (Err(_), _) => {}
        }
        self.referee.witness(&events, self.moment.now)
    }

    /// As `log-event-to-bus` does it, but at times straight as a note, which must not get an outcome through.
    fn log_an_event(&mut self, random: &mut Rng) -> Result<(), String> {
        let (event, actor) = (self.plan.any_event(random), random_actor(random));
        let owner = Engine::new(self.process, &mut self.run, self.moment).owner_of(&event, &actor);
        if let Some(slice) = owner.ok().flatten().filter(|_| random.u8(..4) > 0) {
            let index = plan::index_of(&slice.name);
            return self.complete(index, &actor, Some(&event), random);
        }
        let (_, events) = self.call(|engine| engine.note(&event, referee::OUTSIDE, &Facts::new(), &actor))?;
        self.referee.witness(&events, self.moment.now)
    }

    fn answer_a_job(&mut self, random: &mut Rng) -> Result<(), String> {
        let wanted = |opening| Some((opening, next_call(self.process, &self.run, opening, self.moment.now)?));
        let Some((opening, call)) = random.choice(self.run.openings.iter().filter_map(wanted).collect::<Vec<_>>())
        else {
            return Ok(());
        };
        let (number, index, facts) = (opening.number, plan::index_of(&opening.slice), self.run.facts.clone());
        let failure =
            Failure { tool: call.tool, message: "down".into(), retryable: false, wait_ms: 0, may_pause: true };
        let answer = if random.u8(..5) > 0 { Ok(json!({})) } else { Err(failure) };
        let (progress, events) = self.call(|engine| Ok(engine.absorb(number, &call.purpose, answer)))?;
        if let Ok(Progress::Refused(_)) = progress {
            self.referee.turn_away(index);
            if !events.is_empty() || self.run.facts != facts {
                return Err(format!("s{index} was refused after its job, but left events or facts"));
            }
        }
        self.referee.witness(&events, self.moment.now)
    }

    /// Also tries to expire an opening that is not due.
    fn let_time_pass(&mut self, random: &mut Rng) -> Result<(), String> {
        self.moment.now += random.i64(..).rem_euclid(plan::DEADLINE_MS);
        let Some(number) = random.choice(&self.run.openings).map(|opening| opening.number) else { return Ok(()) };
        let (_, events) = self.call(|engine| {
            engine.expire(number);
            Ok(())
        })?;
        self.referee.witness(&events, self.moment.now)
    }

    /// Makes one commit, and checks that a refusal changes nothing.
    fn call<T>(&mut self, act: impl FnOnce(&mut Engine<'_>) -> Result<T, Refusal>) -> Result<Answered<T>, String> {
        let before = self.run.clone();
        let mut engine = Engine::new(self.process, &mut self.run, self.moment);
        let answer = act(&mut engine);
        let changes = engine.finish();
        self.moment.last_event += changes.events.len() as u64;
        if let Err(refusal) = &answer {
            self.refusals += 1;
            if self.run != before || !changes.events.is_empty() || !changes.closed.is_empty() {
                return Err(format!("a refusal changed the run: {refusal}"));
            }
        }
        Ok((answer, changes.events))
    }
}

type Answered<T> = (Result<T, Refusal>, Vec<crate::run::Event>);

fn random_actor(random: &mut Rng) -> Actor {
    let actors = [("ann", &ROLES[..1]), ("bob", &ROLES[1..]), ("max", &ROLES[..]), ("eve", &[]), ("owner", &[])];
    let (name, roles) = actors[random.usize(..actors.len())];
    Actor { name: name.into(), roles: roles.iter().map(|&role| role.into()).collect(), has_every_role: name == "owner" }
}
