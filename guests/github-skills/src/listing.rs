//! Which skill files the repositories hold. That takes one request for each branch, unless its tree is huge.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;

use serde::Serialize;
use stagehost_sdk::{Error, Result};

use crate::MAX_FILE_BYTES;
use crate::api::{Entry, Repository, Tree};
use crate::source::{NONE_CONFIGURED, Source};

const MAX_FILES: usize = 2_000;
const MAX_TOTAL_BYTES: u64 = 64 << 20;
const LINK_MODE: &str = "120000";

#[derive(Default, Serialize)]
pub struct Listing {
    files: Vec<File>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<&'static str>,
}

#[derive(Serialize)]
struct File {
    process: String,
    /// From the folder of processes.
    path: String,
    sha: String,
    size: u64,
    repository: String,
}

pub fn list(sources: &[Source]) -> Result<Listing> {
    let mut listing = Listing { message: sources.is_empty().then_some(NONE_CONFIGURED), ..Listing::default() };
    let mut trees = BTreeMap::new();
    for source in sources {
        let mut repository = Repository::new(&source.repository)?;
        let branch = source.branch.as_deref().unwrap_or("HEAD");
        let tree = match trees.entry((&source.repository, branch)) {
            Slot::Occupied(known) => known.into_mut(),
            Slot::Vacant(slot) => slot.insert(repository.tree(branch, true)?),
        };
        let entries = match tree.truncated {
            false => entries_in(tree, source)?,
            true => walk_down(&mut repository, branch, source)?,
        };
        if repository.has_moved {
            listing.warn(format!("{} has moved or been renamed. Put its new name in the settings.", source.repository));
        }
        listing.add(source, entries)?;
    }
    Ok(listing)
}

/// What is under the source's folder, with paths from there.
fn entries_in(tree: &Tree, source: &Source) -> Result<Vec<Entry>> {
    let prefix: String = source.folder.iter().map(|name| format!("{name}/")).collect();
    let inside = |entry: &Entry| Some(Entry { path: entry.path.strip_prefix(&prefix)?.to_owned(), ..entry.clone() });
    let entries: Vec<Entry> = tree.entries.iter().filter_map(inside).collect();
    // Git keeps no empty folder. An empty list for a mistyped path would have every synced skill removed.
    if entries.is_empty() { Err(no_folder(source)) } else { Ok(entries) }
}

/// The same for a repository that is too large to list at once. After the first, each tree is asked for by its sha,
/// so a push in the meantime cannot mix two commits.
fn walk_down(repository: &mut Repository, branch: &str, source: &Source) -> Result<Vec<Entry>> {
    let too_large = || too_much(source, "more files than GitHub lists at once");
    if source.folder.is_empty() {
        return Err(too_large());
    }
    let mut next = branch.to_owned();
    for name in &source.folder {
        let Tree { entries, truncated } = repository.tree(&next, false)?;
        let folder = entries.into_iter().find(|entry| entry.kind == "tree" && entry.path == *name);
        next = folder.ok_or_else(|| if truncated { too_large() } else { no_folder(source) })?.sha;
    }
    let tree = repository.tree(&next, true)?;
    if tree.truncated { Err(too_large()) } else { Ok(tree.entries) }
}

impl Listing {
    fn add(&mut self, source: &Source, entries: Vec<Entry>) -> Result<()> {
        let (repository, earlier) = (&source.repository, self.files.len());
        let is_hidden = |path: &str| path.split('/').any(|name| name.starts_with('.'));
        for Entry { path, mode, kind, sha, size } in entries {
            if kind == "tree" || is_hidden(&path) {
                continue;
            }
            if kind != "blob" || mode == LINK_MODE {
                self.warn(format!("{path:?} in {repository} is a link or a submodule, and is left out."));
                continue;
            }
            let Some(process) = process_of(&path).map(str::to_owned) else { continue };
            if let Some(taken) = self.files[..earlier].iter().find(|file| file.process.eq_ignore_ascii_case(&process)) {
                let first = &taken.repository;
                self.warn(format!("{process:?} in {repository} is left out: an earlier source, {first}, has it too."));
                continue;
            }
            if size > MAX_FILE_BYTES as u64 {
                return Err(too_much(source, &format!("{path:?}, which is over {} MiB", MAX_FILE_BYTES >> 20)));
            }
            self.files.push(File { process, path, sha, size, repository: repository.clone() });
            if self.files.len() > MAX_FILES {
                return Err(too_much(source, &format!("skill files past the limit of {MAX_FILES}")));
            }
        }
        if self.files.iter().map(|file| file.size).sum::<u64>() > MAX_TOTAL_BYTES {
            return Err(too_much(source, &format!("skill files past the limit of {} MiB", MAX_TOTAL_BYTES >> 20)));
        }
        Ok(())
    }

    fn warn(&mut self, warning: String) {
        const MAX_WARNINGS: usize = 50;
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// The process that a file belongs to, if the host would read that file.
fn process_of(path: &str) -> Option<&str> {
    let (process, file) = path.split_once('/')?;
    let (_, extension) = file.rsplit_once('.')?;
    ["md", "json"].iter().any(|known| known.eq_ignore_ascii_case(extension)).then_some(process)
}

fn no_folder(source: &Source) -> Error {
    let (repository, folder) = (&source.repository, source.folder.join("/"));
    Error::new(format!("{repository} has no folder {folder:?}. Check `path` and `branch` in the settings."))
}

fn too_much(source: &Source, what: &str) -> Error {
    Error::new(format!("{} has {what}. Set `path` to a folder that holds only skills.", source.repository))
}
