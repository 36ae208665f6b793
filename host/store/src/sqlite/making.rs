//! How a store's file comes into being whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::TempPath;

use super::member::failure;
use super::{Sqlite, SqliteFolder};
use crate::database::STALE;
use crate::{Error, Key, Result, Store, Unfinished, disk};

/// A file that is to become the store of `key`.
pub(super) struct Scratch {
    file: TempPath,
    key: Key,
    target: PathBuf,
}

pub(super) struct Draft<'a> {
    /// Closed before its file is removed.
    pub store: Sqlite,
    pub scratch: Scratch,
    pub folder: &'a SqliteFolder,
}

impl Scratch {
    pub(super) fn new(unfinished: &Path, key: &Key, target: PathBuf) -> Result<Self> {
        let failed = failure(&target);
        target.parent().into_iter().chain([unfinished]).try_for_each(disk::make_folders).map_err(failed)?;
        made_before(unfinished, SystemTime::now() - STALE).for_each(|file| drop(fs::remove_file(file)));
        let file = tempfile::Builder::new().prefix("").suffix(".new").rand_bytes(20).tempfile_in(unfinished);
        Ok(Self { file: file.map_err(failed)?.into_temp_path(), key: key.clone(), target: target.clone() })
    }

    pub(super) fn path(&self) -> &Path {
        &self.file
    }

    pub(super) fn publish(self) -> Result<()> {
        let (target, failed) = (&self.target, failure(&self.target));
        // SQLite folds its log in when it closes, unless the disk is full.
        if self.file.with_extension("new-wal").exists() {
            return Err(failed(io::Error::other("the disk is full")));
        }
        File::options().write(true).open(&self.file).and_then(|file| file.sync_all()).map_err(failed)?;
        let log = target.with_extension("db-wal");
        if log.exists() && !target.exists() {
            // Left by a deletion that was cut short, it would be taken for the new file's.
            drop(fs::remove_file(log));
        }
        // Unlike a rename, a link never replaces what another process has just made.
        match fs::hard_link(&self.file, target) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(Error::Taken(self.key.name.clone())),
            linked => linked.map_err(failed).and_then(|()| confirm(target)),
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        ["new-journal", "new-wal", "new-shm"]
            .iter()
            .for_each(|ending| drop(fs::remove_file(self.file.with_extension(ending))));
    }
}

impl Unfinished for Draft<'_> {
    fn store(&self) -> &dyn Store {
        &self.store
    }

    fn finish(self: Box<Self>, due: Option<i64>) -> Result<()> {
        let Self { store, scratch, folder } = *self;
        drop(store);
        due.map_or(Ok(()), |time| folder.shared.index.wake_by(&scratch.key, time))?;
        scratch.publish()
    }
}

/// Has a store's coming or going outlast a power cut.
pub(super) fn confirm(path: &Path) -> Result<()> {
    disk::sync_folder_of(path).map_err(|error| Error::Unconfirmed(format!("{}: {error}", path.display())))
}

/// The files of `folder` that were last written before `time`.
pub(super) fn made_before(folder: &Path, time: SystemTime) -> impl Iterator<Item = PathBuf> {
    let is_older = move |file: &fs::DirEntry| file.metadata().and_then(|it| it.modified()).is_ok_and(|it| it < time);
    fs::read_dir(folder).into_iter().flatten().flatten().filter(is_older).map(|file| file.path())
}
