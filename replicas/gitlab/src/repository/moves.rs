//! The one way in which a branch moves, whatever asks for it, and all that follows from a move.

use stagehost_replica_kit::git::{self, Update, Window};
use stagehost_replica_kit::{Error, Result};

use super::{check_name, protection, tags};
use crate::issues::Issue;
use crate::merge_requests::following;
use crate::scope::{Level, Scope};

/// How many of a push's commits, from the newest, are read for "Closes #1".
const COMMITS_READ: usize = 1_000;
const OWN_REFS: [&str; 4] = ["refs/merge-requests/", "refs/pipelines/", "refs/keep-around/", "refs/environments/"];

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Push,
    /// The changes are the same as before, so approvals stay.
    Rebase,
    Merge,
}

/// It refuses before it writes anything.
pub fn push(scope: &Scope, Update { name, new, .. }: &Update) -> Result<()> {
    scope.need(Level::DEVELOPER, "push code")?;
    if let Some(branch) = name.strip_prefix("refs/heads/") {
        move_branch(scope, branch, new.as_deref(), Cause::Push)
    } else if let Some(tag) = name.strip_prefix("refs/tags/") {
        tags::set(scope, tag, new.as_deref())
    } else if OWN_REFS.iter().any(|own| format!("{name}/").starts_with(own)) {
        Err(Error::forbidden("deny updating a hidden ref"))
    } else {
        Ok(scope.repository.set_ref(name, new.as_deref())?)
    }
}

/// Makes, moves or, with `None`, deletes a branch.
pub fn move_branch(scope: &Scope, branch: &str, new: Option<&str>, cause: Cause) -> Result<()> {
    let old = git::branch(&scope.repository, branch)?;
    if old.is_none() {
        check_name("Branch", branch)?;
    }
    protection::check(scope, branch, old.as_deref(), new, cause)?;
    scope.repository.set_ref(&format!("refs/heads/{branch}"), new)?;
    following::source_moved(scope, branch, new, cause)?;

    let (Some(old), Some(new)) = (old, new) else { return Ok(()) };
    following::target_moved(scope, branch, &old, new)?;
    if branch == scope.project.default_branch {
        let commits = scope.repository.log(&git::between(Some(&old), new), Window { skip: 0, limit: COMMITS_READ })?;
        Issue::close_all(scope, Issue::closed_by(scope, commits.iter().map(|commit| commit.message.as_str()))?)?;
    }
    Ok(())
}
