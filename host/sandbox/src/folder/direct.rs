//! The granted folders as `wasi:filesystem` reaches them: directly, with no staging.

use std::io;
use std::path::{Component, Path, PathBuf};

use cap_std::fs::Dir;

use super::{Folder, real_path};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Removes or renames, which takes along all that is inside.
    Move,
}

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
        let root = real_path(&self.project.join(path));
        let position = Position { real: root.clone(), shown: path.to_owned(), is_writable, root };
        if self.is_among(&position.real, &self.reserved.private) {
            return Err(io::Error::other("it is the host's own"));
        }
        if is_writable && !self.is_protected(&position) {
            std::fs::create_dir_all(&position.real)?;
        }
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
        let position = Position { real: real_path(&written), shown, ..folder.clone() };
        let (real, reserved) = (&position.real, &self.reserved);
        let holds = |paths: &[String]| paths.iter().any(|it| is_inside(&real_path(&self.project.join(it)), real));
        if !real.starts_with(&folder.root) || real.components().any(|part| part == Component::ParentDir) {
            Err("it leads out of the granted folder, by \"..\" or a link")
        } else if self.is_among(real, &reserved.private) {
            Err("it is the host's own, and no grant covers it")
        } else if self.is_among(real, denied) || (access == Access::Move && holds(denied)) {
            Err("its grants deny it")
        } else if access == Access::Read {
            Ok(position)
        } else if self.is_protected(&position) || (access == Access::Move && holds(&reserved.protected)) {
            Err("no tool may change roles, skills, connectors, settings or state")
        } else if written.is_symlink() {
            Err("it is a link, and links are not written through")
        } else {
            Ok(position)
        }
    }

    fn is_protected(&self, position: &Position) -> bool {
        self.reserved.protected.iter().any(|name| {
            let protected = real_path(&self.project.join(name));
            let is_granted_inside = is_inside(&position.root, &protected) && !is_inside(&protected, &position.root);
            is_inside(&position.real, &protected) && !(is_granted_inside && *name == self.reserved.connectors)
        })
    }

    fn is_among(&self, real: &Path, paths: &[String]) -> bool {
        paths.iter().any(|path| is_inside(real, &real_path(&self.project.join(path))))
    }
}

/// Blind to letter case and to trailing dots and spaces, as some file systems are.
fn is_inside(path: &Path, folder: &Path) -> bool {
    let plain = |part: Component<'_>| part.as_os_str().to_string_lossy().trim_end_matches(['.', ' ']).to_lowercase();
    let mut parts = path.components().map(plain);
    folder.components().map(plain).all(|wanted| parts.next() == Some(wanted))
}
