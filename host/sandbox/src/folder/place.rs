//! Paths as components give them.

use serde::{Deserialize, Serialize};

use super::STAGED_SUFFIX;

const MAX_PATH_BYTES: usize = 1 << 10;
/// Leaves room, within what file systems allow, for the name of a staged or conflict file.
const MAX_NAME_BYTES: usize = 200;

/// A path inside a granted folder.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Place {
    /// From the project, with single `/` and no `.` or `..`.
    pub path: String,
    /// The granted folder. It may be a link, but no link inside it leads out of it.
    pub root: String,
}

impl Place {
    /// `None` if `path` is in none of the folders `roots`.
    pub(crate) fn find<'a>(path: &str, roots: impl Iterator<Item = &'a String>) -> Result<Option<Self>, String> {
        let is_plain = |name: &str| {
            name != ".."
                && name.len() <= MAX_NAME_BYTES
                && !name.contains(['\\', '\0'])
                && !name.ends_with(STAGED_SUFFIX)
        };
        if path.len() > MAX_PATH_BYTES || !path.split('/').all(is_plain) {
            return Err(format!(
                "\"{path:.300}\" cannot be used. A path has no \"..\" or \"\\\", and at most {MAX_PATH_BYTES} bytes, \
                 {MAX_NAME_BYTES} in each name."
            ));
        }
        let path = tidy(path);
        let holds = |root: &String| match path.strip_prefix(root.as_str()) {
            _ if root.is_empty() => !path.starts_with('/') && !path.contains(':'),
            _ if root == "/" => path.starts_with('/'),
            inside => inside.is_some_and(|inside| inside.is_empty() || inside.starts_with('/')),
        };
        let root = roots.map(|root| tidy(root)).filter(holds).min_by_key(String::len);
        Ok(root.map(|root| Self { path, root }))
    }

    /// A grant to read may name a single file, which is then opened from the folder above it.
    pub(super) fn of_a_file(&self) -> Self {
        let above = self.path.rfind('/').map_or("", |end| &self.path[..end.max(1)]);
        Self { path: self.path.clone(), root: if self.path == self.root { above } else { &self.root }.to_owned() }
    }

    /// The path from the granted folder.
    pub(super) fn inside(&self) -> &str {
        Some(self.path[self.root.len()..].trim_start_matches('/')).filter(|inside| !inside.is_empty()).unwrap_or(".")
    }

    /// The path, from the granted folder, of a file beside this one.
    pub(super) fn sibling(&self, name: impl FnOnce(&str) -> String) -> String {
        let (folder, own_name) = self.inside().rsplit_once('/').unwrap_or((".", self.inside()));
        format!("{folder}/{}", name(own_name))
    }

    pub(super) fn staged(&self) -> String {
        self.sibling(|name| format!(".{name}{STAGED_SUFFIX}"))
    }
}

fn tidy(path: &str) -> String {
    let names: Vec<&str> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    format!("{}{}", if path.starts_with('/') { "/" } else { "" }, names.join("/"))
}

#[cfg(test)]
mod tests {
    use super::Place;

    #[test]
    fn a_path_is_found_in_the_folder_that_holds_it() {
        let inside = |root: &str, path| Some(Place::find(path, [root.to_owned()].iter()).unwrap()?.inside().to_owned());
        for (root, path) in [("data/", "./data//a/b"), (".", "a/b"), ("/srv", "/srv/a/b"), ("/", "/a/b")] {
            assert_eq!(inside(root, path).as_deref(), Some("a/b"), "{root}");
        }
        for (root, path) in [("data", "database/a"), (".", "/a"), ("/", "a")] {
            assert_eq!(inside(root, path), None, "{root}");
        }
    }
}
