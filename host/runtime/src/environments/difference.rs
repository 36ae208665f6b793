//! A diff, summed up.

use std::ops::Range;

use serde::Serialize;

use super::{Change, Environments, diff};
use crate::Result;

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Difference {
    pub differ: bool,
    pub summary: Summary,
    /// Only counted: there are many, and the refs say what they amount to.
    pub git_objects: Objects,
    pub changes: Vec<Change>,
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub inserted: usize,
    pub deleted: usize,
    pub updated: usize,
}

#[derive(Debug, Default, Serialize)]
pub struct Objects {
    pub added: usize,
    pub removed: usize,
}

impl Difference {
    /// Counts a change, and keeps it if its place is `wanted`.
    pub(super) fn count(&mut self, change: Change, wanted: &Range<usize>) {
        let Difference { differ, summary, git_objects, changes } = self;
        let (place, is_an_object) = (summary.inserted + summary.deleted + summary.updated, change.kind == "object");
        *differ = true;
        *match (is_an_object, &change.before, &change.after) {
            (true, _, None) => &mut git_objects.removed,
            (true, _, _) => &mut git_objects.added,
            (_, None, _) => &mut summary.inserted,
            (_, _, None) => &mut summary.deleted,
            _ => &mut summary.updated,
        } += 1;
        changes.extend(Some(change).filter(|_| !is_an_object && wanted.contains(&place)));
    }
}

impl Environments {
    /// Counts the changes that lead from one to the other, and keeps those whose place is `wanted`. An image chooses
    /// the names of its files, so only a caller who may read the project's folder has `reads_the_folder`.
    pub fn difference(
        &self,
        (one, other): (&str, &str),
        wanted: Range<usize>,
        reads_the_folder: bool,
    ) -> Result<Difference> {
        let ((_, one), (_, other)) = (self.open(one)?, self.open(other)?);
        let (folder, mut found) = (reads_the_folder.then(|| self.workshop.folder()), Difference::default());
        diff::compare(folder, &*one.read()?, &*other.read()?, &mut |change| {
            found.count(change, &wanted);
            Ok(())
        })?;
        Ok(found)
    }
}
