//! Compiled code and tool listings, kept by the component's digest and the engine's version.
//!
//! Loading compiled code runs it unchecked, so the cache belongs to the user and never to a project: a
//! folder that came with a cloned repository could hold anything. It is only a cache, and may be deleted.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::PathBuf;

use stagehost_store::Digest;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::Listing;

pub(crate) struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub(crate) fn open(engine: &Engine) -> Self {
        let variable = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let per_user = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
        let per_user = per_user.or_else(|| Some(variable("HOME")?.join(".cache")));
        let root = variable("STAGEHOST_CACHE").or_else(|| Some(per_user?.join("stagehost")));
        let mut version = DefaultHasher::new();
        (engine.precompile_compatibility_hash(), env!("CARGO_PKG_VERSION")).hash(&mut version);
        Self { folder: root.map(|root| root.join(format!("{:016x}", version.finish()))) }
    }

    #[allow(unsafe_code)]
    pub(crate) fn code(&self, engine: &Engine, digest: &Digest) -> Option<Component> {
        // SAFETY: only `keep` writes here, in a folder of the user's own, and it renames whole files into place.
        unsafe { Component::deserialize_file(engine, self.folder.as_ref()?.join(format!("{digest}.cwasm"))) }.ok()
    }

    pub(crate) fn keep_code(&self, digest: &Digest, code: &Component) {
        if let Ok(bytes) = code.serialize() {
            self.keep(&format!("{digest}.cwasm"), &bytes);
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
