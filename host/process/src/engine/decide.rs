//! Reads an attempt and says what it needs next, or which scenarios fire. Changes nothing.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::size::Copies;
use crate::expression::Scope;
use crate::run::{Attempt, Opening, Run, Stage};
use crate::{Action, Condition, Dialect, Facts, Job, Kind, Process, Rule, Scenario, Slice, names};

/// The tools that answer an outcome model's language-model rules and instructions.
pub const MODEL_JUDGE: &str = "model-judge";
pub const MODEL_INSTRUCT: &str = "model-instruct";

/// A call that an attempt needs before it can go on.
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub actor: String,
    pub tool: String,
    pub arguments: Value,
    pub purpose: Purpose,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// The slice's job with this index.
    Job(usize),
    /// Whether this statement is true.
    Verdict(String),
}

pub(crate) enum Decision<'a> {
    Needs(Call),
    Fire(Vec<&'a Scenario>),
    /// With the reason.
    NoMatch(String),
    /// A job's arguments cannot be worked out.
    Broken(String),
}

/// The call that an opening is waiting to have made, if any.
pub fn next_call(process: &Process, run: &Run, opening: &Opening, now: i64) -> Option<Call> {
    let attempt = opening.attempt.as_ref().filter(|_| matches!(opening.stage, Stage::Working { .. }))?;
    match decide(process, run, process.slice(&opening.slice)?, attempt, now) {
        Decision::Needs(call) => Some(call),
        _ => None,
    }
}

/// The tool and arguments of a job, given the facts that it sees.
pub fn job_call<'a>(job: &'a Job, facts: &Facts, now: i64) -> Result<(&'a str, Value), String> {
    Ok(match &job.action {
        Action::Tool { tool, with, .. } => (tool, with.render(Scope { facts, args: None, now })?),
        Action::Mapped(mapped) => {
            Copies::default().count(mapped.copies(facts))?;
            (&mapped.tool, mapped.arguments(facts))
        }
        Action::Instruction { text, outputs } => {
            (MODEL_INSTRUCT, json!({ "instruction": text, "facts": facts, "outputs": outputs }))
        }
    })
}

/// The facts that an attempt sees: the run's, then those handed in, then those that its jobs found.
pub(super) fn visible_facts(run: &Run, slice: &Slice, attempt: &Attempt) -> Facts {
    let scope = slice.scope.as_ref().filter(|_| slice.kind == Kind::Automated);
    let in_scope = |name: &str| scope.is_none_or(|scope| scope.iter().any(|known| names::same(known, name)));
    let earlier = run.facts.iter().filter(|(name, _)| in_scope(name));
    earlier.chain(&attempt.handed).chain(&attempt.found).map(|(name, value)| (name.clone(), value.clone())).collect()
}

pub(crate) fn decide<'a>(process: &Process, run: &Run, slice: &'a Slice, attempt: &Attempt, now: i64) -> Decision<'a> {
    let facts = visible_facts(run, slice, attempt);
    let needs = |tool: &str, arguments: Value, purpose: Purpose| {
        let actor = slice.run_as.as_ref().unwrap_or(&attempt.actor).clone();
        Decision::Needs(Call { actor, tool: tool.to_owned(), arguments, purpose })
    };
    if let Some(job) = slice.jobs.get(attempt.next_job) {
        return match job_call(job, &facts, now) {
            Ok((tool, arguments)) => needs(tool, arguments, Purpose::Job(attempt.next_job)),
            Err(error) => Decision::Broken(format!("The arguments of the job \"{}\" are unknown: {error}", job.name)),
        };
    }

    let mut candidates: Vec<&Scenario> = slice.scenarios.iter().filter(|one| is_given(run, slice, one)).collect();
    let otherwise_comes_last = process.dialect != Dialect::Skill && slice.kind == Kind::Interface;
    if otherwise_comes_last {
        candidates.sort_by_key(|scenario| scenario.conditions.is_empty());
    }
    let mut matched: Vec<&Scenario> = Vec::new();
    for scenario in candidates.iter().copied() {
        let has_matched_by_rule = matched.first().is_some_and(|first| !first.conditions.is_empty());
        if otherwise_comes_last && has_matched_by_rule && scenario.conditions.is_empty() {
            break;
        }
        match judge(&scenario.conditions, &facts, attempt, now) {
            Truth::Known(false) => continue,
            Truth::Known(true) => matched.push(scenario),
            Truth::Ask(statement) => {
                let arguments = json!({ "statement": statement, "facts": facts });
                return needs(MODEL_JUDGE, arguments, Purpose::Verdict(statement.to_owned()));
            }
            // Never read as false: that would let a later, laxer scenario fire.
            Truth::Error(error) => return Decision::NoMatch(error),
        }
        if process.dialect != Dialect::OutcomeModel {
            break;
        }
    }
    if matched.is_empty() { Decision::NoMatch(no_match(slice, &candidates)) } else { Decision::Fire(matched) }
}

/// Whether the scenario's events are in the run, and are not all ones that the slice has acted on before.
fn is_given(run: &Run, slice: &Slice, scenario: &Scenario) -> bool {
    let is_a_check = slice.kind == Kind::Interface && scenario.error.is_some();
    scenario.given.iter().all(|event| run.seen.contains_key(event))
        && (scenario.given.is_empty() || is_a_check || run.fresh(&slice.name, &scenario.given).is_some())
}

pub(crate) enum Truth<'a> {
    Known(bool),
    /// It turns on this statement, which the model has not judged yet.
    Ask(&'a str),
    Error(String),
}

/// Whether all `conditions` hold. The model is asked only when the other rules leave that open.
pub(crate) fn judge<'a>(conditions: &'a [Condition], facts: &Facts, attempt: &Attempt, now: i64) -> Truth<'a> {
    let rule_truth = |rule: &'a Rule| match rule {
        Rule::Compare(comparison) => Truth::Known(comparison.holds(facts, now)),
        Rule::Model(statement) => attempt.verdicts.get(statement).map_or(Truth::Ask(statement), |&it| Truth::Known(it)),
    };
    let condition_truth = |condition: &'a Condition| match condition {
        Condition::Always => Truth::Known(true),
        Condition::AllOf(rules) => combine(rules.iter().map(rule_truth), false),
        Condition::AnyOf(rules) => combine(rules.iter().map(rule_truth), !rules.is_empty()),
        Condition::Expression(expression) => match expression.holds(Scope { facts, args: None, now }) {
            Ok(holds) => Truth::Known(holds),
            Err(error) => Truth::Error(format!("The condition `{}` cannot be checked: {error}", expression.source())),
        },
    };
    combine(conditions.iter().map(condition_truth), false)
}

/// `decisive` if any part is, else the first part that is unknown, else its opposite.
fn combine<'a>(parts: impl Iterator<Item = Truth<'a>>, decisive: bool) -> Truth<'a> {
    let mut unknown = None;
    for part in parts {
        match part {
            Truth::Known(value) if value == decisive => return part,
            Truth::Known(_) => {}
            _ => unknown = unknown.or(Some(part)),
        }
    }
    unknown.unwrap_or(Truth::Known(!decisive))
}

fn no_match(slice: &Slice, candidates: &[&Scenario]) -> String {
    let ways: Vec<String> = (candidates.iter().filter(|scenario| scenario.error.is_none()).take(10))
        .map(|scenario| format!("[{}]", scenario.when()))
        .collect();
    let wanted = if ways.is_empty() { String::new() } else { format!(" It goes on when {}.", ways.join(" or ")) };
    format!("The facts match no scenario of \"{}\".{wanted}", slice.name)
}
