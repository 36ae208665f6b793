//! Jira's query language: text is parsed to a [`syntax::Query`], whose names are then resolved to a [`Filter`].

mod compile;
mod dates;
mod filter;
mod names;
mod parse;
mod sorting;
mod syntax;
mod words;

#[cfg(test)]
mod tests;

use stagehost_replica_kit::Result;

pub use filter::{Field, Filter, Membership};
pub use sorting::Sorting;

use crate::site::Site;

pub struct Query {
    /// An issue has to pass all of them.
    pub filters: Vec<Filter>,
    /// `None` if there is no `ORDER BY`.
    pub sorting: Option<Sorting>,
}

impl Query {
    pub fn read(site: &Site, text: &str) -> Result<Self> {
        let syntax::Query { condition, order } = parse::query(text)?;
        let filter = condition.map(|condition| compile::condition(site, &condition, false)).transpose()?;
        Ok(Self { filters: filter.map(Filter::into_parts).unwrap_or_default(), sorting: Sorting::of(&order)? })
    }
}

/// Whether the query has no condition, and at most an order.
pub fn is_unbounded(text: &str) -> bool {
    parse::query(text).is_ok_and(|query| query.condition.is_none())
}
