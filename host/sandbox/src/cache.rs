//! Compiled code and tool listings, kept by the component's digest and the version of what made them.
//!
//! Loading compiled code runs it unchecked, so the cache belongs to the user and never to a project: a
//! folder that came with a cloned repository could hold anything. It is only a cache, and may be deleted.

use std::fs::{File, TryLockError};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use stagehost_store::Digest;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::Listing;

/// Every build of a connector leaves its code here, which with a language's runtime is tens of megabytes.
const MAX_CODE_BYTES: u64 = 2 << 30;
/// How long another process that compiles the same component is waited for. It may have been suspended.
const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Cache {
    root: Option<PathBuf>,
}

/// Has other processes wait for a component's code, so that servers which start together compile it once.
struct Turn {
    path: PathBuf,
    _lock: File,
}

pub(crate) fn root() -> Option<PathBuf> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let per_user = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
    let per_user = per_user.or_else(|| Some(variable("HOME")?.join(".cache")));
    variable("STAGEHOST_CACHE").or_else(|| Some(per_user?.join("stagehost")))
}

impl Cache {
    pub(crate) fn open() -> Self {
        Self { root: root() }
    }

    pub(crate) fn has_code(&self, engine: &Engine, digest: &Digest) -> bool {
        self.code_file(engine, digest).is_some_and(|file| file.exists())
    }

    /// What is kept, or else what `compile` gives.
    #[allow(unsafe_code)]
    pub(crate) fn code(
        &self,
        engine: &Engine,
        digest: &Digest,
        compile: impl FnOnce() -> Result<Component, String>,
    ) -> Result<Component, String> {
        let Some((root, file)) = self.root.as_ref().zip(self.code_file(engine, digest)) else { return compile() };
        // SAFETY: only `keep` writes here, in a folder of the user's own, and it renames whole files into place.
        let kept = || unsafe { Component::deserialize_file(engine, &file) }.ok();
        if let Some(code) = kept() {
            return Ok(code);
        }
        let _shown = tracing::info_span!(target: "progress", "compiling a component");
        let _turn = Turn::take(root, digest);
        if let Some(code) = kept() {
            return Ok(code);
        }
        let code = compile()?;
        if let Ok(bytes) = code.serialize() {
            keep(&file, &bytes);
            file.parent().into_iter().for_each(|folder| trim(folder, MAX_CODE_BYTES));
        }
        Ok(code)
    }

    pub(crate) fn listing(&self, digest: &Digest) -> Option<Listing> {
        serde_json::from_slice(&std::fs::read(self.listing_file(digest)?).ok()?).ok()
    }

    pub(crate) fn keep_listing(&self, digest: &Digest, listing: &Listing) {
        self.listing_file(digest).into_iter().for_each(|file| keep(&file, &stagehost_store::encode(listing)));
    }

    fn code_file(&self, engine: &Engine, digest: &Digest) -> Option<PathBuf> {
        let mut version = DefaultHasher::new();
        (engine.precompile_compatibility_hash(), env!("CARGO_PKG_VERSION")).hash(&mut version);
        Some(self.root.as_ref()?.join(format!("{:016x}", version.finish())).join(format!("{digest}.cwasm")))
    }

    /// Apart from the code, so that it is found without an engine.
    fn listing_file(&self, digest: &Digest) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(concat!("listings-", env!("CARGO_PKG_VERSION"))).join(format!("{digest}.json")))
    }
}

impl Turn {
    /// It only saves work, so whoever gets none compiles all the same.
    fn take(root: &Path, digest: &Digest) -> Option<Self> {
        let (path, began) = (root.join(format!("{digest}.lock")), Instant::now());
        let lock = make_folder(root).and_then(|()| File::create(&path)).ok()?;
        loop {
            match lock.try_lock() {
                Ok(()) => return Some(Self { path, _lock: lock }),
                Err(TryLockError::WouldBlock) if began.elapsed() < PATIENCE => {}
                Err(_) => return None,
            }
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        drop(std::fs::remove_file(&self.path));
    }
}

fn keep(path: &Path, bytes: &[u8]) {
    let Some(folder) = path.parent() else { return };
    let write = || -> io::Result<()> {
        make_folder(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    };
    if let Err(error) = write() {
        tracing::warn!(
            "{} cannot be written ({error}), so each start compiles again. Set STAGEHOST_CACHE.",
            folder.display()
        );
    }
}

fn make_folder(folder: &Path) -> io::Result<()> {
    let mut folders = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(folder)
}

/// Removes the oldest code beyond `room` bytes. A process that has loaded a file keeps it until it lets go.
fn trim(folder: &Path, room: u64) {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let code = entries.map(|entry| entry.path()).filter(|path| path.extension().is_some_and(|it| it == "cwasm"));
    let mut files: Vec<_> = code.filter_map(|path| Some((path.metadata().ok()?, path))).collect();
    files.sort_by_key(|(file, _)| std::cmp::Reverse(file.modified().ok()));
    let mut total = 0;
    for (file, path) in files {
        total += file.len();
        if total > room {
            drop(std::fs::remove_file(path));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    #[test]
    fn the_oldest_code_makes_room() {
        let (folder, names) = (tempfile::tempdir().unwrap(), ["a.json", "c.cwasm", "b.cwasm", "d.cwasm"]);
        for (seconds, name) in (0..).zip(names) {
            let file = std::fs::File::create(folder.path().join(name)).unwrap();
            file.set_len(10).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)).unwrap();
        }
        super::trim(folder.path(), 25);
        assert_eq!(names.map(|name| folder.path().join(name).exists()), [true, false, true, true]);
    }
}
