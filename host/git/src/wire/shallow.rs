//! Where the history of a shallow clone ends.

use std::collections::{BTreeSet, HashSet, VecDeque};

use gix_hash::ObjectId;
use gix_object::Kind;

use super::fetch::Fetch;
use crate::commits::seconds;
use crate::history::{EXCLUDED, ONE, Walk};
use crate::{Repository, Result, invalid};

/// `--depth` or `--deepen`, `--shallow-since` and `--shallow-exclude`.
#[derive(Default)]
pub(super) struct Deepening {
    pub depth: Option<u32>,
    pub since: Option<i64>,
    pub not: Vec<String>,
}

#[derive(Default)]
pub(super) struct Boundary {
    /// Commits that are sent without their parents.
    pub shallow: BTreeSet<ObjectId>,
    /// Commits whose parents the client lacks, and now gets.
    pub deepened: BTreeSet<ObjectId>,
}

impl Deepening {
    pub(super) fn is_asked(&self) -> bool {
        self.depth.is_some() || self.since.is_some() || !self.not.is_empty()
    }
}

impl Boundary {
    pub(super) fn news<'a>(&'a self, fetch: &'a Fetch) -> impl Iterator<Item = String> {
        let shallow = self.shallow.difference(&fetch.shallow).map(|id| format!("shallow {id}"));
        shallow.chain(self.deepened.iter().map(|id| format!("unshallow {id}")))
    }
}

impl Repository<'_> {
    pub(super) fn boundary(&self, fetch: &Fetch) -> Result<Boundary> {
        if !fetch.deepening.is_asked() {
            return Ok(Boundary::default());
        }
        let wanted = self.commits_behind(fetch.wants.iter().copied())?;
        let Some(depth) = fetch.deepening.depth else {
            let recent = self.recent(&wanted, &fetch.deepening)?;
            if recent.is_empty() {
                return Err(invalid!("No commit is as recent as the shallow fetch asks."));
            }
            return self.cut(fetch, wanted, |_, parents| parents.iter().any(|parent| !recent.contains(parent)));
        };
        if !fetch.can("deepen-relative") {
            return self.cut(fetch, wanted, |level, _| level >= depth);
        }
        let mut ends = Vec::new();
        self.for_each_commit(&wanted, &[], |id, _| {
            let is_an_end = fetch.shallow.contains(&id);
            ends.extend(is_an_end.then_some(id));
            !is_an_end
        })?;
        self.cut(fetch, ends, |level, _| level > depth)
    }

    /// Goes down level by level from the first, and stops at each commit for which `is_last` holds.
    fn cut(&self, fetch: &Fetch, first: Vec<ObjectId>, is_last: impl Fn(u32, &[ObjectId]) -> bool) -> Result<Boundary> {
        let mut waiting: VecDeque<_> = first.into_iter().map(|id| (id, 1)).collect();
        let (mut seen, mut boundary) = (HashSet::new(), Boundary::default());
        while let Some((id, level)) = waiting.pop_front() {
            if !seen.insert(id) {
                continue;
            }
            let parents: Vec<_> = self.load(id, Kind::Commit)?.commit()?.parents().collect();
            if !parents.is_empty() && is_last(level, &parents) {
                boundary.shallow.insert(id);
            } else {
                boundary.deepened.extend(fetch.shallow.get(&id));
                waiting.extend(parents.into_iter().map(|parent| (parent, level + 1)));
            }
        }
        Ok(boundary)
    }

    fn recent(&self, wanted: &[ObjectId], deepening: &Deepening) -> Result<HashSet<ObjectId>> {
        let resolve = |name: &String| self.resolve(name)?.ok_or_else(|| invalid!("There is no {name:?} to exclude."));
        let excluded: Vec<_> = deepening.not.iter().map(resolve).collect::<Result<_>>()?;
        let mut recent = HashSet::new();
        self.for_each_commit(wanted, &excluded, |id, time| {
            deepening.since.is_none_or(|since| time >= since) && recent.insert(id)
        })?;
        Ok(recent)
    }

    /// `goes_on` gets a commit and its time, and says whether its parents are wanted.
    fn for_each_commit(
        &self,
        from: &[ObjectId],
        excluded: &[ObjectId],
        mut goes_on: impl FnMut(ObjectId, i64) -> bool,
    ) -> Result<()> {
        let mut walk = Walk::new(self);
        walk.mark(from.iter().copied(), ONE)?;
        walk.mark(excluded.iter().copied(), EXCLUDED)?;
        while let Some((id, object, _)) = walk.next()? {
            let commit = object.commit()?;
            if goes_on(id, seconds(&commit)) {
                walk.mark(commit.parents(), ONE)?;
            }
        }
        Ok(())
    }
}
