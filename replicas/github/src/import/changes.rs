//! Pull requests, and the reviews, runs and releases that follow from them.

use std::collections::BTreeMap;

use stagehost_replica_kit::{Result, Time, records};

use super::{Import, Row};
use crate::ci::checks::Check;
use crate::ci::runs::{self, Run};
use crate::ci::workflows::Workflow;
use crate::issues::Issue;
use crate::pulls::comments::{Place, Remark, Side};
use crate::pulls::reviews::{PENDING, Review};
use crate::pulls::{self, Merged, Pull};
use crate::releases::Release;

impl Import<'_> {
    pub(super) fn pull_requests(&mut self) -> Result<()> {
        for row in self.rows("pull_requests")? {
            let merged = match row.is("merged") {
                true => Some(Merged {
                    by: self.person(&row, "merged_by_id")?,
                    at: row.get("merged_at")?,
                    sha: row.get("merge_commit_sha")?,
                }),
                false => None,
            };
            let issue = row.to("issue_id", &mut self.issues)?;
            let (here, head): (_, String) = (&self.repos[&issue.repo], row.get("head_ref")?);
            // MCPSystem leaves a head where it was when the pull request was opened.
            let head_sha = here.branch(&head)?.filter(|_| issue.is_open()).map_or_else(|| row.get("head_sha"), Ok)?;
            pulls::set_head_ref(here, issue.number, &head_sha)?;
            let (base, base_sha, draft) = (row.get("base_ref")?, row.get("base_sha")?, row.is("draft"));
            issue.pull = Some(Pull { head, head_sha, base, base_sha, draft, reviewers: Vec::new(), merged });
        }
        for row in self.rows("pull_request_reviewers")? {
            let person = self.person(&row, "user_id")?;
            let pull = row.to("issue_id", &mut self.issues)?.pull.as_mut();
            pull.ok_or_else(|| row.fault("issue_id", "it is no pull request"))?.reviewers.push(person);
        }
        Ok(())
    }

    pub(super) fn reviews(&mut self) -> Result<()> {
        let commit = |row: &Row, issue: &Issue| {
            let head = || issue.pull.as_ref().map(|pull| pull.head_sha.clone());
            row.get::<Option<String>>("commit_sha").map(|sha| sha.or_else(head).unwrap_or_default())
        };
        let mut pending = Vec::new();
        for row in self.rows("pull_request_reviews")? {
            let (user, issue) = (self.person(&row, "reviewer_id")?, row.to("issue_id", &mut self.issues)?);
            let review = Review {
                repo: issue.repo,
                pull: issue.number,
                id: row.get("id")?,
                user,
                state: row.get("state")?,
                body: row.get::<Option<String>>("body")?.unwrap_or_default(),
                commit: commit(&row, issue)?,
                submitted_at: row.get("submitted_at")?,
                dismissal: None,
            };
            pending.extend((review.state == PENDING).then_some(Some(review.id)));
            row.keep("reviews", &review)?;
        }
        self.rows("pull_request_review_comments")?.iter().try_for_each(|row| {
            let (user, issue) = (self.person(row, "author_id")?, row.to("issue_id", &mut self.issues)?);
            let side = row.get::<Option<Side>>("side")?.unwrap_or_default();
            let remark = Remark {
                repo: issue.repo,
                id: row.get("id")?,
                pull: issue.number,
                review: row.get("review_id")?,
                is_pending: pending.contains(&row.get("review_id")?),
                in_reply_to: None,
                user,
                body: row.get("body")?,
                commit: commit(row, issue)?,
                place: Place { path: row.get("path")?, line: row.get("line")?, side, position: 1, ..Place::default() },
                created_at: row.get("created_at")?,
                updated_at: row.get("updated_at")?,
            };
            row.keep("review-comments", &remark)
        })
    }

    pub(super) fn runs_and_releases(&mut self) -> Result<()> {
        let mut runs = BTreeMap::new();
        for row in self.rows("workflow_runs")? {
            let run = Run {
                repo: row.get("repository_id")?,
                id: row.get("id")?,
                workflow: Workflow(row.get("name")?),
                number: row.get("run_number")?,
                event: row.get("event")?,
                status: row.get("status")?,
                conclusion: row.get("conclusion")?,
                branch: row.get("head_branch")?,
                sha: row.get("head_sha")?,
                inputs: BTreeMap::new(),
                actor: self.person(&row, "actor_id")?,
                created_at: row.get("created_at")?,
                updated_at: row.get("updated_at")?,
            };
            records::raise(&run.workflow.counter(run.repo), run.number)?;
            row.keep("runs", &run)?;
            runs.insert(run.id, run);
        }
        for row in self.rows("workflow_jobs")? {
            let run = row.to("run_id", &mut runs)?;
            let job = Check {
                repo: run.repo,
                id: row.get("id")?,
                run: Some(run.id),
                sha: run.sha.clone(),
                name: row.get("name")?,
                status: row.get("status")?,
                conclusion: row.get("conclusion")?,
                started_at: row.get::<Option<Time>>("started_at")?.unwrap_or(run.created_at),
                completed_at: row.get("completed_at")?,
                ..Check::default()
            };
            row.keep("checks", &job)?;
            runs::save_log(&job, row.get::<Option<&str>>("log")?.unwrap_or_default())?;
        }
        self.rows("releases")?.iter().try_for_each(|row| {
            let (created_at, published_at): (Time, Option<Time>) = (row.get("created_at")?, row.get("published_at")?);
            let release = Release {
                repo: row.get("repository_id")?,
                id: row.get("id")?,
                tag: row.get("tag_name")?,
                target: row.get("target_commitish")?,
                name: row.get("name")?,
                body: row.get("body")?,
                prerelease: row.is("prerelease"),
                may_be_latest: true,
                author: self.person(row, "author_id")?,
                created_at,
                published_at: (!row.is("draft")).then(|| published_at.unwrap_or(created_at)),
            };
            row.keep("releases", &release)
        })
    }
}
