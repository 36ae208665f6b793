//! A template's seed.

use serde::Deserialize;
use serde_json::{Value, json};
use stagehost_replica_kit::{Error, Result, Time, parse};

use crate::entity::{Entity, Kind};
use crate::{changes, refusal};

const TEAM: &str = "team-1";
const STATES: [(&str, &str); 5] = [
    ("Backlog", "backlog"),
    ("Todo", "unstarted"),
    ("In Progress", "started"),
    ("Done", "completed"),
    ("Canceled", "canceled"),
];
const LABELS: [(&str, &str); 3] = [("Bug", "#ef4444"), ("Feature", "#8b5cf6"), ("Improvement", "#3b82f6")];
const PROJECT_STATUSES: [(&str, &str); 6] = [
    ("Backlog", "backlog"),
    ("Planned", "planned"),
    ("In Progress", "started"),
    ("Paused", "paused"),
    ("Completed", "completed"),
    ("Canceled", "canceled"),
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Seed {
    team: TeamSeed,
    users: Vec<UserSeed>,
    created_at: Option<Time>,
    #[serde(default)]
    issues: Vec<IssueSeed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TeamSeed {
    key: String,
    name: Option<String>,
    description: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct UserSeed {
    email: String,
    name: Option<String>,
    display_name: Option<String>,
    #[serde(default)]
    admin: bool,
    /// In the team, where every member may do everything.
    #[serde(rename = "role")]
    _role: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct IssueSeed {
    title: String,
    description: Option<String>,
    creator: Option<String>,
    assignee: Option<String>,
    state: Option<String>,
    priority: Option<u64>,
    #[serde(default)]
    labels: Vec<String>,
    #[serde(default)]
    comments: Vec<CommentSeed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CommentSeed {
    author: String,
    body: String,
}

pub fn plant(seed: &Value) -> Result<()> {
    let Seed { team: TeamSeed { key, name, description }, users, created_at, issues } = parse(seed)?;
    let now = created_at.unwrap_or(Time::OF_A_SEED);
    let add = |kind, id: String, fields| Entity::new(kind, id, now, fields)?.save(now);
    let wrong = |place: String, why: &str| Error::invalid(&place, format!("{place}: {why}"));
    if key.is_empty() || !key.chars().all(|letter| letter.is_ascii_alphanumeric()) {
        return Err(wrong("team.key".into(), "use letters and digits, as in PROD"));
    }
    let name = name.unwrap_or_else(|| key.clone());
    add(
        Kind::Team,
        TEAM.into(),
        json!({ "key": key, "name": name, "description": description, "defaultIssueStateId": "state-1" }),
    )?;
    for (index, UserSeed { email, name, display_name, admin, .. }) in users.into_iter().enumerate() {
        let name = name.unwrap_or_else(|| email.split('@').next().unwrap_or_default().to_owned());
        if name.trim().is_empty() || Entity::find(Kind::User, &email)?.or(Entity::find(Kind::User, &name)?).is_some() {
            return Err(wrong(format!("users[{index}].email"), "each user needs an email and a name of their own"));
        }
        let shown = display_name.unwrap_or_else(|| name.clone());
        let user = json!({ "email": email, "name": name, "displayName": shown, "admin": admin, "active": true, "teamIds": [TEAM] });
        add(Kind::User, format!("user-{}", index + 1), user)?;
    }
    let admin = Entity::first(Entity::all(Kind::User), |user| user.get("admin") == true)?;
    let admin = admin.ok_or_else(|| wrong("users".into(), "one needs admin = true"))?;
    for (position, (name, stage)) in (1..).zip(STATES) {
        let state =
            json!({ "name": name, "type": stage, "position": position, "color": color_of(stage), "teamId": TEAM });
        add(Kind::WorkflowState, format!("state-{position}"), state)?;
    }
    for (number, (name, color)) in (1..).zip(LABELS) {
        add(Kind::IssueLabel, format!("label-{number}"), json!({ "name": name, "color": color, "teamId": TEAM }))?;
    }
    add_project_statuses(now)?;
    issues.into_iter().enumerate().try_for_each(|(index, issue)| {
        add_issue(issue, &admin, now).map_err(|error| wrong(format!("issues[{index}]"), &error.message))
    })
}

pub fn color_of(stage: &str) -> &'static str {
    match stage {
        "started" => "#f2c94c",
        "completed" => "#5e6ad2",
        _ => "#bec2c8",
    }
}

pub fn add_project_statuses(now: Time) -> Result<()> {
    (1..).zip(PROJECT_STATUSES).try_for_each(|(position, (name, stage))| {
        let status = json!({ "name": name, "type": stage, "position": position });
        Entity::new(Kind::ProjectStatus, format!("status-{stage}"), now, status)?.save(now).map(drop)
    })
}

fn add_issue(seed: IssueSeed, admin: &Entity, now: Time) -> Result<()> {
    let IssueSeed { title, description, creator, assignee, state, priority, labels, comments } = seed;
    let creator = creator.map_or_else(|| Ok(admin.clone()), |name| Entity::require(Kind::User, &name))?;
    let id_of = |kind, name: &str| {
        let found = Entity::first(Entity::all(kind), |it| it.text("name").to_lowercase() == name.to_lowercase())?;
        match (found, kind) {
            (Some(found), _) => Ok(found),
            (None, Kind::IssueLabel) => changes::create(kind, &json!({ "name": name, "teamId": TEAM }), &creator, now),
            (None, _) => {
                Err(refusal(format!("there is no state {name}. There are {}", STATES.map(|it| it.0).join(", "))))
            }
        }
        .map(|found| found.id().to_owned())
    };
    let labels = labels.iter().map(|name| id_of(Kind::IssueLabel, name)).collect::<Result<Vec<_>>>()?;
    let state = state.map(|name| id_of(Kind::WorkflowState, &name)).transpose()?;
    let input = json!({
        "teamId": TEAM, "title": title, "description": description, "assigneeId": assignee, "priority": priority,
        "stateId": state, "labelIds": labels,
    });
    let issue = changes::create(Kind::Issue, &input, &creator, now)?;
    comments.into_iter().try_for_each(|CommentSeed { author, body }| {
        let comment = json!({ "issueId": issue.id(), "body": body });
        changes::create(Kind::Comment, &comment, &Entity::require(Kind::User, &author)?, now).map(drop)
    })
}
