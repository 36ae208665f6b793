//! What is known of a run at the moment of one of its events.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::NOW;
use super::ledger::{LIKELY, Ledger};
use super::links::Links;
use super::rules::{Purpose, Site};
use crate::expression::Scope;
use crate::facts::FactSpec;
use crate::outcome::Formula;
use crate::{Dialect, Facts, Kind, OutcomeFact, Process, Slice};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct World<'a> {
    /// By their place in the ledger. One that is not here has not been set.
    pub facts: BTreeMap<usize, Held>,
    pub events: BTreeSet<&'a str>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Held {
    /// The slice that set it.
    pub by: Option<usize>,
    pub value: Knowledge,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Knowledge {
    /// It may or may not be there, and nothing is claimed of a rule that reads it.
    Opaque,
    /// Any value of the fact's domain at this place. One is chosen only when a rule needs it.
    Open {
        domain: usize,
        may_lack: bool,
    },
    Is(Option<Value>),
}

/// One slice of a process, on its way from the facts that it finds to those that it leaves.
pub(super) struct Step<'s, 'a> {
    pub process: &'a Process,
    pub ledger: &'s Ledger<'a>,
    pub index: usize,
}

impl<'a> World<'a> {
    /// The outside and the host may publish at any point of a run.
    pub(super) fn unasked(event: &'a str, process: &Process, ledger: &Ledger<'_>) -> Self {
        let facts = (0..ledger.facts.len()).map(|fact| (fact, Held { by: None, value: Knowledge::Opaque })).collect();
        let mut world = Self { facts, events: BTreeSet::from([event]) };
        world.hand_in(process.externals.get(event).map_or(&[], Vec::as_slice), None, ledger, process.dialect);
        world
    }

    pub(super) fn hand_in(&mut self, specs: &[FactSpec], by: Option<usize>, ledger: &Ledger<'_>, dialect: Dialect) {
        for (place, spec) in specs.iter().filter_map(|spec| Some((ledger.find(&spec.name)?, spec))) {
            let fact = &ledger.facts[place];
            // An outcome model requires nothing, so a fact is left out only if a rule foresees that.
            let is_optional = match dialect {
                Dialect::Skill => !spec.required && spec.default.is_none(),
                _ => fact.shape.is_tested_for_presence,
            };
            let value = Knowledge::Open { domain: fact.domain_of(spec), may_lack: is_optional && self.may_lack(place) };
            self.facts.insert(place, Held { by, value });
        }
    }

    pub(super) fn may_lack(&self, fact: usize) -> bool {
        let value = self.facts.get(&fact).map(|held| &held.value);
        matches!(value, None | Some(Knowledge::Is(None) | Knowledge::Open { may_lack: true, .. }))
    }

    /// The run in which both have happened, unless they take one fact to have had two values.
    pub(super) fn join(&self, other: &Self, links: &Links<'_>) -> Option<Self> {
        let mut both = self.clone();
        both.events.extend(&other.events);
        for (fact, theirs) in &other.facts {
            let ours = both.facts.entry(*fact).or_insert_with(|| theirs.clone());
            let takes_theirs = match ((ours.by, &ours.value), (theirs.by, &theirs.value)) {
                ((None, Knowledge::Opaque), _) => true,
                (_, (None, Knowledge::Opaque)) => false,
                ((Some(one), _), (Some(other), _)) if one != other => links.after[one].contains(&other),
                ((_, Knowledge::Is(one)), (_, Knowledge::Is(other))) if one != other => return None,
                ((_, Knowledge::Is(_)), _) => false,
                (_, (by, value)) => by.is_none() || !matches!(value, Knowledge::Open { .. }),
            };
            if takes_theirs {
                ours.clone_from(theirs);
            }
        }
        Some(both)
    }

    /// The values of `facts`, unless one of them is not known.
    fn values(&self, facts: impl IntoIterator<Item = usize>, ledger: &Ledger<'_>) -> Option<Facts> {
        let mut values = Facts::new();
        for (fact, held) in facts.into_iter().filter_map(|fact| Some((fact, self.facts.get(&fact)?))) {
            let Knowledge::Is(value) = &held.value else { return None };
            values.extend(value.clone().map(|value| (ledger.facts[fact].name.to_owned(), value)));
        }
        Some(values)
    }
}

impl<'s, 'a> Step<'s, 'a> {
    pub(super) fn slice(&self) -> &'a Slice {
        &self.process.slices[self.index]
    }

    pub(super) fn sites(&self) -> &'s [Site<'a>] {
        &self.ledger.sites[self.index]
    }

    pub(super) fn run_job(&self, job: usize, world: &mut World<'a>) {
        for fact in self.slice().jobs[job].products().into_iter().filter_map(|name| self.ledger.find(name)) {
            let is_foreseen = self.ledger.facts[fact].shape.is_tested_for_presence;
            let may_lack = self.process.dialect != Dialect::Skill && is_foreseen;
            world
                .facts
                .insert(fact, Held { by: Some(self.index), value: Knowledge::Open { domain: LIKELY, may_lack } });
        }
    }

    /// The run once these scenarios have fired. `within` also has what was handed in and what the jobs found.
    pub(super) fn publish(&self, scenarios: &[usize], before: &World<'a>, within: &World<'a>) -> World<'a> {
        let mut after = within.clone();
        if self.process.dialect != Dialect::Skill {
            // An outcome model keeps only what its events carry.
            after.facts.retain(|_, held| held.by != Some(self.index));
            before.facts.iter().for_each(|(fact, held)| _ = after.facts.entry(*fact).or_insert_with(|| held.clone()));
        }
        for &index in scenarios {
            let scenario = &self.slice().scenarios[index];
            for (name, template) in &scenario.set {
                let facts = self.inputs(index, name, &after);
                let value = facts.and_then(|facts| template.render(Scope { facts: &facts, args: None, now: NOW }).ok());
                self.set(name, value.map_or(Knowledge::Opaque, |value| Knowledge::Is(Some(value))), &mut after);
            }
            for outcome in &scenario.then {
                after.events.insert(&outcome.event);
                outcome.facts.iter().for_each(|fact| self.carry(index, fact, within, &mut after));
            }
        }
        after
    }

    fn carry(&self, scenario: usize, fact: &OutcomeFact, within: &World<'a>, after: &mut World<'a>) {
        let Some(place) = self.ledger.find(&fact.name) else { return };
        let work_out = |formula: &Formula| {
            let value = self.inputs(scenario, &fact.name, within).and_then(|it| formula.evaluate(&it, NOW).ok());
            value.map_or(Some(Knowledge::Opaque), |value| value.map(|value| Knowledge::Is(Some(value))))
        };
        let current =
            within.facts.get(&place).filter(|it| !matches!(it.value, Knowledge::Is(None | Some(Value::Null))));
        match (fact.calculated.as_ref().and_then(work_out), current) {
            (Some(value), _) => self.set(&fact.name, value, after),
            (None, Some(held)) => {
                let mut held = held.clone();
                if let Knowledge::Open { may_lack, .. } = &mut held.value {
                    *may_lack &= fact.default.is_none();
                }
                after.facts.insert(place, held);
            }
            (None, None) => {
                let blank = Knowledge::Is((self.slice().kind == Kind::Interface).then(|| "".into()));
                self.set(&fact.name, fact.default.as_ref().and_then(work_out).unwrap_or(blank), after);
            }
        }
    }

    /// What a scenario works the fact `name` out from, if a rule will test that fact and all of it is known.
    fn inputs(&self, scenario: usize, name: &str, world: &World<'a>) -> Option<Facts> {
        self.ledger.find(name).filter(|fact| self.ledger.decisive.contains(fact))?;
        let is_its = |site: &&Site<'_>| matches!(site.purpose, Purpose::Value(at, of) if at == scenario && of == name);
        let sites = self.sites().iter().filter(is_its);
        let is_opaque = sites.clone().any(|site| site.reading.is_opaque);
        world.values(sites.flat_map(|site| self.ledger.read_at(site)), self.ledger).filter(|_| !is_opaque)
    }

    fn set(&self, name: &str, value: Knowledge, world: &mut World<'a>) {
        world.facts.extend(self.ledger.find(name).map(|fact| (fact, Held { by: Some(self.index), value })));
    }
}
