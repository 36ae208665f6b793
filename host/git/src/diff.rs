//! How two trees differ.

use std::ops::ControlFlow;

use gix_diff::tree::recorder::Location;
use gix_diff::tree_with_rewrites::{ChangeRef, Options};
use gix_hash::ObjectId;
use gix_object::bstr::{BStr, BString};
use gix_object::{Kind, TreeRefIter};
use serde::Serialize;

use crate::patch::Lines;
use crate::plumbing::{Plumbing, diff_platform};
use crate::trees::{Entry, Item};
use crate::{Repository, Result, SHA1, Window};

const MAX_PATCH_BYTES: usize = 1 << 20;
const MAX_WINDOW_PATCH_BYTES: usize = 4 << 20;
/// Git takes a file for binary if this much of it has a NUL.
const SNIFFED_BYTES: usize = 8_000;

#[derive(Default, Serialize)]
pub(crate) struct Diff {
    files: Vec<FileDiff>,
    total_files: usize,
    additions: u64,
    deletions: u64,
}

#[derive(Serialize)]
struct FileDiff {
    old: Option<Entry>,
    new: Option<Entry>,
    additions: u32,
    deletions: u32,
    is_binary: bool,
    patch: Option<String>,
}

type Side = Option<(BString, Item)>;

impl Repository<'_> {
    pub(crate) fn diff(&self, old: Option<ObjectId>, new: ObjectId, window: Window) -> Result<Diff> {
        let changes =
            self.changed_files(old.map_or(Ok(SHA1.empty_tree()), |old| self.tree_of(old))?, self.tree_of(new)?)?;
        let (shown, mut room) = (window.skip..window.end()?, MAX_WINDOW_PATCH_BYTES);
        let mut diff = Diff { total_files: changes.len(), ..Diff::default() };
        for (index, (old, new)) in changes.iter().enumerate() {
            let (before, after) = (self.text_of(old)?, self.text_of(new)?);
            let is_binary = [&before, &after].iter().any(|text| text[..text.len().min(SNIFFED_BYTES)].contains(&0));
            let lines = (!is_binary).then(|| Lines::compare(&before, &after));
            let (additions, deletions) = lines.as_ref().map_or((0, 0), Lines::counts);
            diff.additions += u64::from(additions);
            diff.deletions += u64::from(deletions);
            if shown.contains(&index) {
                let patch = lines.and_then(|lines| lines.patch(room.min(MAX_PATCH_BYTES)));
                room -= patch.as_ref().map_or(0, String::len);
                let describe =
                    |side: &Side| side.as_ref().map(|(path, item)| self.describe(path.as_ref(), *item)).transpose();
                diff.files.push(FileDiff {
                    old: describe(old)?,
                    new: describe(new)?,
                    additions,
                    deletions,
                    is_binary,
                    patch,
                });
            }
        }
        Ok(diff)
    }

    /// Sorted by path.
    fn changed_files(&self, old: ObjectId, new: ObjectId) -> Result<Vec<(Side, Side)>> {
        let (old, new, plumbing) = (self.load(old, Kind::Tree)?, self.load(new, Kind::Tree)?, Plumbing::new(self));
        let rewrites = gix_diff::Rewrites { track_empty: true, ..Default::default() };
        let mut changes = Vec::new();
        gix_diff::tree_with_rewrites(
            TreeRefIter::from_bytes(&old.content, SHA1),
            TreeRefIter::from_bytes(&new.content, SHA1),
            &mut diff_platform(),
            &mut Default::default(),
            &plumbing,
            |change| {
                changes.extend(Some(sides(change)).filter(|(old, new)| old.is_some() || new.is_some()));
                Ok(ControlFlow::Continue(()))
            },
            Options { location: Some(Location::Path), rewrites: Some(rewrites) },
        )
        .map_err(|error| plumbing.explain(error))?;
        changes.sort_by_cached_key(|(old, new)| new.as_ref().or(old.as_ref()).map(|(path, _)| path.clone()));
        Ok(changes)
    }

    fn text_of(&self, side: &Side) -> Result<Vec<u8>> {
        Ok(match side {
            None => Vec::new(),
            Some((_, (mode, id))) if mode.is_commit() => format!("Subproject commit {id}\n").into_bytes(),
            Some((_, (_, id))) => std::sync::Arc::unwrap_or_clone(self.load(*id, Kind::Blob)?).content,
        })
    }
}

/// A folder is no side, since its files are changes of their own.
fn sides(change: ChangeRef<'_>) -> (Side, Side) {
    let side = |path: &BStr, item: Item| (!item.0.is_tree()).then(|| (path.to_owned(), item));
    match change {
        ChangeRef::Addition { location, entry_mode, id, .. } => (None, side(location, (entry_mode, id))),
        ChangeRef::Deletion { location, entry_mode, id, .. } => (side(location, (entry_mode, id)), None),
        ChangeRef::Modification { location, previous_entry_mode, previous_id, entry_mode, id } => {
            (side(location, (previous_entry_mode, previous_id)), side(location, (entry_mode, id)))
        }
        ChangeRef::Rewrite { source_location, source_entry_mode, source_id, location, entry_mode, id, .. } => {
            (side(source_location, (source_entry_mode, source_id)), side(location, (entry_mode, id)))
        }
    }
}
