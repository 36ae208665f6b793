//! A release's files are unpacked into a folder, so they are read as any project's are. That folder is only a cache.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use stagehost_store::Digest;
use tempfile::TempDir;

use super::bundle::Index;
use super::control::keys;
use super::releases::{self, History, Release};
use super::{Account, Hosting};
use crate::project::{STATE, make_state_folder};
use crate::{Error, Result, real_time};

/// Longer than any call that still reads an earlier release's files.
const LONGEST_USE: Duration = Duration::from_secs(2 * 60 * 60);
/// Longer than it takes to hear of a release whose files another process has just unpacked.
const NEWS: Duration = Duration::from_secs(5 * 60);

impl Account {
    /// Gives the folder with the files of a release. A tenant that has none has an empty project.
    pub(super) fn unpack(&self, release: Option<&Digest>) -> Result<PathBuf> {
        let view = self.control.view()?;
        let index = release.map_or(Ok(Index::default()), |digest| releases::index_of(&self.id, digest, &*view))?;
        let folder = unpacked(&make_state_folder(&self.control.root)?).join(&self.id).join(index.digest().as_str());
        if index.is_unpacked_in(&folder) {
            return Ok(folder);
        }
        let scratch = self.scratch_folder()?;
        index.unpack(scratch.path(), |digest| releases::content_of(&self.id, digest, &*view))?;
        // Another process may have been quicker.
        if !index.is_unpacked_in(&folder) {
            drop(std::fs::remove_dir_all(&folder));
            let moved = std::fs::rename(scratch.path(), &folder);
            moved.or_else(
                |error| if index.is_unpacked_in(&folder) { Ok(()) } else { Err(unwritable(&folder, error)) },
            )?;
        }
        Ok(folder)
    }

    pub(super) fn scratch_folder(&self) -> Result<TempDir> {
        let parent = unpacked(&make_state_folder(&self.control.root)?).join(&self.id);
        std::fs::create_dir_all(&parent).and_then(|()| TempDir::new_in(&parent)).map_err(|it| unwritable(&parent, it))
    }
}

/// Has a folder for each tenant's id, and in that one for each release's digest.
fn unpacked(host_root: &Path) -> PathBuf {
    host_root.join(STATE).join("deployments")
}

fn unwritable(folder: &Path, error: io::Error) -> Error {
    Error::Setup(format!("{} cannot be written: {error}.", folder.display()))
}

pub(super) fn tenants_folders(host_root: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    entries(&unpacked(host_root))
}

impl Hosting {
    pub(super) fn sweep_files(&self, of_a_tenant: &Path) -> Result<()> {
        let id = of_a_tenant.file_name().unwrap_or_default().to_string_lossy();
        let view = self.control.view()?;
        // One that is merely unknown may belong to another database that is used from this folder.
        let tombstone = view.get(&format!("{}{id}", keys::DELETED))?.or(view.get(&format!("{}{id}", keys::SWEPT))?);
        let History { releases, .. } = History::of(&id, &*view)?;
        drop(view);
        if tombstone.is_some() {
            drop(std::fs::remove_dir_all(of_a_tenant));
        } else {
            let age = |folder: &Path| folder.metadata().ok()?.modified().ok()?.elapsed().ok();
            for folder in entries(of_a_tenant) {
                let name = folder.file_name().unwrap_or_default().to_string_lossy();
                if is_spent((&name, age(&folder).unwrap_or_default()), &releases, real_time()) {
                    drop(std::fs::remove_dir_all(&folder));
                }
            }
        }
        Ok(())
    }
}

/// Whether no call can need an unpacked folder any more. One whose name begins with a dot is scratch.
fn is_spent((name, age): (&str, Duration), releases: &[Release], now: i64) -> bool {
    match releases.iter().rposition(|release| release.digest.as_str() == name) {
        Some(last_run) => releases.get(last_run + 1).is_some_and(|next| now - next.at > LONGEST_USE.as_millis() as i64),
        None if name.starts_with('.') => age > LONGEST_USE,
        None => age > NEWS && releases.first().is_some_and(|oldest| now - oldest.at > NEWS.as_millis() as i64),
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_goes_two_hours_after_its_own_release_was_replaced() {
        const HOUR: i64 = 3_600_000;
        let release = |(name, hour): (&str, i64)| {
            let (digest, by) = (name.to_owned().into(), String::new());
            Release { number: 1, digest, at: hour * HOUR, by, files: 0, bytes: 0, rollback_to: None }
        };
        let releases = [("back", 0), ("old", 1), ("recent", 2), ("back", 9)].map(release);
        let names = ["back", "old", "recent", "dropped", ".scratch"];
        let spent = names.map(|name| is_spent((name, Duration::from_secs(3_600)), &releases, 10 * HOUR));
        assert_eq!(spent, [false, true, false, true, false]);
    }
}
