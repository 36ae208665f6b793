//! Joins that wait for two branches of one choice.

use std::collections::{BTreeMap, BTreeSet};

use super::links::Links;
use super::{Checker, Fault};
use crate::{Dialect, Process, Trigger};

/// Slices that end once in a run, each with those of its scenarios that lead on. A deadline counts as the last.
type Choices = BTreeMap<usize, BTreeSet<usize>>;

struct History<'a> {
    process: &'a Process,
    owners: BTreeMap<&'a str, BTreeSet<usize>>,
    opens_once: Vec<bool>,
}

pub(super) fn check(checker: &mut Checker<'_>, links: &Links<'_>) {
    let process = checker.process;
    // In the old form several scenarios can fire at once.
    if process.dialect == Dialect::OutcomeModel {
        return;
    }
    let history = History::of(process, links);
    for slice in process.slices.iter().filter(|slice| links.reach.opens(slice)) {
        let conflicts: Option<Vec<_>> = slice.triggers.iter().map(|trigger| history.conflict(trigger)).collect();
        let Some((one, other, chooser)) = conflicts.and_then(|mut all| all.pop()) else { continue };
        let [one, other] = [one, other].map(|item| item.join("\" or \""));
        let message = format!(
            "\"{}\" is unreachable: it waits for both \"{one}\" and \"{other}\", but \"{}\" leads to only one of them.",
            slice.name, process.slices[chooser].name
        );
        let fix = "Wait for either, as in given: [{any: [one, other]}], or publish both from one scenario.";
        checker.find(Fault::Unreachable, (slice, slice.written.line), message, fix);
    }
}

impl<'a> History<'a> {
    fn of(process: &'a Process, links: &Links<'_>) -> Self {
        let mut owners = BTreeMap::<_, BTreeSet<_>>::new();
        for (index, slice) in process.slices.iter().enumerate() {
            slice.publishes().for_each(|event| _ = owners.entry(event).or_default().insert(index));
        }
        let comes_once =
            |item: &Vec<String>| matches!(&item[..], [it] if owners.get(&**it).is_some_and(|by| by.len() == 1));
        let mut opens_once = vec![true; process.slices.len()];
        for (index, slice) in process.slices.iter().enumerate() {
            let mut items = slice.triggers.iter().flat_map(|trigger| &trigger.events);
            if links.after[index].contains(&index) || slice.triggers.len() > 1 || !items.all(comes_once) {
                links.after[index].iter().chain([&index]).for_each(|later| opens_once[*later] = false);
            }
        }
        Self { process, owners, opens_once }
    }

    /// Two items of `given` that exclude each other, and the slice that chooses between them.
    fn conflict(&self, trigger: &'a Trigger) -> Option<(&'a [String], &'a [String], usize)> {
        let items = trigger.events.iter().filter(|_| trigger.events.len() > 1);
        let ways: Vec<_> = items.map(|item| (&item[..], self.choices_behind(item))).collect();
        let mut pairs = ways.iter().enumerate().flat_map(|(at, one)| ways[..at].iter().map(move |other| (other, one)));
        pairs.find_map(|((one, first), (other, second))| {
            let chooser = first.iter().find(|(at, these)| second.get(at).is_some_and(|those| these.is_disjoint(those)));
            chooser.map(|(at, _)| (*one, *other, *at))
        })
    }

    /// What must have been chosen for one of `events` to come, as far back as there is only one way.
    fn choices_behind(&self, mut events: &'a [String]) -> Choices {
        let mut choices = Choices::new();
        while let Some(index) = self.sole_owner(events).filter(|index| self.opens_once[*index]) {
            let (owner, is_wanted) = (&self.process.slices[index], |event: &String| events.contains(event));
            let by_scenario = owner.scenarios.iter().map(|it| it.then.iter().any(|outcome| is_wanted(&outcome.event)));
            let ways = by_scenario.chain(owner.deadline.iter().map(|deadline| is_wanted(&deadline.then)));
            choices.insert(index, ways.enumerate().filter(|(_, leads_on)| *leads_on).map(|(way, _)| way).collect());
            events = owner.triggers.first().and_then(|trigger| trigger.events.first()).map_or(&[], Vec::as_slice);
        }
        choices
    }

    fn sole_owner(&self, events: &[String]) -> Option<usize> {
        let owners = events.iter().map(|event| self.owners.get(&**event)).collect::<Option<Vec<_>>>()?;
        let owners: BTreeSet<usize> = owners.into_iter().flatten().copied().collect();
        owners.first().copied().filter(|_| owners.len() == 1)
    }
}
