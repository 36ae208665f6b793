//! Walking commits by rank, so that a walk is exact and stops early even when commit times tie or run backwards.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use gix_hash::ObjectId;
use gix_object::{CommitRef, Kind};
use serde::Deserialize;

use crate::commits::{Commit, Signature, seconds};
use crate::objects::Rank;
use crate::{Object, Repository, Result, Window};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    from: Vec<String>,
    exclude: Vec<String>,
    path: Option<String>,
    authors: Vec<String>,
    since: Option<i64>,
    until: Option<i64>,
    first_parent: bool,
}

/// Marks, which a commit hands on to its parents.
pub(crate) const ONE: u8 = 1;
const OTHER: u8 = 2;
pub(crate) const EXCLUDED: u8 = 4;

/// Gives each commit after all of its children, and so with all of its marks.
pub(crate) struct Walk<'a, 'b> {
    repository: &'a Repository<'b>,
    waiting: BTreeMap<(Rank, ObjectId), (Arc<Object>, u8)>,
    /// How many of those are not excluded.
    wanted: usize,
    /// Commits that do not hand on their exclusion, as a shallow clone lacks their parents.
    pub shallow: HashSet<ObjectId>,
}

impl<'a, 'b> Walk<'a, 'b> {
    pub(crate) fn new(repository: &'a Repository<'b>) -> Self {
        Self { repository, waiting: BTreeMap::new(), wanted: 0, shallow: HashSet::new() }
    }

    pub(crate) fn mark(&mut self, ids: impl IntoIterator<Item = ObjectId>, marks: u8) -> Result<()> {
        for id in ids {
            let commit = self.repository.load(id, Kind::Commit)?;
            let (_, known) = self.waiting.entry((commit.rank, id)).or_insert_with(|| {
                self.wanted += 1;
                (commit, 0)
            });
            self.wanted -= usize::from(marks & !*known & EXCLUDED != 0);
            *known |= marks;
        }
        Ok(())
    }

    /// The next commit that is not excluded. The caller marks the parents that it wants.
    pub(crate) fn next(&mut self) -> Result<Option<(ObjectId, Arc<Object>, u8)>> {
        while self.wanted > 0
            && let Some(((_, id), (commit, marks))) = self.waiting.pop_last()
        {
            if marks & EXCLUDED == 0 {
                self.wanted -= 1;
                return Ok(Some((id, commit, marks)));
            }
            if !self.shallow.contains(&id) {
                self.mark(commit.commit()?.parents(), marks)?;
            }
        }
        Ok(None)
    }
}

impl Repository<'_> {
    pub(crate) fn log(&self, history: &History, window: Window) -> Result<Vec<Commit>> {
        let mut commits = Vec::new();
        self.visit(history, window.end()?, |index, id, commit| {
            commits.extend((index >= window.skip).then(|| Commit::of(id, commit)).transpose()?);
            Ok(())
        })?;
        Ok(commits)
    }

    pub(crate) fn count(&self, history: &History) -> Result<usize> {
        self.visit(history, usize::MAX, |_, _, _| Ok(()))
    }

    /// The common ancestors that are not ancestors of another such, newest first.
    pub(crate) fn merge_bases(&self, one: ObjectId, other: ObjectId) -> Result<Vec<ObjectId>> {
        let (mut walk, mut bases) = (Walk::new(self), Vec::new());
        walk.mark([one], ONE)?;
        walk.mark([other], OTHER)?;
        while let Some((id, commit, mut marks)) = walk.next()? {
            if marks == ONE | OTHER {
                bases.push(id);
                marks = EXCLUDED;
            }
            walk.mark(commit.commit()?.parents(), marks)?;
        }
        Ok(bases)
    }

    /// Returns how many commits it has shown to `visitor`.
    fn visit(
        &self,
        history: &History,
        limit: usize,
        mut visitor: impl FnMut(usize, ObjectId, &Object) -> Result<()>,
    ) -> Result<usize> {
        let mut walk = Walk::new(self);
        for (ids, marks) in [(&history.from, ONE), (&history.exclude, EXCLUDED)] {
            ids.iter().try_for_each(|id| walk.mark([self.commit_named(id)?], marks))?;
        }
        let path = history.path.as_deref().map(|path| path.trim_matches('/')).filter(|path| !path.is_empty());
        let mut shown = 0;
        while shown < limit
            && let Some((id, object, _)) = walk.next()?
            && history.since.is_none_or(|since| object.rank.seconds >= since)
        {
            let commit = object.commit()?;
            let mut parents: Vec<_> =
                commit.parents().take(if history.first_parent { 1 } else { usize::MAX }).collect();
            let is_a_change = path.map_or(Ok(true), |path| self.changes(commit.tree(), path, &mut parents))?;
            if is_a_change && history.admits(&commit) {
                visitor(shown, id, &object)?;
                shown += 1;
            }
            walk.mark(parents, ONE)?;
        }
        Ok(shown)
    }

    /// Whether `path` differs from each parent's. If not, only that parent is followed, as in `git log -- PATH`.
    fn changes(&self, tree: ObjectId, path: &str, parents: &mut Vec<ObjectId>) -> Result<bool> {
        let now = self.look_up(tree, path)?;
        for parent in parents.clone() {
            if self.look_up(self.tree_of(parent)?, path)? == now {
                *parents = vec![parent];
                return Ok(false);
            }
        }
        Ok(now.is_some() || !parents.is_empty())
    }
}

impl History {
    fn admits(&self, commit: &CommitRef<'_>) -> bool {
        let is_by_an_author = || {
            let Signature { name, email, .. } = Signature::decode(commit.author);
            let known_as = [name.to_lowercase(), email.to_lowercase()];
            self.authors.iter().any(|author| known_as.contains(&author.to_lowercase()))
        };
        (self.since.unwrap_or(i64::MIN)..=self.until.unwrap_or(i64::MAX)).contains(&seconds(commit))
            && (self.authors.is_empty() || is_by_an_author())
    }
}
