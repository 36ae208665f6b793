//! Follows facts from the start of a run to each slice, so that its rules are tried only with values that get there.

use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use super::Checker;
use super::cases::{MOST_EVALUATIONS, combinations};
use super::ledger::Ledger;
use super::links::Links;
use super::visit::Visits;
use super::world::{Held, Knowledge, Step, World};
use crate::Kind;

/// How many different states of a run are followed into one slice.
const MOST_WORLDS: usize = 512;

struct Flow<'s, 'a> {
    links: &'s Links<'a>,
    visits: Vec<Visits<'s, 'a>>,
    /// For each slice, what it and the slices after it need to know.
    needs: Vec<Needs<'a>>,
    /// For each slice and each event that it waits for, the runs in which that has come.
    arrived: BTreeMap<(usize, &'a str), Vec<World<'a>>>,
    /// The same, to look up.
    known: HashSet<(usize, &'a str, World<'a>)>,
    queued: Vec<HashSet<World<'a>>>,
    queue: VecDeque<(usize, World<'a>)>,
}

#[derive(Default, Clone)]
struct Needs<'a> {
    values: BTreeSet<usize>,
    /// Of these it only matters whether they are there.
    facts: BTreeSet<usize>,
    events: BTreeSet<&'a str>,
}

pub(super) fn check<'a>(checker: &mut Checker<'a>, ledger: &Ledger<'a>, links: &Links<'a>) {
    let (process, mut budget) = (checker.process, MOST_EVALUATIONS);
    let steps = || (0..process.slices.len()).map(|index| Step { process, ledger, index });
    let own: Vec<Needs<'a>> = steps().map(|step| Needs::of(&step)).collect();
    let with_later = |index: usize| links.after[index].iter().fold(own[index].clone(), |all, it| all.and(&own[*it]));
    let mut flow = Flow {
        links,
        visits: steps().map(Visits::new).collect(),
        needs: (0..own.len()).map(with_later).collect(),
        arrived: BTreeMap::new(),
        known: HashSet::new(),
        queued: vec![HashSet::new(); own.len()],
        queue: VecDeque::new(),
    };
    for step in steps().filter(|step| step.slice().starts_a_run()) {
        flow.open(step.index, World::default());
    }
    links.unasked.iter().for_each(|event| flow.arrive(event, &World::unasked(event, process, ledger)));
    while let Some((index, mut world)) = flow.queue.pop_front() {
        // A slice beside this one may or may not have been completed by now.
        let is_beside = |writer: &Option<usize>| {
            writer
                .is_none_or(|it| it != index && !links.after[it].contains(&index) && !links.after[index].contains(&it))
        };
        for &fact in own[index].facts.iter().filter(|fact| ledger.facts[**fact].writers.iter().any(is_beside)) {
            world.facts.entry(fact).or_insert(Held { by: None, value: Knowledge::Opaque });
        }
        for (events, after) in flow.visits[index].visit(&world, &mut budget) {
            events.into_iter().for_each(|event| flow.arrive(event, &after));
        }
    }
    flow.visits.into_iter().for_each(|visits| visits.report(checker));
}

impl<'a> Flow<'_, 'a> {
    fn arrive(&mut self, event: &'a str, world: &World<'a>) {
        let links = self.links;
        for index in links.consumers(event) {
            let (slice, world) = (self.visits[index].step.slice(), self.needs[index].of_world(world));
            let arrived = self.arrived.entry((index, event)).or_default();
            if slice.kind == Kind::View || !self.known.insert((index, event, world.clone())) {
                continue;
            }
            if arrived.len() == MOST_WORLDS {
                self.visits[index].is_cut_short = true;
                continue;
            }
            arrived.push(world.clone());
            for trigger in &slice.triggers {
                let has_it = |item: &&Vec<String>| item.iter().any(|it| it == event);
                if trigger.events.iter().any(|item| has_it(&item)) {
                    self.join(index, &world, trigger.events.iter().filter(|item| !has_it(item)).collect());
                }
            }
        }
    }

    /// Opens the slice for `world` together with each way in which the `others` of its `given` have been met.
    fn join(&mut self, index: usize, world: &World<'a>, others: Vec<&'a Vec<String>>) {
        let met = |item: &'a Vec<String>| -> Vec<&World<'a>> {
            item.iter().filter_map(|event| self.arrived.get(&(index, event.as_str()))).flatten().collect()
        };
        let others: Vec<_> = others.into_iter().map(met).collect();
        let (picks, is_all) = combinations(others.iter().map(Vec::len).collect(), MOST_WORLDS);
        let join = |pick: Vec<usize>| {
            others.iter().zip(pick).try_fold(world.clone(), |joined, (worlds, at)| joined.join(worlds[at], self.links))
        };
        let is_full = self.queued[index].len() == MOST_WORLDS;
        let joined: Vec<World<'a>> = picks.take_while(|_| !is_full).filter_map(join).collect();
        self.visits[index].is_cut_short |= !is_all || is_full;
        joined.into_iter().for_each(|world| self.open(index, world));
    }

    fn open(&mut self, index: usize, world: World<'a>) {
        if self.queued[index].len() < MOST_WORLDS && self.queued[index].insert(world.clone()) {
            self.queue.push_back((index, world));
        }
    }
}

impl<'a> Needs<'a> {
    fn of(step: &Step<'_, 'a>) -> Self {
        let (ledger, sites) = (step.ledger, step.sites().iter());
        let published = step.slice().scenarios.iter().flat_map(|it| &it.then).flat_map(|outcome| &outcome.facts);
        let carried = published.filter_map(|fact| ledger.find(&fact.name)).filter(|it| ledger.decisive.contains(it));
        Self {
            values: sites.clone().filter(|site| ledger.decides(site)).flat_map(|site| ledger.read_at(site)).collect(),
            facts: sites.flat_map(|site| ledger.read_at(site)).chain(carried).collect(),
            events: step.slice().scenarios.iter().flat_map(|scenario| &scenario.given).map(String::as_str).collect(),
        }
    }

    fn and(mut self, other: &Self) -> Self {
        self.values.extend(&other.values);
        self.facts.extend(&other.facts);
        self.events.extend(&other.events);
        self
    }

    /// Forgetting the rest makes one world of many.
    fn of_world(&self, world: &World<'a>) -> World<'a> {
        let needed = world.facts.iter().filter(|(fact, _)| self.facts.contains(fact));
        let facts = needed.map(|(fact, held)| match self.values.contains(fact) || world.may_lack(*fact) {
            true => (*fact, held.clone()),
            false => (*fact, Held { by: None, value: Knowledge::Opaque }),
        });
        World { facts: facts.collect(), events: world.events.intersection(&self.events).copied().collect() }
    }
}
