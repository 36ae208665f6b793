//! Works out which facts an actor may hand in. A model lists what a form shows and what it asks for together.

use super::slice::SliceReader;
use crate::facts::FactSpec;
use crate::outcome::catalog::Names;
use crate::{Action, Job, Scenario, Slice};

impl SliceReader<'_, '_> {
    /// `carried` are the facts of the slice's given events.
    pub(super) fn inputs(&self, slice: &Slice, carried: &Names) -> Vec<FactSpec> {
        let (written, catalog) = (self.written, &self.context.catalog);
        let commanded = catalog.names_of(written.command_facts());
        let produced = produced_by(&slice.jobs);
        let calculated = always_calculated(&slice.scenarios);

        // A sparse model may name an input in `facts` alone, but a full one lists there all that the slice reads.
        let mut only_read = catalog.names_of(written.queries.iter().flat_map(|query| query.facts.iter()));
        if !slice.starts_a_run() {
            let events = self.context.publishers.keys().chain(self.context.externals.events.keys());
            let foreign = events.map(String::as_str).filter(|event| self.comes_from_elsewhere(event));
            only_read.extend(catalog.carried_by(foreign).iter());
        }
        let loose =
            written.facts.iter().filter(|fact| catalog.name_of(fact).is_some_and(|name| !only_read.contains(name)));
        let published = written.own_outcomes().flat_map(|outcome| outcome.facts.iter());

        let mut inputs =
            catalog.specs(written.interface_facts().chain(written.command_facts()).chain(published).chain(loose));
        inputs.retain(|FactSpec { name, .. }| {
            let is_for_display = carried.contains(name) && !commanded.contains(name);
            let is_unused = calculated.contains(name) && !self.reads.contains(name);
            !is_for_display && !is_unused && !produced.contains(name)
        });
        inputs
    }
}

/// The facts that jobs set, less those that a job needs before then.
fn produced_by(jobs: &[Job]) -> Names {
    let (mut needed, mut produced) = (Names::default(), Names::default());
    for job in jobs {
        if let Action::Mapped(mapped) = &job.action {
            needed.extend(mapped.reads().iter().map(|path| &path.fact));
        }
        produced.extend(job.products().into_iter().filter(|fact| !needed.contains(fact)));
    }
    produced
}

/// The facts that every scenario with an outcome calculates.
fn always_calculated(scenarios: &[Scenario]) -> Names {
    let publishing = scenarios.iter().filter(|scenario| scenario.error.is_none() && !scenario.then.is_empty());
    let calculated = publishing.map(|scenario| {
        let facts = scenario.then.iter().flat_map(|outcome| &outcome.facts);
        facts.filter(|fact| fact.calculated.is_some()).map(|fact| &fact.name).collect::<Names>()
    });
    calculated.reduce(|all, one| all.iter().filter(|fact| one.contains(fact)).collect()).unwrap_or_default()
}
