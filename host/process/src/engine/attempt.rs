//! Takes an attempt from one call to the next, and ends it.

use serde_json::{Value, json};

use super::decide::{Decision, MODEL_INSTRUCT, MODEL_JUDGE, Purpose, decide};
use super::publication::facts_of;
use super::{Engine, Refusal, SLICE_MISCONFIGURED, SLICE_TOOL_FAILED, size};
use crate::run::{Attempt, Stage};
use crate::{Action, Facts, Kind, Slice};

/// How often a model outage is ridden out: about eight minutes in the background, a moment while an actor waits.
const OUTAGE_RETRIES: u32 = 24;
const OUTAGE_RETRIES_WITH_AN_ACTOR_WAITING: u32 = 3;
/// An actor who would have to wait longer for a retry is refused, and may try again.
const LONGEST_WAIT_OF_AN_ACTOR_MS: i64 = 10_000;

/// Where an attempt stands.
#[derive(Debug, PartialEq)]
pub enum Progress {
    /// The opening with this number has a call to make.
    Working(u32),
    Completed(Completion),
    /// An interface slice is open again, and its actor may try again.
    Refused(Refusal),
    /// An automated slice has failed or waits for more events.
    Stopped,
}

#[derive(Debug, Default, PartialEq)]
pub struct Completion {
    pub slice: String,
    pub events: Vec<String>,
    pub matched: usize,
    pub unmatched: usize,
    pub warnings: Vec<String>,
}

/// Why a call gave no result.
#[derive(Debug, Clone)]
pub struct Failure {
    pub tool: String,
    pub message: String,
    /// The same call may succeed later.
    pub retryable: bool,
    /// How long a server has asked to be left alone.
    pub wait_ms: i64,
    /// False under a virtual clock, which would never come to the end of a pause.
    pub may_pause: bool,
}

impl<'a> Engine<'a> {
    /// Takes in the answer to the call that an opening asked for, and goes on as far as that needs no other.
    pub fn absorb(&mut self, number: u32, purpose: &Purpose, answer: Result<Value, Failure>) -> Progress {
        let Some((slice, opening)) = self.find(number) else { return Progress::Stopped };
        let Some(mut attempt) = opening.attempt.clone() else { return Progress::Stopped };
        let taken = match answer {
            Ok(result) => take_result(slice, &mut attempt, purpose, result, &self.run.facts),
            Err(failure) => return self.call_failed(slice, number, purpose, failure),
        };
        if let Err(why) = taken {
            return self.stall(slice, number, SLICE_MISCONFIGURED, why, Facts::new());
        }
        self.set(number, Stage::Working { not_before: self.moment.now }, Some(Attempt { failures: 0, ..attempt }));
        self.advance(number)
    }

    /// Ends the attempt unless it needs a call, and then opens and runs whatever follows from that.
    pub fn advance(&mut self, number: u32) -> Progress {
        let attempt = self.run.opening(number).and_then(|opening| opening.attempt.as_ref());
        let Some(actor) = attempt.map(|attempt| attempt.actor.clone()) else { return Progress::Stopped };
        let progress = self.conclude(number);
        if matches!(progress, Progress::Completed(_) | Progress::Stopped) {
            self.settle(&actor);
        }
        progress
    }

    pub(super) fn conclude(&mut self, number: u32) -> Progress {
        let Some((slice, opening)) = self.find(number) else { return Progress::Stopped };
        let Some(attempt) = opening.attempt.clone() else { return Progress::Stopped };
        let scenarios = match decide(self.process, self.run, slice, &attempt, self.moment.now) {
            Decision::Needs(_) => return Progress::Working(number),
            Decision::Fire(scenarios) => scenarios,
            Decision::Broken(why) => return self.give_up(slice, number, SLICE_MISCONFIGURED, why, Facts::new()),
            Decision::NoMatch(why) if slice.kind == Kind::Interface => return self.refuse(number, vec![why], None),
            Decision::NoMatch(why) => {
                self.set(number, Stage::Unmatched { why, as_of: self.run.last_event }, Some(attempt));
                return Progress::Stopped;
            }
        };
        self.changes.matched.extend(scenarios.iter().map(|scenario| (slice.name.clone(), scenario.id.clone())));
        let errors: Vec<String> = scenarios.iter().filter_map(|scenario| scenario.error.clone()).collect();
        if slice.kind == Kind::Interface && !errors.is_empty() {
            return self.refuse(number, errors, None);
        }
        let publication = match self.prepare(slice, &attempt, &scenarios) {
            Ok(publication) => publication,
            Err(why) => return self.give_up(slice, number, SLICE_MISCONFIGURED, why, Facts::new()),
        };
        let events: Vec<String> = publication.events.iter().map(|(event, _)| (*event).to_owned()).collect();
        if let Some(expected) = attempt.expects.as_ref().filter(|expected| !events.contains(expected)) {
            let instead = if events.is_empty() { "no event".to_owned() } else { events.join(" and ") };
            let why = format!(
                "These facts lead to {instead}, not to {expected}: the host picks the scenario. \
                 Call complete-slice with them, or hand in other facts."
            );
            return self.refuse(number, vec![why], Some(attempt));
        }
        if !self.carry_out(slice, number, &attempt, publication) {
            return Progress::Stopped;
        }
        let (matched, unmatched) = (scenarios.len(), slice.scenarios.len() - scenarios.len());
        Progress::Completed(Completion {
            slice: slice.name.clone(),
            events,
            matched,
            unmatched,
            warnings: attempt.warnings,
        })
    }

    fn call_failed(&mut self, slice: &'a Slice, number: u32, purpose: &Purpose, failure: Failure) -> Progress {
        let job = match purpose {
            Purpose::Job(index) => slice.jobs.get(*index),
            Purpose::Verdict(_) => None,
        };
        let is_an_outage = failure.retryable && [MODEL_JUDGE, MODEL_INSTRUCT].contains(&failure.tool.as_str());
        let (outage_retries, longest_pause) = match slice.kind {
            Kind::Interface => (OUTAGE_RETRIES_WITH_AN_ACTOR_WAITING, 1_000),
            _ => (OUTAGE_RETRIES, 30_000),
        };
        let retries = job.map_or(0, |job| job.retries).max(if is_an_outage { outage_retries } else { 0 });
        let now = self.moment.now;
        let Some(opening) = self.opening_mut(number) else { return Progress::Stopped };
        let Some(attempt) = &mut opening.attempt else { return Progress::Stopped };
        if attempt.failures < retries
            && (slice.kind != Kind::Interface || failure.wait_ms <= LONGEST_WAIT_OF_AN_ACTOR_MS)
        {
            let pause = (100 << attempt.failures.min(16)).min(longest_pause).max(failure.wait_ms);
            opening.stage = Stage::Working { not_before: if failure.may_pause { now + pause } else { now } };
            attempt.failures += 1;
            return Progress::Working(number);
        }
        let phase = job.map_or("rule", |job| if job.is_query { "query" } else { "command" });
        let name = job.map_or(&failure.tool, |job| &job.name);
        let errors = json!([{ "tool": failure.tool, "phase": phase, "name": name, "error": failure.message }]);
        let why = format!("{} failed in \"{}\": {}", failure.tool, slice.name, failure.message);
        self.stall(slice, number, SLICE_TOOL_FAILED, why, facts_of(json!({ "stalled": true, "toolErrors": errors })))
    }

    /// Gives up, and then settles the run.
    fn stall(&mut self, slice: &Slice, number: u32, event: &str, why: String, details: Facts) -> Progress {
        let cause = self.run.opening(number).map(|opening| opening.cause.clone()).unwrap_or_default();
        let progress = self.give_up(slice, number, event, why, details);
        if progress == Progress::Stopped {
            self.settle(&cause);
        }
        progress
    }

    /// Refuses an actor or fails an automated slice, keeping what its jobs have done for the next try.
    pub(super) fn give_up(&mut self, slice: &Slice, number: u32, event: &str, why: String, details: Facts) -> Progress {
        let attempt = self.opening_mut(number).and_then(|opening| opening.attempt.take());
        if slice.kind == Kind::Interface {
            return self.refuse(number, vec![why], attempt);
        }
        let mut payload = facts_of(json!({ "sliceName": slice.name, "error": why }));
        payload.extend(details);
        self.set(number, Stage::Failed { why }, attempt);
        self.publish(event, self.source(slice), payload);
        Progress::Stopped
    }

    fn refuse(&mut self, number: u32, reasons: Vec<String>, to_resume: Option<Attempt>) -> Progress {
        let to_resume = to_resume.filter(|attempt| attempt.next_job > 0);
        if to_resume.is_none() && self.run.closed.is_empty() {
            // The attempt was to start the run, which now has not started after all.
            self.run.openings.retain(|opening| opening.number != number || opening.trigger.is_some());
        }
        self.set(number, Stage::Open, to_resume);
        Progress::Refused(Refusal { reasons })
    }

    pub(super) fn set(&mut self, number: u32, stage: Stage, attempt: Option<Attempt>) {
        if let Some(opening) = self.opening_mut(number) {
            (opening.stage, opening.attempt) = (stage, attempt);
        }
    }
}

fn take_result(
    slice: &Slice,
    attempt: &mut Attempt,
    purpose: &Purpose,
    result: Value,
    held: &Facts,
) -> Result<(), String> {
    match purpose {
        Purpose::Verdict(statement) => {
            let verdict =
                result["verdict"].as_bool().ok_or(format!("{MODEL_JUDGE} gave no true or false \"verdict\"."))?;
            attempt.verdicts.insert(statement.clone(), verdict);
        }
        Purpose::Job(index) => {
            attempt.found.extend(slice.jobs.get(*index).map(|job| job.action.facts_from(result)).unwrap_or_default());
            attempt.next_job = index + 1;
            size::check(held, &attempt.found)?;
        }
    }
    Ok(())
}

impl Action {
    /// The facts that a job sets with its result.
    pub fn facts_from(&self, result: Value) -> Facts {
        match self {
            Action::Tool { keep_as, .. } => keep_as.clone().map(|name| (name, result)).into_iter().collect(),
            Action::Mapped(mapped) => mapped.facts_from(&result),
            Action::Instruction { outputs, .. } => {
                outputs.iter().filter_map(|name| Some((name.clone(), result.get(name)?.clone()))).collect()
            }
        }
    }
}
