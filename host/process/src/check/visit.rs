//! Puts the facts that reach a slice to the engine's own decision, and keeps what that shows.

mod report;

use std::collections::{BTreeMap, BTreeSet};

use super::NOW;
use super::cases::{Case, Choices, MOST_CASES};
use super::rules::{Purpose, Site};
use super::world::{Held, Knowledge, Step, World};
use crate::engine::{self, Decision, Truth, decide, judge};
use crate::run::{Attempt, Run};
use crate::{Condition, Kind, Scenario, Trigger};

/// Events, and the run once they are published.
type Exit<'a> = (Vec<&'a str>, World<'a>);

pub(super) struct Visits<'s, 'a> {
    pub step: Step<'s, 'a>,
    /// There were more cases than could be tried.
    pub is_cut_short: bool,
    /// The facts that its rules test.
    tested: BTreeSet<usize>,
    gap: Option<Case>,
    overlaps: BTreeMap<(usize, usize), Case>,
    /// Each fact that may have no value, with the first site that needs it.
    missing: BTreeMap<usize, &'s Site<'a>>,
    /// Why a gap may have gone unseen.
    doubt: Option<&'static str>,
}

impl<'s, 'a> Visits<'s, 'a> {
    pub(super) fn new(step: Step<'s, 'a>) -> Self {
        let rules = || step.sites().iter().filter(|site| matches!(site.purpose, Purpose::Rule(_)));
        let tested: BTreeSet<usize> = rules().flat_map(|site| step.ledger.read_at(site)).collect();
        let is_intricate = rules().any(|site| site.reading.is_intricate);
        let doubt = is_intricate.then_some("do more than compare facts with constants, so only some values were tried");
        let (overlaps, missing) = Default::default();
        Self { step, is_cut_short: false, tested, gap: None, overlaps, missing, doubt }
    }

    pub(super) fn visit(&mut self, before: &World<'a>, budget: &mut usize) -> Vec<Exit<'a>> {
        let (slice, ledger, mut within) = (self.step.slice(), self.step.ledger, before.clone());
        let mut exits: Vec<Exit<'a>> =
            slice.deadline.iter().map(|it| (vec![it.then.as_str()], before.clone())).collect();
        self.look_for_missing(&within, |purpose| purpose == Purpose::Guard);
        within.hand_in(&slice.facts, Some(self.step.index), ledger, self.step.process.dialect);
        for job in 0..slice.jobs.len() {
            self.look_for_missing(&within, |purpose| purpose == Purpose::Job(job));
            self.step.run_job(job, &mut within);
        }
        let mut unfired: BTreeSet<usize> = (0..slice.scenarios.len()).collect();
        let choices = self.choices(&within).unwrap_or_else(|| {
            self.doubt = Some("loop, or test a value that is not known before a run");
            vec![(0, Vec::new())]
        });
        let cost = slice.scenarios.len() + 1;
        let (cases, is_all) = Case::all(&choices, MOST_CASES.min(*budget / cost));
        self.is_cut_short |= !is_all;
        for case in cases {
            let mut chosen = within.clone();
            for (fact, value) in &case.0 {
                chosen.facts.entry(*fact).and_modify(|held| held.value = Knowledge::Is(value.clone()));
            }
            for fired in self.try_case(&case, &within, budget) {
                unfired.retain(|scenario| !fired.contains(scenario));
                self.look_for_missing(&chosen, |it| matches!(it, Purpose::Value(at, _) if fired.contains(&at)));
                exits.extend(self.exit(&fired, before, &chosen));
            }
        }
        // Values that were not tried may fire the others, and what follows those is still to be checked.
        if (self.doubt.is_some() || !is_all) && !unfired.is_empty() {
            // What holds only on the way that led here may be just what keeps them from firing.
            for fact in 0..ledger.facts.len() {
                let held = within.facts.entry(fact).or_insert(Held { by: None, value: Knowledge::Opaque });
                if self.tested.contains(&fact) || !matches!(held.value, Knowledge::Open { .. }) {
                    held.value = Knowledge::Opaque;
                }
            }
            exits.extend(unfired.into_iter().filter_map(|scenario| self.exit(&[scenario], before, &within)));
        }
        exits
    }

    /// `None` if a rule cannot be tried.
    fn choices(&mut self, world: &World<'a>) -> Option<Choices> {
        let ledger = self.step.ledger;
        let deciding = self.step.sites().iter().filter(|site| ledger.decides(site));
        let is_beyond = |site: &Site<'_>| {
            site.reading.is_opaque || site.reading.uses.iter().any(|used| ledger.find(&used.path[0]).is_none())
        };
        if deciding.clone().any(|site| matches!(site.purpose, Purpose::Rule(_)) && is_beyond(site)) {
            return None;
        }
        let mut choices = Choices::new();
        for fact in deciding.flat_map(|site| ledger.read_at(site)).collect::<BTreeSet<_>>() {
            let values: Vec<_> = match world.facts.get(&fact).map(|held| &held.value) {
                None => vec![None],
                Some(Knowledge::Is(value)) => vec![value.clone()],
                Some(Knowledge::Opaque) => Vec::new(),
                Some(Knowledge::Open { domain, may_lack }) => {
                    let values = &ledger.facts[fact].domains[*domain].values;
                    values.iter().cloned().map(Some).chain((*may_lack && !values.is_empty()).then_some(None)).collect()
                }
            };
            match values.is_empty() {
                true if self.tested.contains(&fact) => return None,
                true => {}
                false => choices.push((fact, values)),
            }
            if self.tested.contains(&fact) && !ledger.facts[fact].is_covered {
                self.doubt
                    .get_or_insert("test a calculated or closely constrained fact, so only some values were tried");
            }
        }
        Some(choices)
    }

    /// The scenarios that fire, for each way in which the language model may answer.
    fn try_case(&mut self, case: &Case, world: &World<'a>, budget: &mut usize) -> Vec<Vec<usize>> {
        let (slice, facts) = (self.step.slice(), case.facts(self.step.ledger));
        let run = Run { facts, seen: world.events.iter().map(|it| ((*it).to_owned(), 1)).collect(), ..Run::default() };
        let start = Attempt { next_job: slice.jobs.len(), ..Attempt::default() };
        let is_shut = |trigger: &Trigger| {
            let has_come = trigger.events.iter().all(|item| item.iter().any(|event| run.seen.contains_key(event)));
            let holds = judge(std::slice::from_ref(&trigger.condition), &run.facts, &start, NOW);
            !has_come || matches!(holds, Truth::Known(false))
        };
        let has_given_rules = slice.triggers.iter().any(|it| !matches!(it.condition, Condition::Always));
        let is_open = !has_given_rules || !slice.triggers.iter().all(is_shut);
        let (mut attempts, mut outcomes) = (Vec::from_iter(is_open.then_some(start)), Vec::new());
        while let Some(attempt) = attempts.pop().filter(|_| *budget > 0 && outcomes.len() < 64) {
            *budget = budget.saturating_sub(slice.scenarios.len() + 1);
            let is_proof = attempt.verdicts.is_empty();
            match decide(self.step.process, &run, slice, &attempt, NOW) {
                Decision::Needs(engine::Call { purpose: engine::Purpose::Verdict(statement), .. }) => {
                    self.doubt = Some("ask a language model, whose answers are not known");
                    attempts.extend([false, true].map(|verdict| {
                        let mut answered = attempt.clone();
                        answered.verdicts.insert(statement.clone(), verdict);
                        answered
                    }));
                }
                Decision::Fire(fired) => {
                    let place = |one: &Scenario| slice.scenarios.iter().position(|it| std::ptr::eq(it, one));
                    let fired: Vec<usize> = fired.into_iter().filter_map(place).collect();
                    if is_proof {
                        self.look_for_overlaps(&fired, case);
                    }
                    outcomes.push(fired);
                }
                Decision::NoMatch(_) if is_proof => self.explain_no_match(&run, &attempt, case),
                _ => {}
            }
        }
        outcomes
    }

    fn explain_no_match(&mut self, run: &Run, attempt: &Attempt, case: &Case) {
        let (slice, ledger) = (self.step.slice(), self.step.ledger);
        let error = slice.scenarios.iter().enumerate().find_map(|(index, scenario)| {
            let Truth::Error(why) = judge(&scenario.conditions, &run.facts, attempt, NOW) else { return None };
            Some((index, why))
        });
        let awaits_more = |it: &Scenario| {
            let seen = it.given.iter().filter(|event| run.seen.contains_key(*event)).count();
            slice.kind == Kind::Automated && seen > 0 && seen < it.given.len()
        };
        match error {
            Some((index, why)) => {
                let site = self.step.sites().iter().find(|site| site.purpose == Purpose::Rule(index));
                let is_lacking = |name: &&String| why.contains(&format!("The fact \"{name}\" has no value"));
                let name = site.and_then(|site| site.reading.uses.iter().map(|used| &used.path[0]).find(is_lacking));
                match name.and_then(|name| ledger.find(name)).zip(site) {
                    Some((fact, site)) => _ = self.missing.entry(fact).or_insert(site),
                    None => _ = self.doubt.get_or_insert("gave an error for values that a run may never have"),
                }
            }
            None if slice.scenarios.iter().any(awaits_more) => {
                self.doubt.get_or_insert("may be waiting for a further event");
            }
            None => _ = self.gap.get_or_insert_with(|| case.only(|fact| self.tested.contains(&fact))),
        }
    }

    /// Where every match fires, rules about different facts that publish different events are a fork.
    fn look_for_overlaps(&mut self, fired: &[usize], case: &Case) {
        let (slice, sites) = (self.step.slice(), self.step.sites());
        let paths = |index: usize| {
            let rules = sites.iter().filter(move |site| site.purpose == Purpose::Rule(index));
            rules.flat_map(|site| &site.reading.uses).map(|used| &used.path)
        };
        for (&one, &other) in fired.iter().zip(fired.iter().skip(1)) {
            let (first, second) = (&slice.scenarios[one], &slice.scenarios[other]);
            let errors = usize::from(first.error.is_some()) + usize::from(second.error.is_some());
            let share_an_event = first.then.iter().any(|it| second.then.iter().any(|too| too.event == it.event));
            let clash = match errors {
                0 => share_an_event || paths(one).any(|path| paths(other).any(|too| too == path)),
                _ => errors == 1 && slice.kind == Kind::Automated,
            };
            if clash {
                self.overlaps.entry((one, other)).or_insert_with(|| case.only(|fact| self.tested.contains(&fact)));
            }
        }
    }

    fn look_for_missing(&mut self, world: &World<'a>, is_wanted: impl Fn(Purpose<'_>) -> bool) {
        let (slice, ledger) = (self.step.slice(), self.step.ledger);
        for site in self.step.sites().iter().filter(|site| is_wanted(site.purpose)) {
            // An entry of `set` sees those before it.
            let earlier = match site.purpose {
                Purpose::Value(at, of) => slice.scenarios[at].set.iter().take_while(|(name, _)| name != of).collect(),
                _ => Vec::new(),
            };
            let needed = site.reading.uses.iter().filter(|it| it.is_certain).filter_map(|it| ledger.find(&it.path[0]));
            for fact in needed.filter(|fact| world.may_lack(*fact)) {
                if earlier.iter().all(|(name, _)| ledger.find(name) != Some(fact)) {
                    self.missing.entry(fact).or_insert(site);
                }
            }
        }
    }

    fn exit(&self, fired: &[usize], before: &World<'a>, within: &World<'a>) -> Option<Exit<'a>> {
        let scenarios = || fired.iter().map(|index| &self.step.slice().scenarios[*index]);
        let events = scenarios().flat_map(|scenario| &scenario.then).map(|outcome| outcome.event.as_str());
        scenarios().all(|it| it.error.is_none()).then(|| (events.collect(), self.step.publish(fired, before, within)))
    }
}
