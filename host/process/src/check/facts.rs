//! Facts that nothing sets, and values of the wrong type.

use serde_json::Value;

use super::ledger::Ledger;
use super::rules::{Purpose, Site};
use super::values::{day_of, sample_of};
use super::{Checker, Fault};
use crate::expression::identifier;
use crate::facts::{FactKind, clip, quote_value};
use crate::names::did_you_mean;
use crate::reading::{Test, Use};
use crate::{Dialect, Facts, Process, Slice};

pub(super) fn check(checker: &mut Checker<'_>, ledger: &Ledger<'_>) {
    let process = checker.process;
    let samples = samples(process, ledger);
    for (slice, sites) in process.slices.iter().zip(&ledger.sites) {
        for site in sites {
            let unknown: Vec<&Use> = site.reading.uses.iter().filter(|it| ledger.find(&it.path[0]).is_none()).collect();
            unknown_facts(checker, (slice, site), &unknown, ledger);
            for used in &site.reading.uses {
                let Some((why, fix)) = odd_constant(process.dialect, used, ledger) else { continue };
                let line = checker.line_of((slice, site), &used.path[0]);
                checker.find(Fault::TypeError, (slice, line), why, fix);
            }
            let Some(expression) = site.expression.filter(|_| unknown.is_empty()) else { continue };
            let is_a_condition = matches!(site.purpose, Purpose::Guard | Purpose::Rule(_));
            for why in expression.type_errors(&samples, is_a_condition) {
                let line = checker.line_of((slice, site), expression.source());
                let message = format!("`{}` has a type error. {why}", clip(expression.source(), 120));
                checker.find(
                    Fault::TypeError,
                    (slice, line),
                    message,
                    "Change the expression, or the type of its fact.",
                );
            }
        }
    }
}

impl Checker<'_> {
    /// The line of a site that has `words`.
    pub(super) fn line_of(&self, (slice, site): (&Slice, &Site<'_>), words: &str) -> usize {
        let Some(expression) = site.expression else { return site.line };
        let start = self.line_with(&slice.written.file, site.line, expression.source());
        if start > site.line { start } else { self.line_with(&slice.written.file, site.line, words) }
    }
}

fn unknown_facts(checker: &mut Checker<'_>, at: (&Slice, &Site<'_>), unknown: &[&Use], ledger: &Ledger<'_>) {
    if unknown.is_empty() {
        return;
    }
    let spelled = |name: &str| if at.1.expression.is_some() { identifier(name).collect() } else { name.to_owned() };
    let known: Vec<String> = ledger.facts.iter().map(|fact| spelled(fact.name)).collect();
    let source = at.1.expression.map_or("", |expression| expression.source());
    for name in unknown.iter().map(|used| used.path[0].as_str()) {
        let is_split = |whole: &&str| source.contains(whole) && whole.split('-').any(|part| part == name);
        let (words, message, fix) = match ledger.facts.iter().map(|fact| fact.name).find(is_split) {
            Some(whole) => (
                whole,
                format!("{whole} reads as a subtraction of unknown facts. Did you mean \"{}\"?", spelled(whole)),
                "Write _ for each hyphen of a fact's name.",
            ),
            None => (
                name,
                format!("Nothing sets the fact \"{name}\".{}", did_you_mean(name, known.iter().map(String::as_str))),
                "Correct the name, or have an actor, a job or a scenario set it. Put quotes around plain text.",
            ),
        };
        let line = checker.line_of(at, words);
        checker.find(Fault::UnknownFact, (at.0, line), message, fix);
    }
}

/// What is wrong with a comparison that can never hold, and the fix.
fn odd_constant(dialect: Dialect, used: &Use, ledger: &Ledger<'_>) -> Option<(String, &'static str)> {
    let (name, is_a_model) = (used.path.join("."), dialect != Dialect::Skill);
    let spec = ledger.find(&name).filter(|_| used.path.len() == 1).and_then(|fact| ledger.facts[fact].sole_spec());
    match (&used.test, spec.map(|spec| (spec, &spec.kind))) {
        (Test::Order(Value::String(text)), _) if is_a_model && day_of(text).is_none() => Some((
            format!(
                "\"{name}\" is ordered against \"{text}\", which is no number or date, so the rule is always false."
            ),
            "Give a number or a date such as 2026-06-01, or compare with equals.",
        )),
        (Test::Order(value), Some((_, kind @ (FactKind::Date | FactKind::Numeric))))
            if is_a_model && value.is_number() == matches!(kind, FactKind::Date) =>
        {
            let why = format!("\"{name}\" is ordered against {value}, but a date and a number have no order.");
            Some((why, "Change the rule's value, or the fact's type."))
        }
        (Test::Equal(value @ Value::String(text)), Some((spec, kind))) if !text.is_empty() => {
            let is_checked = matches!(kind, FactKind::Choice(_) | FactKind::Date | FactKind::Numeric);
            let is_possible = spec.accept(value).is_ok_and(|kept| is_a_model || kept == *value);
            let choices = if let FactKind::Choice(choices) = kind { &choices[..] } else { &[] };
            let hint = did_you_mean(&text.to_lowercase(), choices.iter().map(String::as_str));
            let why = format!("\"{name}\" is compared with {}, which it can never be.{hint}", quote_value(value));
            (is_checked && !is_possible).then_some((why, "Compare it with a value of its type, as the type spells it."))
        }
        _ => None,
    }
}

/// A value of the right kind for each fact that has one kind wherever it is set.
fn samples(process: &Process, ledger: &Ledger<'_>) -> Facts {
    let declared =
        ledger.facts.iter().filter_map(|it| Some((it.name.to_owned(), sample_of(&it.sole_spec()?.schema())?)));
    let mut samples: Facts = declared.collect();
    let set = || process.slices.iter().flat_map(|slice| &slice.scenarios).flat_map(|scenario| &scenario.set);
    for fact in ledger.facts.iter().filter(|it| it.is_calculated && it.specs.is_empty() && !it.is_found_by_a_job) {
        let given = set().filter(|(name, _)| name == fact.name).map(|(_, template)| template.sample(&samples));
        let Some(given) = given.collect::<Option<Vec<Value>>>() else { continue };
        let is_alike = |one: &&Value| given.iter().all(|it| std::mem::discriminant(it) == std::mem::discriminant(*one));
        samples.extend(given.first().filter(is_alike).map(|sample| (fact.name.to_owned(), sample.clone())));
    }
    samples
}
