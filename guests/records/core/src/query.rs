//! Lists of records, newest first.

use std::collections::BinaryHeap;

use serde_json::Value;

use crate::index::{Posting, terms};
use crate::{Args, Record, Records, Result};

type Filter<'a> = Box<dyn Fn(&Record) -> bool + 'a>;

/// Which records to list.
#[must_use]
pub struct Query<'a> {
    kind: &'a str,
    is_of_events: bool,
    fields: Vec<(&'a str, &'a str)>,
    filters: Vec<Filter<'a>>,
}

impl<'a> Query<'a> {
    /// An empty kind is any kind.
    pub fn of(kind: &'a str) -> Self {
        Self { kind, is_of_events: false, fields: Vec::new(), filters: Vec::new() }
    }

    /// Log entries, by when they happened.
    pub fn of_events() -> Self {
        Self { is_of_events: true, ..Self::of("") }
    }

    /// Those whose field has this value, or is a list that has it. No value, or an empty one, narrows nothing.
    pub fn with(mut self, field: &'a str, value: impl Into<Option<&'a str>>) -> Self {
        self.fields.extend(value.into().filter(|value| !value.is_empty()).map(|value| (field, value)));
        self
    }

    /// Narrows by each of these fields that the call has an argument for.
    pub fn with_given(self, args: &'a Args, fields: &[&'a str]) -> Self {
        fields.iter().fold(self, |query, field| query.with(field, args.optional(field)))
    }

    pub fn filter(mut self, keeps: impl Fn(&Record) -> bool + 'a) -> Self {
        self.filters.push(Box::new(keeps));
        self
    }
}

impl Records {
    /// All that match, without their bodies.
    pub fn select(&self, query: Query<'_>) -> Result<Vec<Record>> {
        self.matching(query)?.collect()
    }

    /// The page that the call asks for.
    pub fn list(&self, query: Query<'_>, args: &Args, show: impl Fn(&Record) -> Value) -> Result<Value> {
        args.page(self.matching(query)?, |record| Ok(show(&record)))
    }

    /// How many records there are of a kind, or of all kinds if that is empty.
    pub fn count(&self, kind: &str) -> Result<usize> {
        Ok(self.of_kind(kind)?.len())
    }

    /// As `select`, but a record is read only when the iterator comes to it.
    pub fn matching(&self, query: Query<'_>) -> Result<impl Iterator<Item = Result<Record>>> {
        let postings = &self.index.postings;
        let mut rows = if query.is_of_events { postings.of(terms::EVENT)? } else { self.of_kind(query.kind)? };
        for term in query.fields.iter().filter_map(|(field, value)| terms::facet(field, value)) {
            keep_those_in(&mut rows, &postings.of(&term)?);
        }
        let mut newest: BinaryHeap<_> = rows.into_iter().map(|posting| (posting.weight, posting.row)).collect();
        let is_wanted = move |record: &Record| {
            query.fields.iter().all(|(field, value)| record.texts(field).iter().any(|it| is_the_same(field, it, value)))
                && query.filters.iter().all(|keeps| keeps(record))
        };
        let records = std::iter::from_fn(move || newest.pop().map(|(_, row)| self.index.record(row)));
        Ok(records.filter(move |record| record.as_ref().map_or(true, &is_wanted)))
    }

    pub(crate) fn of_kind(&self, kind: &str) -> Result<Vec<Posting>> {
        if !kind.is_empty() {
            return self.index.postings.of(&[terms::KIND, kind].concat());
        }
        let mut all = Vec::new();
        self.index.postings.under(terms::KIND, &mut |_, posting| all.push(posting))?;
        Ok(all)
    }
}

/// The words of a vocabulary may be typed in any letter case.
fn is_the_same(field: &str, one: &str, other: &str) -> bool {
    one == other || (["state", "type", "priority"].contains(&field) && one.eq_ignore_ascii_case(other))
}

/// `others` are in the order of their rows.
pub(crate) fn keep_those_in(rows: &mut Vec<Posting>, others: &[Posting]) {
    rows.retain(|posting| others.binary_search_by_key(&posting.row, |other| other.row).is_ok());
}
