//! `.stagehost/sync/`: what has been synced, what an unfinished sync has fetched, and the edits that were replaced.

use std::collections::BTreeMap;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stagehost_runtime::disk;

use super::folder::{is_plain, replace};
use super::{blob_sha, warn};

const VERSION: u64 = 1;
const RECORD: &str = "state.json";
const FETCHED: &str = "fetched";
const REPLACED: &str = "replaced";
const LOCK_INTERVAL: Duration = Duration::from_millis(25);

/// Each file that a sync has written, by its path from the skills folder, with the sha that it had then.
pub type Synced = BTreeMap<String, String>;

/// Only one process at a time has it.
pub struct State {
    folder: PathBuf,
    _lock: File,
}

#[derive(Serialize, Deserialize)]
struct Record {
    version: u64,
    files: Synced,
}

impl State {
    pub fn lock(project: &Path, deadline: Instant) -> Result<Self> {
        let folder = project.join(".stagehost").join("sync");
        let unusable = || format!("{} cannot be used", folder.display());
        let lock =
            disk::make_folders(&folder).and_then(|()| File::create(folder.join("lock"))).with_context(unusable)?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Ok(Self { folder, _lock: lock }),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(LOCK_INTERVAL),
                Err(TryLockError::WouldBlock) => bail!("Another server is still syncing; its result will be served."),
                Err(TryLockError::Error(error)) => return Err(error).with_context(unusable),
            }
        }
    }

    /// Without a readable record every file counts as made locally, which is the side on which nothing is lost.
    pub fn synced(&self) -> Result<Synced> {
        let path = self.folder.join(RECORD);
        let record: Value = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Synced::new()),
            Err(error) => return Err(error).with_context(|| format!("{} cannot be read", path.display())),
            Ok(bytes) => serde_json::from_slice(&bytes).unwrap_or_default(),
        };
        if let Some(found) = record["version"].as_u64().filter(|found| *found > VERSION) {
            bail!(
                "{} has version {found}, but this Stagehost reads up to {VERSION}. Upgrade Stagehost.",
                path.display()
            );
        }
        match serde_json::from_value::<Record>(record) {
            Ok(Record { files, .. }) if files.keys().all(|path| is_plain(path)) => Ok(files),
            _ => {
                warn(&format!("{} is damaged, so every skill file counts as made locally.", path.display()));
                Ok(Synced::new())
            }
        }
    }

    /// Records a sync whose files are in place.
    pub fn finish(&self, files: Synced) -> Result<()> {
        replace(&self.folder.join(RECORD), &serde_json::to_vec_pretty(&Record { version: VERSION, files })?)?;
        drop(fs::remove_dir_all(self.folder.join(FETCHED)));
        Ok(())
    }

    /// It need not reach the disk whole, since it is checked when it is read.
    pub fn keep_fetched(&self, sha: &str, content: &[u8]) -> Result<()> {
        let folder = self.folder.join(FETCHED);
        let written = fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(sha), content));
        written.with_context(|| format!("{} cannot be written", folder.display()))
    }

    pub fn fetched(&self, sha: &str) -> Result<Vec<u8>> {
        let content = fs::read(self.folder.join(FETCHED).join(sha)).unwrap_or_default();
        ensure!(blob_sha(&content) == sha, "A skill file was changed during the sync. Start again.");
        Ok(content)
    }

    /// Saves files in a folder that no other sync uses, and returns it if there were any.
    pub fn keep_replaced(&self, files: &BTreeMap<&str, &[u8]>) -> Result<Option<PathBuf>> {
        if files.is_empty() {
            return Ok(None);
        }
        let all = self.folder.join(REPLACED);
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string().replace(':', "");
        let folder = disk::make_folders(&all)
            .and_then(|()| tempfile::Builder::new().prefix(&format!("{time}-")).tempdir_in(&all))
            .and_then(|folder| disk::sync_folder_of(folder.path()).map(|()| folder))
            .with_context(|| format!("{} cannot be written", all.display()))?;
        files.iter().try_for_each(|(path, content)| replace(&folder.path().join(path), content))?;
        Ok(Some(folder.keep()))
    }
}
