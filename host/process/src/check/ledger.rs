//! The facts of a process: who sets each, who reads it, and which of its values are worth trying.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::rules::{Purpose, Site, sites};
use super::values::{Domain, Shape, sample_of};
use crate::expression::identifier;
use crate::facts::{FactKind, FactSpec};
use crate::reading::Test;
use crate::{Dialect, Process};

/// The places of two domains that every fact has. Those of its declarations follow.
pub(super) const LIKELY: usize = 0;
pub(super) const POSSIBLE: usize = 1;

/// A fact is known by its place in `facts`, and a slice by its place in the process.
pub(super) struct Ledger<'a> {
    pub facts: Vec<Fact<'a>>,
    pub sites: Vec<Vec<Site<'a>>>,
    /// The facts that a rule tests, or that such a fact is worked out from.
    pub decisive: BTreeSet<usize>,
    places: HashMap<String, usize>,
    dialect: Dialect,
}

#[derive(Default)]
pub(super) struct Fact<'a> {
    pub name: &'a str,
    /// Its declarations as something that is handed in.
    pub specs: Vec<&'a FactSpec>,
    /// The slices that set it. `None` is the outside.
    pub writers: BTreeSet<Option<usize>>,
    pub is_found_by_a_job: bool,
    pub is_calculated: bool,
    /// The values that are tried stand for all that it can have in a run.
    pub is_covered: bool,
    pub shape: Shape,
    pub domains: Vec<Domain>,
}

impl<'a> Ledger<'a> {
    pub(super) fn of(process: &'a Process) -> Self {
        let (facts, decisive, places) = Default::default();
        let mut ledger = Self { facts, sites: Vec::new(), decisive, places, dialect: process.dialect };
        process.externals.values().flatten().for_each(|spec| ledger.written(&spec.name, None).specs.push(spec));
        for (index, slice) in process.slices.iter().enumerate() {
            slice.facts.iter().for_each(|spec| ledger.written(&spec.name, Some(index)).specs.push(spec));
            for name in slice.jobs.iter().flat_map(|job| job.products()) {
                ledger.written(name, Some(index)).is_found_by_a_job = true;
            }
            for scenario in &slice.scenarios {
                let published = scenario.then.iter().flat_map(|outcome| &outcome.facts);
                let calculated = published.filter(|fact| fact.calculated.is_some() || fact.default.is_some());
                for name in scenario.set.iter().map(|(name, _)| name).chain(calculated.map(|fact| &fact.name)) {
                    ledger.written(name, Some(index)).is_calculated = true;
                }
            }
        }
        let all: Vec<_> = process.slices.iter().map(|it| sites(it, &|name| ledger.find(name).is_some())).collect();
        ledger.learn_shapes(&all.iter().flatten().collect::<Vec<_>>());
        ledger.sites = all;
        for &index in &ledger.decisive {
            let fact = &mut ledger.facts[index];
            let declared = fact.specs.iter().map(|spec| Domain::declared(&fact.shape, spec, process.dialect));
            let unknown = [false, true].map(|is_wide| Domain::unknown(&fact.shape, is_wide));
            fact.domains = unknown.into_iter().chain(declared).collect();
            let is_untyped = |place: usize| matches!(fact.specs[place].kind, FactKind::Any);
            let mut used = (0..fact.specs.len()).map(|it| if is_untyped(it) { LIKELY } else { POSSIBLE + 1 + it });
            let are_answers_covered = !fact.is_found_by_a_job || fact.domains[LIKELY].is_complete;
            fact.is_covered = are_answers_covered && used.all(|domain| fact.domains[domain].is_complete);
        }
        for site in ledger.sites.iter().flatten().filter(|site| !site.reading.uses.is_empty()) {
            if let Purpose::Value(_, name) = site.purpose
                && let Some(fact) = ledger.find(name)
            {
                ledger.facts[fact].is_covered = false;
            }
        }
        ledger
    }

    pub(super) fn find(&self, name: &str) -> Option<usize> {
        self.places.get(&self.key(name)).copied()
    }

    /// The facts that a site reads, of those that something sets.
    pub(super) fn read_at(&self, site: &Site<'_>) -> BTreeSet<usize> {
        site.reading.uses.iter().filter_map(|used| self.find(&used.path[0])).collect()
    }

    /// Whether what a site gives can change the way that a run takes.
    pub(super) fn decides(&self, site: &Site<'_>) -> bool {
        match site.purpose {
            Purpose::Rule(_) => true,
            Purpose::Value(_, name) => self.find(name).is_some_and(|fact| self.decisive.contains(&fact)),
            Purpose::Guard | Purpose::Job(_) => false,
        }
    }

    /// Two names have one key if the engine takes them for one fact.
    fn key(&self, name: &str) -> String {
        match self.dialect {
            Dialect::Skill => identifier(name).collect(),
            _ => name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect(),
        }
    }

    fn written(&mut self, name: &'a str, by: Option<usize>) -> &mut Fact<'a> {
        let key = self.key(name);
        let place = *self.places.entry(key).or_insert(self.facts.len());
        if place == self.facts.len() {
            self.facts.push(Fact { name, ..Fact::default() });
        }
        self.facts[place].writers.insert(by);
        &mut self.facts[place]
    }

    fn learn_shapes(&mut self, sites: &[&Site<'_>]) {
        loop {
            let read: BTreeSet<_> =
                sites.iter().filter(|it| self.decides(it)).flat_map(|it| self.read_at(it)).collect();
            if read == self.decisive {
                break;
            }
            self.decisive = read;
        }
        let deciding: Vec<_> = sites.iter().filter(|site| self.decides(site)).collect();
        for used in deciding.iter().flat_map(|site| &site.reading.uses) {
            self.shape(&used.path).into_iter().for_each(|shape| shape.learn(&used.test));
        }
        // What matters to one fact is worth trying in those that it is compared with, or is worked out from.
        for site in deciding {
            for used in &site.reading.uses {
                let constants = match (&used.test, site.purpose) {
                    (Test::Against(other, _), _) => self.constants(other),
                    (Test::None, Purpose::Value(_, name)) => self.constants(&[name.to_owned()]),
                    _ => continue,
                };
                if let Some(shape) = self.shape(&used.path) {
                    constants.into_iter().for_each(|constant| shape.learn(&Test::Near(constant)));
                }
            }
        }
    }

    fn constants(&mut self, path: &[String]) -> Vec<Value> {
        let spec = path.first().and_then(|name| self.facts[self.find(name)?].specs.first().copied());
        let sample = spec.filter(|_| path.len() == 1).and_then(|spec| sample_of(&spec.schema()));
        self.shape(path).into_iter().flat_map(|shape| shape.constants.clone()).chain(sample).collect()
    }

    fn shape(&mut self, path: &[String]) -> Option<&mut Shape> {
        let (name, keys) = path.split_first()?;
        let (place, is_exact) = (self.find(name)?, self.dialect == Dialect::Skill);
        Some(keys.iter().fold(&mut self.facts[place].shape, |shape, key| shape.field(key, is_exact)))
    }
}

impl<'a> Fact<'a> {
    /// The one type that it has wherever it comes from, if it has one.
    pub(super) fn sole_spec(&self) -> Option<&'a FactSpec> {
        let first = *self.specs.first().filter(|_| !self.is_found_by_a_job && !self.is_calculated)?;
        let bare = |spec: &FactSpec| FactSpec { description: String::new(), default: None, ..spec.clone() }.schema();
        self.specs.iter().all(|spec| bare(spec) == bare(first)).then_some(first)
    }

    pub(super) fn domain_of(&self, spec: &FactSpec) -> usize {
        self.specs.iter().position(|own| std::ptr::eq(*own, spec)).map_or(LIKELY, |place| POSSIBLE + 1 + place)
    }
}
