//! Lists, a page at a time. The newest comes first, and a cursor is a record's id.

use serde_json::{Value, json};
use stagehost_replica_kit::Result;
use stagehost_replica_kit::records::Order;

use super::filter::matches;
use super::nodes::Context;
use crate::entity::{Entity, Kind, List};
use crate::refusal;

const USUAL_PAGE: u64 = 50;
const LARGEST_PAGE: u64 = 250;

pub struct Page {
    pub items: Vec<Entity>,
    has_next: bool,
    has_previous: bool,
}

impl Page {
    pub fn info(&self) -> Value {
        let (start, end) = (self.items.first().map(Entity::id), self.items.last().map(Entity::id));
        json!({ "hasNextPage": self.has_next, "hasPreviousPage": self.has_previous, "startCursor": start, "endCursor": end })
    }
}

/// The records of `kind` that the field `name` of `parent` lists, or all of them.
pub fn page(
    context: &Context<'_>,
    (kind, parent, name): (Kind, Option<&Entity>, &str),
    arguments: &Value,
) -> Result<Page> {
    let has = |name: &str| !arguments[name].is_null();
    let goes_back = has("last") || has("before");
    if goes_back && (has("first") || has("after")) {
        return Err(refusal("Give first and after, or last and before, and not both."));
    }
    let (size, cursor, order) =
        if goes_back { ("last", "before", Order::Rising) } else { ("first", "after", Order::Falling) };
    let wrong_size = || refusal(format!("{size} must be from 1 to {LARGEST_PAGE}."));
    let size = if has(size) {
        arguments[size].as_u64().filter(|it| (1..=LARGEST_PAGE).contains(it)).ok_or_else(wrong_size)?
    } else {
        USUAL_PAGE
    };
    let cursor = arguments[cursor].as_str().map(|id| Entity::require(kind, id)).transpose()?;

    let (within, own) = parent.map_or((None, None), |parent| relation(parent, name));
    let list = List {
        kind,
        within: within.or_else(|| narrowest(&arguments["filter"])),
        by_change: arguments["orderBy"] == "updatedAt",
    };
    let mut items = Vec::new();
    for entity in list.read(order, cursor.as_ref()) {
        let entity = entity?;
        let is_listed = own.as_ref().is_none_or(|own| own.contains(&entity.id()))
            && (arguments["includeArchived"] == true || entity.get("archivedAt").is_null())
            && (arguments["includeDisabled"] == true || *entity.get("active") != false);
        if is_listed && matches(context, Some(&entity), &arguments["filter"])? {
            items.push(entity);
        }
        if items.len() as u64 > size {
            break;
        }
    }
    let has_more = items.len() as u64 > size;
    items.truncate(size as usize);
    if goes_back {
        items.reverse();
        return Ok(Page { items, has_next: cursor.is_some(), has_previous: has_more });
    }
    Ok(Page { items, has_next: has_more, has_previous: cursor.is_some() })
}

type Reference = (&'static str, String);

/// The reference by which the listed records name `parent`, or else the ids that `parent` has of them.
fn relation<'a>(parent: &'a Entity, name: &str) -> (Option<Reference>, Option<Vec<&'a str>>) {
    let field = match (parent.kind, name) {
        (Kind::Issue, "labels") => return (None, Some(parent.ids("labelIds").collect())),
        (Kind::Project | Kind::User, "teams") => return (None, Some(parent.ids("teamIds").collect())),
        (Kind::Issue, "children") => "parentId",
        (Kind::Issue, "inverseRelations") => "relatedIssueId",
        (Kind::Issue, _) => "issueId",
        (Kind::Team, "members" | "projects") => "teamIds",
        (Kind::User, "assignedIssues") => "assigneeId",
        (Kind::User, _) => "creatorId",
        (Kind::WorkflowState, _) => "stateId",
        (Kind::IssueLabel, _) => "labelIds",
        (Kind::Project, _) => "projectId",
        (Kind::Cycle, _) => "cycleId",
        _ => "teamId",
    };
    (Some((field, parent.id().to_owned())), None)
}

/// A reference that the filter asks for by id, whose index spares reading the rest.
fn narrowest(filter: &Value) -> Option<Reference> {
    let fields = ["issueId", "parentId", "cycleId", "projectId", "assigneeId", "stateId", "teamId"];
    fields
        .into_iter()
        .find_map(|field| Some((field, filter[field.strip_suffix("Id")?]["id"]["eq"].as_str()?.to_owned())))
}
