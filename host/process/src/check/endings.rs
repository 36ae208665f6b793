//! Dead ends: places that a run gets to, and then cannot leave or leaves with its work undone.

use super::links::Links;
use super::{Checker, Fault};
use crate::{Condition, Dialect, Kind, Scenario, Slice};

pub(super) fn check(checker: &mut Checker<'_>, links: &Links<'_>) {
    let process = checker.process;
    let has_stranded_slices = process.slices.iter().any(|slice| !links.reach.opens(slice));
    for slice in process.slices.iter().filter(|slice| slice.kind != Kind::View && links.reach.opens(slice)) {
        let only_refuses = slice.scenarios.iter().all(|scenario| scenario.error.is_some());
        if slice.kind == Kind::Interface && only_refuses && slice.deadline.is_none() {
            let message = format!("\"{}\" is a dead end: each of its scenarios is an error.", slice.name);
            checker.find(
                Fault::DeadEnd,
                (slice, slice.written.line),
                message,
                "Add a scenario that publishes an event.",
            );
        }
        // The loader of outcome models has spoken of these.
        if process.dialect == Dialect::Skill {
            silent_endings(checker, slice, has_stranded_slices);
        }
    }
    endless_loops(checker, links);
}

/// A last slice need not publish. It is suspect beside scenarios that do, or while other slices wait in vain.
fn silent_endings(checker: &mut Checker<'_>, slice: &Slice, has_stranded_slices: bool) {
    if slice.outcomes().next().is_none() && !has_stranded_slices {
        return;
    }
    for scenario in slice.scenarios.iter().filter(|it| it.then.is_empty() && it.error.is_none() && it.set.is_empty()) {
        let message = format!("\"{}\" publishes nothing here, so this is a dead end for the run.", slice.name);
        let fix = "Add then: EVENT. If the run is to end here, name an event that no slice waits for.";
        let line = if scenario.line > 1 { scenario.line } else { slice.written.line };
        checker.find(Fault::DeadEnd, (slice, line), message, fix);
    }
}

fn endless_loops(checker: &mut Checker<'_>, links: &Links<'_>) {
    let slices = &checker.process.slices;
    let mut can_end: Vec<bool> = slices.iter().map(|slice| slice.kind == Kind::View).collect();
    loop {
        let is_sure_to_open = |slice: &Slice, event: &str| {
            let mut plain = slice.triggers.iter().filter(|trigger| matches!(trigger.condition, Condition::Always));
            plain.any(|trigger| trigger.events.iter().all(|item| item.iter().any(|it| it == event)))
        };
        let ends = |event: &str| links.consumers(event).all(|it| can_end[it] || !is_sure_to_open(&slices[it], event));
        let has_a_way_out = |slice: &Slice| {
            let leads_out = |scenario: &Scenario| match scenario.error {
                Some(_) => slice.kind == Kind::Automated || slice.outcomes().next().is_none(),
                None => scenario.then.iter().all(|outcome| ends(&outcome.event)),
            };
            slice.scenarios.iter().any(leads_out) || slice.deadline.iter().any(|deadline| ends(&deadline.then))
        };
        let found: Vec<usize> = (0..slices.len()).filter(|it| !can_end[*it] && has_a_way_out(&slices[*it])).collect();
        if found.is_empty() {
            break;
        }
        found.into_iter().for_each(|index| can_end[index] = true);
    }
    for (index, slice) in slices.iter().enumerate().filter(|(_, slice)| links.reach.opens(slice)) {
        let is_in_its_loop = |other: &&usize| !can_end[**other] && links.after[**other].contains(&index);
        let members: Vec<usize> = links.after[index].iter().filter(is_in_its_loop).copied().collect();
        if members.first() == Some(&index) {
            let names = members.iter().map(|it| slices[*it].name.as_str()).collect::<Vec<_>>().join("\", \"");
            let message = format!("The loop through \"{names}\" is a dead end: a run that enters it never ends.");
            let fix = "Give one of these slices a scenario or a deadline whose event leads out of the loop.";
            checker.find(Fault::DeadEnd, (slice, slice.written.line), message, fix);
        }
    }
}
