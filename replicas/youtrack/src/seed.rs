//! A template's seed.

use serde::Deserialize;
use serde_json::Value;
use stagehost_replica_kit::{Error, Result, Time, parse};

use crate::catalog::Field;
use crate::issue::Issue;
use crate::model::{Agile, Board, Person, Project, ProjectInfo, Tag, User};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seed {
    project: ProjectSeed,
    users: Vec<UserSeed>,
    created_at: Option<Time>,
    #[serde(default)]
    issues: Vec<IssueSeed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProjectSeed {
    short_name: String,
    name: Option<String>,
    leader_id: Option<String>,
    board_name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserSeed {
    login: String,
    full_name: Option<String>,
    email: Option<String>,
    #[serde(default)]
    admin: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IssueSeed {
    summary: String,
    description: Option<String>,
    reporter: Option<String>,
    assignee: Option<String>,
    state: Option<String>,
    priority: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    #[serde(default)]
    tags: Vec<String>,
    #[serde(default)]
    comments: Vec<CommentSeed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CommentSeed {
    author: String,
    text: String,
}

pub fn plant(seed: &Value) -> Result<()> {
    let Seed { project, users, created_at, issues } = parse(seed)?;
    let at = |place: String| move |error: Error| Error::invalid(&place, format!("{place}: {}", error.message));
    for (index, UserSeed { login, full_name, email, admin }) in users.into_iter().enumerate() {
        let place = at(format!("users[{index}].login"));
        if login.is_empty() || login.contains(|letter: char| letter.is_whitespace() || letter == '/') {
            return Err(place(Error::invalid("login", "a login is one word")));
        }
        let full_name = full_name.unwrap_or_else(|| login.clone());
        User::create(Person { login, full_name, email, is_admin: admin }).map_err(place)?;
    }
    let admin = User::first_administrator()?.ok_or_else(|| Error::invalid("users", "users: one needs admin = true"))?;

    let ProjectSeed { short_name, name, leader_id, board_name } = project;
    if short_name.is_empty() || !short_name.chars().all(|letter| letter.is_alphanumeric() || letter == '_') {
        return Err(Error::invalid("project.short_name", "project.short_name: use letters, digits and _, as in PROD"));
    }
    let leader = match leader_id {
        Some(named) => user(&named).map_err(at("project.leader_id".into()))?,
        None => User::find("user-2")?.unwrap_or_else(|| admin.clone()),
    };
    let name = name.unwrap_or_else(|| short_name.clone());
    let project = Project::create(ProjectInfo { short_name, name, leader: leader.id })?;
    Agile::create(Board { name: board_name.unwrap_or_else(|| "Product Board".into()), project: project.id.clone() })?;
    issues.into_iter().enumerate().try_for_each(|(index, issue)| {
        add_issue(issue, &project, &admin, created_at.unwrap_or(Time::OF_A_SEED))
            .map_err(at(format!("issues[{index}]")))
    })
}

fn add_issue(seed: IssueSeed, project: &Project, admin: &User, now: Time) -> Result<()> {
    let IssueSeed { summary, description, reporter, assignee, state, priority, kind, tags, comments } = seed;
    let reporter = reporter.map_or_else(|| Ok(admin.clone()), |login| user(&login))?;
    if summary.trim().is_empty() {
        return Err(Error::invalid("summary", "its summary is blank"));
    }
    let mut issue = Issue { summary, description, ..Issue::new(project, &reporter, now)? };
    for (field, value) in Field::ALL.into_iter().zip([priority, kind, state, assignee]).filter(|it| it.1.is_some()) {
        issue.set(field, value.as_deref(), &reporter)?;
    }
    for name in tags {
        issue.tag(Tag::find(&name)?.map_or_else(|| Tag::make(&name, &reporter), Ok)?.id);
    }
    for CommentSeed { author, text } in comments {
        issue.comment(&user(&author)?, &text, now)?;
    }
    issue.save(now)
}

fn user(login: &str) -> Result<User> {
    User::find(login)?.ok_or_else(|| Error::invalid("login", format!("{login} is none of the users")))
}
