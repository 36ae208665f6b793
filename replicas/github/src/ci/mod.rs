//! CI. Nothing ever runs: a dispatch waits until a site admin writes its verdict.

pub mod checks;
pub mod runs;
pub mod statuses;
pub mod workflows;

use stagehost_replica_kit::Result;

use crate::scope::Scope;

/// From best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Passed,
    Pending,
    Failed,
}

/// The latest status of each context, and the latest check run of each name.
pub fn verdicts(here: &Scope, sha: &str) -> Result<Vec<(String, Outcome)>> {
    let statuses = statuses::latest(here, sha)?.into_iter().map(|status| (status.context.clone(), status.outcome()));
    Ok(statuses
        .chain(checks::latest(here, sha)?.into_iter().map(|check| (check.name.clone(), check.outcome())))
        .collect())
}

/// Keeps the first of each name.
fn first_of_each<T>(all: Vec<T>, name_of: fn(&T) -> String) -> Vec<T> {
    let mut seen = std::collections::BTreeSet::new();
    all.into_iter().filter(|item| seen.insert(name_of(item))).collect()
}
