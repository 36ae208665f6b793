//! Search queries, as in `for: me #Unresolved sort by: priority`.

mod condition;
mod parse;

use std::cmp::Ordering;

use stagehost_replica_kit::{Error, Result};

use crate::catalog::Field;
use crate::issue::Issue;
use crate::model::User;
use condition::Reader;
pub use parse::spaces;

/// The `error` of a query that cannot be used.
pub const INVALID: &str = "invalid_query";

type Comparison = fn(&Issue, &Issue) -> Ordering;

/// The issues that match, in the query's order, or else the latest changed first.
pub fn search(query: &str, caller: &User) -> Result<Box<dyn Iterator<Item = Result<Issue>>>> {
    if query.trim_start_matches('\u{feff}').trim().is_empty() {
        return Ok(Box::new(Issue::latest_first()));
    }
    let mut reader = Reader { caller, order: Vec::new() };
    let condition = reader.read(parse::query(query)?)?;
    let order = reader.order.iter().map(|(name, is_rising)| {
        let (compare, usually_rises) = comparison(name)?;
        Ok((compare, is_rising.unwrap_or(usually_rises)))
    });
    let order: Vec<(Comparison, bool)> = order.collect::<Result<_>>()?;
    let mut found = Vec::new();
    for issue in Issue::every() {
        let issue = issue?;
        if condition.holds(&issue)? {
            found.push(issue);
        }
    }
    found.sort_by(|one, other| {
        let mut by_key =
            order.iter().map(|(compare, rises)| if *rises { compare(one, other) } else { compare(other, one) });
        by_key.find(|order| order.is_ne()).unwrap_or(other.change.cmp(&one.change))
    });
    Ok(Box::new(found.into_iter().map(Ok)))
}

/// With whether it rises unless the query says otherwise.
fn comparison(attribute: &str) -> Result<(Comparison, bool)> {
    fn by(field: Field, one: &Issue, other: &Issue) -> Ordering {
        let position = |issue: &Issue| field.position(issue.value(field).unwrap_or_default());
        position(one).cmp(&position(other))
    }
    Ok(match attribute {
        "updated" => (|one, other| one.change.cmp(&other.change), false),
        "created" => (|one, other| (one.created, one.number).cmp(&(other.created, other.number)), false),
        "resolved date" => (|one, other| one.resolved.cmp(&other.resolved), false),
        "issue id" => (|one, other| (&one.project, one.number).cmp(&(&other.project, other.number)), false),
        "summary" => (|one, other| one.summary.to_lowercase().cmp(&other.summary.to_lowercase()), true),
        "priority" => (|one, other| by(Field::Priority, one, other), true),
        "state" => (|one, other| by(Field::State, one, other), true),
        "type" => (|one, other| by(Field::Type, one, other), true),
        _ => {
            let known = "updated, created, resolved date, issue id, summary, Priority, State and Type";
            return Err(invalid(format!("Sorting by \"{attribute}\" is not supported. There are {known}.")));
        }
    })
}

fn invalid(message: String) -> Error {
    Error::invalid("query", message).with_code(INVALID)
}
