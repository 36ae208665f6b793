//! Makes `.stagehost/`.

use std::path::{Path, PathBuf};

use super::STATE;
use crate::{Error, Result};

/// Makes the folder for a project's state, which keeps itself out of Git, and gives the project's full path.
pub fn make_state_folder(root: &Path) -> Result<PathBuf> {
    if !root.is_dir() {
        let root = root.display();
        return Err(Error::Setup(format!(
            "{root} is not a folder. Name a project, or start one with `stagehost init`."
        )));
    }
    make_folders(root).map_err(|error| Error::Setup(format!("{} cannot be made: {error}.", root.join(STATE).display())))
}

fn make_folders(root: &Path) -> std::io::Result<PathBuf> {
    let root = std::path::absolute(root)?;
    let state = root.join(STATE);
    let mut folders = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(&state)?;
    // A full disk leaves it empty.
    if !state.join(".gitignore").metadata().is_ok_and(|file| file.len() > 0) {
        stagehost_store::disk::sync_folder_of(&state)?;
        std::fs::write(state.join(".gitignore"), "*\n")?;
    }
    Ok(root)
}
