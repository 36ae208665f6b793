//! MCPSystem's tables.

use std::collections::BTreeMap;

use serde_json::{Map, Value};
use stagehost_replica_kit::records::{self, Tables};
use stagehost_replica_kit::{Error, Result, Time, rows};

use crate::catalog::{Catalog, LINK_TYPES, PRIORITIES, RESOLUTIONS, TYPES};
use crate::edit::rank;
use crate::model::{Board, Comment, Issue, Link, Project, Sprint, SprintState, Status, Transition, User};
use crate::text::Text;

/// What MCPSystem puts before a document, to tell it from plain text.
const DOCUMENT: &str = "\u{1e}json:";

rows! {
    UserRow { id: u64, account_id: String, display_name: String, email: Option<String>, active: Value, is_admin: Value }
    MemberRow { account_id: String, role: String }
    ProjectRow { id: u64, key: String, name: String, description: Option<String>, lead_account_id: String, next_issue_number: u64 }
    BoardRow { id: u64, name: String, board_type: String, project_id: u64 }
    SprintRow {
        id: u64, board_id: u64, name: String, state: SprintState, goal: Option<String>,
        start_date: Option<String>, end_date: Option<String>, complete_date: Option<Time>, created_at: Time
    }
    IssueRow {
        id: u64, project_id: u64, issue_number: u64, summary: String, description: Option<String>, issue_type: String,
        status: String, priority: String, reporter_account_id: String, assignee_account_id: Option<String>,
        resolution: Option<String>, created_at: Time, updated_at: Time
    }
    LabelRow { issue_id: u64, label: String }
    SprintIssueRow { sprint_id: u64, issue_id: u64 }
    CommentRow { id: u64, issue_id: u64, author_account_id: String, body: String, created_at: Time, updated_at: Time }
    LinkRow { id: u64, link_type: String, outward_issue_id: u64, inward_issue_id: u64 }
}

pub fn read(tables: &Tables) -> Result<()> {
    users(tables)?;
    let projects = projects(tables)?;
    boards_and_sprints(tables, &projects)?;
    let issues = issues(tables, &projects)?;
    let name = |table, id| issues.get(&id).map(Issue::name).ok_or_else(|| missing(table, "issue", id));
    for row in tables.rows::<CommentRow>("jira_comments")? {
        let (issue, author) = (name("jira_comments", row.issue_id)?, account("jira_comments", &row.author_account_id)?);
        let (id, body, editor, properties) = (row.id, text(row.body), author.clone(), Map::new());
        let (created, updated) = (row.created_at, row.updated_at);
        records::save(&Comment { id, issue, body, role: None, properties, author, editor, created, updated })?;
        records::raise("comments", id)?;
    }
    for row in tables.rows::<LinkRow>("jira_issue_links")? {
        const TABLE: &str = "jira_issue_links";
        let (inward, outward) = (name(TABLE, row.inward_issue_id)?, name(TABLE, row.outward_issue_id)?);
        records::save(&Link { id: row.id, kind: entry(TABLE, &LINK_TYPES, &row.link_type)?, inward, outward })?;
        records::raise("links", row.id)?;
    }
    Ok(())
}

fn users(tables: &Tables) -> Result<()> {
    let roles: BTreeMap<_, _> =
        tables.rows::<MemberRow>("jira_project_members")?.into_iter().map(|it| (it.account_id, it.role)).collect();
    // SQLite's export has 1 where PostgreSQL's has true.
    let is_set = |flag: Value| flag == true || flag == 1;
    for UserRow { id, account_id: account, display_name: name, email, active, is_admin } in tables.rows("jira_users")? {
        let role = roles.get(&account).map_or("Member", String::as_str).to_owned();
        records::save(&User { id, account, name, email, is_active: is_set(active), is_admin: is_set(is_admin), role })?;
    }
    Ok(())
}

fn projects(tables: &Tables) -> Result<BTreeMap<u64, Project>> {
    let add = |row: ProjectRow| {
        let ProjectRow { id, name, .. } = row;
        let key = row.key.to_ascii_uppercase();
        if !Project::is_a_key(&key) {
            return Err(Error::invalid(
                "jira_projects",
                format!("jira_projects: \"{key}\" is not a key that Jira allows"),
            ));
        }
        records::raise(&format!("issues/{key}"), row.next_issue_number.saturating_sub(1))?;
        let (lead, statuses) = (account("jira_projects", &row.lead_account_id)?, Status::usual());
        let (description, transitions) = (row.description.unwrap_or_default(), Transition::usual(&statuses));
        let project = Project { id, key, name, description, lead, statuses, transitions };
        records::save(&project).map(|()| (id, project))
    };
    tables.rows("jira_projects")?.into_iter().map(add).collect()
}

fn boards_and_sprints(tables: &Tables, projects: &BTreeMap<u64, Project>) -> Result<()> {
    for BoardRow { id, name, board_type, project_id } in tables.rows("jira_boards")? {
        let project = projects.get(&project_id).ok_or_else(|| missing("jira_boards", "project", project_id))?;
        records::save(&Board { id, name, is_scrum: board_type == "scrum", project: project.key.clone() })?;
    }
    for row in tables.rows::<SprintRow>("jira_sprints")? {
        let SprintRow { id, board_id: board, name, state, start_date: start, end_date: end, .. } = row;
        let (goal, created, completed) = (row.goal.unwrap_or_default(), row.created_at, row.complete_date);
        records::save(&Sprint { id, board, name, goal, state, start, end, created, completed })?;
        records::raise("sprints", id)?;
    }
    Ok(())
}

fn issues(tables: &Tables, projects: &BTreeMap<u64, Project>) -> Result<BTreeMap<u64, Issue>> {
    let mut rows: Vec<IssueRow> = tables.rows("jira_issues")?;
    rows.sort_by_key(|row| (row.updated_at, row.id));
    let mut issues =
        rows.into_iter().map(|row| Ok((row.id, issue(row, projects)?))).collect::<Result<BTreeMap<_, _>>>()?;
    for LabelRow { issue_id, label } in tables.rows("jira_issue_labels")? {
        issues.get_mut(&issue_id).ok_or_else(|| missing("jira_issue_labels", "issue", issue_id))?.labels.push(label);
    }
    for SprintIssueRow { sprint_id, issue_id } in tables.rows("jira_sprint_issues")? {
        let issue = issues.get_mut(&issue_id).ok_or_else(|| missing("jira_sprint_issues", "issue", issue_id))?;
        match Sprint::get(sprint_id)?.state {
            SprintState::Closed => issue.closed_sprints.push(sprint_id),
            _ => issue.sprint = Some(sprint_id),
        }
    }
    for CommentRow { issue_id, .. } in tables.rows("jira_comments")? {
        issues.entry(issue_id).and_modify(|issue| issue.has_comments = true);
    }
    for issue in issues.values_mut() {
        issue.labels.sort();
        records::save(issue)?;
        records::raise("issues", issue.id)?;
        records::raise(&format!("issues/{}", issue.project), issue.number)?;
    }
    Ok(issues)
}

fn issue(row: IssueRow, projects: &BTreeMap<u64, Project>) -> Result<Issue> {
    const TABLE: &str = "jira_issues";
    let project = projects.get(&row.project_id).ok_or_else(|| missing(TABLE, "project", row.project_id))?;
    let status = project.status(&row.status).ok_or_else(|| missing(TABLE, "status", &row.status))?.clone();
    let resolution = status.is_done().then(|| entry(TABLE, &RESOLUTIONS, row.resolution.as_deref().unwrap_or("Done")));
    Ok(Issue {
        id: row.id,
        number: row.issue_number,
        summary: row.summary,
        description: row.description.filter(|description| !description.is_empty()).map(text),
        kind: entry(TABLE, &TYPES, &row.issue_type)?,
        priority: entry(TABLE, &PRIORITIES, &row.priority)?,
        assignee: row.assignee_account_id.map(|assignee| account(TABLE, &assignee)).transpose()?,
        resolution: resolution.transpose()?,
        resolved: status.is_done().then_some(row.updated_at),
        status,
        rank: rank::initial(row.id),
        updated: row.updated_at,
        revision: records::next("revisions")?,
        ..Issue::blank(project, &account(TABLE, &row.reporter_account_id)?, row.created_at)
    })
}

/// A document that cannot be kept as one is kept as its JSON text, so that nothing is lost.
fn text(stored: String) -> Text {
    let Some(json) = stored.strip_prefix(DOCUMENT) else { return Text::Plain(stored) };
    let document =
        serde_json::from_str::<Value>(json).ok().filter(|it| it.is_object() && !crate::text::is_too_deep(it));
    document.map_or_else(|| Text::Plain(json.to_owned()), Text::Document)
}

fn account(table: &str, account: &str) -> Result<String> {
    User::find(account)?.map(|user| user.account).ok_or_else(|| missing(table, "user", account))
}

fn entry(table: &str, catalog: &Catalog, name: &str) -> Result<String> {
    catalog.find(name).map(|entry| entry.name.to_owned()).ok_or_else(|| missing(table, catalog.resource, name))
}

fn missing(table: &str, what: &str, name: impl std::fmt::Display) -> Error {
    Error::invalid(table, format!("{table} names the {what} {name}, which the export does not have"))
}
