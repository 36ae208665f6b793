use serde_json::{Value, json};
use stagehost_replica_kit::records::{self, Order};
use stagehost_replica_kit::{Page, Result};

use crate::catalog::{LINK_TYPES, PRIORITIES, RESOLUTIONS, TYPES};
use crate::fields::{POINTS, RANK, SPRINT, Selection};
use crate::model::{Change, Comment, Issue, Link, Sprint, Worklog};
use crate::site::Site;
use crate::{paging, show};

pub fn issue(site: &Site, issue: &Issue, selection: &Selection) -> Result<Value> {
    let mut shown = identity(site, issue);
    // Jira leaves `parent` out, rather than show it as null.
    for field in selection.fields.iter().filter(|field| field.id != "parent" || issue.parent.is_some()) {
        shown["fields"][field.id] = value(site, issue, field.id)?;
    }
    if selection.expands("changelog") {
        let changes = records::page(&Change::index(&issue.name()), Order::Falling, first(100))?;
        shown["changelog"] = paging::envelope(&changes, "histories", |change| show::change(site, change))?;
    }
    if selection.expands("transitions") {
        shown["transitions"] = show::transitions(site, issue, false)?.into();
    }
    if selection.expands("editmeta") {
        shown["editmeta"] = show::editing_screen(site);
    }
    if !selection.properties.is_empty() {
        let is_wanted = |key: &String| selection.properties.iter().any(|wanted| wanted == key || wanted == "*all");
        shown["properties"] = issue.properties.clone().into_iter().filter(|(key, _)| is_wanted(key)).collect();
    }
    Ok(shown)
}

/// An issue as another one shows it.
pub fn linked_issue(site: &Site, issue: &Issue) -> Result<Value> {
    let mut shown = identity(site, issue);
    for field in ["summary", "status", "priority", "issuetype"] {
        shown["fields"][field] = value(site, issue, field)?;
    }
    Ok(shown)
}

pub fn watches(site: &Site, issue: &Issue) -> Value {
    json!({
        "self": site.link(format_args!("issue/{}/watchers", issue.name())),
        "watchCount": issue.watchers.len(),
        "isWatching": issue.watchers.contains(&site.user.account),
    })
}

pub fn identity(site: &Site, issue: &Issue) -> Value {
    json!({ "id": issue.id.to_string(), "key": issue.name(), "self": site.link(format_args!("issue/{}", issue.id)) })
}

fn first(size: usize) -> Page {
    Page { skip: 0, size }
}

fn value(site: &Site, issue: &Issue, field: &str) -> Result<Value> {
    Ok(match field {
        "summary" => issue.summary.as_str().into(),
        "description" => issue.description.as_ref().map(|text| text.show(site.has_documents)).into(),
        "project" => show::project_in_brief(site, site.project(&issue.project)?),
        "issuetype" => show::entry(site, &TYPES, &issue.kind),
        "status" => show::status(site, &issue.status),
        "priority" => show::entry(site, &PRIORITIES, &issue.priority),
        "resolution" => issue.resolution.as_ref().map(|name| show::entry(site, &RESOLUTIONS, name)).into(),
        "assignee" => issue.assignee.as_ref().map(|account| show::account(site, account)).transpose()?.into(),
        "reporter" => show::account(site, &issue.reporter)?,
        "creator" => show::account(site, &issue.creator)?,
        "labels" => issue.labels.clone().into(),
        "parent" => issue.parent.as_ref().map(|key| linked_issue(site, &site.issue(key)?)).transpose()?.into(),
        "subtasks" => issue.subtasks()?.iter().map(|subtask| linked_issue(site, subtask)).collect::<Result<_>>()?,
        "issuelinks" => Link::of(&issue.name())?.iter().map(|it| link(site, issue, it)).collect::<Result<_>>()?,
        "watches" => watches(site, issue),
        "duedate" => issue.due.map(show::date).into(),
        "created" => show::time(issue.created).into(),
        "updated" => show::time(issue.updated).into(),
        "resolutiondate" => issue.resolved.map(show::time).into(),
        "timespent" => Some(issue.seconds_spent).filter(|seconds| *seconds > 0).into(),
        POINTS => issue.points.into(),
        RANK => format!("0|{}:", issue.rank).into(),
        SPRINT if issue.sprints().next().is_some() => {
            issue.sprints().map(|id| sprint(site, id)).collect::<Result<_>>()?
        }
        "comment" => {
            let comments = Comment::page(issue, &site.user, Order::Rising, first(100))?;
            paging::envelope(&comments, "comments", |comment| show::comment(site, issue, comment))?
        }
        "worklog" => {
            let worklogs = records::page(&Worklog::index(&issue.name()), Order::Rising, first(20))?;
            paging::envelope(&worklogs, "worklogs", |worklog| show::worklog(site, issue, worklog))?
        }
        _ => Value::Null,
    })
}

fn link(site: &Site, issue: &Issue, link: &Link) -> Result<Value> {
    let own = issue.name();
    let other_end = if link.inward == own { "outwardIssue" } else { "inwardIssue" };
    Ok(json!({
        "id": link.id.to_string(),
        "self": site.link(format_args!("issueLink/{}", link.id)),
        "type": show::entry(site, &LINK_TYPES, &link.kind),
        other_end: linked_issue(site, &site.issue(link.other_than(&own))?)?,
    }))
}

fn sprint(site: &Site, id: u64) -> Result<Value> {
    let sprint = Sprint::get(id)?;
    let mut shown = show::sprint(site, &sprint);
    shown["boardId"] = sprint.board.into();
    Ok(shown)
}
