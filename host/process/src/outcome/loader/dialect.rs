//! Tells the later form of a model from the old one. No version in the file says which it is.

use serde_json::Value;

use super::report::Report;
use crate::Dialect;
use crate::outcome::dates::Clock;
use crate::outcome::document::{Fact, Job, Model, Rule, Slice, Step};
use crate::outcome::job::LATER_LOOKUP;
use crate::outcome::prompts::PromptFile;

const MATCHING: [(&str, Dialect); 2] = [("first", Dialect::LaterOutcomeModel), ("every", Dialect::OutcomeModel)];

pub fn recognise(model: &Model, prompts: &[PromptFile], report: &mut Report) -> Dialect {
    report.choose("scenarioMatching", &model.scenario_matching, &MATCHING).unwrap_or_else(|| {
        let is_later = model.externals().next().is_some()
            || model.links().next().is_some()
            || model.declared_facts().any(is_later_fact)
            || model.slices().iter().any(is_later_slice)
            || are_unnumbered(prompts);
        if is_later { Dialect::LaterOutcomeModel } else { Dialect::OutcomeModel }
    })
}

fn are_unnumbered(prompts: &[PromptFile]) -> bool {
    prompts.iter().any(|prompt| prompt.header.name.is_some())
        && prompts.iter().all(|prompt| prompt.header.numbered().is_none())
}

fn is_later_slice(slice: &Slice) -> bool {
    let mut rules = slice
        .scenarios
        .iter()
        .flat_map(|scenario| scenario.given_business_rules.iter().chain(scenario.when_business_rules.iter()));
    slice.automation.iter().any(is_later_automation) || slice.job_layers().any(is_later_job) || rules.any(is_later_rule)
}

fn is_later_automation(automation: &Step) -> bool {
    automation.linked_job().is_some()
        || !automation.mode.is_empty()
        || !automation.instruction.is_empty()
        || !automation.output_facts.is_empty()
}

fn is_later_job(job: &Job) -> bool {
    &*job.tool_id == LATER_LOOKUP || job.output_mappings.iter().flatten().any(|(_, target)| target.is_object())
}

fn is_later_rule(rule: &Rule) -> bool {
    !rule.compare_to_fact_field.is_empty() || reads_the_clock(&rule.value)
}

fn is_later_fact(fact: &Fact) -> bool {
    !fact.options.is_empty()
        || fact.default_is_formula
        || reads_the_clock(&fact.calculated_value)
        || reads_the_clock(&fact.default_value)
}

fn reads_the_clock(value: &Value) -> bool {
    value.as_str().is_some_and(Clock::is_mentioned_in)
}
