//! MCPSystem's tables. Its commits are in Git already, and its branches and tags are set from their tables.

use std::collections::BTreeMap;

use serde_json::Value;
use stagehost_replica_kit::git::{self, Repository};
use stagehost_replica_kit::records::{self, Tables, is_set};
use stagehost_replica_kit::{Error, Result, Time, rows};

use crate::comments::Comment;
use crate::issues::Issue;
use crate::people::{Level, User, Workspace};
use crate::pipelines::Pipeline;
use crate::pulls::{Participant, Pull, Side, State, Verdict};
use crate::repositories::Repo;
use crate::statuses::Status;

rows! {
    WorkspaceRow { slug: String, name: String, is_private: Value, created_at: Time }
    UserRow { id: u64, username: String, display_name: String, email: Option<String> }
    MemberRow { user_id: u64, permission: Level }
    RepositoryRow {
        id: u64, slug: String, name: String, description: Option<String>, is_private: Value, mainbranch: String,
        next_issue_id: u64, next_pull_request_id: u64, next_pipeline_number: u64, created_at: Time
    }
    RefRow { repository_id: u64, name: String, target_hash: String }
    IssueRow {
        id: u64, repository_id: u64, local_id: u64, title: String, content: Option<String>, state: String, kind: String,
        priority: String, reporter_id: u64, assignee_id: Option<u64>, created_at: Time, updated_at: Time
    }
    PullRow {
        id: u64, repository_id: u64, local_id: u64, title: String, description: Option<String>, state: State, author_id: u64,
        source_branch: String, source_hash: String, destination_branch: String, destination_hash: String,
        merge_commit_hash: Option<String>, created_at: Time, updated_at: Time
    }
    ReviewerRow { pull_request_id: u64, user_id: u64, state: Option<String> }
    CommentRow {
        id: u64, repository_id: u64, subject_type: String, subject_id: u64, author_id: u64, content: String,
        created_at: Time, updated_at: Time
    }
    PipelineRow {
        id: u64, uuid: String, repository_id: u64, build_number: u64, ref_name: Option<String>, commit_hash: String,
        state: String, creator_id: u64, created_at: Time, completed_at: Option<Time>
    }
    StepRow { pipeline_id: u64, uuid: String, log: Option<String> }
    StatusRow {
        repository_id: u64, commit_hash: String, key: String, name: Option<String>, state: String, url: Option<String>,
        description: Option<String>, created_at: Time
    }
}

pub fn read(tables: &Tables) -> Result<()> {
    for WorkspaceRow { slug, name, is_private, created_at } in tables.rows("bitbucket_workspaces")? {
        records::save(&Workspace { slug, name, is_private: is_set(&is_private), created: created_at })?;
    }
    let members: Vec<MemberRow> = tables.rows("bitbucket_workspace_members")?;
    for UserRow { id, username, display_name, email } in tables.rows("bitbucket_users")? {
        let level = members.iter().find(|member| member.user_id == id).map_or(Level::Read, |member| member.permission);
        records::save(&User { id, username, display_name, email, level })?;
    }
    for row in tables.rows::<RepositoryRow>("bitbucket_repositories")? {
        let RepositoryRow { id, slug, name, mainbranch: main, created_at: created, .. } = row;
        for (what, next) in [
            ("issues", row.next_issue_id),
            ("pulls", row.next_pull_request_id),
            ("pipelines", row.next_pipeline_number),
        ] {
            records::raise(&format!("{what}/{id}"), next.saturating_sub(1))?;
        }
        records::raise("repositories", id)?;
        let (description, is_private) = (row.description.unwrap_or_default(), is_set(&row.is_private));
        records::save(&Repo { id, slug, name, description, is_private, main, created })?;
    }
    for (table, folder) in [("bitbucket_branches", "heads"), ("bitbucket_tags", "tags")] {
        for RefRow { repository_id, name, target_hash } in tables.rows(table)? {
            Repository::named(repository_id).set_ref(&format!("refs/{folder}/{name}"), Some(&target_hash))?;
        }
    }
    let subjects = read_issues(tables)?.into_iter().chain(read_pulls(tables)?).collect();
    read_comments(tables, &subjects)?;
    read_builds(tables)
}

/// By whether it is an issue and by its row's id, what a comment calls its subject.
type Subjects = BTreeMap<(bool, u64), String>;

fn read_issues(tables: &Tables) -> Result<Subjects> {
    let read = |row: IssueRow| {
        let IssueRow { repository_id: repository, local_id: id, title, state, kind, priority, .. } = row;
        let (content, reporter, assignee) = (row.content.unwrap_or_default(), row.reporter_id, row.assignee_id);
        let (created, updated) = (row.created_at, row.updated_at);
        records::save(&Issue {
            repository,
            id,
            title,
            content,
            state,
            kind,
            priority,
            reporter,
            assignee,
            created,
            updated,
        })?;
        Ok(((true, row.id), format!("issues/{id}")))
    };
    tables.rows("bitbucket_issues")?.into_iter().map(read).collect()
}

fn read_pulls(tables: &Tables) -> Result<Subjects> {
    let reviewers: Vec<ReviewerRow> = tables.rows("bitbucket_pull_request_reviewers")?;
    let participant = |row: &ReviewerRow| {
        let verdict = match row.state.as_deref() {
            Some("APPROVED") => Some(Verdict::Approved),
            Some("CHANGES_REQUESTED") => Some(Verdict::ChangesRequested),
            _ => None,
        };
        Participant { user: row.user_id, is_reviewer: true, verdict, at: None }
    };
    let read = |row: PullRow| {
        // It kept an open request at the commits that it was opened with.
        let side = |branch: String, commit: String| {
            let now = git::branch(&Repository::named(row.repository_id), &branch)?.filter(|_| row.state == State::Open);
            Ok::<_, Error>(Side { branch, commit: now.unwrap_or(commit) })
        };
        records::save(&Pull {
            repository: row.repository_id,
            id: row.local_id,
            source: side(row.source_branch, row.source_hash)?,
            destination: side(row.destination_branch, row.destination_hash)?,
            title: row.title,
            description: row.description.unwrap_or_default(),
            state: row.state,
            author: row.author_id,
            participants: reviewers.iter().filter(|it| it.pull_request_id == row.id).map(participant).collect(),
            merge_commit: row.merge_commit_hash,
            created: row.created_at,
            updated: row.updated_at,
            ..Pull::default()
        })?;
        Ok(((false, row.id), format!("pullrequests/{}", row.local_id)))
    };
    tables.rows("bitbucket_pull_requests")?.into_iter().map(read).collect()
}

fn read_comments(tables: &Tables, subjects: &Subjects) -> Result<()> {
    for row in tables.rows::<CommentRow>("bitbucket_comments")? {
        let CommentRow { id, repository_id: repository, author_id: author, content: text, .. } = row;
        let lost = || Error::invalid("bitbucket_comments", format!("the comment {id} is on nothing that is there"));
        let subject = subjects.get(&(row.subject_type == "issue", row.subject_id)).ok_or_else(lost)?.clone();
        let (created, updated) = (row.created_at, row.updated_at);
        records::raise("comments", id)?;
        records::save(&Comment {
            id,
            repository,
            subject,
            author,
            text,
            inline: None,
            parent: None,
            created,
            updated,
        })?;
    }
    Ok(())
}

fn read_builds(tables: &Tables) -> Result<()> {
    let steps: Vec<StepRow> = tables.rows("bitbucket_pipeline_steps")?;
    for row in tables.rows::<PipelineRow>("bitbucket_pipelines")? {
        let steps = || steps.iter().filter(|step| step.pipeline_id == row.id);
        records::save(&Pipeline {
            repository: row.repository_id,
            number: row.build_number,
            step_uuid: steps().next().map_or(&row.uuid, |step| &step.uuid).clone(),
            log: steps().filter_map(|step| step.log.as_deref()).collect(),
            uuid: row.uuid,
            ref_name: row.ref_name,
            commit: row.commit_hash,
            state: row.state,
            creator: row.creator_id,
            created: row.created_at,
            completed: row.completed_at,
        })?;
    }
    tables.rows_by("bitbucket_commit_statuses", |row: &StatusRow| row.created_at)?.into_iter().try_for_each(|row| {
        let StatusRow {
            repository_id: repository,
            commit_hash: commit,
            key,
            name,
            state,
            url,
            description,
            created_at,
        } = row;
        records::save(&Status {
            repository,
            commit,
            key,
            state,
            name,
            url,
            description,
            refname: None,
            updated: created_at,
        })
    })
}
