//! A project's Git repository.

pub mod branches;
pub mod commits;
pub mod diffs;
pub mod edits;
pub mod files;
pub mod moves;
pub mod protection;
pub mod tags;

use stagehost_replica_kit::Result;
use stagehost_replica_kit::git::{self, Window};

use crate::scope::Scope;
use crate::{missing, refused};

pub const FIRST: Window = Window { skip: 0, limit: 1 };

pub fn is_empty(scope: &Scope) -> Result<bool> {
    Ok(scope.repository.refs("refs/heads/", FIRST)?.is_empty())
}

/// The commit that a branch, a tag or an id leads to. `HEAD`, or nothing, is the default branch.
pub fn resolve(scope: &Scope, revision: &str) -> Result<Option<String>> {
    match revision {
        "" | "HEAD" => git::branch(&scope.repository, &scope.project.default_branch),
        _ => Ok(scope.repository.resolve(revision)?),
    }
}

pub fn commit_at(scope: &Scope, revision: &str) -> Result<String> {
    resolve(scope, revision)?.ok_or_else(|| missing("Commit"))
}

/// The names that Git would take, but that could be mistaken for something else. Git's own rules are the host's.
pub fn check_name(kind: &str, name: &str) -> Result<()> {
    let is_like_an_id = name.len() == 40 && name.bytes().all(|digit| digit.is_ascii_hexdigit());
    let is_blank = name.is_empty() || name.contains(char::is_whitespace);
    if is_blank || is_like_an_id || name == "HEAD" || name.starts_with('-') || name.starts_with("refs/") {
        return Err(refused(format!("{kind} name is invalid: \"{name}\"")));
    }
    Ok(())
}
