//! Compiled code and tool listings, kept by the component's digest and the engine's version.
//!
//! Loading compiled code runs it unchecked, so the cache belongs to the user and never to a project: a
//! folder that came with a cloned repository could hold anything. It is only a cache, and may be deleted.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use stagehost_store::Digest;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::Listing;

/// Every build of a connector leaves its code here, which with a language's runtime is tens of megabytes.
const MAX_CODE_BYTES: u64 = 2 << 30;

pub(crate) struct Cache {
    folder: Option<PathBuf>,
}

pub(crate) fn root() -> Option<PathBuf> {
    let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let per_user = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
    let per_user = per_user.or_else(|| Some(variable("HOME")?.join(".cache")));
    variable("STAGEHOST_CACHE").or_else(|| Some(per_user?.join("stagehost")))
}

impl Cache {
    pub(crate) fn open(engine: &Engine) -> Self {
        let mut version = DefaultHasher::new();
        (engine.precompile_compatibility_hash(), env!("CARGO_PKG_VERSION")).hash(&mut version);
        Self { folder: root().map(|root| root.join(format!("{:016x}", version.finish()))) }
    }

    #[allow(unsafe_code)]
    pub(crate) fn code(&self, engine: &Engine, digest: &Digest) -> Option<Component> {
        // SAFETY: only `keep` writes here, in a folder of the user's own, and it renames whole files into place.
        unsafe { Component::deserialize_file(engine, self.folder.as_ref()?.join(format!("{digest}.cwasm"))) }.ok()
    }

    pub(crate) fn keep_code(&self, digest: &Digest, code: &Component) {
        if let Ok(bytes) = code.serialize() {
            self.keep(&format!("{digest}.cwasm"), &bytes);
            self.folder.iter().for_each(|folder| trim(folder, MAX_CODE_BYTES));
        }
    }

    pub(crate) fn listing(&self, digest: &Digest) -> Option<Listing> {
        serde_json::from_slice(&std::fs::read(self.folder.as_ref()?.join(format!("{digest}.json"))).ok()?).ok()
    }

    pub(crate) fn keep_listing(&self, digest: &Digest, listing: &Listing) {
        self.keep(&format!("{digest}.json"), &stagehost_store::encode(listing));
    }

    fn keep(&self, name: &str, bytes: &[u8]) {
        let Some(folder) = &self.folder else { return };
        let write = || -> io::Result<()> {
            let mut folders = std::fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
            folders.recursive(true).create(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(bytes)?;
            file.as_file().sync_all()?;
            file.persist(folder.join(name))?;
            Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!(
                "{} cannot be written ({error}), so each start compiles again. Set STAGEHOST_CACHE.",
                folder.display()
            );
        }
    }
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
