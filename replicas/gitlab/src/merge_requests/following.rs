//! What becomes of open merge requests when one of their branches moves.

use stagehost_replica_kit::{Result, git};

use super::{Merge, MergeRequest};
use crate::repository::moves::Cause;
use crate::scope::Scope;
use crate::topics::Kind;

/// With no `head`, the branch is gone and they close.
pub fn source_moved(scope: &Scope, branch: &str, head: Option<&str>, cause: Cause) -> Result<()> {
    for mut request in MergeRequest::open_from(scope, branch)? {
        request.target = request.start(scope)?;
        match head {
            Some(head) => request.follow(scope, head, cause)?,
            None => request.topic.close(scope),
        }
        request.touch(scope)?;
    }
    Ok(())
}

/// One whose head has come into the branch by another way counts as merged.
pub fn target_moved(scope: &Scope, branch: &str, old: &str, new: &str) -> Result<()> {
    let requests = MergeRequest::open_into(scope, branch)?;
    if requests.is_empty() {
        return Ok(());
    }
    let arrived = scope.repository.log(&git::between(Some(old), new), git::ALL)?;
    for mut request in requests.into_iter().filter(|request| arrived.iter().any(|commit| commit.id == request.head)) {
        let merging = arrived.iter().rev().find(|commit| commit.parents.iter().skip(1).any(|it| *it == request.head));
        let commit = merging.map(|commit| commit.id.clone());
        request.finish(scope, old, Merge { by: Some(scope.user.id), at: scope.now, commit, squash_commit: None })?;
    }
    Ok(())
}

impl MergeRequest {
    pub(super) fn follow(&mut self, scope: &Scope, head: &str, cause: Cause) -> Result<()> {
        if head != self.head && cause != Cause::Rebase && scope.project.settings.reset_approvals_on_push {
            self.approvers.clear();
        }
        self.merge_error = None;
        self.set_head(scope, head)
    }
}
