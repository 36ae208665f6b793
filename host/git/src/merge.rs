//! Three-way merges, and rebases as a row of them.

use std::collections::{BTreeSet, HashMap};

use gix_hash::ObjectId;
use gix_merge::blob::builtin_driver::text::Labels;
use gix_merge::tree::{Options, Outcome, TreatAsUnresolved};
use gix_object::{Kind, Write};
use gix_validate::path::component;
use serde::Serialize;

use crate::commits::Signature;
use crate::history::{EXCLUDED, ONE, Walk};
use crate::objects::identify;
use crate::plumbing::{Hollow, Plumbing, diff_platform, merge_platform};
use crate::{Object, Repository, Result, SHA1};

#[derive(Serialize)]
pub(crate) struct Merged {
    id: String,
    conflicts: BTreeSet<String>,
}

impl Repository<'_> {
    pub(crate) fn merge(&self, ours: ObjectId, theirs: ObjectId) -> Result<Merged> {
        let (tree, conflicts) = self.merge_commits(ours, theirs)?;
        Ok(Merged { id: self.keep(tree)?.to_string(), conflicts })
    }

    /// The tree, which is only staged, and the paths with conflicts.
    pub(crate) fn merge_commits(&self, ours: ObjectId, theirs: ObjectId) -> Result<(ObjectId, BTreeSet<String>)> {
        let mut bases = self.merge_bases(ours, theirs)?;
        let base = match (bases.pop(), bases.pop()) {
            (None, _) => SHA1.empty_tree(),
            (Some(only), None) => self.tree_of(only)?,
            (Some(first), Some(second)) => self.virtual_base(first, second, bases)?,
        };
        self.merge_trees(base, self.tree_of(ours)?, self.tree_of(theirs)?)
    }

    pub(crate) fn rebase(&self, head: ObjectId, onto: ObjectId, committer: &Signature) -> Result<Merged> {
        let (committer, mut tip, mut conflicts) = (committer.encode()?, onto, BTreeSet::new());
        for id in self.oldest_first(head, onto)? {
            let original = self.load(id, Kind::Commit)?;
            let commit = original.commit()?;
            let base = match commit.parents().collect::<Vec<_>>()[..] {
                [] => SHA1.empty_tree(),
                [parent] => self.tree_of(parent)?,
                _ => continue,
            };
            let (before, tree) = (self.tree_of(tip)?, commit.tree());
            let merged;
            (merged, conflicts) = self.merge_trees(base, before, tree)?;
            if !conflicts.is_empty() {
                break;
            }
            if merged != before {
                // The author and message keep their bytes. A signature of the old commit would no longer hold.
                let encoding = commit.encoding.map_or(String::new(), |encoding| format!("encoding {encoding}\n"));
                let start = format!("tree {merged}\nparent {tip}\nauthor ");
                let middle = format!("\ncommitter {committer}\n{encoding}\n");
                let content = [start.as_bytes(), commit.author, middle.as_bytes(), commit.message].concat();
                tip = identify(Kind::Commit, &content)?;
                self.admit(tip, Object::new(Kind::Commit, content))?;
            }
        }
        Ok(Merged { id: self.keep(tip)?.to_string(), conflicts })
    }

    /// The commits of `head` that `onto` lacks, as `git rebase` orders them: one line of history after another.
    fn oldest_first(&self, head: ObjectId, onto: ObjectId) -> Result<Vec<ObjectId>> {
        let (mut walk, mut parents, mut children) = (Walk::new(self), HashMap::new(), HashMap::<_, usize>::new());
        walk.mark([head], ONE)?;
        walk.mark([onto], EXCLUDED)?;
        while let Some((id, commit, _)) = walk.next()? {
            let own: Vec<_> = commit.commit()?.parents().collect();
            own.iter().for_each(|&parent| *children.entry(parent).or_default() += 1);
            walk.mark(own.iter().copied(), ONE)?;
            parents.insert(id, own);
        }
        let (mut ready, mut order) = (vec![head], Vec::new());
        while let Some(id) = ready.pop() {
            let Some(own) = parents.remove(&id) else { continue };
            order.push(id);
            ready.extend(
                own.into_iter().filter(|&parent| *children.entry(parent).and_modify(|it| *it -= 1).or_default() == 0),
            );
        }
        order.reverse();
        Ok(order)
    }

    /// Several merge bases are merged into one first.
    fn virtual_base(&self, first: ObjectId, second: ObjectId, others: Vec<ObjectId>) -> Result<ObjectId> {
        let plumbing = Plumbing::new(self);
        let base = gix_merge::commit::virtual_merge_base(
            first,
            second,
            others,
            &mut gix_revision::Graph::new(&plumbing, None),
            &mut diff_platform(),
            &mut merge_platform(),
            &plumbing,
            &mut |id| id.to_string(),
            Default::default(),
            options(),
        );
        Ok(base.map_err(|error| plumbing.explain(error))?.tree_id)
    }

    fn merge_trees(&self, base: ObjectId, ours: ObjectId, theirs: ObjectId) -> Result<(ObjectId, BTreeSet<String>)> {
        let plumbing = Plumbing::new(self);
        let outcome = gix_merge::tree(
            &base,
            &ours,
            &theirs,
            Labels { ancestor: Some("base".into()), current: Some("ours".into()), other: Some("theirs".into()) },
            &plumbing,
            |content| plumbing.write_buf(Kind::Blob, content),
            &mut Default::default(),
            &mut diff_platform(),
            &mut merge_platform(),
            Default::default(),
            options(),
        );
        let mut outcome = outcome.map_err(|error| plumbing.explain(error))?;
        let conflicts = conflicts_of(&outcome).map_err(|error| plumbing.explain(error))?;
        Ok((outcome.tree.write(|tree| self.stage_tree(tree))?, conflicts))
    }
}

/// Those of `git merge`.
fn options() -> Options {
    let mut options = Options { rewrites: Some(Default::default()), ..Default::default() };
    options.blob_merge.text.diff_algorithm = gix_diff::blob::Algorithm::Histogram;
    options
}

/// The paths that Git would leave unmerged in its index.
fn conflicts_of(outcome: &Outcome<'_>) -> gix_error::Result<BTreeSet<String>> {
    let like_git = TreatAsUnresolved::git();
    if !outcome.has_unresolved_conflicts(like_git) {
        return Ok(BTreeSet::new());
    }
    let any_name = component::Options { protect_windows: false, protect_hfs: false, protect_ntfs: false };
    // The files that the merge left alone are of no interest, so their trees are not read.
    let index = outcome.index.to_index(like_git, None, &Hollow, any_name)?;
    let unmerged = index.entries().iter().filter(|entry| entry.stage_raw() != 0);
    let mut paths: BTreeSet<_> = unmerged.map(|entry| entry.path(&index).to_string()).collect();
    // A folder that was split in two is a conflict that leaves nothing unmerged.
    if paths.is_empty() {
        let unresolved = outcome.conflicts.iter().filter(|conflict| conflict.is_unresolved(like_git));
        paths.extend(unresolved.map(|conflict| conflict.ours.location().to_string()));
    }
    Ok(paths)
}
