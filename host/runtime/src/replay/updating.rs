//! Accepts today's results into a recording. Callers, operators and the outside keep their lines. Automation that
//! no longer happens loses its own, and new automation gets some, as long as it needs nothing from outside.

use std::collections::HashMap;
use std::io::Write;

use serde_json::Value;
use stagehost_process::engine::next_call;
use stagehost_process::run::{Run, Stage};
use stagehost_store::{Origin, Status};

use super::Divergence;
use super::format::{Heading, Line, Standing, Step};
use super::lines::Writer;
use super::masks::Masks;
use super::player::{self, Halt, Player, never_recorded};
use crate::Result;
use crate::state::{OpeningId, keys, load_run};
use crate::work::Work;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Accepting {
    Results,
    /// Only other values, in a history that takes the same course.
    Values,
}

pub(super) struct Update<'a> {
    pub out: Writer<'a>,
    /// The entries of outside calls that have got another `seq`.
    pub moved: HashMap<u64, u64>,
    accepting: Accepting,
    /// The slices that were working in each run as the recording had it so far. Their lines are still to come.
    expected: HashMap<String, Vec<String>>,
}

impl<'a> Update<'a> {
    pub(super) fn start(accepting: Accepting, out: &'a mut dyn Write, heading: &Heading) -> Result<Self> {
        let out = Writer::start(out, heading, Masks::default())?;
        Ok(Self { out, moved: HashMap::new(), accepting, expected: HashMap::new() })
    }

    pub(super) fn expect_as_in(&mut self, run: &Run) {
        self.expect(&run.id, &Standing::of(run));
    }

    fn expect(&mut self, run: &str, standing: &Standing) {
        self.expected.remove(run);
        if !standing.working.is_empty() {
            self.expected.insert(run.to_owned(), standing.working.clone());
        }
    }
}

impl Player<'_> {
    pub(super) fn may_change_course(&self) -> bool {
        self.update.as_ref().is_some_and(|update| update.accepting == Accepting::Results)
    }

    /// Writes `replayed` in place of `recorded`.
    pub(super) fn accept(&mut self, recorded: Option<Step>, replayed: Option<Step>) -> Result<(), Halt> {
        let Some(update) = &mut self.update else { return Ok(()) };
        let (recorded, mut replayed) = match (recorded, replayed) {
            (Some(recorded), Some(replayed)) => (recorded, replayed),
            (None, Some(new)) => {
                self.verdict.changed += 1;
                return Ok(update.out.write(&Line::Step(Box::new(new)))?);
            }
            (dropped, None) => {
                self.verdict.changed += 1;
                dropped.and_then(|it| it.run.zip(it.then)).iter().for_each(|(run, then)| update.expect(run, then));
                return Ok(());
            }
        };
        if let Some(divergence) = Divergence::between(&recorded, &replayed) {
            let is_unrecorded = replayed.status == Status::Sending && replayed.request != recorded.request;
            match update.accepting {
                Accepting::Results if is_unrecorded => {
                    return Err(Divergence { why: "this request was never recorded".into(), ..divergence }.into());
                }
                Accepting::Values if !take_the_same_course(&recorded, &replayed) => return Err(divergence.into()),
                _ => self.verdict.changed += 1,
            }
        }
        recorded.run.iter().zip(&recorded.then).for_each(|(run, then)| update.expect(run, then));
        if recorded.seq != replayed.seq
            && matches!(recorded.status, Status::Sending | Status::Answered | Status::InDoubt)
        {
            update.moved.insert(recorded.seq, replayed.seq);
        }
        if recorded.origin == Origin::Caller {
            replayed.arguments = recorded.arguments;
        }
        replayed.given = recorded.given;
        Ok(update.out.write(&Line::Step(Box::new(replayed)))?)
    }

    /// Does the new work that comes before `step`, and says whether that still has a place.
    pub(super) fn make_way_for(&mut self, step: &Step) -> Result<bool, Halt> {
        if step.continues.is_some() || step.is_a_sequel() {
            return Ok(true);
        }
        if step.origin != Origin::Automation {
            while self.do_new_work(step.time, |_| true)? {}
            let has_expired =
                |(run, id): (Run, OpeningId)| run.opening(id.number).is_some_and(|it| it.has_expired(step.time));
            return Ok(step.origin != Origin::Timer || self.opening_of(step)?.is_some_and(has_expired));
        }
        let view = self.store.clone();
        let (view, began) = (view.view(), step.time - step.took);
        let Some(run) = step.run.as_ref().map(|id| load_run(&*view, id)).transpose()?.flatten() else {
            return Ok(false);
        };
        let Some(process) = self.environment.process_of(&run, &*view)? else { return Ok(false) };
        let has_the_slice = step.slice.as_ref().is_some_and(|name| process.slice(name).is_some());
        while has_the_slice && self.opening_of(step)?.is_none() && self.do_new_work(began, |id| id.run == run.id)? {}
        while let Some((run, id)) = self.opening_of(step)? {
            let wanted = run.opening(id.number).and_then(|opening| next_call(&process, &run, opening, began));
            if wanted.is_none_or(|call| call.tool == step.tool) {
                return Ok(true);
            }
            // A job that stayed in the machine is gone or comes later. A request waits for the jobs put before it.
            if step.status != Status::Sending || !self.do_work(&id, began)?.0 {
                break;
            }
        }
        Ok(false)
    }

    /// At the end, nothing is left undone that the recording had not left so too.
    pub(super) fn finish_new_work(&mut self, pending: &[String], line: usize) -> Result<(), Halt> {
        loop {
            let (mut has_moved, time) = (false, self.latest.1);
            let due = player::due(&*self.store.view(), time)?;
            for (id, slice) in due {
                if pending.contains(&player::name_of(&id, &slice)) {
                    continue;
                }
                let (is_done, lack) = self.do_work(&id, time)?;
                if let Some(lack) = lack {
                    let (run, slice) = (Some(id.run), Some(slice));
                    return Err(never_recorded(
                        &Step { seq: self.latest.0 + 1, line, run, slice, ..Step::default() },
                        &lack,
                    ));
                }
                has_moved |= is_done;
            }
            if !has_moved {
                return Ok(());
            }
        }
    }

    /// Takes one step of each job that is due and has no lines to come, and says whether there was any.
    fn do_new_work(&mut self, time: i64, is_wanted: impl Fn(&OpeningId) -> bool) -> Result<bool, Halt> {
        let mut has_moved = false;
        let due = player::due(&*self.store.view(), time)?;
        for (id, slice) in due {
            let expected = self.update.as_ref().and_then(|update| update.expected.get(&id.run));
            if !is_wanted(&id) || expected.is_some_and(|slices| slices.contains(&slice)) {
                continue;
            }
            let run = load_run(&*self.store.view(), &id.run)?.unwrap_or_default();
            let is_a_job = run
                .opening(id.number)
                .is_some_and(|it| matches!(it.stage, Stage::Working { .. }) && !it.has_expired(time));
            let is_outside = self.store.get(&keys::call(&Work::Opening(id.clone()).id()))?.is_some();
            has_moved |= is_a_job && !is_outside && self.do_work(&id, time)?.0;
        }
        Ok(has_moved)
    }

    /// Says whether it has made an entry, and what it lacked if not.
    fn do_work(&mut self, id: &OpeningId, time: i64) -> Result<(bool, Option<String>), Halt> {
        self.cues.set_time(time.max(self.latest.1));
        self.cues.load(self.latest.0 + 1, std::iter::empty())?;
        self.work_on(Work::Opening(id.clone()), false)?;
        let made = self.collect()?;
        let is_done = !made.is_empty();
        made.into_iter().try_for_each(|step| self.accept(None, Some(step)))?;
        Ok((is_done, self.cues.take_lack()))
    }
}

fn take_the_same_course(one: &Step, other: &Step) -> bool {
    let types = |step: &Step| step.events.iter().map(|event| event["type"].clone()).collect::<Vec<Value>>();
    (&one.tool, one.status, &one.then, types(one)) == (&other.tool, other.status, &other.then, types(other))
}
