//! A template's seed.

mod issues;
mod workflow;

use std::fmt::Display;

use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_replica_kit::{Args, Error, Result, Time, parse, records};

use crate::model::{Board, Project, Sprint, SprintState, Status, User};
use crate::routes::revise_sprint;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seed {
    created_at: Option<Time>,
    #[serde(default)]
    users: Vec<UserSeed>,
    projects: Vec<ProjectSeed>,
    #[serde(default)]
    issues: Vec<issues::IssueSeed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserSeed {
    account_id: String,
    display_name: Option<String>,
    email: Option<String>,
    #[serde(default)]
    admin: bool,
    role: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ProjectSeed {
    key: String,
    name: Option<String>,
    #[serde(default)]
    description: String,
    lead: String,
    board_name: Option<String>,
    #[serde(default)]
    board_type: BoardType,
    statuses: Option<Vec<workflow::StatusSeed>>,
    transitions: Option<Vec<workflow::TransitionSeed>>,
    #[serde(default)]
    sprints: Vec<SprintSeed>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BoardType {
    #[default]
    Scrum,
    Kanban,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SprintSeed {
    name: String,
    goal: Option<String>,
    #[serde(default)]
    state: SprintState,
    start_date: Option<Time>,
    end_date: Option<Time>,
}

pub fn plant(seed: &Value) -> Result<()> {
    let Seed { created_at, users, projects, issues } = parse(seed)?;
    let now = created_at.unwrap_or(Time::OF_A_SEED);
    for (place, user) in users.into_iter().enumerate() {
        add_user(user).map_err(within("users", place))?;
    }
    let administrator = User::first_administrator()?.ok_or_else(|| wrong("users", "give one user admin = true"))?;
    if projects.is_empty() {
        return Err(wrong("projects", "there has to be at least one"));
    }
    let mut statuses = Vec::new();
    for (place, project) in projects.into_iter().enumerate() {
        add_project(project, &mut statuses, now).map_err(within("projects", place))?;
    }
    issues::plant(issues, administrator, now)
}

fn wrong(key: &str, problem: impl Display) -> Error {
    Error::invalid(key, format!("{key}: {problem}"))
}

/// Puts an item's place in its list before an error's key.
fn within(list: &str, place: usize) -> impl Fn(Error) -> Error {
    move |error| match &error.field {
        Some(key) => {
            let problem = error.message.strip_prefix(&format!("{key}: ")).unwrap_or(&error.message);
            wrong(&format!("{list}[{place}].{key}"), problem)
        }
        None => wrong(&format!("{list}[{place}]"), &error.message),
    }
}

fn account(key: &str, account: &str) -> Result<User> {
    User::find(account)?
        .ok_or_else(|| wrong(key, format!("no user has the account_id \"{account}\"; add one to users")))
}

fn add_user(seed: UserSeed) -> Result<()> {
    let UserSeed { account_id: account, display_name, email, admin: is_admin, role } = seed;
    if !(1..=User::LONGEST_ACCOUNT).contains(&account.len()) || account.trim() != account {
        return Err(wrong(
            "account_id",
            format!("give 1 to {} bytes, with no space around them", User::LONGEST_ACCOUNT),
        ));
    }
    if User::find(&account)?.is_some() {
        return Err(wrong("account_id", format!("\"{account}\" is there twice; remove one")));
    }
    let (name, role) = (display_name.unwrap_or_else(|| account.clone()), role.unwrap_or_else(|| "Member".into()));
    records::save(&User { id: records::next("users")?, account, name, email, is_active: true, is_admin, role })
}

fn add_project(seed: ProjectSeed, known: &mut Vec<Status>, now: Time) -> Result<()> {
    let key = seed.key.to_ascii_uppercase();
    if !Project::is_a_key(&key) {
        return Err(wrong("key", format!("\"{key}\" is no key; give up to 32 letters or digits, the first a letter")));
    }
    if records::load::<Project>(&format!("projects/{key}"))?.is_some() {
        return Err(wrong("key", format!("\"{key}\" is there twice; remove one")));
    }
    let statuses = workflow::statuses(seed.statuses, known)?;
    let (lead, transitions) =
        (account("lead", &seed.lead)?.account, workflow::transitions(seed.transitions, &statuses)?);
    let (id, name) = (records::next("projects")?, seed.name.unwrap_or_else(|| key.clone()));
    records::save(&Project { id, key: key.clone(), name, description: seed.description, lead, statuses, transitions })?;

    let (name, is_scrum) = (seed.board_name.unwrap_or(format!("{key} board")), seed.board_type == BoardType::Scrum);
    if !is_scrum && !seed.sprints.is_empty() {
        return Err(wrong("sprints", "a kanban board has none; set board_type = \"scrum\""));
    }
    let board = Board { id: records::next("boards")?, name, is_scrum, project: key };
    for (place, sprint) in seed.sprints.into_iter().enumerate() {
        add_sprint(sprint, &board, now).map_err(within("sprints", place))?;
    }
    records::save(&board)
}

fn add_sprint(seed: SprintSeed, board: &Board, now: Time) -> Result<()> {
    let completed = (seed.state == SprintState::Closed).then(|| seed.end_date.unwrap_or(now));
    let mut sprint = Sprint { state: seed.state, completed, ..Sprint::blank(records::next("sprints")?, board.id, now) };
    let request =
        json!({ "name": seed.name, "goal": seed.goal, "startDate": seed.start_date, "endDate": seed.end_date });
    let in_its_keys = |mut error: Error| {
        error.message = error.message.replace("startDate", "start_date").replace("endDate", "end_date");
        error
    };
    revise_sprint(&mut sprint, &Args(parse(&request)?)).map_err(in_its_keys)?;
    records::save(&sprint)
}
