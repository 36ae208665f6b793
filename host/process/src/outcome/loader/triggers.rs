//! Works out what opens a slice. The model's `given` decides, and a prompt's trigger only stands in for it.

use super::scenarios::ReadScenario;
use super::slice::SliceReader;
use crate::outcome::catalog::Names;
use crate::outcome::document::Outcome;
use crate::{Condition, Kind, Trigger};

impl SliceReader<'_, '_> {
    /// Also adds the slice's linked external events to the `given` of its scenarios.
    pub(super) fn triggers(&mut self, scenarios: &mut [ReadScenario], from_prompt: &[String]) -> Vec<Trigger> {
        let linked = self.context.externals.linked_to(self.written);
        let mut triggers = self.given_triggers(scenarios);
        if triggers.is_empty() {
            let any_of = self.fallback_events(from_prompt, &linked);
            if !any_of.is_empty() || !linked.is_empty() {
                let events = if any_of.is_empty() { Vec::new() } else { vec![any_of] };
                triggers.push(Trigger { events, condition: Condition::Always });
            }
        }
        // A scenario that names a linked event has chosen among them, as between "paid" and "declined".
        let has_chosen = |events: &[String]| events.iter().any(|event| linked.contains(event));
        for trigger in triggers.iter_mut().filter(|trigger| !has_chosen(&trigger.events.concat())) {
            trigger.events.extend(one_item_each(&linked));
        }
        for read in scenarios.iter_mut().filter(|read| !has_chosen(&read.scenario.given)) {
            read.scenario.given.extend_from_slice(&linked);
        }
        if triggers.is_empty() && self.kind == Kind::Automated {
            let fix = "Add a \"given\" to a scenario, or an \"interface\" if an actor is to complete it.";
            self.report.warn(&self.written.name, "Nothing triggers this automation, so it never runs.", fix);
        }
        triggers
    }

    fn given_triggers(&self, scenarios: &[ReadScenario]) -> Vec<Trigger> {
        let with_given = || scenarios.iter().filter(|read| !read.scenario.given.is_empty());
        let on_events =
            |read: &ReadScenario| Trigger { events: one_item_each(&read.scenario.given), condition: Condition::Always };
        if self.kind == Kind::Automated {
            return with_given().map(on_events).collect();
        }
        let triggers: Vec<Trigger> = with_given()
            .filter(|read| read.scenario.error.is_none())
            .map(|read| Trigger { condition: read.given_rules.clone(), ..on_events(read) })
            .collect();
        // With no trigger it would start runs, though its author wrote that something comes first.
        if triggers.is_empty() && self.kind == Kind::Interface {
            with_given().map(on_events).collect()
        } else {
            triggers
        }
    }

    fn fallback_events(&self, from_prompt: &[String], linked: &[String]) -> Vec<String> {
        let mut events = from_prompt.to_vec();
        if self.kind == Kind::Interface {
            events.retain(|event| self.comes_from_elsewhere(event));
        } else if events.iter().all(|event| linked.contains(event)) {
            let own: Names = self.written.own_outcomes().map(Outcome::event).collect();
            let queried = self.written.queries.iter().flat_map(|query| query.outcomes.iter()).map(Outcome::event);
            events = queried.filter(|event| !event.is_empty() && !own.contains(event)).collect::<Names>().into_vec();
        }
        events.retain(|event| !linked.contains(event));
        events
    }

    /// Whether another slice or the outside publishes `event`.
    pub(super) fn comes_from_elsewhere(&self, event: &str) -> bool {
        let mut publishers = self.context.publishers.get(event).into_iter().flatten();
        publishers.any(|slice| *slice != &*self.written.name) || self.context.externals.events.contains_key(event)
    }
}

fn one_item_each(events: &[String]) -> Vec<Vec<String>> {
    events.iter().map(|event| vec![event.clone()]).collect()
}
