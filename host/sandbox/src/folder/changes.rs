//! Tells a component which files differ from those that it knows. The WIT's `files.changes` has the rules.
//!
//! Marks depend only on paths and contents, so they mean the same in every process, copy and clone.

use std::collections::{BTreeMap, BTreeSet};
use std::io;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use stagehost_store::Store;

use super::survey::{Ground, Survey};
use super::{Access, Folder, Place, unless_missing};

pub(super) const PARTS: usize = 64;
/// Each holds one of the system's watchers.
const MAX_SURVEYS: usize = 8;

/// Least recently used first, each with its folder, its selection and the paths that its asker is denied.
pub(super) type Surveys = Mutex<Vec<((String, Selection, Vec<String>), Survey)>>;

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub(crate) struct Selection {
    endings: Vec<String>,
    except: Vec<String>,
}

#[derive(Deserialize)]
pub(crate) struct Question {
    #[serde(flatten)]
    selection: Selection,
    /// Each part's mark, in 16 hexadecimal digits.
    #[serde(default)]
    known: String,
}

#[derive(Serialize)]
pub(crate) struct Part {
    part: usize,
    files: BTreeMap<String, String>,
}

/// Files that the asker sees in place of the folder's, by path from the project. `None` is one that it has removed.
pub(crate) type Overlay<'a> = BTreeMap<&'a str, Option<&'a [u8]>>;

impl Selection {
    /// `path` is from the surveyed folder.
    pub(super) fn enters(&self, path: &str) -> bool {
        let is_under =
            |folder: &String| path.strip_prefix(folder).is_some_and(|it| it.is_empty() || it.starts_with('/'));
        !path.split('/').any(|name| name.starts_with('.')) && !self.except.iter().any(is_under)
    }

    pub(super) fn covers(&self, path: &str) -> bool {
        self.enters(path) && (self.endings.is_empty() || self.endings.iter().any(|ending| path.ends_with(ending)))
    }
}

/// FNV-1a.
pub(super) fn mark(path: &str, content: &[u8]) -> u64 {
    let step = |hash: u64, byte: &u8| (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3);
    [content, &[0], path.as_bytes()].iter().fold(0xcbf2_9ce4_8422_2325, |hash, bytes| bytes.iter().fold(hash, step))
}

pub(super) fn part_of(path: &str) -> usize {
    (mark(path, &[]) >> 32) as usize % PARTS
}

impl Folder {
    /// `owns_the_folder` if `store` is the one whose calls write the real files.
    pub(crate) fn changes(
        &self,
        (store, owns_the_folder): (&dyn Store, bool),
        (place, denied): (&Place, &[String]),
        Question { selection, known }: &Question,
        overlay: &Overlay<'_>,
    ) -> io::Result<Vec<Part>> {
        if owns_the_folder {
            // What the asker has read from the store may speak of files that are not in place yet.
            self.recover(store)?;
        }
        let prefix = if place.path.is_empty() { String::new() } else { format!("{}/", place.path) };
        let (key, mut surveys) = ((place.path.clone(), selection.clone(), denied.to_vec()), self.surveys.lock());
        let kept = surveys.iter().position(|(other, _)| *other == key);
        let mut survey = kept.map_or_else(Survey::new, |index| surveys.remove(index).1);
        match self.open(place)?.map(|root| unless_missing(root.open_dir(place.inside()))).transpose()?.flatten() {
            Some(folder) => {
                let is_allowed = &|real: &_| self.check_real((None, real), Access::Read, denied).is_ok();
                let ground = Ground { folder, real: self.real(&place.path), prefix: &prefix, selection, is_allowed };
                match self.is_fixed {
                    true => survey.take_once(&ground)?,
                    false => survey.refresh(&ground, known.is_empty())?,
                }
            }
            None => survey = Survey::new(),
        }
        let staged = std::mem::take(&mut survey.staged);
        let changed = differences(&survey, (&prefix, selection), known, overlay);
        surveys.push((key, survey));
        if surveys.len() > MAX_SURVEYS {
            surveys.remove(0);
        }
        drop(surveys);
        if owns_the_folder && !staged.is_empty() {
            self.settle(store, staged.into_iter().map(|path| Place { path, root: place.root.clone() }))?;
        }
        Ok(changed)
    }
}

fn differences(
    survey: &Survey,
    (prefix, selection): (&str, &Selection),
    known: &str,
    overlay: &Overlay<'_>,
) -> Vec<Part> {
    let (mut parts, mut hidden, mut laid_over) = (survey.parts, BTreeSet::new(), Vec::new());
    for (path, content) in overlay {
        let Some(inside) = path.strip_prefix(prefix).filter(|inside| selection.covers(inside)) else { continue };
        let (part, new) = (part_of(path), content.map(|content| mark(path, content)));
        parts[part] ^= survey.files.get(inside).map_or(0, |seen| seen.mark) ^ new.unwrap_or(0);
        hidden.insert(inside);
        laid_over.extend(new.map(|mark| (inside, part, mark)));
    }
    let known = |part: usize| known.get(part * 16..part * 16 + 16).and_then(|hex| u64::from_str_radix(hex, 16).ok());
    let differing = (0..PARTS).filter(|&part| known(part).unwrap_or(0) != parts[part]);
    let mut changed: BTreeMap<_, _> = differing.map(|part| (part, BTreeMap::new())).collect();
    if !changed.is_empty() {
        let of_the_folder = survey.files.iter().map(|(path, seen)| (path.as_str(), seen.part, seen.mark));
        for (path, part, mark) in of_the_folder.filter(|(path, ..)| !hidden.contains(path)).chain(laid_over) {
            if let Some(files) = changed.get_mut(&part) {
                files.insert(format!("{prefix}{path}"), format!("{mark:016x}"));
            }
        }
    }
    changed.into_iter().map(|(part, files)| Part { part, files }).collect()
}
