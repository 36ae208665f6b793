//! The skills folder, as a sync reads and writes it: never through a link, and all of the changes or none.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use stagehost_runtime::disk;

/// The most that the host reads of a skill file.
const MAX_FILE_BYTES: u64 = 4 << 20;
const MAX_PATH_BYTES: usize = 1_000;
const MAX_NAME_BYTES: usize = 255;
/// Hidden, so that it is never deployed. One name will do, since one process syncs at a time.
const HALF_WRITTEN: &str = ".syncing";

pub struct Folder(PathBuf);

pub enum Found {
    Nothing,
    File(Vec<u8>),
    /// What is in the way, which is never replaced.
    Obstacle(String),
}

/// `None` stands for no file.
pub struct Change<'a> {
    pub path: &'a str,
    pub old: Option<&'a [u8]>,
    pub new: Option<Vec<u8>>,
}

/// Whether `path` leads down from a folder, by names that are not hidden and mean nothing special.
pub fn is_plain(path: &str) -> bool {
    let reserved = if cfg!(windows) { "\\:<>\"|?*" } else { "\\" };
    let is_a_name = |name: &str| (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.starts_with('.');
    path.len() <= MAX_PATH_BYTES
        && path.split('/').all(is_a_name)
        && !path.contains(|letter: char| letter.is_control() || reserved.contains(letter))
}

impl Folder {
    pub fn new(path: PathBuf) -> Self {
        Self(path)
    }

    pub fn look(&self, path: &str) -> Result<Found> {
        let unreadable = || format!("{} cannot be read", self.0.join(path).display());
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        for part in folders.chain([path]) {
            let found = match fs::symlink_metadata(self.0.join(part)) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Found::Nothing),
                found => found.with_context(unreadable)?,
            };
            let obstacle = match part == path {
                _ if found.is_symlink() => "a link",
                false if !found.is_dir() => "not a folder",
                true if !found.is_file() => "not a file",
                true if found.len() > MAX_FILE_BYTES => "too large for a skill file",
                _ => continue,
            };
            return Ok(Found::Obstacle(format!("the local {part} is {obstacle}")));
        }
        fs::read(self.0.join(path)).map(Found::File).with_context(unreadable)
    }

    /// Makes the changes and then calls `record`. If any of that fails, the changes are taken back.
    pub fn apply(&self, changes: &[Change<'_>], record: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut made = Vec::new();
        let outcome = changes.iter().try_for_each(|change| {
            self.set(change.path, change.new.as_deref())?;
            made.push(change);
            Ok(())
        });
        outcome.and_then(|()| record()).inspect_err(|_| {
            for error in made.iter().rev().filter_map(|change| self.set(change.path, change.old).err()) {
                super::warn(&format!("A synced file cannot be put back as it was: {error:#}"));
            }
        })
    }

    fn set(&self, path: &str, content: Option<&[u8]>) -> Result<()> {
        let file = self.0.join(path);
        let Some(content) = content else {
            fs::remove_file(&file).with_context(|| format!("{} cannot be removed", file.display()))?;
            // Only an empty folder can be removed like this.
            let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.0);
            drop(folders.try_for_each(fs::remove_dir));
            return Ok(());
        };
        replace(&file, content)
    }
}

/// Writes a file so that a reader, even after a crash, finds the old content or the new.
pub fn replace(file: &Path, content: &[u8]) -> Result<()> {
    let temporary = file.with_file_name(HALF_WRITTEN);
    let write = || -> io::Result<()> {
        file.parent().map_or(Ok(()), disk::make_folders)?;
        drop(fs::remove_file(&temporary));
        let mut new = File::create_new(&temporary)?;
        new.write_all(content)?;
        new.sync_all()?;
        fs::rename(&temporary, file)?;
        disk::sync_folder_of(file)
    };
    write()
        .inspect_err(|_| drop(fs::remove_file(&temporary)))
        .with_context(|| format!("{} cannot be written", file.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_path_cannot_leave_its_folder() {
        assert!(is_plain("Rückgabe v1.2/a..b/SKILL.md"));
        for path in ["", "/a.md", "a//b.md", "a/../../b.md", "a/./b.md", "a/", "a\\..\\b.md", "a/\0.md", ".git/a.md"] {
            assert!(!is_plain(path), "{path:?}");
        }
    }

    #[test]
    fn changes_are_taken_back_when_a_later_one_fails() {
        let root = tempfile::tempdir().unwrap();
        for path in ["a/changed.md", "b/removed.md"] {
            replace(&root.path().join(path), b"old").unwrap();
        }
        let (old, new) = (Some(&b"old"[..]), || Some(b"new".to_vec()));
        let changes = [
            Change { path: "b/removed.md", old, new: None },
            Change { path: "a/changed.md", old, new: new() },
            Change { path: "c/added.md", old: None, new: new() },
            Change { path: "a/changed.md/under-a-file.md", old: None, new: new() },
        ];
        let error = Folder::new(root.path().into()).apply(&changes, || Ok(())).unwrap_err();
        assert!(error.to_string().contains("under-a-file.md cannot be written"), "{error}");
        for path in ["a/changed.md", "b/removed.md"] {
            assert_eq!(fs::read(root.path().join(path)).unwrap(), b"old");
        }
        assert!(!root.path().join("c").exists());
    }
}
