//! Records as the API shows them: only the attributes that are asked for, and those read only then.

use serde_json::{Map, Value, json};
use stagehost_replica_kit::{Error, Result};

use crate::catalog::{Field, Link, LinkType, is_resolved};
use crate::fields::Fields;
use crate::issue::{Issue, period_of};
use crate::model::{Agile, Comment, Kind, Listed, Project, Sprint, Tag, User, VcsChange, WorkItem};

/// Bounds an answer whose `fields` lead from issue to issue.
const MOST_ENTITIES: usize = 20_000;
/// What clients ask of any custom field's value, since they cannot know its type.
const OF_ANY_VALUE: [&str; 14] = [
    "name",
    "localizedName",
    "presentation",
    "isResolved",
    "description",
    "color",
    "ordinal",
    "archived",
    "login",
    "fullName",
    "email",
    "avatarUrl",
    "minutes",
    "text",
];

#[derive(Clone)]
pub enum Entity {
    User(User),
    Project(Project),
    Issue(Box<Issue>),
    CustomField(Field, Option<String>),
    FieldValue(Field, String),
    Comment(Comment),
    Link(Link, Vec<String>),
    LinkType(&'static LinkType),
    Tag(Tag),
    Agile(Agile),
    Sprint(Sprint),
    WorkItem(WorkItem),
    Duration(u64),
    VcsChange(VcsChange),
}

enum Related {
    One(Option<Entity>),
    Many(Vec<Entity>),
}

/// Shows the entities of one answer.
pub struct Shower {
    fields: Fields,
    room: usize,
}

impl Shower {
    pub fn new(fields: &str) -> Result<Self> {
        Fields::parse(fields).map(Self::of)
    }

    pub fn of(fields: Fields) -> Self {
        Self { fields, room: MOST_ENTITIES }
    }

    pub fn show(&mut self, entity: &Entity) -> Result<Value> {
        entity.show(&self.fields, &mut self.room, false)
    }
}

impl From<Issue> for Entity {
    fn from(issue: Issue) -> Self {
        Self::Issue(Box::new(issue))
    }
}

impl Entity {
    pub fn custom_field(issue: &Issue, field: Field) -> Self {
        Self::CustomField(field, issue.value(field).map(str::to_owned))
    }

    pub fn link(issue: &Issue, link: Link) -> Self {
        Self::Link(link, issue.linked(link).map(str::to_owned).collect())
    }

    fn show(&self, Fields(fields): &Fields, room: &mut usize, is_a_value: bool) -> Result<Value> {
        let too_many =
            || format!("The answer would have over {MOST_ENTITIES} entities. Ask for fewer fields, or lower $top.");
        *room = room.checked_sub(1).ok_or_else(|| Error::invalid("fields", too_many()))?;
        let ((kind, mut own), mut shown) = (self.own()?, Map::new());
        if fields.is_empty() {
            shown.insert("id".into(), own["id"].take());
        }
        for (name, inner) in fields.iter().filter(|(name, _)| name != "$type") {
            let of_a_field = matches!(self, Self::CustomField(..));
            let value = match (own.get(name), self.related(name)?) {
                (Some(value), _) => value.clone(),
                (_, Some(Related::One(one))) => one.map(|it| it.show(inner, room, of_a_field)).transpose()?.into(),
                (_, Some(Related::Many(many))) => {
                    many.iter().map(|it| it.show(inner, room, false)).collect::<Result<_>>()?
                }
                _ if is_a_value && OF_ANY_VALUE.contains(&name.as_str()) => continue,
                _ => return Err(Error::invalid("fields", format!("This replica's {kind} has no attribute {name}."))),
            };
            shown.insert(name.clone(), value);
        }
        shown.insert("$type".into(), kind.into());
        Ok(shown.into())
    }

    /// Its `$type`, and the attributes that are no entities.
    fn own(&self) -> Result<(&'static str, Value)> {
        Ok(match self {
            Self::User(User { id, of, .. }) => (
                "User",
                json!({
                    "id": id, "login": of.login, "fullName": of.full_name, "name": of.full_name, "email": of.email,
                    "guest": false, "banned": false, "avatarUrl": null,
                }),
            ),
            Self::Project(Project { id, of, .. }) => (
                "Project",
                json!({
                    "id": id, "name": of.name, "shortName": of.short_name, "description": null, "archived": false,
                }),
            ),
            Self::Issue(it) => (
                "Issue",
                json!({
                    "id": it.id, "idReadable": it.key, "numberInProject": it.number, "summary": it.summary,
                    "description": it.description, "created": it.created.0, "updated": it.updated.0,
                    "resolved": it.resolved.map(|time| time.0), "commentsCount": Comment::count(&it.id)?, "isDraft": false,
                    "votes": 0, "attachments": [],
                }),
            ),
            Self::CustomField(field, _) => (field.types().0, json!({ "id": field.id(), "name": field.name() })),
            Self::FieldValue(field, name) => {
                let mut own = json!({ "id": field.value_id(name), "name": name, "ordinal": field.position(name) });
                if *field == Field::State {
                    own["isResolved"] = is_resolved(name).into();
                }
                (field.types().1, own)
            }
            Self::Comment(Comment { id, of, .. }) => (
                "IssueComment",
                json!({
                    "id": id, "text": of.text, "created": of.created.0, "updated": of.updated.map(|time| time.0),
                    "deleted": false, "pinned": false, "attachments": [],
                }),
            ),
            Self::Link(link, _) => ("IssueLink", json!({ "id": link.id(), "direction": link.direction() })),
            Self::LinkType(it) => (
                "IssueLinkType",
                json!({
                    "id": it.id, "name": it.name, "localizedName": null, "sourceToTarget": it.outward,
                    "targetToSource": it.inward, "directed": !it.inward.is_empty(), "aggregation": it.is_aggregation,
                    "readOnly": true,
                }),
            ),
            Self::Tag(Tag { id, of, .. }) => ("Tag", json!({ "id": id, "name": of.name, "untagOnResolve": false })),
            Self::Agile(Agile { id, of, .. }) => ("Agile", json!({ "id": id, "name": of.name })),
            Self::Sprint(Sprint { id, of, .. }) => (
                "Sprint",
                json!({
                    "id": id, "name": of.name, "goal": of.goal, "start": of.start.map(|time| time.0),
                    "finish": of.finish.map(|time| time.0), "archived": of.is_archived, "isDefault": false,
                }),
            ),
            Self::WorkItem(WorkItem { id, of, .. }) => (
                "IssueWorkItem",
                json!({
                    "id": id, "text": of.text, "date": of.date.0, "created": of.created.0, "updated": null, "type": null,
                }),
            ),
            Self::Duration(minutes) => (
                "DurationValue",
                json!({
                    "id": minutes.to_string(), "minutes": minutes, "presentation": period_of(*minutes),
                }),
            ),
            Self::VcsChange(VcsChange { id, of, .. }) => (
                "VcsChange",
                json!({
                    "id": id, "version": of.version, "text": of.text, "date": of.date.0, "state": 1, "urls": [],
                }),
            ),
        })
    }

    fn related(&self, name: &str) -> Result<Option<Related>> {
        let issue = |id: &str| Ok::<_, Error>(Related::One(Some(Issue::get(id)?.into())));
        let subtasks = |issue, phrase| Related::One(Link::find(phrase).map(|link| Self::link(issue, link)));
        Ok(Some(match (self, name) {
            (Self::Project(it), "leader") => one(&it.of.leader, Self::User)?,
            (Self::Issue(it), "project") => one(&it.project, Self::Project)?,
            (Self::Issue(it), "reporter") => one(&it.reporter, Self::User)?,
            (Self::Issue(it), "customFields" | "fields") => {
                Related::Many(Field::ALL.map(|field| Self::custom_field(it, field)).into())
            }
            (Self::Issue(it), "tags") => many(it.tags.iter().map(|id| Tag::get(id)), Self::Tag)?,
            (Self::Issue(it), "comments") => many(Comment::all(&it.id), Self::Comment)?,
            (Self::Issue(it), "links") => Related::Many(Link::all().map(|link| Self::link(it, link)).collect()),
            (Self::Issue(it), "parent") => subtasks(it, "subtask of"),
            (Self::Issue(it), "subtasks") => subtasks(it, "parent for"),
            (Self::CustomField(_, None), "value") => Related::One(None),
            (Self::CustomField(Field::Assignee, Some(user)), "value") => one(user, Self::User)?,
            (Self::CustomField(field, Some(value)), "value") => {
                Related::One(Some(Self::FieldValue(*field, value.clone())))
            }
            (Self::Comment(it), "author") => one(&it.of.author, Self::User)?,
            (Self::Comment(it), "issue") => issue(&it.of.issue)?,
            (Self::Link(link, _), "linkType") => Related::One(Some(Self::LinkType(link.kind))),
            (Self::Link(_, keys), "issues" | "trimmedIssues") => {
                many(keys.iter().map(|key| Issue::get(key)), Self::from)?
            }
            (Self::Tag(it), "owner") => one(it.of.owner.as_deref().unwrap_or_default(), Self::User)?,
            (Self::Agile(it), "projects") => many([Project::get(&it.of.project)], Self::Project)?,
            (Self::Agile(it), "sprints") => many(Sprint::all(&it.id), Self::Sprint)?,
            (Self::Sprint(it), "agile") => one(&it.of.agile, Self::Agile)?,
            (Self::Sprint(it), "issues") => many(Issue::in_sprint(&it.id), Self::from)?,
            (Self::WorkItem(it), "author" | "creator") => one(&it.of.author, Self::User)?,
            (Self::WorkItem(it), "duration") => Related::One(Some(Self::Duration(it.of.minutes))),
            (Self::WorkItem(it), "issue") => issue(&it.of.issue)?,
            (Self::VcsChange(it), "issue") => issue(&it.of.issue)?,
            _ => return Ok(None),
        }))
    }
}

fn one<T: Kind>(id: &str, entity: fn(Listed<T>) -> Entity) -> Result<Related> {
    Ok(Related::One(Listed::load(id)?.map(entity)))
}

fn many<T>(all: impl IntoIterator<Item = Result<T>>, entity: fn(T) -> Entity) -> Result<Related> {
    all.into_iter().take(MOST_ENTITIES + 1).map(|it| it.map(entity)).collect::<Result<_>>().map(Related::Many)
}
