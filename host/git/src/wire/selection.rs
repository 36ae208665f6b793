//! Which objects a fetch may have, and which it needs.

use std::collections::{BTreeSet, HashSet};

use gix_hash::ObjectId;
use gix_object::Kind;

use super::fetch::Fetch;
use super::shallow::Boundary;
use crate::history::{EXCLUDED, ONE, Walk};
use crate::{Repository, Result, invalid};

/// Objects in the order in which they were chosen.
#[derive(Default)]
struct Chosen {
    order: Vec<ObjectId>,
    all: HashSet<ObjectId>,
}

impl Chosen {
    /// Whether it is new.
    fn add(&mut self, id: ObjectId) -> bool {
        let is_new = self.all.insert(id);
        self.order.extend(is_new.then_some(id));
        is_new
    }
}

impl<'a> Repository<'a> {
    /// A client may ask for what a ref names, and for a commit in a ref's history.
    pub(super) fn check_wants(&self, wants: &BTreeSet<ObjectId>) -> Result<()> {
        let refusal = |id| invalid!("No ref of this repository leads to {id}. Fetch again, by a branch or a tag.");
        let tips: BTreeSet<_> = self.all_targets()?.into_iter().map(|(_, target)| target).collect();
        if wants.is_subset(&tips) {
            return Ok(());
        }
        let mut walk = Walk::new(self);
        for &id in wants.difference(&tips) {
            self.find(id)?.filter(|object| object.kind == Kind::Commit).ok_or_else(|| refusal(id))?;
            walk.mark([id], ONE)?;
        }
        walk.mark(self.commits_behind(tips)?, EXCLUDED)?;
        walk.next()?.map_or(Ok(()), |(id, ..)| Err(refusal(id)))
    }

    /// Whether every line of the wanted history ends in a common commit, so that the client need name no more.
    pub(super) fn is_enough(&self, fetch: &Fetch, common: &[ObjectId]) -> Result<bool> {
        let mut walk = self.walk_for(fetch, common)?;
        while let Some((id, commit, _)) = walk.next()? {
            if commit.rank.generation == 0 || walk.shallow.contains(&id) {
                return Ok(false);
            }
            walk.mark(commit.commit()?.parents(), ONE)?;
        }
        Ok(true)
    }

    /// What the client wants and lacks.
    pub(super) fn select(&self, fetch: &Fetch, common: &[ObjectId], boundary: &Boundary) -> Result<Vec<ObjectId>> {
        let (mut walk, mut chosen, mut trees) = (self.walk_for(fetch, common)?, Chosen::default(), Vec::new());
        for &id in &boundary.deepened {
            walk.mark(self.load(id, Kind::Commit)?.commit()?.parents(), ONE)?;
        }
        while let Some((id, object, _)) = walk.next()? {
            let commit = object.commit()?;
            let is_an_end =
                boundary.shallow.contains(&id) || (walk.shallow.contains(&id) && !boundary.deepened.contains(&id));
            let parents: Vec<_> = commit.parents().filter(|_| !is_an_end).collect();
            walk.mark(parents.iter().copied(), ONE)?;
            chosen.add(id);
            trees.push((commit.tree(), parents));
        }
        // Oldest first, so that all of a parent's tree is accounted for when its child's is compared with it.
        for (tree, parents) in trees.into_iter().rev() {
            let known = parents.into_iter().map(|parent| self.tree_of(parent)).collect::<Result<_>>()?;
            self.choose_tree(tree, known, &mut chosen)?;
        }
        for &want in &fetch.wants {
            match self.choose_tags(want, &mut chosen)? {
                (id, Kind::Tree) => self.choose_tree(id, Vec::new(), &mut chosen)?,
                (id, Kind::Blob) => drop(chosen.add(id)),
                _ => {}
            }
        }
        if fetch.can("include-tag") {
            for (_, tag) in self.targets("refs/tags/", usize::MAX)? {
                if chosen.all.contains(&self.peel(tag)?.0) {
                    self.choose_tags(tag, &mut chosen)?;
                }
            }
        }
        Ok(chosen.order)
    }

    /// The commits that these are, or that they tag.
    pub(super) fn commits_behind(&self, ids: impl IntoIterator<Item = ObjectId>) -> Result<Vec<ObjectId>> {
        ids.into_iter().filter_map(|id| self.commit_behind(id).transpose()).collect()
    }

    fn walk_for(&self, fetch: &Fetch, common: &[ObjectId]) -> Result<Walk<'_, 'a>> {
        let mut walk = Walk::new(self);
        walk.shallow.extend(&fetch.shallow);
        walk.mark(self.commits_behind(fetch.wants.iter().copied())?, ONE)?;
        walk.mark(common.iter().copied(), EXCLUDED)?;
        Ok(walk)
    }

    /// Chooses a chain of annotated tags, and gives what is at its end.
    fn choose_tags(&self, mut id: ObjectId, chosen: &mut Chosen) -> Result<(ObjectId, Kind)> {
        loop {
            let object = self.existing(id)?;
            if object.kind != Kind::Tag {
                return Ok((id, object.kind));
            }
            chosen.add(id);
            id = object.tag()?.target();
        }
    }

    /// Chooses what is in `tree` and not at the same place in one of the `known` trees.
    fn choose_tree(&self, tree: ObjectId, known: Vec<ObjectId>, chosen: &mut Chosen) -> Result<()> {
        let mut waiting = vec![(tree, known)];
        while let Some((tree, known)) = waiting.pop() {
            if known.contains(&tree) || !chosen.add(tree) {
                continue;
            }
            let known: Vec<_> = known.into_iter().map(|id| self.load(id, Kind::Tree)).collect::<Result<_>>()?;
            let known: Vec<_> = known.iter().map(|tree| tree.tree()).collect::<Result<_>>()?;
            for entry in self.load(tree, Kind::Tree)?.tree()?.entries {
                let id = entry.oid.to_owned();
                if entry.mode.is_commit() || chosen.all.contains(&id) {
                    continue;
                }
                let same_place =
                    known.iter().filter_map(|tree| tree.bisect_entry(entry.filename, entry.mode.is_tree()));
                let mut same_place = same_place.filter(|old| !old.mode.is_commit()).map(|old| old.oid.to_owned());
                if entry.mode.is_tree() {
                    waiting.push((id, same_place.collect()));
                } else if !same_place.any(|old| old == id) {
                    chosen.add(id);
                }
            }
        }
        Ok(())
    }
}
