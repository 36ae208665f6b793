//! Processes with several entry slices. Those that a join needs open in a run that another has started. Those
//! that are only other ways to start stay shut, or they could rewrite the facts of a run that is under way.

use std::collections::BTreeSet;

use super::Engine;
use crate::run::{Stage, Trigger};
use crate::{Process, Slice};

impl Engine<'_> {
    /// Once an entry slice is completed, opens the others that the run needs and takes back those it no longer does.
    pub(super) fn review_entries(&mut self, cause: &str) {
        let process = self.process;
        let entries = || process.slices.iter().filter(|slice| slice.starts_a_run());
        let (done, others): (Vec<_>, Vec<_>) = entries().partition(|slice| self.run.closed.contains_key(&slice.name));
        if others.is_empty() {
            return;
        }
        let (by_all, by_done) = (Reach::of(process, entries()), Reach::of(process, done));
        let by_others = Reach::of(process, others.iter().copied());
        for other in others {
            let by_it = Reach::of(process, [other]);
            let without_it = Reach::of(process, entries().filter(|entry| entry.name != other.name));
            let cannot_do_without = |slice: &Slice| !by_others.opens(slice) && !without_it.opens(slice);
            let joins_both = |slice: &Slice| {
                let has_both = |trigger: &crate::Trigger| {
                    let brings = |one: &Reach, not: &Reach| trigger.events.iter().any(|it| one.has(it) && !not.has(it));
                    brings(&by_done, &by_it) && brings(&by_it, &by_done)
                };
                !by_done.opens(slice) && !by_it.opens(slice) && slice.triggers.iter().any(has_both)
            };
            let mut in_reach = process.slices.iter().filter(|slice| by_all.opens(slice));
            let is_needed = in_reach.any(|slice| cannot_do_without(slice) || joins_both(slice));
            match self.run.openings.iter().position(|opening| opening.slice == other.name) {
                None if is_needed => {
                    let event = self.changes.events.last();
                    let trigger = event.map(|event| Trigger { event: event.name.clone(), sequence: event.sequence });
                    self.open(other, trigger, cause);
                }
                Some(index) if !is_needed && self.run.openings[index].stage == Stage::Open => {
                    self.changes.closed.push(self.run.openings.remove(index));
                }
                _ => {}
            }
        }
    }
}

/// The slices that some run which completes certain entry slices could open, and the events that it could see.
pub(crate) struct Reach<'a> {
    slices: BTreeSet<&'a str>,
    events: BTreeSet<&'a str>,
}

impl<'a> Reach<'a> {
    fn of(process: &'a Process, entries: impl IntoIterator<Item = &'a Slice>) -> Self {
        let given = process.slices.iter().flat_map(Slice::listens_to);
        let owned: BTreeSet<&str> = process.slices.iter().flat_map(Slice::publishes).collect();
        // The outside may publish whatever no slice owns.
        Self::with(process, entries, given.filter(|it| !owned.contains(it)).collect())
    }

    /// `events` are those that come unasked.
    pub(crate) fn with(
        process: &'a Process,
        entries: impl IntoIterator<Item = &'a Slice>,
        events: BTreeSet<&'a str>,
    ) -> Self {
        let mut reach = Self { slices: BTreeSet::new(), events };
        entries.into_iter().for_each(|entry| reach.add(entry));
        loop {
            let known = reach.slices.len();
            for slice in &process.slices {
                let is_met = |trigger: &crate::Trigger| trigger.events.iter().all(|item| reach.has(item));
                if !reach.opens(slice) && slice.triggers.iter().any(is_met) {
                    reach.add(slice);
                }
            }
            if reach.slices.len() == known {
                return reach;
            }
        }
    }

    fn add(&mut self, slice: &'a Slice) {
        self.slices.insert(&slice.name);
        self.events.extend(slice.publishes());
    }

    pub(crate) fn opens(&self, slice: &Slice) -> bool {
        self.slices.contains(slice.name.as_str())
    }

    /// Whether any event of an item of `given` is within reach.
    pub(crate) fn has(&self, item: &[String]) -> bool {
        item.iter().any(|event| self.events.contains(event.as_str()))
    }
}
