//! One connector's files in `connectors/`, changed in an order that is safe under a running server.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use stagehost_runtime::{Pin, disk};
use tempfile::NamedTempFile;

use super::source::GrantsFile;

const FOLDER: &str = "connectors";
/// The first wins.
const GRANTS_ENDINGS: [&str; 3] = ["toml", "policy.yaml", "policy.yml"];

pub struct Installed<'a> {
    folder: PathBuf,
    name: &'a str,
}

impl<'a> Installed<'a> {
    pub fn new(project: &Path, name: &'a str) -> Self {
        Self { folder: project.join(FOLDER), name }
    }

    pub fn has_code(&self) -> bool {
        self.existing("wasm").is_some()
    }

    /// The grants that are in force, if there is a file of them.
    pub fn grants(&self) -> Option<Result<GrantsFile>> {
        GRANTS_ENDINGS.iter().find_map(|ending| self.existing(ending)).map(|path| GrantsFile::read(&path))
    }

    /// Without `grants`, those that are there stay.
    pub fn replace(&self, wasm: &[u8], pin: &Pin, grants: Option<&GrantsFile>) -> Result<()> {
        let ending = if grants.is_some_and(GrantsFile::is_a_policy) { "policy.yaml" } else { "toml" };
        let change = || -> io::Result<()> {
            disk::make_folders(&self.folder)?;
            // All is written before anything is moved, so that a full disk changes nothing.
            let (pin, wasm) = (self.stage(format!("{:#}\n", serde_json::json!(pin)).as_bytes())?, self.stage(wasm)?);
            let grants = grants.map(|grants| self.stage(grants.text.as_bytes())).transpose()?;
            // The old code does not match the new pin, so a change that is cut short is reported as an error.
            pin.persist(self.path("pin"))?;
            if let Some(grants) = grants {
                grants.persist(self.path(ending))?;
                let others = GRANTS_ENDINGS.into_iter().filter(|other| *other != ending);
                others.filter_map(|other| self.existing(other)).try_for_each(fs::remove_file)?;
            }
            wasm.persist(self.path("wasm"))?;
            disk::sync_folder_of(&self.path("wasm"))
        };
        change().with_context(|| format!("{} cannot be written", self.folder.display()))
    }

    /// Returns the files that there were, as paths in the project. The code goes first, so it never runs unpinned.
    pub fn remove(&self) -> Result<Vec<String>> {
        let mut removed = Vec::new();
        for path in ["wasm", "pin"].iter().chain(&GRANTS_ENDINGS).filter_map(|ending| self.existing(ending)) {
            match fs::remove_file(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                outcome => outcome
                    .and_then(|()| disk::sync_folder_of(&path))
                    .with_context(|| format!("{} cannot be removed", path.display()))?,
            }
            removed.push(format!("{FOLDER}/{}", path.file_name().unwrap_or_default().display()));
        }
        Ok(removed)
    }

    fn path(&self, ending: &str) -> PathBuf {
        self.existing(ending).unwrap_or_else(|| self.folder.join(format!("{}.{ending}", self.name)))
    }

    /// Found by listing, so that no name leads out of the folder. The host takes an ending in any case.
    fn existing(&self, ending: &str) -> Option<PathBuf> {
        let is_wanted = |entry: &fs::DirEntry| {
            let file = entry.file_name();
            let own = file.to_str().and_then(|file| file.strip_prefix(self.name)?.strip_prefix('.'));
            own.is_some_and(|own| own.eq_ignore_ascii_case(ending))
        };
        fs::read_dir(&self.folder).ok()?.flatten().find(is_wanted).map(|entry| entry.path())
    }

    /// A hidden file, which the host does not look at.
    fn stage(&self, content: &[u8]) -> io::Result<NamedTempFile> {
        let mut builder = tempfile::Builder::new();
        // As for any new file, since the server may run as another user.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(&self.folder)?;
        file.write_all(content)?;
        file.as_file().sync_all()?;
        Ok(file)
    }
}
