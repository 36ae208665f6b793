//! Records as Jira shows them.

mod issue;
mod meta;

use serde_json::{Value, json};
use stagehost_replica_kit::{Result, Time, encode};

pub use issue::{identity, issue, linked_issue, watches};
pub use meta::{creation_screen, editing_screen, transitions};

use crate::catalog::{self, Catalog, Category};
use crate::edit::durations;
use crate::model::{Board, Change, Comment, Issue, Project, Sprint, Status, User, Worklog};
use crate::site::Site;

/// As in `2026-01-31T09:30:00.000+0000`.
pub fn time(time: Time) -> String {
    time.to_the_millisecond().replace('Z', "+0000")
}

pub fn date(time: Time) -> String {
    time.to_the_second().split('T').next().unwrap_or_default().to_owned()
}

pub fn user(site: &Site, user: &User) -> Value {
    json!({
        "self": site.link(format_args!("user?accountId={}", encode(&user.account))),
        "accountId": user.account,
        "accountType": "atlassian",
        "emailAddress": user.email,
        "displayName": user.name,
        "active": user.is_active,
        "timeZone": "UTC",
    })
}

pub fn account(site: &Site, account: &str) -> Result<Value> {
    Ok(user(site, &site.person(account)?))
}

/// An issue type, a priority, a resolution or a link type.
pub fn entry(site: &Site, catalog: &Catalog, name: &str) -> Value {
    let id = catalog.id_of(name);
    let mut shown = json!({ "self": site.link(format_args!("{}/{id}", catalog.resource)), "id": id, "name": name });
    if catalog.resource == catalog::TYPES.resource {
        shown["subtask"] = (catalog::level(name) < 0).into();
        shown["hierarchyLevel"] = catalog::level(name).into();
    } else if catalog.resource == catalog::LINK_TYPES.resource {
        let (inward, outward) = catalog::phrases(name);
        shown["inward"] = inward.into();
        shown["outward"] = outward.into();
    }
    shown
}

pub fn entries(site: &Site, catalog: &Catalog) -> Vec<Value> {
    catalog.entries.iter().map(|it| entry(site, catalog, it.name)).collect()
}

pub fn category(site: &Site, category: Category) -> Value {
    let (id, key, name, colour) = category.facts();
    json!({ "self": site.link(format_args!("statuscategory/{id}")), "id": id, "key": key, "colorName": colour, "name": name })
}

pub fn status(site: &Site, status: &Status) -> Value {
    json!({
        "self": site.link(format_args!("status/{}", status.id)),
        "id": status.id.to_string(),
        "name": status.name,
        "statusCategory": category(site, status.category),
    })
}

pub fn project_in_brief(site: &Site, project: &Project) -> Value {
    json!({
        "self": site.link(format_args!("project/{}", project.id)),
        "id": project.id.to_string(),
        "key": project.key,
        "name": project.name,
        "projectTypeKey": "software",
        "simplified": false,
    })
}

pub fn project(site: &Site, project: &Project) -> Result<Value> {
    let mut shown = project_in_brief(site, project);
    shown["description"] = project.description.as_str().into();
    shown["lead"] = account(site, &project.lead)?;
    shown["issueTypes"] = entries(site, &catalog::TYPES).into();
    shown["assigneeType"] = "UNASSIGNED".into();
    shown["style"] = "classic".into();
    shown["isPrivate"] = false.into();
    Ok(shown)
}

pub fn comment(site: &Site, issue: &Issue, comment: &Comment) -> Result<Value> {
    let mut shown = json!({
        "self": site.link(format_args!("issue/{}/comment/{}", issue.id, comment.id)),
        "id": comment.id.to_string(),
        "author": account(site, &comment.author)?,
        "body": comment.body.show(site.has_documents),
        "updateAuthor": account(site, &comment.editor)?,
        "created": time(comment.created),
        "updated": time(comment.updated),
    });
    if let Some(role) = &comment.role {
        shown["visibility"] = json!({ "type": "role", "value": role, "identifier": role });
    }
    if !comment.properties.is_empty() {
        shown["properties"] =
            comment.properties.iter().map(|(key, value)| json!({ "key": key, "value": value })).collect();
    }
    Ok(shown)
}

pub fn worklog(site: &Site, issue: &Issue, worklog: &Worklog) -> Result<Value> {
    let mut shown = json!({
        "self": site.link(format_args!("issue/{}/worklog/{}", issue.id, worklog.id)),
        "id": worklog.id.to_string(),
        "issueId": issue.id.to_string(),
        "author": account(site, &worklog.author)?,
        "updateAuthor": account(site, &worklog.editor)?,
        "created": time(worklog.created),
        "updated": time(worklog.updated),
        "started": time(worklog.started),
        "timeSpent": durations::write(worklog.seconds),
        "timeSpentSeconds": worklog.seconds,
    });
    if let Some(comment) = &worklog.comment {
        shown["comment"] = comment.show(site.has_documents);
    }
    Ok(shown)
}

pub fn change(site: &Site, change: &Change) -> Result<Value> {
    let author = account(site, &change.author)?;
    let mut shown = json!({ "id": change.id.to_string(), "author": author, "created": time(change.created), "items": change.items });
    if let Some(metadata) = &change.metadata {
        shown["historyMetadata"] = metadata.clone();
    }
    Ok(shown)
}

pub fn board(site: &Site, board: &Board) -> Result<Value> {
    let project = site.project(&board.project)?;
    Ok(json!({
        "id": board.id,
        "self": site.agile_link(format_args!("board/{}", board.id)),
        "name": board.name,
        "type": board.kind(),
        "location": {
            "projectId": project.id,
            "displayName": format!("{} ({})", project.name, project.key),
            "projectName": project.name,
            "projectKey": project.key,
            "projectTypeKey": "software",
        },
    }))
}

pub fn sprint(site: &Site, sprint: &Sprint) -> Value {
    let mut shown = json!({
        "id": sprint.id,
        "self": site.agile_link(format_args!("sprint/{}", sprint.id)),
        "state": sprint.state,
        "name": sprint.name,
        "goal": sprint.goal,
        "originBoardId": sprint.board,
        "createdDate": sprint.created,
    });
    let completed = sprint.completed.map(Time::to_the_millisecond);
    for (name, date) in [("startDate", &sprint.start), ("endDate", &sprint.end), ("completeDate", &completed)] {
        if let Some(date) = date {
            shown[name] = date.as_str().into();
        }
    }
    shown
}
