//! Makes file writes commit with their call.
//!
//! Under a lock, each write is checked against the file that it replaces and put beside it as a staged file.
//! The call commits with a list of them, and then they are renamed into place. After a crash, a staged file
//! that is on the committed list is finished, and any other is thrown away.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use stagehost_store::{Digest, Store, disk, encode};

use super::{Folder, Place, read, unless_missing};

/// The latest committed list. Each writer finishes it before it commits another.
const LAST_WRITES: &str = "staged-files";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct FileChange {
    pub place: Place,
    pub replaces: Option<Digest>,
    /// `None` removes the file, and its staged file is empty.
    pub becomes: Option<Digest>,
    #[serde(skip)]
    pub content: Option<Vec<u8>>,
}

/// Writes that are ready to be renamed into place, and the lock that keeps them so.
pub struct Staged<'a> {
    folder: &'a Folder,
    store: &'a dyn Store,
    changes: Vec<FileChange>,
    lock: Option<File>,
}

impl Folder {
    /// `None` if a file is no longer what its change replaces.
    pub(crate) fn stage<'a>(
        &'a self,
        store: &'a dyn Store,
        changes: Vec<FileChange>,
    ) -> io::Result<Option<Staged<'a>>> {
        let mut staged = Staged { folder: self, store, changes: Vec::new(), lock: None };
        if !changes.is_empty() {
            staged.lock = Some(self.take_lock()?);
            self.finish_committed(store)?;
        }
        for change in changes {
            let name_it = |error: io::Error| io::Error::new(error.kind(), format!("{}: {error}", change.place.path));
            disk::make_folders(&self.project.join(&change.place.root)).map_err(name_it)?;
            let root = self.open(&change.place).map_err(name_it)?.ok_or(io::ErrorKind::NotFound)?;
            if digest_of(&root, change.place.inside()).map_err(name_it)? != change.replaces {
                return Ok(None);
            }
            let written = write_staged(&root, &change).map_err(name_it);
            staged.changes.push(FileChange { content: None, ..change });
            written?;
        }
        Ok(Some(staged))
    }

    /// Finishes the writes that a crash cut short.
    pub fn recover(&self, store: &dyn Store) -> io::Result<()> {
        let is_staged = |change: &FileChange| {
            self.open(&change.place).ok().flatten().is_some_and(|root| root.exists(change.place.staged()))
        };
        if committed(store)?.iter().any(is_staged) { self.settle(store, []) } else { Ok(()) }
    }

    /// Waits for any writer, finishes what is committed, and throws away what else is staged for `places`.
    pub(super) fn settle(&self, store: &dyn Store, places: impl IntoIterator<Item = Place>) -> io::Result<()> {
        let _lock = self.take_lock()?;
        self.finish_committed(store)?;
        places.into_iter().try_for_each(|place| self.unstage(&place))
    }

    fn finish_committed(&self, store: &dyn Store) -> io::Result<()> {
        committed(store)?.iter().try_for_each(|change| self.finish(change))
    }

    fn finish(&self, change: &FileChange) -> io::Result<()> {
        let (place, staged) = (&change.place, change.place.staged());
        let Some(root) = self.open(place)? else { return Ok(()) };
        let Some(waiting) = digest_of(&root, &staged)? else { return Ok(()) };
        let current = digest_of(&root, place.inside()).unwrap_or_else(|_| Some(String::new().into()));
        if waiting != change.becomes.clone().unwrap_or_else(|| Digest::of(&[])) || current == change.becomes {
            root.remove_file(&staged)?;
        } else if change.becomes.is_none() {
            if current == change.replaces {
                root.remove_file(place.inside())?;
            }
            root.remove_file(&staged)?;
        } else if current == change.replaces {
            root.rename(&staged, &root, place.inside())?;
        } else {
            let conflict = place.sibling(|name| format!("{name}.conflict-{}", &waiting.as_str()[..8]));
            tracing::warn!(
                "{} was edited while a call was writing it. The call's version is in {conflict}.",
                place.path
            );
            root.rename(&staged, &root, conflict)?;
        }
        sync_folder_of(&root, &staged)
    }

    fn unstage(&self, place: &Place) -> io::Result<()> {
        self.open(place)?.map_or(Ok(()), |root| unless_missing(root.remove_file(place.staged())).map(drop))
    }

    fn take_lock(&self) -> io::Result<File> {
        let lock = File::options().create(true).truncate(false).write(true).open(&self.lock)?;
        lock.lock()?;
        Ok(lock)
    }
}

impl Staged<'_> {
    /// The write to commit with the call, which makes the staged files count.
    pub fn record(&self) -> Option<(String, Option<Vec<u8>>)> {
        (!self.changes.is_empty()).then(|| (LAST_WRITES.to_owned(), Some(encode(&self.changes))))
    }

    /// Renames the files into place, once the call is on disk.
    pub fn apply(mut self) -> io::Result<()> {
        std::mem::take(&mut self.changes).iter().try_for_each(|change| self.folder.finish(change))
    }
}

impl Drop for Staged<'_> {
    fn drop(&mut self) {
        // A commit that failed may have gone through all the same, so the store has the last word.
        if !self.changes.is_empty() && self.folder.finish_committed(self.store).is_ok() {
            self.changes.iter().for_each(|change| drop(self.folder.unstage(&change.place)));
        }
    }
}

fn committed(store: &dyn Store) -> io::Result<Vec<FileChange>> {
    let changes = store.read().and_then(|view| view.json(LAST_WRITES));
    Ok(changes.map_err(io::Error::other)?.unwrap_or_default())
}

/// A file is not at fault if the store fails to say what is staged, so that ends a call as any failure of the store does.
pub fn store_error_in(error: &io::Error) -> Option<stagehost_store::Error> {
    error.get_ref()?.downcast_ref().cloned()
}

fn write_staged(root: &Dir, change: &FileChange) -> io::Result<()> {
    let staged = change.place.staged();
    let folders = Path::new(&staged).ancestors().skip(1);
    let missing: Vec<_> = folders.take_while(|it| !it.as_os_str().is_empty() && !root.exists(it)).collect();
    for folder in missing.into_iter().rev() {
        root.create_dir_all(folder).and_then(|()| sync_folder_of(root, folder))?;
    }
    // Made anew, so that a link left under this name is not written through.
    unless_missing(root.remove_file(&staged))?;
    let mut file = root.create(&staged)?;
    file.write_all(change.content.as_deref().unwrap_or_default())?;
    if let Ok(old) = root.metadata(change.place.inside()) {
        file.set_permissions(old.permissions())?;
    }
    file.sync_all()?;
    sync_folder_of(root, &staged)
}

fn digest_of(root: &Dir, path: &str) -> io::Result<Option<Digest>> {
    Ok(read(root, path)?.map(|content| Digest::of(&content)))
}

/// Windows cannot open a folder as a file, and needs no such step.
fn sync_folder_of(root: &Dir, path: impl AsRef<Path>) -> io::Result<()> {
    match Path::new(".").join(path).parent() {
        Some(folder) if cfg!(unix) => root.open(folder)?.sync_all(),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use stagehost_store::{Error, Key, Result, Transaction, View};

    use super::*;

    struct Away;

    impl Store for Away {
        fn read(&self) -> Result<Box<dyn View + '_>> {
            Err(Error::Unavailable("connection closed".into()))
        }

        fn write(&self) -> Result<Box<dyn Transaction + '_>> {
            Err(Error::Unavailable("connection closed".into()))
        }

        fn key(&self) -> Option<&Key> {
            None
        }
    }

    #[test]
    fn an_outage_of_the_store_is_told_from_a_file_that_cannot_be_used() {
        let project = tempfile::tempdir().unwrap();
        let folder = Folder::new(project.path(), project.path().join("lock"), Default::default());
        let place = |path: &str| Place { path: path.into(), root: "data".into() };
        let orders = place("data/orders.json");
        std::fs::create_dir_all(project.path().join("data/inner")).unwrap();
        std::fs::write(project.path().join("data").join(orders.staged()), "[]").unwrap();
        let change = FileChange { place: orders.clone(), replaces: None, becomes: None, content: None };
        for error in [folder.read(&Away, &orders).err(), folder.stage(&Away, vec![change]).err()] {
            assert!(store_error_in(&error.unwrap()).unwrap().is_passing());
        }
        assert!(store_error_in(&folder.read(&Away, &place("data/inner")).unwrap_err()).is_none());
    }
}
