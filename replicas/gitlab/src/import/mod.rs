//! MCPSystem's tables. Its commits are in Git already, so the tables that repeat them are not read.

mod ci;
mod topics;

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;
use stagehost_replica_kit::git::{self, Tag};
use stagehost_replica_kit::records::{self, Record, Tables};
use stagehost_replica_kit::{Error, Result, Time};

use crate::labels::Label;
use crate::projects::{Project, Visibility};
use crate::releases::Release;
use crate::repository::protection::{self, Protection};
use crate::repository::tags;
use crate::scope::{Level, Scope};
use crate::users::{self, Group, User};

#[derive(Deserialize)]
struct UserRow {
    id: u64,
    username: String,
    name: Option<String>,
    email: Option<String>,
    #[serde(deserialize_with = "flag")]
    is_admin: bool,
    created_at: Time,
}

#[derive(Deserialize)]
struct MemberRow {
    project_id: Option<u64>,
    user_id: u64,
    access_level: Level,
}

#[derive(Deserialize)]
struct ProjectRow {
    id: u64,
    name: String,
    path: String,
    description: Option<String>,
    visibility: Visibility,
    default_branch: String,
    next_issue_iid: u64,
    next_merge_request_iid: u64,
    next_pipeline_iid: u64,
    created_at: Time,
    updated_at: Time,
}

#[derive(Deserialize)]
struct BranchRow {
    project_id: u64,
    name: String,
    head_sha: Option<String>,
    #[serde(deserialize_with = "flag")]
    protected: bool,
}

#[derive(Deserialize)]
struct TagRow {
    project_id: u64,
    name: String,
    commit_sha: String,
    message: Option<String>,
    created_at: Time,
}

/// SQLite has 0 and 1 where PostgreSQL has booleans.
fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    Value::deserialize(deserializer).map(|value| value == true || value == 1)
}

/// The projects, with the owner at work in each.
struct Scopes(BTreeMap<u64, Scope>);

impl Scopes {
    fn get(&self, project: u64) -> Result<&Scope> {
        self.0.get(&project).ok_or_else(|| dangling("gitlab_projects", project))
    }
}

fn dangling(table: &str, id: u64) -> Error {
    Error::invalid(table, format!("a row names the id {id} of {table}, which is not there"))
}

/// Stores a record that has taken this number of its counter.
fn keep(counter: &str, id: u64, record: &impl Record) -> Result<()> {
    records::raise(counter, id)?;
    records::save(record)
}

pub fn all(tables: &Tables) -> Result<()> {
    crate::seed::mark_format()?;
    let several = |_| Error::invalid("gitlab_namespaces", "gitlab_namespaces must have exactly one group");
    let [group] = <[Group; 1]>::try_from(tables.rows("gitlab_namespaces")?).map_err(several)?;
    records::save(&group)?;
    let members: Vec<MemberRow> = tables.rows("gitlab_group_members")?;
    for UserRow { id, username, name, email, is_admin, created_at } in tables.rows("gitlab_users")? {
        let level = members.iter().find(|it| it.user_id == id).map_or(Level::NONE, |it| it.access_level);
        let (name, email) = (name.unwrap_or(username.clone()), email.unwrap_or(format!("{username}@example.com")));
        keep("users", id, &User { id, username, name, email, is_admin, level, created_at })?;
    }
    let scopes = projects(tables, &group)?;
    for label in tables.rows::<Label>("gitlab_labels")? {
        keep("labels", label.id, &label)?;
    }
    tables.rows::<TagRow>("gitlab_tags")?.into_iter().try_for_each(|row| tag(scopes.get(row.project_id)?, row))?;
    for release in tables.rows::<Release>("gitlab_releases")? {
        keep("releases", release.id, &release)?;
    }
    topics::all(tables, &scopes)?;
    ci::all(tables, &scopes)
}

fn projects(tables: &Tables, group: &Group) -> Result<Scopes> {
    let (owner, mut scopes) = (users::acting_as(None)?, BTreeMap::new());
    let members: Vec<MemberRow> = tables.rows("gitlab_project_members")?;
    let branches: Vec<BranchRow> = tables.rows("gitlab_branches")?;
    for row in tables.rows::<ProjectRow>("gitlab_projects")? {
        let (id, own_members) = (row.id, members.iter().filter(|it| it.project_id == Some(row.id)));
        let project = Project {
            name: row.name,
            description: row.description,
            visibility: row.visibility,
            members: own_members.map(|it| (it.user_id, it.access_level)).collect(),
            updated_at: row.updated_at,
            ..Project::new(id, group, &row.path, &row.default_branch, row.created_at)?
        };
        records::raise(&format!("issues/{id}"), row.next_issue_iid.saturating_sub(1))?;
        records::raise(&format!("merge_requests/{id}"), row.next_merge_request_iid.saturating_sub(1))?;
        records::raise(&format!("pipelines/{id}"), row.next_pipeline_iid.saturating_sub(1))?;
        let mut scope = Scope::new(owner.clone(), project, "", row.updated_at);
        for branch in branches.iter().filter(|branch| branch.project_id == id) {
            // MCPSystem answers from its rows, which a crash can leave apart from its refs.
            if let Some(head) = &branch.head_sha {
                scope.repository.set_ref(&format!("refs/heads/{}", branch.name), Some(head))?;
            }
            if branch.protected && !protection::is_protected(&scope, &branch.name) {
                scope.project.protections.push(Protection::new(&branch.name)?);
            }
        }
        keep("projects", id, &scope.project)?;
        scopes.insert(id, scope);
    }
    Ok(Scopes(scopes))
}

/// MCPSystem keeps a tag's message in its row, where Git has an annotated tag.
fn tag(scope: &Scope, TagRow { name, commit_sha, message, created_at, .. }: TagRow) -> Result<()> {
    if tags::find(scope, &name)?.is_some_and(|tag| tag.target != tag.peeled) {
        return Ok(());
    }
    let mut target = commit_sha;
    if let Some(message) = message.filter(|message| !message.trim().is_empty()) {
        let tagger = Some(git::signature(&scope.user.name, &scope.user.email, created_at));
        target = scope.repository.write_tag(&Tag { name: name.clone(), target, tagger, message })?;
    }
    Ok(scope.repository.set_ref(&format!("refs/tags/{name}"), Some(&target))?)
}
