//! Merge requests.

pub mod approvals;
pub mod changes;
pub mod following;
pub mod merging;
pub mod routes;
mod standing;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Commit};
use stagehost_replica_kit::records::{self, Order, Record, pad};
use stagehost_replica_kit::{Param, Result, Time};

use self::standing::Standing;
use crate::issues::Issue;
use crate::repository::moves::Cause;
use crate::repository::{FIRST, protection};
use crate::scope::{PROJECT, Scope};
use crate::settings::Squash;
use crate::topics::{Kind, State, Topic, notes};
use crate::{joined, sha256};

pub const MERGE_REQUEST: &[Param] = &[PROJECT[0], Param::integer("merge_request_iid").required()];

#[derive(Default, Serialize, Deserialize)]
pub struct MergeRequest {
    pub topic: Topic,
    pub source_branch: String,
    pub target_branch: String,
    /// It follows the source branch while the request is open.
    pub head: String,
    /// Where the target branch was when the request was last stored. An open one is judged by where it is now.
    pub target: String,
    pub reviewers: Vec<u64>,
    pub approvers: Vec<u64>,
    pub squash: bool,
    pub removes_source: bool,
    pub merge_error: Option<String>,
    pub merge: Option<Merge>,
}

#[derive(Serialize, Deserialize)]
pub struct Merge {
    pub by: Option<u64>,
    pub at: Time,
    pub commit: Option<String>,
    pub squash_commit: Option<String>,
}

impl Record for MergeRequest {
    fn key(&self) -> String {
        Self::key_of(self.topic.project_id, self.topic.iid)
    }

    fn places(&self) -> Vec<(String, String)> {
        let mut places = self.topic.places::<Self>();
        if self.is_open() {
            let sides = [("from", &self.source_branch), ("into", &self.target_branch)];
            places
                .extend(sides.map(|(side, branch)| (index(self.topic.project_id, side, branch), pad(self.topic.iid))));
        }
        places
    }
}

/// A branch's name may be longer than a key.
fn index(project: u64, side: &str, branch: &str) -> String {
    format!("open-{side}/{project}/{}", sha256(branch))
}

impl Kind for MergeRequest {
    const PLURAL: &'static str = "merge_requests";
    const TYPE: &'static str = "MergeRequest";
    const IID: &'static str = "merge_request_iid";
    const SIGN: char = '!';

    fn topic(&self) -> &Topic {
        &self.topic
    }

    fn topic_mut(&mut self) -> &mut Topic {
        &mut self.topic
    }

    fn may_be_read(scope: &Scope) -> Result<()> {
        scope.need_code()
    }

    fn show(&self, scope: &Scope) -> Result<Value> {
        self.show_with(scope, &Standing::of(scope, self)?)
    }
}

impl MergeRequest {
    pub fn open_from(scope: &Scope, branch: &str) -> Result<Vec<Self>> {
        records::within(&index(scope.project.id, "from", branch), Order::Rising).collect()
    }

    fn open_into(scope: &Scope, branch: &str) -> Result<Vec<Self>> {
        records::within(&index(scope.project.id, "into", branch), Order::Rising).collect()
    }

    pub fn is_open(&self) -> bool {
        self.topic.state == State::Opened
    }

    pub fn is_draft(&self) -> bool {
        let title = self.topic.title.to_lowercase();
        ["draft:", "[draft]", "(draft)"].iter().any(|mark| title.starts_with(mark))
    }

    fn squashes(&self, scope: &Scope) -> bool {
        match scope.project.settings.squash_option {
            Squash::Never => false,
            Squash::Always => true,
            Squash::DefaultOn | Squash::DefaultOff => self.squash,
        }
    }

    pub fn head_ref(&self) -> String {
        format!("refs/merge-requests/{}/head", self.topic.iid)
    }

    pub fn set_head(&mut self, scope: &Scope, head: &str) -> Result<()> {
        self.head = head.into();
        Ok(scope.repository.set_ref(&self.head_ref(), Some(head))?)
    }

    /// The commit of the target branch that it is compared with.
    fn start(&self, scope: &Scope) -> Result<String> {
        let now = if self.is_open() { git::branch(&scope.repository, &self.target_branch)? } else { None };
        Ok(now.unwrap_or_else(|| self.target.clone()))
    }

    /// Where its diff starts.
    fn base(&self, scope: &Scope) -> Result<Option<String>> {
        Ok(scope.repository.merge_base(&self.start(scope)?, &self.head)?)
    }

    /// Newest first.
    fn commits(&self, scope: &Scope) -> Result<Vec<Commit>> {
        let window = git::Window { skip: 0, limit: 10_000 };
        Ok(scope.repository.log(&git::between(Some(&self.start(scope)?), &self.head), window)?)
    }

    /// Those that merging it closes.
    fn issues(&self, scope: &Scope) -> Result<Vec<Issue>> {
        if self.target_branch != scope.project.default_branch {
            return Ok(Vec::new());
        }
        let commits = self.commits(scope)?;
        let own = [Some(&self.topic.title), self.topic.description.as_ref()].into_iter().flatten();
        Issue::closed_by(scope, own.chain(commits.iter().map(|commit| &commit.message)).map(String::as_str))
    }

    /// Stores it as merged into `target`, and closes its issues.
    fn finish(&mut self, scope: &Scope, target: &str, merge: Merge) -> Result<()> {
        (self.topic.state, self.target, self.merge, self.merge_error) =
            (State::Merged, target.into(), Some(merge), None);
        self.touch(scope)?;
        Issue::close_all(scope, self.issues(scope)?)
    }

    fn show_with(&self, scope: &Scope, standing: &Standing) -> Result<Value> {
        let (merge, has_conflicts) = (self.merge.as_ref(), !standing.conflicts.is_empty());
        let merged_by = scope.show_user(merge.and_then(|it| it.by))?;
        let needs_resolving = scope.project.settings.only_allow_merge_if_all_discussions_are_resolved;
        let own = json!({
            "source_branch": self.source_branch, "target_branch": self.target_branch, "sha": self.head,
            "source_project_id": scope.project.id, "target_project_id": scope.project.id,
            "reviewers": scope.show_users(&self.reviewers)?, "draft": self.is_draft(),
            "work_in_progress": self.is_draft(),
            "merge_status": if has_conflicts { "cannot_be_merged" } else { "can_be_merged" },
            "detailed_merge_status": standing.obstacle.as_ref().map_or("mergeable", |it| it.status),
            "has_conflicts": has_conflicts, "conflict_paths": standing.conflicts,
            "blocking_discussions_resolved": !needs_resolving || notes::are_resolved(self)?,
            "merged_by": merged_by, "merge_user": merged_by, "merged_at": merge.map(|it| it.at),
            "merge_commit_sha": merge.and_then(|it| it.commit.as_ref()),
            "squash_commit_sha": merge.and_then(|it| it.squash_commit.as_ref()), "squash": self.squash,
            "squash_on_merge": self.squashes(scope), "force_remove_source_branch": self.removes_source,
            "merge_when_pipeline_succeeds": false, "reference": format!("!{}", self.topic.iid),
        });
        Ok(joined(self.topic.show::<Self>(scope)?, own))
    }

    /// With what a list leaves out.
    fn show_in_full(&self, scope: &Scope) -> Result<Value> {
        let standing = Standing::of(scope, self)?;
        let (base, pipeline) = (self.base(scope)?, self.pipeline(scope)?.map(|it| it.show(scope)).transpose()?);
        let files = scope.repository.diff(base.as_deref(), &self.head, FIRST)?.total_files;
        let more = json!({
            "diff_refs": { "base_sha": base, "head_sha": self.head, "start_sha": self.start(scope)? },
            "changes_count": files.to_string(), "pipeline": pipeline, "head_pipeline": pipeline,
            "merge_error": self.merge_error, "rebase_in_progress": false,
            "user": { "can_merge": protection::allows(scope, &self.target_branch, scope.level, Cause::Merge) },
        });
        Ok(joined(self.show_with(scope, &standing)?, more))
    }
}
