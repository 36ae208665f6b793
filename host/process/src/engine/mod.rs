//! Moves a run through its process.
//!
//! An [`Engine`] lasts for one commit. It changes the run and collects the events to publish; making the
//! calls that it asks for and storing the result is for someone else. After a [`Refusal`] from one of its
//! methods, the run is as it was.

mod attempt;
mod decide;
mod entries;
mod gate;
mod intake;
mod publication;
mod settle;
pub(crate) mod size;
#[cfg(test)]
mod tests;

pub use attempt::{Completion, Failure, Progress};
pub use decide::{Call, MODEL_INSTRUCT, MODEL_JUDGE, Purpose, job_call, next_call};
pub(crate) use decide::{Decision, Truth, decide, judge};
pub(crate) use entries::Reach;
pub use gate::{Actor, may_act, unlocks};
pub use size::{MAX_DEPTH, is_too_deep};

use crate::run::{Event, Opening, Run, Stage, timestamp};
use crate::{Facts, Kind, Process, Slice};

pub const SLICE_ERRORED: &str = "slice-errored";
pub const SLICE_TOOL_FAILED: &str = "slice-tool-failed";
pub const SLICE_MISCONFIGURED: &str = "slice-misconfigured";
pub const RUN_CANCELLED: &str = "run-cancelled";

/// Events that only the host publishes. They report on a run and set no facts.
pub const HOST_EVENTS: [&str; 4] = [SLICE_ERRORED, SLICE_TOOL_FAILED, SLICE_MISCONFIGURED, RUN_CANCELLED];

/// Stands for a slice's deadline among the ids of its scenarios.
pub const DEADLINE: &str = "(deadline)";

pub struct Engine<'a> {
    process: &'a Process,
    run: &'a mut Run,
    moment: Moment,
    changes: Changes,
}

/// Where a commit stands in time and among the environment's events.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// Milliseconds since the Unix epoch.
    pub now: i64,
    /// The sequence of the environment's latest event, or 0.
    pub last_event: u64,
}

/// What an engine did, beyond changing the run.
#[derive(Debug, Default)]
pub struct Changes {
    pub events: Vec<Event>,
    pub closed: Vec<Opening>,
    /// The slice and the id of each scenario that matched, also of one that refused an actor.
    pub matched: Vec<(String, String)>,
}

/// Why an actor may not do something, with what to do instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .reasons.join(" "))]
pub struct Refusal {
    pub reasons: Vec<String>,
}

impl Refusal {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reasons: vec![reason.into()] }
    }
}

impl<'a> Engine<'a> {
    pub fn new(process: &'a Process, run: &'a mut Run, moment: Moment) -> Self {
        Self { process, run, moment, changes: Changes::default() }
    }

    pub fn run(&self) -> &Run {
        self.run
    }

    pub fn finish(self) -> Changes {
        self.changes
    }

    /// Closes an opening whose time has run out, and publishes its deadline's event.
    pub fn expire(&mut self, number: u32) {
        let Some((slice, opening)) = self.find(number) else { return };
        let Some(deadline) = slice.deadline.as_ref().filter(|_| opening.has_expired(self.moment.now)) else { return };
        let cause = opening.cause.clone();
        self.close(number, None);
        self.run.streak = 0;
        self.changes.matched.push((slice.name.clone(), DEADLINE.to_owned()));
        self.publish(&deadline.then, self.source(slice), Facts::new());
        self.settle(&cause);
    }

    /// Ends the run where it stands.
    pub fn cancel(&mut self, actor: &str) {
        self.changes.closed.append(&mut self.run.openings);
        self.run.awaiting.clear();
        self.run.cancelled = true;
        self.publish(RUN_CANCELLED, self.process.name.clone(), Facts::from_iter([("by".into(), actor.into())]));
    }

    /// Puts a failed opening, or one in doubt, back to work at the call where it stopped.
    pub fn retry(&mut self, number: u32) {
        let not_before = self.moment.now;
        let Some(opening) = self.opening_mut(number) else { return };
        if !matches!(opening.stage, Stage::Failed { .. } | Stage::InDoubt { .. }) {
            return;
        }
        let Some(attempt) = &mut opening.attempt else {
            // Its outcomes were published beside the error, so all that is left is to clear the failure.
            let cause = opening.cause.clone();
            self.close(number, None);
            return self.settle(&cause);
        };
        attempt.failures = 0;
        opening.stage = Stage::Working { not_before };
        self.run.streak = 0;
    }

    /// Holds an opening until an operator says what became of the call journaled at `seq`.
    pub fn doubt(&mut self, number: u32, seq: u64) {
        if let Some(opening) = self.opening_mut(number) {
            opening.stage = Stage::InDoubt { seq };
        }
    }

    /// Closes a view that its actor has now seen.
    pub fn dismiss(&mut self, number: u32) {
        if self.run.opening(number).is_some_and(|opening| opening.kind == Kind::View) {
            self.close(number, None);
        }
    }

    fn find(&self, number: u32) -> Option<(&'a Slice, &Opening)> {
        let opening = self.run.opening(number)?;
        Some((self.process.slice(&opening.slice)?, opening))
    }

    fn opening_mut(&mut self, number: u32) -> Option<&mut Opening> {
        self.run.openings.iter_mut().find(|opening| opening.number == number)
    }

    /// Comes before the slice's own events are published, so that those can open it again.
    fn close(&mut self, number: u32, by: Option<&str>) {
        let Some(index) = self.run.openings.iter().position(|opening| opening.number == number) else { return };
        let opening = self.run.openings.remove(index);
        let closure = self.run.closed.entry(opening.slice.clone()).or_default();
        closure.after = self.run.last_event;
        closure.by.extend(by.map(str::to_owned));
        self.changes.closed.push(opening);
    }

    fn source(&self, slice: &Slice) -> String {
        format!("{}/{}", self.process.name, slice.name)
    }

    fn publish(&mut self, name: &str, source: String, payload: Facts) {
        let event = record(self.run, &mut self.moment, name, source, payload);
        self.run.seen.insert(event.name.clone(), event.sequence);
        self.changes.events.push(event);
    }
}

/// Adds an event to the run's history that opens nothing and sets nothing.
pub fn record(run: &mut Run, moment: &mut Moment, name: &str, source: String, payload: Facts) -> Event {
    moment.last_event += 1;
    run.last_event = moment.last_event;
    run.event_count += 1;
    Event {
        id: format!("event-{}", moment.last_event),
        name: name.to_owned(),
        source,
        payload,
        timestamp: timestamp(moment.now),
        sequence: moment.last_event,
        session_id: run.id.clone(),
    }
}
