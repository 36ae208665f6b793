//! Each place where a slice reads facts.

use super::NOW;
use crate::expression::{Expression, Template};
use crate::reading::Reading;
use crate::{Action, Condition, Rule, Slice};

pub(super) struct Site<'a> {
    pub purpose: Purpose<'a>,
    /// Where the guards, the job or the scenario start.
    pub line: usize,
    /// Absent in an outcome model.
    pub expression: Option<&'a Expression>,
    pub reading: Reading,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose<'a> {
    Guard,
    /// An argument of the job at this place.
    Job(usize),
    /// A condition of the scenario at this place.
    Rule(usize),
    /// The value that the scenario at this place gives to a fact.
    Value(usize, &'a str),
}

pub(super) fn sites<'a>(slice: &'a Slice, is_a_fact: &dyn Fn(&str) -> bool) -> Vec<Site<'a>> {
    let of_expression = |purpose: Purpose<'a>, line: usize, expression: &'a Expression| {
        let mut reading = expression.reading(matches!(purpose, Purpose::Guard | Purpose::Rule(_)), is_a_fact);
        reading.uses.retain(|used| purpose != Purpose::Guard || used.path[0] != "args");
        Site { purpose, line, expression: Some(expression), reading }
    };
    let of_template = |purpose: Purpose<'a>, line: usize, template: &'a Template| {
        template.expressions().into_iter().map(|it| of_expression(purpose, line, it)).collect::<Vec<_>>()
    };
    let of_model = |purpose: Purpose<'a>, line: usize, reading| Site { purpose, line, expression: None, reading };

    let guards = slice.guards.iter().map(|(_, guard)| of_expression(Purpose::Guard, slice.written.guards, guard));
    let mut sites: Vec<Site<'a>> = guards.collect();
    for (index, job) in slice.jobs.iter().enumerate() {
        match &job.action {
            Action::Tool { with, .. } => sites.extend(of_template(Purpose::Job(index), job.line, with)),
            Action::Mapped(mapped) => sites.push(of_model(Purpose::Job(index), job.line, mapped.reading())),
            Action::Instruction { .. } => {}
        }
    }
    for (index, scenario) in slice.scenarios.iter().enumerate() {
        let (purpose, line) = (Purpose::Rule(index), scenario.line);
        sites.extend(scenario.conditions.iter().map(|condition| match condition {
            Condition::Always => of_model(purpose, line, Reading::default()),
            Condition::Expression(expression) => of_expression(purpose, line, expression),
            Condition::AllOf(rules) | Condition::AnyOf(rules) => {
                of_model(purpose, line, rules.iter().map(reading_of).fold(Reading::default(), Reading::merge))
            }
        }));
        for (name, template) in &scenario.set {
            sites.extend(of_template(Purpose::Value(index, name), line, template));
        }
        for fact in scenario.then.iter().flat_map(|outcome| &outcome.facts) {
            let formulas = fact.calculated.iter().chain(&fact.default);
            sites.extend(formulas.map(|it| of_model(Purpose::Value(index, &fact.name), line, it.reading())));
        }
    }
    sites
}

fn reading_of(rule: &Rule) -> Reading {
    match rule {
        Rule::Compare(comparison) => comparison.reading(NOW),
        Rule::Model(_) => Reading { is_intricate: true, ..Reading::default() },
    }
}
