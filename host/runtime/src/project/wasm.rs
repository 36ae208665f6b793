//! A drop-in's component file. It can be tens of megabytes, so it is read only by whoever needs the bytes.

use std::path::{Path, PathBuf};

use stagehost_process::Problem;
use stagehost_store::Digest;

use super::Pin;
use super::text::read_bytes;

const MAX_COMPONENT_BYTES: u64 = 128 << 20;

pub(crate) enum Wasm {
    /// In the project at `root`. A pin comes with the name of its own file.
    File { root: PathBuf, pin: Option<(String, Pin)> },
    /// What stands in for the file.
    Given(Vec<u8>),
}

impl Wasm {
    /// The same for as long as the bytes of `file` are. `None` if that cannot be told without reading them.
    pub(crate) fn fingerprint(&self, file: &str) -> Option<Digest> {
        match self {
            Self::File { root, .. } => fingerprint(&root.join(file)),
            Self::Given(_) => None,
        }
    }

    pub(crate) fn read(&self, file: &str) -> Result<Vec<u8>, Problem> {
        let gone = || Problem::error(file, 1, "it cannot be opened", "If it is a link, mend or remove it.");
        match self {
            Self::File { root, .. } => read_bytes(root, file, MAX_COMPONENT_BYTES)?.ok_or_else(gone),
            Self::Given(bytes) => Ok(bytes.clone()),
        }
    }

    pub(crate) fn check_pin(&self, file: &str, digest: &Digest) -> Result<(), Problem> {
        let digest = format!("sha256:{digest}");
        match self {
            Self::File { pin: Some((pin_file, pin)), .. } if !pin.digest.trim().eq_ignore_ascii_case(&digest) => {
                Err(Problem::error(
                    file,
                    1,
                    format!("its digest is {digest}, but it is pinned to {}", pin.digest),
                    format!("If you trust this file, add it with `stagehost connector add`, or delete {pin_file}."),
                ))
            }
            _ => Ok(()),
        }
    }
}

/// It rests on the time of the last change, which no program can set.
#[cfg(unix)]
fn fingerprint(path: &Path) -> Option<Digest> {
    use std::os::unix::fs::MetadataExt;
    let file = path.metadata().ok()?;
    let (seconds, nanoseconds) = super::changed_at(&file);
    // A further write within one tick of the file system's clock would leave that time as it is.
    let tick = if nanoseconds == 0 { 2_000 } else { 50 };
    let has_settled = crate::real_time() - (seconds * 1_000 + nanoseconds / 1_000_000) > tick;
    let marks = (path.to_string_lossy(), file.ino(), file.len(), file.mtime(), file.mtime_nsec(), seconds, nanoseconds);
    has_settled.then(|| Digest::of(&stagehost_store::encode(&marks)))
}

#[cfg(not(unix))]
fn fingerprint(_: &Path) -> Option<Digest> {
    None
}
