//! Reads a slice's scenarios and the events that they publish.

use serde_json::Value;

use super::slice::SliceReader;
use super::{named_event, published_event};
use crate::facts::{FactKind, FactSpec};
use crate::outcome::catalog::Names;
use crate::outcome::lookup::text_of;
use crate::outcome::{Formula, document};
use crate::{Condition, Kind, Outcome, OutcomeFact, Scenario};

pub(super) struct ReadScenario {
    pub scenario: Scenario,
    /// Its given rules alone, which also decide whether an actor is offered the slice.
    pub given_rules: Condition,
}

impl SliceReader<'_, '_> {
    pub(super) fn scenarios(&mut self) -> Vec<ReadScenario> {
        let written = self.written;
        let mut scenarios: Vec<ReadScenario> = if written.scenarios.is_empty() && self.kind != Kind::View {
            if written.listed_outcomes().is_empty() {
                let message = "It has no outcomes, so a run cannot get past it.";
                self.report.warn(&written.name, message, "Add one to \"outcomes\".");
            }
            let then = self.outcomes(written.listed_outcomes(), "outcomes");
            let scenario = Scenario { then, line: self.report.line(&written.name), ..Scenario::default() };
            vec![ReadScenario { scenario, given_rules: Condition::Always }]
        } else {
            written.scenarios.iter().enumerate().map(|(index, scenario)| self.scenario(scenario, index)).collect()
        };
        let mut ids = Names::default();
        for (index, ReadScenario { scenario, .. }) in scenarios.iter_mut().enumerate() {
            if scenario.id.is_empty() {
                scenario.id = format!("scenario-{}", index + 1);
            }
            while !ids.insert(&scenario.id) {
                scenario.id += &format!("-{}", index + 1);
            }
        }
        scenarios
    }

    fn scenario(&mut self, written: &document::Scenario, index: usize) -> ReadScenario {
        if self.kind != Kind::View && written.then.is_empty() && written.error.is_empty() {
            let message = format!("Scenario {} publishes nothing, so a run cannot get past it.", index + 1);
            self.report.warn(&written.id, message, "Give it an outcome in \"then\", or an \"error\".");
        }
        let location = |key| format!("scenarios[{index}].{key}");
        let given: Names = written.given.iter().filter_map(|outcome| named_event(outcome, self.report)).collect();
        let given_rules = self.condition(
            &written.given_business_rules,
            &written.given_business_rule_logic,
            &written.given_business_rule,
            &location("givenBusinessRules"),
        );
        let when_rules = self.condition(
            &written.when_business_rules,
            &written.when_business_rule_logic,
            &written.when_business_rule,
            &location("whenBusinessRules"),
        );
        let rules = written.given_business_rules.iter().chain(written.when_business_rules.iter());
        let parts = rules.map(|rule| &rule.fact_id).chain(written.then.iter().map(|outcome| &outcome.name));
        let scenario = Scenario {
            line: self.report.line(parts.fold(&written.id, document::Text::or).or(&written.error)),
            id: written.id.to_string(),
            given: given.into_vec(),
            conditions: given_rules.clone().into_iter().chain(when_rules).collect(),
            then: self.outcomes(&written.then, &location("then")),
            error: written.error.filled().map(Into::into),
            ..Scenario::default()
        };
        ReadScenario { scenario, given_rules: given_rules.unwrap_or_default() }
    }

    fn outcomes(&mut self, written: &[document::Outcome], location: &str) -> Vec<Outcome> {
        let outcomes = written.iter().enumerate();
        outcomes.filter_map(|(index, outcome)| self.outcome(outcome, &format!("{location}[{index}]"))).collect()
    }

    fn outcome(&mut self, written: &document::Outcome, location: &str) -> Option<Outcome> {
        let event = published_event(written, self.report)?;
        let listed = self.written.listed_outcomes().iter().filter(|listed| listed.event() == event);
        let source = std::iter::once(written).chain(listed).find(|outcome| !outcome.facts.is_empty());
        let facts = source.unwrap_or(written).facts.iter().filter_map(|fact| self.outcome_fact(fact, location));
        Some(Outcome { event, facts: facts.collect() })
    }

    fn outcome_fact(&mut self, fact: &document::Fact, location: &str) -> Option<OutcomeFact> {
        let Some(spec) = self.context.catalog.spec(fact) else {
            let message = format!("{location} has a fact with no name, which is left out.");
            self.report.warn(&fact.id, message, "Give the fact a \"name\".");
            return None;
        };
        let calculated = self.formula(fact, &spec.name, &fact.calculated_value, location);
        let default = if fact.default_is_formula {
            self.formula(fact, &spec.name, &fact.default_value, location)
        } else {
            literal_default(&spec, &fact.default_value)
        };
        Some(OutcomeFact { name: spec.name, calculated, default })
    }

    fn formula(&mut self, fact: &document::Fact, name: &str, written: &Value, location: &str) -> Option<Formula> {
        if is_blank(written) {
            return None;
        }
        let at = fact.name.or(&fact.id);
        let formula = Formula::parse(name, written, &self.context.catalog)
            .map_err(|reason| {
                let message = format!("The formula of \"{name}\" is too large: {reason}.");
                self.report.error(at, message, "Calculate it in several steps.");
            })
            .ok()?;
        if formula.looks_mistyped() {
            let message = format!("\"{name}\" is set to the text {written}, which cannot be read as a formula.");
            self.report.warn(at, message, "Check the fact names in it. TODAY() and NOW() must stand alone.");
        }
        self.note_reads(formula.reads(), at, location);
        Some(formula)
    }
}

fn literal_default(spec: &FactSpec, written: &Value) -> Option<Formula> {
    if is_blank(written) {
        return None;
    }
    let tidied = matches!(spec.kind, FactKind::Numeric).then(|| spec.accept(written).ok()).flatten();
    Some(Formula::literal(&spec.name, tidied.as_ref().unwrap_or(written)))
}

pub(super) fn is_blank(value: &Value) -> bool {
    text_of(value).trim().is_empty()
}
