//! MCPSystem's tables. Every record keeps the id that it had.

use std::collections::BTreeMap;

use serde_json::Value;
use stagehost_replica_kit::records::{self, Tables, id_of, is_set};
use stagehost_replica_kit::{Error, Result, Time, rows};

use crate::catalog::{Field, Link};
use crate::issue::Issue;
use crate::model::{
    Agile, Board, Comment, Commit, Person, Project, ProjectInfo, Remark, Sprint, SprintInfo, Tag, TagInfo, User,
    VcsChange, Work, WorkItem,
};

rows! {
    UserRow { id: String, login: String, full_name: Option<String>, email: Option<String>, admin: Value }
    ProjectRow { id: String, name: String, short_name: String, leader_id: String, next_issue: u64 }
    AgileRow { id: Value, name: String, project_id: String }
    SprintRow {
        id: Value, agile_id: Value, name: String, goal: Option<String>, archived: Value,
        start_at: Option<String>, finish_at: Option<String>
    }
    TagRow { id: Value, name: String }
    IssueRow {
        id: String, id_readable: String, project_id: String, summary: String, description: Option<String>,
        reporter_id: String, assignee_id: Option<String>, state: String, priority: String, created_at: Time,
        updated_at: Time
    }
    IssueTagRow { issue_id: String, tag_id: Value }
    SprintIssueRow { sprint_id: Value, issue_id: String }
    LinkRow { issue_id: String, related_issue_id: String, link_type: String }
    CommentRow { id: Value, issue_id: String, author_id: String, text: String, created_at: Time }
    WorkRow { id: Value, issue_id: String, author_id: String, duration_minutes: u64, text: Option<String>, created_at: Time }
    ChangeRow { id: Value, issue_id: String, commit_hash: String, message: Option<String>, created_at: Time }
}

pub fn read(tables: &Tables) -> Result<()> {
    for UserRow { id, login, full_name, email, admin } in tables.rows("yt_users")? {
        let full_name = full_name.unwrap_or_else(|| login.clone());
        User::create_as(Some(id), Person { login, full_name, email, is_admin: is_set(&admin) })?;
    }
    for ProjectRow { id, name, short_name, leader_id, next_issue } in tables.rows("yt_projects")? {
        records::raise(&Issue::counter(&id), next_issue.saturating_sub(1))?;
        Project::create_as(Some(id), ProjectInfo { short_name, name, leader: leader_id })?;
    }
    for AgileRow { id, name, project_id } in tables.rows("yt_agiles")? {
        Agile::create_as(Some(id_of(&id)), Board { name, project: project_id })?;
    }
    for SprintRow { id, agile_id, name, goal, archived, start_at, finish_at } in tables.rows("yt_sprints")? {
        let [start, finish] = [start_at, finish_at].map(|time| Time::parse(&time?));
        let sprint = SprintInfo { agile: id_of(&agile_id), name, goal, start, finish, is_archived: is_set(&archived) };
        Sprint::create_as(Some(id_of(&id)), sprint)?;
    }
    for TagRow { id, name } in tables.rows("yt_tags")? {
        Tag::create_as(Some(id_of(&id)), TagInfo { name, owner: None })?;
    }
    read_issues(tables)?;
    read_parts(tables)
}

fn read_issues(tables: &Tables) -> Result<()> {
    let mut issues = BTreeMap::new();
    for row in tables.rows::<IssueRow>("yt_issues")? {
        let issue = Issue {
            number: row.id_readable.rsplit('-').next().and_then(|number| number.parse().ok()).unwrap_or(0),
            id: row.id,
            key: row.id_readable,
            project: row.project_id,
            summary: row.summary,
            description: row.description,
            reporter: row.reporter_id,
            assignee: row.assignee_id,
            state: row.state,
            priority: Field::Priority.value(&row.priority).map_or(row.priority, str::to_owned),
            kind: "Bug".into(),
            created: row.created_at,
            updated: row.updated_at,
            ..Issue::default()
        };
        issues.insert(issue.id.clone(), issue);
    }
    for IssueTagRow { issue_id, tag_id } in tables.rows("yt_issue_tags")? {
        find(&mut issues, &issue_id)?.tag(id_of(&tag_id));
    }
    for SprintIssueRow { sprint_id, issue_id } in tables.rows("yt_sprint_issues")? {
        find(&mut issues, &issue_id)?.sprints.push(id_of(&sprint_id));
    }
    for LinkRow { issue_id, related_issue_id, link_type } in tables.rows("yt_links")? {
        // It took any text for a type.
        let Some(link) = Link::find(&link_type).or(Link::all().next()) else { continue };
        let (key, other) = (find(&mut issues, &issue_id)?.key.clone(), find(&mut issues, &related_issue_id)?);
        other.links.push((link.reversed().id(), key));
        let other = other.key.clone();
        find(&mut issues, &issue_id)?.links.push((link.id(), other));
    }
    let mut issues = Vec::from_iter(issues.into_values());
    issues.sort_by_key(|issue| (issue.updated, issue.number));
    issues.iter_mut().try_for_each(|issue| issue.save(issue.updated))
}

fn find<'a>(issues: &'a mut BTreeMap<String, Issue>, id: &str) -> Result<&'a mut Issue> {
    issues.get_mut(id).ok_or_else(|| Error::invalid("yt_issues", format!("no issue has the id {id}")))
}

fn read_parts(tables: &Tables) -> Result<()> {
    for CommentRow { id, issue_id, author_id, text, created_at } in
        tables.rows_by("yt_comments", |it: &CommentRow| it.created_at)?
    {
        let remark = Remark { issue: issue_id, author: author_id, text, created: created_at, updated: None };
        Comment::create_as(Some(id_of(&id)), remark)?;
    }
    for row in tables.rows_by("yt_work_items", |it: &WorkRow| it.created_at)? {
        let WorkRow { id, issue_id: issue, author_id: author, duration_minutes: minutes, text, created_at: date } = row;
        WorkItem::create_as(Some(id_of(&id)), Work { issue, author, minutes, text, date, created: date })?;
    }
    for row in tables.rows_by("yt_vcs_changes", |it: &ChangeRow| it.created_at)? {
        let ChangeRow { id, issue_id: issue, commit_hash: version, message: text, created_at: date } = row;
        VcsChange::create_as(Some(id_of(&id)), Commit { issue, version, text, date })?;
    }
    Ok(())
}
