//! The objects of an answer. The schema says what type a field has, and that says how it is found.

use std::cell::Cell;
use std::rc::Rc;

use apollo_compiler::ast::Type;
use apollo_compiler::resolvers::{FieldError, ObjectValue, ResolveInfo, ResolvedValue};
use apollo_compiler::response::JsonValue;
use serde_json::{Value, json};
use stagehost_replica_kit::{Result, Time};

use super::connection::{self, Page};
use super::mutation::{self, MUTATIONS};
use crate::entity::{Entity, Kind};
use crate::{Call, refusal};

/// Bounds a query that leads from list to list.
const MOST_FIELDS: usize = 200_000;
/// Arguments that the SDK sends along, and that may only be left empty.
const UNSUPPORTED: [&str; 8] = [
    "sort",
    "hash",
    "trash",
    "replaceTeamLabels",
    "overrideCreatedAt",
    "aiConversationId",
    "projectDraftId",
    "slackChannelName",
];
const PRIORITIES: [&str; 5] = ["No priority", "Urgent", "High", "Medium", "Low"];

pub struct Context<'a> {
    call: &'a Call,
    fields: Cell<usize>,
}

pub struct Node<'a> {
    context: &'a Context<'a>,
    type_name: String,
    content: Content,
}

enum Content {
    Root,
    Entity(Entity),
    /// A payload or an edge.
    Holding(Entity),
    Connection(Rc<Page>),
    Plain(Value),
}

impl<'a> Context<'a> {
    pub fn of(call: &'a Call) -> Self {
        Self { call, fields: Cell::new(0) }
    }

    /// A field that is no record: as it is stored, or as it follows from that.
    pub fn value(&self, entity: &Entity, field: &str) -> Result<Value> {
        let (now, base) = (|| Time::now().to_the_millisecond(), &self.call.base);
        let is_past = || !entity.get("completedAt").is_null() || entity.text("endsAt") <= now().as_str();
        let is_future = || !is_past() && now().as_str() < entity.text("startsAt");
        Ok(match (entity.kind, field) {
            (Kind::User, "isMe") => (entity.id() == self.call.user.id()).into(),
            (Kind::Team, "displayName") => entity.get("name").clone(),
            (Kind::Issue, "url") => format!("{base}/issue/{}", entity.text("identifier")).into(),
            (Kind::Issue, "priorityLabel") => {
                json!(PRIORITIES.get(entity.get("priority").as_u64().unwrap_or(0) as usize))
            }
            (Kind::Issue, "branchName") => {
                let name = format!("{} {}", entity.text("identifier"), entity.text("title")).to_lowercase();
                let words = name.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
                Vec::from_iter(words.take(10)).join("-").into()
            }
            (Kind::Comment | Kind::Project, "url") => {
                format!("{base}/{}/{}", entity.kind.name().to_lowercase(), entity.id()).into()
            }
            (Kind::Project, "state") => entity.follow("statusId")?.as_ref().map(|status| status.text("type")).into(),
            (Kind::Cycle, "isPast") => is_past().into(),
            (Kind::Cycle, "isFuture") => is_future().into(),
            (Kind::Cycle, "isActive") => (!is_past() && !is_future()).into(),
            _ => entity.get(field).clone(),
        })
    }
}

impl<'a> Node<'a> {
    pub fn root(context: &'a Context<'a>) -> Self {
        Self { context, type_name: String::new(), content: Content::Root }
    }

    fn resolve<'b>(&'b self, info: &'b ResolveInfo<'b>) -> Result<ResolvedValue<'b>> {
        let (context, name, field_type) = (self.context, info.field_name(), &info.field_definition().ty);
        let (type_name, arguments) = (field_type.inner_named_type().as_str(), json!(info.arguments()));
        if context.fields.replace(context.fields.get() + 1) >= MOST_FIELDS {
            return Err(refusal(format!(
                "The query is too complex: it asks for over {MOST_FIELDS} fields. Lower first."
            )));
        }
        if let Some(given) = UNSUPPORTED.iter().find(|it| !arguments[it].is_null() && arguments[it] != false) {
            return Err(refusal(format!("The argument {given} is not supported by this replica.")));
        }
        let node = |content| ResolvedValue::object(Node { context, type_name: type_name.to_owned(), content });
        let listed = type_name.strip_suffix("Connection").and_then(Kind::named);
        let page = |kind, parent| connection::page(context, (kind, parent, name), &arguments);
        let value = match (&self.content, Kind::named(type_name), listed) {
            (Content::Root, Some(_), _) if name == "viewer" => {
                return Ok(node(Content::Entity(context.call.user.clone())));
            }
            (Content::Root, Some(kind), _) => {
                return Ok(node(Content::Entity(Entity::require(kind, arguments["id"].as_str().unwrap_or_default())?)));
            }
            (Content::Root, _, Some(kind)) => return Ok(node(Content::Connection(page(kind, None)?.into()))),
            (Content::Root, ..) => {
                let found = MUTATIONS.into_iter().find(|(its, ..)| *its == name);
                let (.., kind, action) =
                    found.ok_or_else(|| refusal(format!("{name} is not supported by this replica.")))?;
                return Ok(node(Content::Holding(mutation::apply(kind, action, &arguments, &context.call.user)?)));
            }
            (Content::Entity(entity), _, Some(kind)) => {
                return Ok(node(Content::Connection(page(kind, Some(entity))?.into())));
            }
            (Content::Entity(entity), Some(_), _) => match entity.follow(&format!("{name}Id"))? {
                Some(other) => return Ok(node(Content::Entity(other))),
                None => Value::Null,
            },
            (Content::Entity(entity), ..) => context.value(entity, name)?,
            (Content::Holding(entity), Some(_), _) => return Ok(node(Content::Entity(entity.clone()))),
            (Content::Holding(entity), ..) => {
                json!({ "success": true, "lastSyncId": entity.change, "cursor": entity.id() })[name].take()
            }
            (Content::Connection(page), ..) if name == "pageInfo" => return Ok(node(Content::Plain(page.info()))),
            (Content::Connection(page), ..) => {
                let content = if name == "edges" { Content::Holding } else { Content::Entity };
                return Ok(ResolvedValue::list(Vec::from_iter(page.items.iter().cloned().map(content).map(node))));
            }
            (Content::Plain(fields), ..) => fields[name].clone(),
        };
        match (value, field_type) {
            (Value::Null, Type::NonNullList(_)) => Ok(ResolvedValue::list([])),
            (Value::Null, Type::NonNullNamed(_)) if info.schema().get_object(type_name).is_some() => {
                Ok(node(Content::Plain(json!({}))))
            }
            (Value::Null, Type::NonNullNamed(_)) => {
                leaf(json!({ "Boolean": false, "Float": 0.0, "String": "" })[type_name].take())
            }
            (Value::Array(items), _) => {
                Ok(ResolvedValue::list(items.into_iter().map(leaf).collect::<Result<Vec<_>>>()?))
            }
            // The library takes no integer for a Float.
            (Value::Number(number), _) if type_name == "Float" => leaf(json!(number.as_f64())),
            (value, _) => leaf(value),
        }
    }
}

impl ObjectValue for Node<'_> {
    fn type_name(&self) -> &str {
        &self.type_name
    }

    fn resolve_field<'b>(&'b self, info: &'b ResolveInfo<'b>) -> Result<ResolvedValue<'b>, FieldError> {
        self.resolve(info).map_err(|error| FieldError { message: error.message })
    }
}

fn leaf<'a>(value: Value) -> Result<ResolvedValue<'a>> {
    Ok(ResolvedValue::leaf(serde_json::from_value::<JsonValue>(value)?))
}
