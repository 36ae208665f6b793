//! Works out what follows from new events: which slices open, and which automation can run at once.

use std::collections::BTreeSet;

use super::decide::{Truth, judge};
use super::{Engine, Progress, SLICE_MISCONFIGURED};
use crate::run::{Attempt, Opening, Run, Stage, Trigger};
use crate::{Dialect, Facts, Kind, Process, Slice};

/// How many automated slices may complete in a row before the run is taken to loop without end.
const LONGEST_STREAK: u32 = 1_000;

impl<'a> Engine<'a> {
    /// Opens slices and completes the automated ones that need no call, until nothing more follows.
    ///
    /// All the events so far are looked at together, so a join opens once.
    pub fn settle(&mut self, cause: &str) {
        loop {
            let ready: Vec<u32> = self.process.slices.iter().filter_map(|slice| self.wake(slice, cause)).collect();
            let last_event = self.run.last_event;
            for &number in &ready {
                self.run_automation(number);
            }
            if ready.is_empty() && !self.fail_if_stuck() && self.run.last_event == last_event {
                break;
            }
        }
        if !self.run.is_live() {
            // Nobody is to be left with a todo for a run that has ended.
            let views = self.run.openings.iter().filter(|opening| opening.kind == Kind::View);
            views.map(|opening| opening.number).collect::<Vec<_>>().into_iter().for_each(|view| self.dismiss(view));
        }
    }

    /// Opens or revives `slice` if the run's events call for it. Returns an automated opening that is due a look.
    fn wake(&mut self, slice: &'a Slice, cause: &str) -> Option<u32> {
        let trigger = self.trigger_of(slice);
        let Some(opening) = self.run.opening_of(&slice.name) else {
            let number = self.open(slice, Some(trigger?), cause);
            return (slice.kind == Kind::Automated).then_some(number);
        };
        let (number, opened_by) = (opening.number, opening.trigger.as_ref().map_or(0, |trigger| trigger.sequence));
        let is_triggered_anew = trigger.as_ref().is_some_and(|trigger| trigger.sequence > opened_by);
        let working = Stage::Working { not_before: self.moment.now };
        match &opening.stage {
            Stage::Unmatched { .. } | Stage::Failed { .. } if is_triggered_anew => {
                self.set(number, working, Some(Attempt { actor: cause.to_owned(), ..Attempt::default() }));
                self.opening_mut(number)?.trigger = trigger;
                // Being set off again counts towards the streak, or a slice that fails on its own failure never stops.
                self.run.streak += 1;
            }
            // Other facts may make it match. Its jobs' results stand, but the model judged the old facts.
            Stage::Unmatched { as_of, .. } if self.run.last_event > *as_of => {
                let attempt = opening.attempt.clone().map(|last| Attempt { verdicts: Default::default(), ..last });
                self.set(number, working, attempt);
            }
            _ => return None,
        }
        Some(number)
    }

    fn run_automation(&mut self, number: u32) {
        if self.run.streak < LONGEST_STREAK {
            let _: Progress = self.conclude(number);
        } else if let Some((slice, _)) = self.find(number) {
            let why = format!(
                "{LONGEST_STREAK} automated slices ran in a row, up to \"{}\". Give the loop a way out.",
                slice.name
            );
            if self.run.streak > LONGEST_STREAK {
                // Silently now: a report could be the very event that keeps the loop going.
                let attempt = self.opening_mut(number).and_then(|opening| opening.attempt.take());
                return self.set(number, Stage::Failed { why }, attempt);
            }
            self.run.streak += 1;
            self.give_up(slice, number, SLICE_MISCONFIGURED, why, Facts::new());
        }
    }

    /// The latest event that calls for `slice` to be open, if its triggers are met.
    fn trigger_of(&self, slice: &Slice) -> Option<Trigger> {
        let met = slice.triggers.iter().filter_map(|trigger| {
            let fresh = trigger.events.iter().map(|item| self.run.fresh(&slice.name, item));
            let latest = fresh.max().flatten()?;
            let holds =
                judge(std::slice::from_ref(&trigger.condition), &self.run.facts, &Attempt::default(), self.moment.now);
            let is_met = trigger.events.iter().all(|item| is_met(self.process, self.run, slice, item));
            (is_met && !matches!(holds, Truth::Known(false))).then_some(latest)
        });
        met.max().map(|(sequence, event)| Trigger { event: event.clone(), sequence })
    }

    pub(super) fn open(&mut self, slice: &Slice, trigger: Option<Trigger>, cause: &str) -> u32 {
        let (now, is_automated) = (self.moment.now, slice.kind == Kind::Automated);
        self.run.opened += 1;
        self.run.openings.push(Opening {
            number: self.run.opened,
            slice: slice.name.clone(),
            kind: slice.kind,
            role: slice.role.clone(),
            unlocks: !slice.allowed_tools.is_empty(),
            trigger,
            opened_at: now,
            cause: cause.to_owned(),
            deadline: slice.deadline.as_ref().map(|deadline| now.saturating_add(deadline.after_ms)),
            claim: None,
            resolved_at: None,
            stage: if is_automated { Stage::Working { not_before: now } } else { Stage::Open },
            attempt: is_automated.then(|| Attempt { actor: cause.to_owned(), ..Attempt::default() }),
        });
        self.run.opened
    }

    /// Fails the slices that matched nothing once nothing else can bring new facts, and says whether it did.
    fn fail_if_stuck(&mut self) -> bool {
        self.run.awaiting = self.awaited_events();
        let unmatched = self.run.openings.iter().filter(|_| !self.run.is_live());
        let stuck: Vec<(u32, String)> = unmatched
            .filter_map(|opening| match &opening.stage {
                Stage::Unmatched { why, .. } => Some((opening.number, why.clone())),
                _ => None,
            })
            .collect();
        for (number, why) in &stuck {
            if let Some((slice, opening)) = self.find(*number) {
                // A retry starts over, since only different results from its jobs could make it match.
                let actor = opening.attempt.as_ref().map_or(&opening.cause, |attempt| &attempt.actor).clone();
                self.set(*number, Stage::Open, Some(Attempt { actor, ..Attempt::default() }));
                self.give_up(slice, *number, SLICE_MISCONFIGURED, why.clone(), Facts::new());
            }
        }
        !stuck.is_empty()
    }

    /// External events that are all that some slice lacks.
    fn awaited_events(&self) -> BTreeSet<String> {
        let is_external = |event: &&String| self.process.externals.contains_key(*event);
        let mut awaited = BTreeSet::new();
        let shut = self.process.slices.iter().filter(|slice| self.run.opening_of(&slice.name).is_none());
        for slice in shut.filter(|slice| !self.process.externals.is_empty() && slice.kind != Kind::View) {
            for trigger in &slice.triggers {
                let unmet: Vec<_> =
                    trigger.events.iter().filter(|item| !is_met(self.process, self.run, slice, item)).collect();
                let is_under_way = trigger.events.iter().any(|item| self.run.fresh(&slice.name, item).is_some());
                // An outcome model links its callbacks to a slice without saying which step asks for them.
                let is_a_callback =
                    self.process.dialect != Dialect::Skill && !self.run.closed.contains_key(&slice.name);
                if (is_under_way || is_a_callback) && unmet.iter().all(|item| item.iter().any(|it| is_external(&it))) {
                    awaited.extend(unmet.into_iter().flatten().filter(is_external).cloned());
                }
            }
        }
        awaited
    }
}

/// A `SKILL.md` slice needs each of its events anew. An outcome model only needs them to be in the run.
fn is_met(process: &Process, run: &Run, slice: &Slice, item: &[String]) -> bool {
    match process.dialect {
        Dialect::Skill => run.fresh(&slice.name, item).is_some(),
        _ => item.iter().any(|event| run.seen.contains_key(event)),
    }
}
