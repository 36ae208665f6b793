//! What a changelog says of an edit.

use stagehost_replica_kit::Result;

use crate::catalog::{Catalog, PRIORITIES, RESOLUTIONS, TYPES};
use crate::fields::{POINTS, RANK, SPRINT};
use crate::model::{Issue, Item, Sprint};
use crate::show;
use crate::site::Site;

/// A value's id, and its words.
pub type Side = (Option<String>, Option<String>);

pub fn item(field: &str, id: &str, (from, from_string): Side, (to, to_string): Side) -> Item {
    let fieldtype = if id.starts_with("customfield_") { "custom" } else { "jira" }.into();
    Item { field: field.into(), fieldtype, field_id: id.into(), from, from_string, to, to_string }
}

pub fn differences(site: &Site, old: &Issue, new: &Issue) -> Result<Vec<Item>> {
    let changed = [
        ("summary", "summary", old.summary != new.summary),
        ("description", "description", old.description != new.description),
        ("issuetype", "issuetype", old.kind != new.kind),
        ("priority", "priority", old.priority != new.priority),
        ("resolution", "resolution", old.resolution != new.resolution),
        ("status", "status", old.status != new.status),
        ("assignee", "assignee", old.assignee != new.assignee),
        ("reporter", "reporter", old.reporter != new.reporter),
        ("labels", "labels", old.labels != new.labels),
        ("IssueParentAssociation", "parent", old.parent != new.parent),
        ("duedate", "duedate", old.due != new.due),
        ("timespent", "timespent", old.seconds_spent != new.seconds_spent),
        ("Story point estimate", POINTS, old.points != new.points),
        ("Sprint", SPRINT, !old.sprints().eq(new.sprints())),
    ];
    let changed = changed.into_iter().filter(|(_, _, has_changed)| *has_changed);
    let mut items = changed
        .map(|(field, id, _)| Ok(item(field, id, side(site, old, id)?, side(site, new, id)?)))
        .collect::<Result<Vec<_>>>()?;
    if old.rank != new.rank {
        let moved = if new.rank < old.rank { "Ranked higher" } else { "Ranked lower" };
        items.push(item("Rank", RANK, Side::default(), (None, Some(moved.into()))));
    }
    Ok(items)
}

fn side(site: &Site, issue: &Issue, field: &str) -> Result<Side> {
    let both = |id: &dyn ToString, words: &str| (Some(id.to_string()), Some(words.to_owned()));
    let entry = |catalog: &Catalog, name: &String| both(&catalog.id_of(name), name);
    let person = |account: &String| site.person(account).map(|user| both(account, &user.name));
    Ok(match field {
        "summary" => (None, Some(issue.summary.clone())),
        "description" => (None, issue.description.as_ref().map(|text| text.plain())),
        "issuetype" => entry(&TYPES, &issue.kind),
        "priority" => entry(&PRIORITIES, &issue.priority),
        "resolution" => issue.resolution.as_ref().map(|name| entry(&RESOLUTIONS, name)).unwrap_or_default(),
        "status" => both(&issue.status.id, &issue.status.name),
        "assignee" => issue.assignee.as_ref().map(person).transpose()?.unwrap_or_default(),
        "reporter" => person(&issue.reporter)?,
        "labels" => (None, Some(issue.labels.join(" "))),
        "parent" => (
            issue.parent.as_deref().map(Issue::find).transpose()?.flatten().map(|it| it.id.to_string()),
            issue.parent.clone(),
        ),
        "duedate" => (issue.due.map(show::date), issue.due.map(show::date)),
        "timespent" => both(&issue.seconds_spent, &issue.seconds_spent.to_string()),
        POINTS => (None, issue.points.map(|points| points.to_string())),
        _ => {
            let names = issue.sprints().map(|id| Ok(Sprint::get(id)?.name)).collect::<Result<Vec<_>>>()?;
            both(&issue.sprints().map(|id| id.to_string()).collect::<Vec<_>>().join(", "), &names.join(", "))
        }
    })
}
