//! Events that come from outside the process, and the slices that wait for them.

use std::collections::BTreeMap;

use super::published_event;
use super::report::Report;
use crate::facts::FactSpec;
use crate::names;
use crate::outcome::catalog::{Catalog, Names};
use crate::outcome::document::{Link, Model, Outcome, Slice};

#[derive(Default)]
pub struct Externals {
    pub events: BTreeMap<String, Vec<FactSpec>>,
    by_query_id: BTreeMap<String, Vec<String>>,
}

impl Externals {
    pub fn read(
        model: &Model,
        catalog: &Catalog,
        publishers: &BTreeMap<String, Vec<&str>>,
        report: &mut Report,
    ) -> Self {
        let mut declared = BTreeMap::<String, Vec<&Outcome>>::new();
        for outcome in model.externals() {
            let Some(event) = published_event(outcome, report) else { continue };
            if publishers.contains_key(&event) {
                let message = format!("A slice publishes \"{event}\", so the outside may not.");
                report.warn(&outcome.name, message, "Remove it from \"externalOutcomes\", or rename it.");
            } else {
                declared.entry(event).or_default().push(outcome);
            }
        }
        let mut externals = Self::default();
        for (event, outcomes) in declared {
            externals.events.insert(event, catalog.specs(outcomes.iter().flat_map(|outcome| outcome.facts.iter())));
        }
        for link in model.links().filter(|link| link.r#type.eq_ignore_ascii_case("external")) {
            externals.add_link(link, model, report);
        }
        externals
    }

    /// The events that links lead to the queries of `slice`.
    pub fn linked_to(&self, slice: &Slice) -> Vec<String> {
        slice
            .queries
            .iter()
            .filter_map(|query| self.by_query_id.get(&*query.id))
            .flatten()
            .collect::<Names>()
            .into_vec()
    }

    fn add_link(&mut self, link: &Link, model: &Model, report: &mut Report) {
        let (from, to) = (&*link.from_id, &*link.to_id);
        let mut queries = model.slices().iter().flat_map(|slice| slice.queries.iter());
        if !queries.any(|query| query.id.filled() == Some(to)) {
            let message = format!("A link leads to \"{to}\", which is no query's id, so it is not used.");
            return report.warn(&link.to_id, message, "Set \"toId\" to the id of a query, or remove the link.");
        }
        let is_source = |outcome: &&Outcome| outcome.id.filled() == Some(from) || names::same(&outcome.name, from);
        match model.externals().find(is_source) {
            Some(outcome) => self.by_query_id.entry(to.into()).or_default().push(outcome.event()),
            // To skip this link would let its slice open without the event.
            None => report.error(
                link.from_id.or(&link.to_id),
                format!("A link comes from \"{from}\", which is no external outcome."),
                "Set \"fromId\" to the id of an entry in \"externalOutcomes\".",
            ),
        }
    }
}
