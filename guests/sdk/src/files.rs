//! The granted folders. A path is relative to the project and uses `/`, as in `data/users.json`.
//!
//! Writes commit with the call, and are dropped if it fails.

use serde::Deserialize;

pub use crate::changes::{Marks, Part, Watch, changes, mark, part_of};
use crate::{Error, Result, host};

/// A file or folder in a listing.
#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Entry {
    /// Its name, without the folder's path.
    pub name: String,
    kind: String,
}

impl Entry {
    /// Whether it can be [`read`].
    pub fn is_file(&self) -> bool {
        self.kind == "file"
    }

    /// Whether it has [`entries`].
    pub fn is_folder(&self) -> bool {
        self.kind == "folder"
    }
}

/// The file's bytes, or `None` if there is no such file.
pub fn read(path: &str) -> Result<Option<Vec<u8>>> {
    Ok(host::files::read(path)?)
}

/// Replaces or creates the file, and any folders above it.
pub fn write(path: &str, content: impl AsRef<[u8]>) -> Result<()> {
    Ok(host::files::write(path, content.as_ref())?)
}

/// Removes the file, if there is one.
pub fn remove(path: &str) -> Result<()> {
    Ok(host::files::remove(path)?)
}

/// What the folder holds, sorted by name. A missing folder is empty.
pub fn entries(folder: &str) -> Result<Vec<Entry>> {
    Ok(serde_json::from_str(&host::files::entries(folder)?)?)
}

/// Trims `name` and checks that it is one part of a path. An error blames `argument`.
///
/// The host keeps a component inside its grants. This keeps a caller inside the folder that the tool meant.
pub fn plain_name<'a>(argument: &str, name: &'a str) -> Result<&'a str> {
    let name = name.trim();
    if name.is_empty() {
        return Err(Error::new(format!("The argument `{argument}` is blank. Give a name.")));
    }
    if name == "." || name.contains("..") || name.contains(|c: char| matches!(c, '/' | '\\') || c.is_control()) {
        return Err(Error::new(format!(
            "The argument `{argument}` must be a plain name, without `/`, `\\`, `..` or control characters."
        )));
    }
    Ok(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_name_cannot_leave_its_folder() {
        assert_eq!(plain_name("key", " Rückgabe v1.2 "), Ok("Rückgabe v1.2"));
        for name in ["", " ", ".", "..", " .. ", "../a", "a/b", "a\\b", "/a", "a\0"] {
            assert!(plain_name("key", name).unwrap_err().message.contains("`key`"), "{name:?}");
        }
    }
}
