//! A project's files as a deployment carries them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};
use stagehost_store::{Digest, encode};

use crate::project::{carried, is_never_carried, read_bytes};
use crate::{BuiltIn, Error, Result};

const MAX_BUNDLE_BYTES: u64 = 256 << 20;
const MAX_PATHS: usize = 100_000;
const MAX_COMPONENTS: usize = 64;
const LONGEST_PATH: usize = 1 << 10;
const LONGEST_NAME: usize = 255;

#[derive(Default)]
pub struct Bundle {
    pub(super) index: Index,
    pub(super) contents: BTreeMap<Digest, Vec<u8>>,
    bytes: u64,
    components: usize,
}

/// What is where. Its digest is the deployment's.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    /// The digest and the size of each.
    pub files: BTreeMap<String, (Digest, u64)>,
    /// Even an empty folder can matter: `context/` turns the record tools on.
    folders: BTreeSet<String>,
}

impl Bundle {
    pub fn of_folder(root: &Path, built_ins: &[BuiltIn]) -> Result<Self> {
        if !root.is_dir() {
            return Err(Error::Setup(format!("{} is not a folder. Name a project with --project.", root.display())));
        }
        let mut bundle = Self::default();
        for path in carried(root, built_ins)? {
            let names: Vec<_> = path.iter().map(|name| name.to_string_lossy()).filter(|name| name != ".").collect();
            let name = names.join("/");
            if root.join(&path).is_dir() {
                bundle.add(format!("{name}/"), Vec::new())?;
            } else if !bundle.index.files.contains_key(&name) {
                let gone = || Error::Setup(format!("{name} cannot be opened. If it is a link, mend or remove it."));
                let content = read_bytes(root, &name, MAX_BUNDLE_BYTES)?.ok_or_else(gone)?;
                bundle.add(name, content)?;
            }
        }
        Ok(bundle)
    }

    /// Each path starts at the project, and one that ends in `/` is a folder.
    pub fn of_files(files: impl IntoIterator<Item = (String, Vec<u8>)>) -> Result<Self> {
        let mut bundle = Self::default();
        files.into_iter().try_for_each(|(path, content)| bundle.add(path, content)).map(|()| bundle)
    }

    /// One whose contents are in the store already.
    pub(super) fn of_stored(index: Index) -> Self {
        Self { index, ..Self::default() }
    }

    fn add(&mut self, path: String, content: Vec<u8>) -> Result<()> {
        let (index, bare) = (&mut self.index, path.strip_suffix('/').unwrap_or(&path));
        check_path(bare).map_err(|why| Error::Setup(format!("{path:?} cannot be part of a deployment: {why}.")))?;
        let folders = path.match_indices('/').map(|(end, _)| &path[..end]);
        let clashes = folders.clone().any(|folder| index.files.contains_key(folder))
            || (bare == path && (index.folders.contains(bare) || index.files.contains_key(bare)));
        if clashes {
            return Err(Error::Setup(format!("{path:?} clashes with another path of the deployment.")));
        }
        index.folders.extend(folders.map(str::to_owned));
        if bare == path {
            let digest = Digest::of(&content);
            self.bytes += content.len() as u64;
            self.components += usize::from(path.to_lowercase().ends_with(".wasm"));
            index.files.insert(path, (digest.clone(), content.len() as u64));
            self.contents.insert(digest, content);
        }
        let paths = index.files.len() + index.folders.len();
        if self.components > MAX_COMPONENTS || self.bytes > MAX_BUNDLE_BYTES || paths > MAX_PATHS {
            let size = MAX_BUNDLE_BYTES >> 20;
            return Err(Error::Setup(format!(
                "A deployment has at most {MAX_PATHS} files and folders, {MAX_COMPONENTS} components and {size} MiB."
            )));
        }
        Ok(())
    }
}

impl Index {
    pub(super) fn digest(&self) -> Digest {
        Digest::of(&encode(self))
    }

    pub(super) fn bytes(&self) -> u64 {
        self.files.values().map(|(_, size)| size).sum()
    }

    /// Writes the files into `folder`, which is empty.
    pub(super) fn unpack(&self, folder: &Path, content: impl Fn(&Digest) -> Result<Vec<u8>>) -> Result<()> {
        let failed = |path: &str, error: io::Error| Error::Setup(format!("{path} cannot be unpacked: {error}."));
        for path in &self.folders {
            fs::create_dir_all(folder.join(path)).map_err(|error| failed(path, error))?;
        }
        for (path, (digest, _)) in &self.files {
            fs::write(folder.join(path), content(digest)?).map_err(|error| failed(path, error))?;
        }
        Ok(())
    }

    /// Unpacked files are not synced, so a power cut can leave them short.
    pub(super) fn is_unpacked_in(&self, folder: &Path) -> bool {
        let is_whole = |(path, (_, size)): (&String, &(Digest, u64))| {
            fs::metadata(folder.join(path)).is_ok_and(|file| file.len() == *size)
        };
        folder.is_dir() && self.files.iter().all(is_whole)
    }
}

fn check_path(path: &str) -> Result<(), &'static str> {
    let is_odd = |letter: char| letter.is_control() || letter == '\\' || (cfg!(windows) && letter == ':');
    let is_plain =
        |name: &str| !matches!(name, "" | "." | "..") && name.len() <= LONGEST_NAME && !name.contains(is_odd);
    if path.len() > LONGEST_PATH || !path.split('/').all(is_plain) {
        Err("a path starts in the project, has no .. or \\, and is at most 1 KiB long")
    } else if path.split('/').any(is_never_carried) {
        Err("secrets and state are never deployed. Set secrets with `stagehost secret set`")
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_paths_that_are_taken_unpack_inside_their_folder() {
        let mut random = fastrand::Rng::with_seed(1);
        let parts = ["a", "b", "a", "b", "/", "/", "/", "..", ".", ".env", "\\", "ü"];
        for _ in 0..300 {
            let mut bundle = Bundle::default();
            for _ in 0..8 {
                let path: String = (0..random.usize(..6)).map(|_| random.choice(parts).unwrap()).collect();
                drop(bundle.add(path, b"content".to_vec()));
            }
            let outer = tempfile::tempdir().unwrap();
            let folder = outer.path().join("inner");
            fs::create_dir(&folder).unwrap();
            bundle.index.unpack(&folder, |digest| Ok(bundle.contents[digest].clone())).unwrap();
            assert!(bundle.index.is_unpacked_in(&folder) && !folder.join(".env").exists());
            assert_eq!(fs::read_dir(outer.path()).unwrap().count(), 1);
        }
    }
}
