//! Which slices can follow which. A slice is known by its place in the process.

use std::collections::{BTreeMap, BTreeSet};

use crate::Process;
use crate::engine::{HOST_EVENTS, RUN_CANCELLED, Reach};

pub(super) struct Links<'a> {
    consumers: BTreeMap<&'a str, BTreeSet<usize>>,
    /// For each slice, all that can come after it. That has the slice itself if it is in a loop.
    pub after: Vec<BTreeSet<usize>>,
    /// The events that open slices and come from the outside or the host.
    pub unasked: BTreeSet<&'a str>,
    pub reach: Reach<'a>,
}

impl<'a> Links<'a> {
    pub(super) fn of(process: &'a Process) -> Self {
        let mut consumers = BTreeMap::<_, BTreeSet<_>>::new();
        for (index, slice) in process.slices.iter().enumerate() {
            slice.listens_to().for_each(|event| _ = consumers.entry(event).or_default().insert(index));
        }
        let next: Vec<BTreeSet<usize>> = (process.slices.iter())
            .map(|slice| slice.publishes().filter_map(|event| consumers.get(event)).flatten().copied().collect())
            .collect();
        let all_after = |first: &BTreeSet<usize>| {
            let (mut found, mut todo) = (first.clone(), Vec::from_iter(first.iter().copied()));
            while let Some(index) = todo.pop() {
                todo.extend(next[index].iter().filter(|later| found.insert(**later)));
            }
            found
        };
        let of_the_host = HOST_EVENTS.into_iter().filter(|event| *event != RUN_CANCELLED);
        let unasked: BTreeSet<&str> = process.externals.keys().map(String::as_str).chain(of_the_host).collect();
        let reach = Reach::with(process, process.slices.iter().filter(|it| it.starts_a_run()), unasked.clone());
        Self { after: next.iter().map(all_after).collect(), consumers, unasked, reach }
    }

    pub(super) fn consumers(&self, event: &str) -> impl Iterator<Item = usize> + use<'_> {
        self.consumers.get(event).into_iter().flatten().copied()
    }
}
