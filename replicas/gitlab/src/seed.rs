//! What a template says that the service starts with.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_replica_kit::git::{self, Authorship};
use stagehost_replica_kit::sdk::store;
use stagehost_replica_kit::{Args, Error, Result, Time, records};

use crate::issues::Issue;
use crate::labels::Label;
use crate::merge_requests::MergeRequest;
use crate::projects::{Project, Visibility, check_path};
use crate::repository::edits::{self, Action, Draft, Verb};
use crate::repository::moves::{Cause, move_branch};
use crate::repository::protection::Protection;
use crate::scope::{Level, Scope};
use crate::settings::Settings;
use crate::users::{self, Group, User};

const LABELS: [(&str, &str); 3] = [("bug", "#d9534f"), ("feature", "#428bca"), ("documentation", "#5bc0de")];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seed {
    created_at: Option<Time>,
    group: GroupSeed,
    #[serde(default)]
    users: Vec<UserSeed>,
    #[serde(default)]
    projects: Vec<ProjectSeed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GroupSeed {
    path: String,
    name: Option<String>,
    #[serde(default)]
    visibility: Visibility,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserSeed {
    username: String,
    name: Option<String>,
    email: Option<String>,
    #[serde(default)]
    admin: bool,
    access_level: Option<Level>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ProjectSeed {
    path: String,
    name: Option<String>,
    description: Option<String>,
    visibility: Visibility,
    default_branch: Option<String>,
    settings: Settings,
    protected_branches: Option<Vec<ProtectionSeed>>,
    files: BTreeMap<String, String>,
    branches: Vec<BranchSeed>,
    issues: Vec<TopicSeed>,
    merge_requests: Vec<TopicSeed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProtectionSeed {
    name: String,
    push_access_level: Option<i64>,
    merge_access_level: Option<i64>,
    #[serde(default)]
    allow_force_push: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BranchSeed {
    name: String,
    from: Option<String>,
    message: Option<String>,
    files: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TopicSeed {
    title: String,
    description: Option<String>,
    author: Option<String>,
    labels: Vec<String>,
    assignees: Vec<String>,
    closed: bool,
    source_branch: Option<String>,
    target_branch: Option<String>,
    reviewers: Vec<String>,
}

/// The version of the records' layout.
pub fn mark_format() -> Result<()> {
    Ok(store::put_json("format", &1)?)
}

/// Runs `plant` on each item, and says in an error which item it was.
fn each<T>(key: &str, items: Vec<T>, mut plant: impl FnMut(T) -> Result<()>) -> Result<()> {
    items.into_iter().enumerate().try_for_each(|(at, item)| {
        plant(item).map_err(|error| Error::invalid(format!("{key}[{at}]"), format!("{key}[{at}]: {}", error.message)))
    })
}

pub fn plant(Seed { created_at, group, users, projects }: Seed) -> Result<()> {
    mark_format()?;
    let (GroupSeed { path, name, visibility }, created_at) = (group, created_at.unwrap_or(Time::OF_A_SEED));
    check_path("group.path", &path)?;
    let group = Group { id: 1, name: name.unwrap_or(path.clone()), path, visibility, created_at };
    records::save(&group)?;
    each("users", users, |user| user.plant(created_at))?;
    let ownerless = |_| Error::invalid("users", "users: one of them needs access_level = 50, or admin = true");
    let owner = users::acting_as(None).map_err(ownerless)?;
    each("projects", projects, |project| project.plant(&group, &owner))
}

impl UserSeed {
    fn plant(self, created_at: Time) -> Result<()> {
        let (Self { username, name, email, admin, .. }, level) = (&self, self.access_level.unwrap_or(Level::DEVELOPER));
        check_path("username", username)?;
        if User::named(username)?.is_some() {
            return Err(Error::invalid("username", format!("the username {username} is there twice")));
        }
        if level > Level::OWNER || !level.0.is_multiple_of(10) {
            return Err(Error::invalid("access_level", "access_level must be 0, 10, 20, 30, 40 or 50"));
        }
        records::save(&User {
            id: records::next("users")?,
            username: username.clone(),
            name: name.clone().unwrap_or(username.clone()),
            email: email.clone().unwrap_or(format!("{username}@example.com")),
            is_admin: *admin,
            level,
            created_at,
        })
    }
}

impl ProjectSeed {
    fn plant(self, group: &Group, owner: &User) -> Result<()> {
        let main = self.default_branch.as_deref().unwrap_or("main");
        let project = Project {
            name: self.name.unwrap_or(self.path.clone()),
            description: self.description,
            visibility: self.visibility,
            settings: self.settings,
            ..Project::new(records::next("projects")?, group, &self.path, main, group.created_at)?
        };
        LABELS.iter().try_for_each(|(name, color)| Label::add(project.id, name, color, None).map(drop))?;
        let mut scope = Scope::new(owner.clone(), project, "", group.created_at);
        if !self.files.is_empty() {
            commit_files(&scope, main, None, "Initial commit", self.files)?;
        }
        each("branches", self.branches, |branch| branch.plant(&scope))?;
        if let Some(rules) = self.protected_branches {
            scope.project.protections.clear();
            each("protected_branches", rules, |seed| {
                let mut rule =
                    Protection::new(&seed.name)?.with_levels(seed.push_access_level, seed.merge_access_level)?;
                rule.allows_force_push = seed.allow_force_push;
                scope.project.protections.push(rule);
                Ok(())
            })?;
        }
        each("issues", self.issues, |issue| {
            if issue.source_branch.is_some() || issue.target_branch.is_some() || !issue.reviewers.is_empty() {
                return Err(Error::invalid("issues", "only a merge request has branches and reviewers"));
            }
            let args = issue.arguments(&mut scope, owner)?;
            Issue::open(&scope, &args).map(drop)
        })?;
        each("merge_requests", self.merge_requests, |request| {
            let mut args = request.arguments(&mut scope, owner)?;
            let closing = args.0.shift_remove("state_event").map(|event| ("state_event".to_owned(), event));
            let mut request = MergeRequest::open(&scope, &args)?;
            request.topic.change(&scope, &Args(closing.into_iter().collect()))?;
            records::save(&request)
        })?;
        records::save(&scope.project)
    }
}

impl BranchSeed {
    fn plant(self, scope: &Scope) -> Result<()> {
        let (name, from) = (&self.name, self.from.as_ref().unwrap_or(&scope.project.default_branch));
        if git::branch(&scope.repository, name)?.is_some() {
            return Err(Error::invalid("name", format!("the branch {name} is there already")));
        }
        let absent = || Error::invalid("from", format!("there is no branch {from}: give it files, or list it earlier"));
        let start = git::branch(&scope.repository, from)?.ok_or_else(absent)?;
        if self.files.is_empty() {
            return move_branch(scope, name, Some(&start), Cause::Push);
        }
        commit_files(scope, name, Some(&start), &self.message.unwrap_or(format!("Work on {name}")), self.files)
    }
}

fn commit_files(
    scope: &Scope,
    branch: &str,
    parent: Option<&str>,
    message: &str,
    files: BTreeMap<String, String>,
) -> Result<()> {
    let (before, mut actions) = (Draft::on(scope, parent), Vec::new());
    for (path, content) in files {
        let action = if before.has(&path)? { Verb::Update } else { Verb::Create };
        actions.push(Action { action, ..Action::create(&path, content) });
    }
    edits::commit(scope, branch, parent, Authorship::by(scope.signature(), message), &actions).map(drop)
}

impl TopicSeed {
    /// As the route that opens it takes them. The scope's user becomes its author, and keeps the owner's rights.
    fn arguments(self, scope: &mut Scope, owner: &User) -> Result<Args> {
        let user = |name: &String| {
            User::named(name)?.ok_or_else(|| Error::invalid("users", format!("no user is called {name}")))
        };
        let ids = |names: &[String]| names.iter().map(|name| Ok(user(name)?.id)).collect::<Result<Vec<_>>>();
        scope.user = self.author.as_ref().map_or(Ok(owner.clone()), user)?;
        let arguments = json!({
            "title": self.title, "description": self.description, "labels": self.labels,
            "assignee_ids": ids(&self.assignees)?, "reviewer_ids": ids(&self.reviewers)?,
            "state_event": self.closed.then_some("close"), "source_branch": self.source_branch,
            "target_branch": self.target_branch.as_ref().unwrap_or(&scope.project.default_branch),
        });
        Ok(Args(if let Value::Object(arguments) = arguments { arguments } else { Default::default() }))
    }
}
