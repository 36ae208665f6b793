//! Differences between commits, as GitLab shows them.

use serde_json::{Value, json};
use stagehost_replica_kit::git::{Diff, Entry, FileDiff, Window};
use stagehost_replica_kit::{Response, Result};

use crate::scope::Scope;
use crate::{Call, lists};

/// The files of a diff that is not paged.
pub const MOST_FILES: Window = Window { skip: 0, limit: 1_000 };

pub fn show(file: &FileDiff) -> Value {
    let (old, new) = (file.old.as_ref(), file.new.as_ref());
    let (old_path, new_path) = (old.or(new).map(|it| &it.path), new.or(old).map(|it| &it.path));
    let mode = |entry: Option<&Entry>| entry.map_or("0".to_owned(), |entry| entry.mode.clone());
    let side = |name: &str, entry: Option<&Entry>| entry.map_or("/dev/null".into(), |it| format!("{name}/{}", it.path));
    let binary = || file.is_binary.then(|| format!("Binary files {} and {} differ\n", side("a", old), side("b", new)));
    json!({
        "diff": file.patch.clone().or_else(binary).unwrap_or_default(), "old_path": old_path, "new_path": new_path,
        "a_mode": mode(old), "b_mode": mode(new), "new_file": old.is_none(), "renamed_file": old_path != new_path,
        "deleted_file": new.is_none(), "too_large": file.patch.is_none() && !file.is_binary,
    })
}

pub fn show_all(diff: &Diff) -> Value {
    diff.files.iter().map(show).collect()
}

pub fn is_cut(diff: &Diff) -> bool {
    diff.files.len() < diff.total_files
}

/// The page of files that the call asks for.
pub fn list(call: &Call, scope: &Scope, old: Option<&str>, new: &str) -> Result<Response> {
    let page = lists::page(call);
    let diff = scope.repository.diff(old, new, page.window())?;
    lists::respond(call, &page.take(diff.files.into_iter().map(Ok), Some(diff.total_files))?, |file| Ok(show(file)))
}
