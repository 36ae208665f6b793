//! How far a run has come with each slice, for anything that draws it.

use serde::Serialize;

use crate::run::Run;
use crate::{Process, Slice};

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Progress<'a> {
    pub slice: &'a str,
    pub description: &'a str,
    /// It has been closed at least once, by a completion or by its deadline.
    pub is_done: bool,
    pub done_by: Vec<&'a String>,
    /// The actors whom `not-by` keeps from it.
    pub barred: Vec<&'a String>,
    /// What it waits for before it opens, or opens again.
    pub lacks: Vec<String>,
}

impl<'a> Progress<'a> {
    pub fn of(process: &'a Process, run: &'a Run) -> Vec<Self> {
        let completers = |slice: &str| run.closed.get(slice).into_iter().flat_map(|closure| &closure.by);
        let of_slice = |slice: &'a Slice| {
            let mut barred = Vec::from_iter(slice.not_by.iter().flat_map(|other| completers(other)));
            barred.sort();
            barred.dedup();
            Self {
                slice: &slice.name,
                description: &slice.description,
                is_done: run.closed.contains_key(&slice.name),
                done_by: completers(&slice.name).collect(),
                barred,
                lacks: slice.lacks(run),
            }
        };
        process.slices.iter().map(of_slice).collect()
    }
}

impl Slice {
    /// The unmet items of the trigger that is nearest to opening it.
    pub(crate) fn lacks(&self, run: &Run) -> Vec<String> {
        let lacking = |events: &[Vec<String>]| {
            let unmet = events.iter().filter(|item| run.fresh(&self.name, item).is_none());
            unmet.map(|item| item.join(" or ")).collect::<Vec<_>>()
        };
        self.triggers.iter().map(|trigger| lacking(&trigger.events)).min_by_key(Vec::len).unwrap_or_default()
    }
}
