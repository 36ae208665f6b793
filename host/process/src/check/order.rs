//! Scenarios that can never fire, and overlaps that only the order of the scenarios settles.
//!
//! Each slice is taken alone, with any values that its facts' types allow, so a scenario that merely repeats an
//! earlier slice's check is no fault.

use std::collections::{BTreeMap, BTreeSet};

use super::cases::{Case, Choices, MOST_CASES, MOST_EVALUATIONS};
use super::ledger::{Ledger, POSSIBLE};
use super::rules::{Purpose, Site};
use super::{Checker, Fault, NOW};
use crate::engine::{Truth, judge};
use crate::facts::{FactKind, clip};
use crate::run::Attempt;
use crate::{Dialect, Scenario, Slice};

/// A scenario that only compares facts with constants, and what the cases have shown of it.
struct Trial<'a> {
    scenario: &'a Scenario,
    facts: BTreeSet<usize>,
    paths: BTreeSet<&'a [String]>,
    holds: bool,
    wins: bool,
    /// Each earlier trial that wins a case in which this one holds, with the first such case.
    beaten: BTreeMap<usize, Case>,
    /// The earlier trials that win a case in which this one does not hold.
    differs_from: BTreeSet<usize>,
}

pub(super) fn check(checker: &mut Checker<'_>, ledger: &Ledger<'_>) {
    let (process, mut budget) = (checker.process, MOST_EVALUATIONS);
    for (slice, sites) in process.slices.iter().zip(&ledger.sites) {
        let plain = (0..slice.scenarios.len()).filter_map(|index| Trial::of(slice, index, sites, ledger));
        let mut trials: Vec<Trial<'_>> = plain.collect();
        if trials.is_empty() || checker.has_found(&[Fault::TypeError, Fault::UnknownFact], slice) {
            continue;
        }
        let facts: BTreeSet<usize> = trials.iter().flat_map(|trial| &trial.facts).copied().collect();
        let choices: Choices = facts.into_iter().map(|fact| (fact, possible(ledger, fact, process.dialect))).collect();
        let (cases, is_all) = Case::all(&choices, MOST_CASES.min(budget / trials.len()));
        if !is_all {
            let message = format!("\"{}\" has too many cases to tell whether each scenario can fire.", slice.name);
            checker.note((slice, trials[0].scenario.line), message);
            continue;
        }
        for case in cases {
            budget -= trials.len();
            try_case(&mut trials, &case, ledger, process.dialect);
        }
        (0..trials.len()).for_each(|index| report(checker, slice, &trials, index, ledger));
    }
}

impl<'a> Trial<'a> {
    fn of(slice: &'a Slice, index: usize, sites: &'a [Site<'_>], ledger: &Ledger<'_>) -> Option<Self> {
        let readings = || sites.iter().filter(move |it| it.purpose == Purpose::Rule(index)).map(|it| &it.reading);
        let paths: BTreeSet<&[String]> = readings().flat_map(|it| &it.uses).map(|used| &used.path[..]).collect();
        let facts = paths.iter().map(|path| ledger.find(&path[0])).collect::<Option<BTreeSet<_>>>()?;
        let is_covered = |fact: &usize| ledger.facts[*fact].domains[widest_domain(ledger, *fact)].is_complete;
        let is_plain = readings().all(|it| !it.is_intricate && !it.is_opaque) && facts.iter().all(is_covered);
        let (scenario, beaten, differs_from) = (&slice.scenarios[index], BTreeMap::new(), BTreeSet::new());
        let trial = Self { scenario, facts, paths, holds: false, wins: false, beaten, differs_from };
        (is_plain && !scenario.conditions.is_empty()).then_some(trial)
    }
}

fn widest_domain(ledger: &Ledger<'_>, fact: usize) -> usize {
    let fact = &ledger.facts[fact];
    fact.sole_spec().filter(|spec| !matches!(spec.kind, FactKind::Any)).map_or(POSSIBLE, |spec| fact.domain_of(spec))
}

fn possible(ledger: &Ledger<'_>, place: usize, dialect: Dialect) -> Vec<Option<serde_json::Value>> {
    let fact = &ledger.facts[place];
    let absent = (dialect != Dialect::Skill || fact.shape.is_tested_for_presence).then_some(None);
    fact.domains[widest_domain(ledger, place)].values.iter().cloned().map(Some).chain(absent).collect()
}

fn try_case(trials: &mut [Trial<'_>], case: &Case, ledger: &Ledger<'_>, dialect: Dialect) {
    let (facts, attempt) = (case.facts(ledger), Attempt::default());
    let mut holding: Vec<usize> = Vec::new();
    for index in 0..trials.len() {
        let scenario = trials[index].scenario;
        let holds = matches!(judge(&scenario.conditions, &facts, &attempt, NOW), Truth::Known(true));
        let is_a_rival = |earlier: &usize| trials[*earlier].scenario.given.iter().all(|it| scenario.given.contains(it));
        let winner = holding.iter().copied().find(is_a_rival).filter(|_| dialect != Dialect::OutcomeModel);
        let trial = &mut trials[index];
        trial.holds |= holds;
        match winner {
            Some(winner) if holds => drop(trial.beaten.entry(winner).or_insert_with(|| case.clone())),
            Some(winner) => drop(trial.differs_from.insert(winner)),
            None => trial.wins |= holds,
        }
        holding.extend(holds.then_some(index));
    }
}

fn report(checker: &mut Checker<'_>, slice: &Slice, trials: &[Trial<'_>], index: usize, ledger: &Ledger<'_>) {
    let trial = &trials[index];
    let (at, when) = ((slice, trial.scenario.line), clip(&trial.scenario.when(), 120));
    if !trial.holds {
        let message = format!("This scenario of \"{}\" is unreachable: no facts make `{when}` true.", slice.name);
        checker.find(Fault::Unreachable, at, message, "Correct the condition, or remove the scenario.");
        return;
    }
    // A narrow rule before a wider one is how first-match rules are written, as is one that tests something else.
    let is_a_slip = |earlier: usize| {
        let (first, second) = (trials[earlier].scenario, trial.scenario);
        let ends_alike = first.then.iter().map(|it| &it.event).eq(second.then.iter().map(|it| &it.event));
        let sets_facts = !first.set.is_empty() || first.then.iter().any(|outcome| !outcome.facts.is_empty());
        trial.differs_from.contains(&earlier)
            && (trial.paths.len() == 1 && trial.paths == trials[earlier].paths)
            && (first.error.is_none() && (sets_facts || !ends_alike))
    };
    let Some((earlier, case)) = trial.beaten.iter().find(|(earlier, _)| !trial.wins || is_a_slip(**earlier)) else {
        return;
    };
    let earlier = &trials[*earlier];
    let case = case.only(|fact| trial.facts.contains(&fact) || earlier.facts.contains(&fact));
    let (effect, fix) = match trial.wins {
        true => ("Only the first fires", "Narrow one of the conditions, so that each value has one scenario."),
        false => ("This one never fires", "Put the narrower scenario first, or remove this one."),
    };
    let message = format!(
        "Scenarios of \"{}\" overlap: when {}, both `{}` on line {} and `{when}` hold. {effect}.",
        slice.name,
        case.in_words(ledger),
        clip(&earlier.scenario.when(), 120),
        earlier.scenario.line
    );
    checker.find(Fault::Overlap, at, message, fix).example = Some(case.facts(ledger));
}
