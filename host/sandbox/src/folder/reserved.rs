//! What no grant covers. A path is judged by where it really leads, however it is written and whichever import asks.

use std::path::{Component, Path, PathBuf};

use super::Folder;

/// The host's own paths, from the project.
#[derive(Debug, Default)]
pub struct Reserved {
    /// No component writes these.
    pub protected: Vec<String>,
    /// No component even reads these.
    pub private: Vec<String>,
    /// It is protected, but a folder inside it can be granted, since a policy file's paths start there.
    pub connectors: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    /// Removes or renames, which takes along all that is inside.
    Move,
}

impl Reserved {
    /// With compiled code, which runs unchecked, and `/proc`, which shows the host's variables and memory.
    pub(super) fn really_private(&self, project: &Path) -> Vec<PathBuf> {
        let of_the_machine = crate::cache::root().into_iter().chain([PathBuf::from("/proc")]);
        let of_the_machine = of_the_machine.filter_map(|path| std::path::absolute(path).ok());
        self.private.iter().map(|path| project.join(path)).chain(of_the_machine).map(|it| real_path(&it)).collect()
    }
}

impl Folder {
    /// Why a component whose grants deny the paths `denied` may not go to `path`, even if that is in its folders.
    pub(crate) fn check(&self, path: &str, access: Access, denied: &[String]) -> Result<(), &'static str> {
        self.check_real((None, &self.real(path)), access, denied)
    }

    /// As `check`, for a path with its links resolved, and with the preopen that it is reached from.
    pub(super) fn check_real(
        &self,
        (preopen, real): (Option<&Path>, &Path),
        access: Access,
        denied: &[String],
    ) -> Result<(), &'static str> {
        let touches = |path: &Path| is_inside(real, path) || (access == Access::Move && is_inside(path, real));
        let is_protected = |name: &String| {
            let path = self.real(name);
            let is_granted_inside = preopen.is_some_and(|root| is_inside(root, &path) && !is_inside(&path, root));
            touches(&path) && !(is_granted_inside && *name == self.reserved.connectors)
        };
        if access != Access::Read && self.reserved.protected.iter().any(is_protected) {
            Err("no tool may change roles, skills, connectors, settings or state")
        } else if self.private.iter().any(|path| touches(path)) {
            Err("it is the host's own, and no grant covers it")
        } else if denied.iter().any(|path| touches(&self.real(path))) {
            Err("its grants deny it")
        } else {
            Ok(())
        }
    }

    pub(super) fn real(&self, path: &str) -> PathBuf {
        real_path(&self.project.join(path))
    }
}

/// `path` with its links resolved, as far as it exists.
pub(super) fn real_path(path: &Path) -> PathBuf {
    let resolved =
        path.ancestors().find_map(|known| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?)));
    // Joining nothing leaves a `/` at the end, with which a file cannot be opened.
    resolved.as_deref().unwrap_or(path).components().collect()
}

/// Blind to letter case and to trailing dots and spaces, as some file systems are.
fn is_inside(path: &Path, folder: &Path) -> bool {
    let is_the_same = |one: Component<'_>, other: Component<'_>| {
        let [one, other] = [one, other].map(|part| part.as_os_str().to_string_lossy());
        let [one, other] =
            [&one, &other].map(|name| name.trim_end_matches(['.', ' ']).chars().flat_map(char::to_lowercase));
        one.eq(other)
    };
    let mut parts = path.components();
    folder.components().all(|wanted| parts.next().is_some_and(|part| part == wanted || is_the_same(part, wanted)))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_real_path_of_a_file_can_be_opened() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert!(super::real_path(file.path()).is_file());
    }
}
