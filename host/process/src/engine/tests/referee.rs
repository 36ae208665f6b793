//! The rules of `given`, roles, `not-by` and deadlines, told again from the plan and the published events alone.

use super::plan::{DEADLINE_MS, Plan, index_of};
use crate::engine::{Actor, SLICE_TOOL_FAILED};
use crate::run::Event;

/// The source of an event that is logged as a note.
pub const OUTSIDE: &str = "outside";

pub struct Referee<'a> {
    plan: &'a Plan,
    pub events: Vec<String>,
    slices: Vec<Record>,
}

#[derive(Default, Clone)]
struct Record {
    /// How many events there were when it last closed.
    closed_at: Option<usize>,
    open_since: Option<i64>,
    completers: Vec<String>,
    /// Who was let in, and has had no answer yet.
    admitted: Option<String>,
}

impl<'a> Referee<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        Self { plan, events: Vec::new(), slices: vec![Record::default(); plan.slices.len()] }
    }

    pub fn may_complete(&self, index: usize, actor: &Actor, now: i64) -> Result<(), &'static str> {
        let (step, record) = (&self.plan.slices[index], &self.slices[index]);
        let role = step.role.ok_or("it is automated")?;
        let had_a_hand_in = |&other: &usize| {
            let Record { completers, admitted, .. } = &self.slices[other];
            completers.iter().chain(admitted).any(|name| *name == actor.name)
        };
        let faults = [
            (!self.is_open(index), "it is not open"),
            (role != "any" && actor.name != "owner" && !actor.roles.iter().any(|own| own == role), "the role is wrong"),
            (step.not_by.iter().any(had_a_hand_in), "not-by forbids it"),
            (record.admitted.is_some(), "it is being completed"),
            (self.is_late(index, now), "its deadline has passed"),
        ];
        faults.into_iter().find(|(holds, _)| *holds).map_or(Ok(()), |(_, why)| Err(why))
    }

    pub fn admit(&mut self, index: usize, actor: &Actor) {
        self.slices[index].admitted = Some(actor.name.clone());
    }

    pub fn turn_away(&mut self, index: usize) {
        self.slices[index].admitted = None;
    }

    /// Checks each event against those before it.
    pub fn witness(&mut self, events: &[Event], now: i64) -> Result<(), String> {
        for Event { name, source, .. } in events.iter().filter(|event| event.name != SLICE_TOOL_FAILED) {
            let verdict = match source.strip_prefix("p/") {
                Some(slice) => self.close(index_of(slice), name, now),
                None if self.is_owned(name) => Err("it is not the outside's to publish"),
                None => Ok(()),
            };
            verdict.map_err(|why| format!("{source} published {name}, though {why}"))?;
            self.events.push(name.clone());
            for index in 0..self.slices.len() {
                self.slices[index].open_since =
                    self.is_open(index).then(|| self.slices[index].open_since.unwrap_or(now));
            }
        }
        Ok(())
    }

    fn close(&mut self, index: usize, event: &String, now: i64) -> Result<(), &'static str> {
        let step = &self.plan.slices[index];
        let admitted = self.slices[index].admitted.take();
        if !self.is_open(index) {
            return Err("it was not open");
        } else if step.late.as_ref() == Some(event) {
            (self.is_late(index, now) && admitted.is_none()).then_some(()).ok_or("its time had not run out")?;
        } else if !step.outcomes.contains(event) {
            return Err("that is not its outcome");
        } else if step.role.is_some() {
            self.slices[index].completers.push(admitted.ok_or("nobody had completed it")?);
        }
        (self.slices[index].closed_at, self.slices[index].open_since) = (Some(self.events.len()), None);
        Ok(())
    }

    fn is_open(&self, index: usize) -> bool {
        let (given, closed_at) = (&self.plan.slices[index].given, self.slices[index].closed_at);
        let is_first = self.slices.iter().all(|record| record.completers.is_empty());
        if given.is_empty() {
            // An entry slice is completed once, and beside another only for the sake of a join.
            return closed_at.is_none() && (is_first || self.plan.slices.iter().any(|step| step.given.len() > 1));
        }
        let is_in = |events: &[String], item: &Vec<String>| item.iter().any(|event| events.contains(event));
        let since = &self.events[closed_at.unwrap_or(0)..];
        if is_first {
            false
        } else if self.plan.is_outcome_model {
            given.iter().all(|item| is_in(&self.events, item)) && given.iter().any(|item| is_in(since, item))
        } else {
            given.iter().all(|item| is_in(since, item))
        }
    }

    fn is_late(&self, index: usize, now: i64) -> bool {
        let since = self.slices[index].open_since;
        self.plan.slices[index].late.is_some() && since.is_some_and(|since| since + DEADLINE_MS <= now)
    }

    fn is_owned(&self, event: &String) -> bool {
        // Automation has only the first of its outcomes.
        let owns = |step: &super::plan::Step| {
            step.outcomes[..if step.role.is_some() { 2 } else { 1 }].contains(event)
                || step.late.as_ref() == Some(event)
        };
        event.starts_with("slice-") || self.plan.slices.iter().any(owns)
    }
}
