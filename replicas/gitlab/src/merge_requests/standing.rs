//! Whether a merge request can be merged as things are now. Nothing of this is stored, so it is never stale.

use stagehost_replica_kit::{Result, git};

use super::MergeRequest;
use crate::ci::{Pipeline, Status};
use crate::scope::Scope;
use crate::settings::MergeMethod;
use crate::topics::notes;

pub struct Standing {
    pub conflicts: Vec<String>,
    pub obstacle: Option<Obstacle>,
}

pub struct Obstacle {
    /// As a `detailed_merge_status`.
    pub status: &'static str,
    pub reason: String,
}

impl Standing {
    pub fn of(scope: &Scope, request: &MergeRequest) -> Result<Self> {
        let obstacle = |status, reason: &str| Some(Obstacle { status, reason: reason.into() });
        let only = |status, reason: &str| Ok(Self { conflicts: Vec::new(), obstacle: obstacle(status, reason) });
        if !request.is_open() {
            return only("not_open", &format!("it is {}", request.topic.state.name()));
        }
        let Some(target) = git::branch(&scope.repository, &request.target_branch)? else {
            return only("commits_status", "its target branch is gone");
        };
        let Some(base) = scope.repository.merge_base(&target, &request.head)? else {
            return only("conflict", "its branches have no commit in common");
        };
        let (is_behind, is_empty, settings) = (base != target, base == request.head, &scope.project.settings);
        let conflicts =
            if is_behind && !is_empty { scope.repository.conflicts(&target, &request.head)? } else { vec![] };
        let needs_success = settings.only_allow_merge_if_pipeline_succeeds;
        let ci = if needs_success { request.pipeline(scope)?.map(|it| it.status) } else { Some(Status::Success) };

        let obstacle = if request.is_draft() {
            obstacle("draft_status", "it is a draft. Take \"Draft:\" out of its title")
        } else if is_empty {
            obstacle("commits_status", "its source branch has no commit that the target lacks")
        } else if !conflicts.is_empty() {
            obstacle("conflict", &format!("it has conflicts in {}", conflicts.join(", ")))
        } else if is_behind && settings.merge_method != MergeMethod::Merge {
            obstacle("need_rebase", "a fast-forward is not possible. Rebase it")
        } else if settings.only_allow_merge_if_all_discussions_are_resolved && !notes::are_resolved(request)? {
            obstacle("discussions_not_resolved", "it has threads that are not resolved")
        } else if request.approvals_left(scope) > 0 {
            obstacle("not_approved", &format!("it needs {} more approval(s)", request.approvals_left(scope)))
        } else if ci.is_some_and(Status::is_active) {
            obstacle("ci_still_running", "its pipeline has not finished")
        } else if ci != Some(Status::Success) {
            obstacle("ci_must_pass", "a pipeline has to succeed on its last commit")
        } else {
            None
        };
        Ok(Self { conflicts, obstacle })
    }
}

impl MergeRequest {
    /// The newest on its head.
    pub(super) fn pipeline(&self, scope: &Scope) -> Result<Option<Pipeline>> {
        Pipeline::latest_of(scope, &self.head, |pipeline| self.owns(pipeline))
    }

    pub(super) fn owns(&self, pipeline: &Pipeline) -> bool {
        pipeline.git_ref == self.source_branch || pipeline.git_ref == self.head_ref()
    }

    pub(super) fn approvals_left(&self, scope: &Scope) -> usize {
        scope.project.settings.approvals_before_merge.saturating_sub(self.approvers.len())
    }
}
