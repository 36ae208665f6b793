//! Issues, merge requests and their notes.

use std::collections::BTreeMap;

use serde::Deserialize;
use stagehost_replica_kit::records::{self, Tables};
use stagehost_replica_kit::{Result, Time, git};

use super::{Scopes, flag, keep};
use crate::issues::Issue;
use crate::merge_requests::{Merge, MergeRequest};
use crate::topics::notes::{self, Note, Resolution};
use crate::topics::{Kind, State, Topic};

#[derive(Deserialize)]
struct TopicRow {
    id: u64,
    project_id: u64,
    iid: u64,
    title: String,
    description: Option<String>,
    state: State,
    author_id: u64,
    assignee_id: Option<u64>,
    created_at: Time,
    updated_at: Time,
    closed_at: Option<Time>,
}

/// The rest of a merge request's row.
#[derive(Deserialize)]
struct RequestRow {
    source_branch: String,
    source_sha: String,
    target_branch: String,
    target_sha: String,
    #[serde(deserialize_with = "flag")]
    draft: bool,
    merged_by_id: Option<u64>,
    merge_commit_sha: Option<String>,
    merged_at: Option<Time>,
}

#[derive(Deserialize)]
struct LabelRow {
    issue_id: u64,
    label_id: u64,
}

#[derive(Deserialize)]
struct ReviewerRow {
    merge_request_id: u64,
    user_id: u64,
    #[serde(deserialize_with = "flag")]
    approved: bool,
}

#[derive(Deserialize)]
struct NoteRow {
    id: u64,
    noteable_type: String,
    noteable_id: u64,
    author_id: u64,
    body: String,
    #[serde(deserialize_with = "flag")]
    system: bool,
    created_at: Time,
    updated_at: Time,
}

#[derive(Deserialize)]
struct DiscussionRow {
    id: String,
    #[serde(deserialize_with = "flag")]
    resolved: bool,
    updated_at: Time,
}

#[derive(Deserialize)]
struct ThreadRow {
    discussion_id: String,
    note_id: u64,
}

/// How many comments each shelf has.
type Counts = BTreeMap<String, usize>;

impl TopicRow {
    fn topic<K: Kind>(self, counts: &Counts) -> Result<Topic> {
        records::raise(&format!("{}/{}", K::PLURAL, self.project_id), self.iid)?;
        Ok(Topic {
            id: self.id,
            project_id: self.project_id,
            iid: self.iid,
            title: self.title,
            description: self.description,
            state: self.state,
            author: self.author_id,
            assignees: self.assignee_id.into_iter().collect(),
            notes: counts.get(&notes::shelf::<K>(self.id)).copied().unwrap_or(0),
            created_at: self.created_at,
            updated_at: self.updated_at,
            closed_at: self.closed_at.or((self.state == State::Closed).then_some(self.updated_at)),
            ..Topic::default()
        })
    }
}

pub fn all(tables: &Tables, scopes: &Scopes) -> Result<()> {
    let (counts, mut labels) = (all_notes(tables)?, BTreeMap::<u64, Vec<u64>>::new());
    for row in tables.rows::<LabelRow>("gitlab_issue_labels")? {
        labels.entry(row.issue_id).or_default().push(row.label_id);
    }
    for row in tables.rows::<TopicRow>("gitlab_issues")? {
        let topic = Topic { labels: labels.remove(&row.id).unwrap_or_default(), ..row.topic::<Issue>(&counts)? };
        keep(Issue::PLURAL, topic.id, &Issue { topic, due_date: None })?;
    }
    let reviews: Vec<ReviewerRow> = tables.rows("gitlab_merge_request_reviewers")?;
    let rest: Vec<RequestRow> = tables.rows("gitlab_merge_requests")?;
    for (row, rest) in tables.rows::<TopicRow>("gitlab_merge_requests")?.into_iter().zip(rest) {
        let (id, scope, by, commit) = (row.id, scopes.get(row.project_id)?, rest.merged_by_id, rest.merge_commit_sha);
        let reviews = reviews.iter().filter(|review| review.merge_request_id == id);
        let mut request = MergeRequest {
            topic: row.topic::<MergeRequest>(&counts)?,
            source_branch: rest.source_branch,
            target_branch: rest.target_branch,
            target: rest.target_sha,
            reviewers: reviews.clone().map(|review| review.user_id).collect(),
            approvers: reviews.filter(|review| review.approved).map(|review| review.user_id).collect(),
            merge: rest.merged_at.map(|at| Merge { by, at, commit, squash_commit: None }),
            ..MergeRequest::default()
        };
        if rest.draft && !request.is_draft() {
            request.topic.title.insert_str(0, "Draft: ");
        }
        let source = git::branch(&scope.repository, &request.source_branch)?.filter(|_| request.is_open());
        if request.is_open() && source.is_none() {
            request.topic.close(scope);
        }
        request.set_head(scope, &source.unwrap_or(rest.source_sha))?;
        keep(MergeRequest::PLURAL, id, &request)?;
    }
    Ok(())
}

fn all_notes(tables: &Tables) -> Result<Counts> {
    let discussions: Vec<DiscussionRow> = tables.rows("gitlab_discussions")?;
    let by_id: BTreeMap<_, _> = discussions.iter().map(|discussion| (&discussion.id, discussion)).collect();
    let threads: Vec<ThreadRow> = tables.rows("gitlab_discussion_notes")?;
    let threads: BTreeMap<_, _> = threads.iter().map(|row| (row.note_id, by_id.get(&row.discussion_id))).collect();
    let mut counts = Counts::new();
    for row in tables.rows::<NoteRow>("gitlab_notes")? {
        let thread = threads.get(&row.id).copied().flatten();
        let shelf = if row.noteable_type == Issue::TYPE { notes::shelf::<Issue> } else { notes::shelf::<MergeRequest> };
        let note = Note {
            id: row.id,
            shelf: shelf(row.noteable_id),
            author: row.author_id,
            body: row.body,
            is_system: row.system,
            discussion: thread.map_or_else(|| notes::discussion_of(row.id), |thread| thread.id.clone()),
            is_threaded: thread.is_some(),
            position: None,
            resolution: thread.filter(|it| it.resolved).map(|it| Resolution { by: None, at: it.updated_at }),
            created_at: row.created_at,
            updated_at: row.updated_at,
        };
        *counts.entry(note.shelf.clone()).or_default() += usize::from(!note.is_system);
        keep("notes", note.id, &note)?;
    }
    Ok(counts)
}
