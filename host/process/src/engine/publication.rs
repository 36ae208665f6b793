//! Turns the scenarios that matched into events and facts.

use serde_json::{Value, json};

use super::decide::visible_facts;
use super::size::Copies;
use super::{Engine, SLICE_ERRORED, SLICE_MISCONFIGURED, size};
use crate::expression::Scope;
use crate::run::{Attempt, Stage};
use crate::{Dialect, Facts, Kind, Outcome, Scenario, Slice};

/// The events that matched scenarios come to, worked out in full before any is published.
#[derive(Default)]
pub(super) struct Publication<'a> {
    pub events: Vec<(&'a str, Facts)>,
    facts: Facts,
    /// The reason that an automated slice fails, in spite of any outcomes.
    failure: Option<String>,
}

impl<'a> Engine<'a> {
    pub(super) fn prepare(
        &self,
        slice: &Slice,
        attempt: &Attempt,
        scenarios: &[&'a Scenario],
    ) -> Result<Publication<'a>, String> {
        let visible = visible_facts(self.run, slice, attempt);
        let (mut publication, mut copies) = (Publication::default(), Copies::default());
        for scenario in scenarios {
            let is_a_dead_end = scenario.then.is_empty() && self.process.dialect != Dialect::Skill;
            let report =
                |error: &str| facts_of(json!({ "sliceName": slice.name, "error": error, "scenarioId": scenario.id }));
            if let Some(error) = &scenario.error {
                publication.events.push((SLICE_ERRORED, report(error)));
                publication.failure.get_or_insert_with(|| error.clone());
            } else if is_a_dead_end && slice.kind == Kind::Automated {
                let why = format!("The scenario that matched in \"{}\" has no outcome. Give it one.", slice.name);
                publication.events.push((SLICE_MISCONFIGURED, report(&why)));
                publication.failure.get_or_insert(why);
            } else if self.process.dialect == Dialect::Skill {
                publication.facts = self.facts_set_by(scenario, attempt, visible.clone())?;
                for outcome in &scenario.then {
                    copies.count(publication.facts.values())?;
                    publication.events.push((&outcome.event, publication.facts.clone()));
                }
            } else {
                for outcome in &scenario.then {
                    let payload = self.payload_of(slice, outcome, &visible, &mut copies)?;
                    publication.facts.extend(payload.clone());
                    publication.events.push((&outcome.event, payload));
                }
            }
        }
        size::check(&self.run.facts, &publication.facts)?;
        Ok(publication)
    }

    /// All that a `SKILL.md` slice sets. Each entry of `set` sees those before it.
    fn facts_set_by(&self, scenario: &Scenario, attempt: &Attempt, mut visible: Facts) -> Result<Facts, String> {
        let (mut facts, mut copies) = (attempt.handed.clone(), Copies::default());
        facts.extend(attempt.found.clone());
        for (name, template) in &scenario.set {
            let value = template.render(Scope { facts: &visible, args: None, now: self.moment.now });
            let value = value.map_err(|error| format!("The fact \"{name}\" cannot be set: {error}"))?;
            copies.count([&value])?;
            visible.insert(name.clone(), value.clone());
            facts.insert(name.clone(), value);
        }
        Ok(facts)
    }

    fn payload_of(
        &self,
        slice: &Slice,
        outcome: &Outcome,
        visible: &Facts,
        copies: &mut Copies,
    ) -> Result<Facts, String> {
        let mut payload = Facts::new();
        for fact in &outcome.facts {
            let work_out = |formula: &Option<crate::outcome::Formula>| {
                let value = formula.as_ref().map(|formula| formula.evaluate(visible, self.moment.now)).transpose();
                value.map(Option::flatten).map_err(|error| format!("The fact \"{}\" cannot be set: {error}", fact.name))
            };
            let current = || visible.get(&fact.name).filter(|value| !value.is_null()).cloned();
            let value = match work_out(&fact.calculated)?.or_else(current) {
                Some(value) => Some(value),
                None => work_out(&fact.default)?.or_else(|| (slice.kind == Kind::Interface).then(|| "".into())),
            };
            copies.count(&value)?;
            payload.extend(value.map(|value| (fact.name.clone(), value)));
        }
        Ok(payload)
    }

    /// Publishes, and returns whether the opening closed rather than failed.
    pub(super) fn carry_out(
        &mut self,
        slice: &Slice,
        number: u32,
        attempt: &Attempt,
        publication: Publication<'_>,
    ) -> bool {
        let Publication { events, facts, failure } = publication;
        let has_outcomes = events.iter().any(|(event, _)| !super::HOST_EVENTS.contains(event));
        match &failure {
            None => self.close(number, Some(&attempt.actor)),
            // With its outcomes out, there is nothing that a retry could do but publish them twice.
            Some(why) if has_outcomes => self.set(number, Stage::Failed { why: why.clone() }, None),
            Some(why) => {
                let afresh = Attempt { actor: attempt.actor.clone(), ..Attempt::default() };
                self.set(number, Stage::Failed { why: why.clone() }, Some(afresh));
            }
        }
        if failure.is_some() && has_outcomes {
            self.run.closed.entry(slice.name.clone()).or_default().after = self.run.last_event;
        }
        for (name, value) in facts {
            let is_passed_on = self.process.dialect != Dialect::Skill && self.run.facts.get(&name) == Some(&value);
            if attempt.found.contains_key(&name) || (slice.kind == Kind::Automated && !is_passed_on) {
                self.run.fixed.insert(name.clone());
            }
            self.run.facts.insert(name, value);
        }
        self.run.streak = if slice.kind == Kind::Automated { self.run.streak + 1 } else { 0 };
        for (event, payload) in events {
            self.publish(event, self.source(slice), payload);
        }
        if slice.starts_a_run() {
            self.review_entries(&attempt.actor);
        }
        failure.is_none()
    }
}

pub(super) fn facts_of(object: Value) -> Facts {
    match object {
        Value::Object(facts) => facts,
        _ => Facts::new(),
    }
}
