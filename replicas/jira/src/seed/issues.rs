//! A seed's issues, which follow the same rules as any others.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Args, Result, Time};

use super::{account, within, workflow, wrong};
use crate::edit::Edit;
use crate::fields::POINTS;
use crate::model::{Sprint, SprintState, User};
use crate::site::Site;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct IssueSeed {
    project: Option<String>,
    summary: String,
    description: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    status: Option<String>,
    priority: Option<String>,
    reporter: Option<String>,
    assignee: Option<String>,
    #[serde(default)]
    labels: Vec<String>,
    parent: Option<String>,
    sprint: Option<String>,
    points: Option<f64>,
    due: Option<String>,
    #[serde(default)]
    comments: Vec<CommentSeed>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CommentSeed {
    author: String,
    body: String,
}

pub fn plant(seeds: Vec<IssueSeed>, administrator: User, now: Time) -> Result<()> {
    let site = Site::new(administrator, now);
    seeds.into_iter().enumerate().try_for_each(|(place, seed)| add(&site, seed).map_err(within("issues", place)))
}

fn add(site: &Site, seed: IssueSeed) -> Result<()> {
    // The first in the seed, unless it is named.
    let project =
        site.project(seed.project.as_deref().unwrap_or("1")).map_err(|error| wrong("project", error.message))?;
    let mut edit = Edit::blank(site, project);
    if let Some(reporter) = &seed.reporter {
        let reporter = account("reporter", reporter)?.account;
        (edit.issue.creator, edit.issue.watchers, edit.issue.reporter) =
            (reporter.clone(), vec![reporter.clone()], reporter);
    }
    let values = [
        ("summary", "summary", json!(seed.summary)),
        ("description", "description", json!(seed.description)),
        ("type", "issuetype", json!({ "name": seed.kind.as_deref().unwrap_or("Task") })),
        ("priority", "priority", json!(seed.priority.map(|name| json!({ "name": name })))),
        ("assignee", "assignee", json!({ "accountId": seed.assignee })),
        ("labels", "labels", json!(seed.labels)),
        ("parent", "parent", json!({ "key": seed.parent })),
        ("points", POINTS, json!(seed.points)),
        ("due", "duedate", json!(seed.due)),
    ];
    for (key, field, value) in values {
        edit.set(field, &value).map_err(|error| wrong(key, error.message))?;
    }
    edit.check_hierarchy()?;
    edit.set_status(
        seed.status.map_or(Ok(&project.statuses[0]), |name| workflow::find(&project.statuses, "status", &name))?,
    );
    if let Some(name) = &seed.sprint {
        // A project's board has the project's id.
        let sprints = records::within(&Sprint::index(project.id), Order::Rising).collect::<Result<Vec<Sprint>>>()?;
        let missing = || wrong("sprint", format!("there is no \"{name}\"; add it to the project's sprints"));
        match sprints.iter().find(|sprint| sprint.name == *name).ok_or_else(missing)? {
            Sprint { id, state: SprintState::Closed, .. } => edit.issue.closed_sprints.push(*id),
            open => edit.set_sprint(Some(open)).map_err(|error| wrong("sprint", error.message))?,
        }
    }
    edit.number()?;
    let issue = edit.save()?.name();
    let comment = |CommentSeed { author, body }| {
        let site = Site::new(account("author", &author)?, site.now);
        let mut edit = Edit::open(&site, &issue)?;
        edit.add_comment(&Args(Map::from_iter([("body".into(), Value::from(body))])))
            .map_err(|it| wrong("body", it.message))?;
        edit.save().map(drop)
    };
    seed.comments.into_iter().enumerate().try_for_each(|(place, seed)| comment(seed).map_err(within("comments", place)))
}
