//! The granted folders as `wasi:filesystem` reaches them: directly, with no staging.

use std::io;
use std::path::{Component, PathBuf};

use cap_std::fs::Dir;

use super::reserved::real_path;
use super::{Access, Folder};

/// A file or folder inside a granted one.
#[derive(Debug, Clone)]
pub(crate) struct Position {
    /// With its links resolved.
    pub real: PathBuf,
    /// As a grant would name it.
    pub shown: String,
    pub is_writable: bool,
    root: PathBuf,
}

impl Folder {
    pub(crate) fn preopen(&self, path: &str, is_writable: bool) -> io::Result<(std::fs::File, Position)> {
        let root = self.real(path);
        self.check_real((None, &root), Access::Read, &[]).map_err(io::Error::other)?;
        if is_writable && self.check_real((Some(&root), &root), Access::Write, &[]).is_ok() {
            stagehost_store::disk::make_folders(&root)?;
        }
        let position = Position { real: root.clone(), shown: path.to_owned(), is_writable, root };
        Ok((Dir::open_ambient_dir(&position.real, cap_std::ambient_authority())?.into_std_file(), position))
    }

    /// Where `path` leads from `folder`, or why no grant lets a component go there.
    pub(crate) fn follow(
        &self,
        (folder, path): (&Position, &str),
        access: Access,
        denied: &[String],
    ) -> Result<Position, &'static str> {
        let written: PathBuf = folder.real.join(path).components().collect();
        let shown = format!("{}/{path}", folder.shown.trim_end_matches('/'));
        let real = real_path(&written);
        if !real.starts_with(&folder.root) || real.components().any(|part| part == Component::ParentDir) {
            return Err("it leads out of the granted folder, by \"..\" or a link");
        }
        self.check_real((Some(&folder.root), &real), access, denied)?;
        if access != Access::Read && written.is_symlink() {
            Err("it is a link, and links are not written through")
        } else if real.metadata().is_ok_and(|it| !it.is_file() && !it.is_dir()) {
            // Opening a pipe would hold one of the host's threads for ever.
            Err("it is not a plain file or folder")
        } else {
            Ok(Position { real, shown, ..folder.clone() })
        }
    }
}
