//! Every record, as the fields that the schema gives its type. A field `x` that is a record is stored as `xId`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use stagehost_replica_kit::records::{self, Order, Record, pad, part};
use stagehost_replica_kit::{Error, Result, Time};

pub const NOT_FOUND: &str = "Entity not found";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    User,
    Team,
    WorkflowState,
    IssueLabel,
    Issue,
    Comment,
    IssueRelation,
    Project,
    ProjectStatus,
    Cycle,
}

/// Each field that names another record, with that record's kind.
pub const REFERENCES: [(&str, Kind); 15] = [
    ("teamId", Kind::Team),
    ("teamIds", Kind::Team),
    ("stateId", Kind::WorkflowState),
    ("defaultIssueStateId", Kind::WorkflowState),
    ("labelIds", Kind::IssueLabel),
    ("issueId", Kind::Issue),
    ("relatedIssueId", Kind::Issue),
    ("parentId", Kind::Issue),
    ("projectId", Kind::Project),
    ("statusId", Kind::ProjectStatus),
    ("cycleId", Kind::Cycle),
    ("assigneeId", Kind::User),
    ("creatorId", Kind::User),
    ("leadId", Kind::User),
    ("userId", Kind::User),
];

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entity {
    pub kind: Kind,
    /// Orders records by when they were made, which time alone cannot.
    serial: u64,
    /// And by their latest change.
    pub change: u64,
    pub fields: Map<String, Value>,
}

/// The records of a kind, or those of them that have a reference to one record.
pub struct List {
    pub kind: Kind,
    pub within: Option<(&'static str, String)>,
    pub by_change: bool,
}

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        Self::deserialize(Value::from(name)).ok()
    }

    pub fn name(self) -> String {
        format!("{self:?}")
    }

    /// The fields by which one is found, beside its id.
    fn names(self) -> &'static [&'static str] {
        match self {
            Self::User => &["email", "name"],
            Self::Team => &["key"],
            Self::Issue => &["identifier"],
            _ => &[],
        }
    }
}

impl Record for Entity {
    fn key(&self) -> String {
        format!("{:?}/{}", self.kind, part(self.id()))
    }

    fn places(&self) -> Vec<(String, String)> {
        let kind = self.kind;
        let names = kind.names().iter().map(|name| (format!("{kind:?}-{name}"), part(self.text(name))));
        let references =
            REFERENCES.iter().flat_map(|(field, _)| self.ids(field).map(|id| Some((*field, id.to_owned()))));
        let lists = [None].into_iter().chain(references).map(|within| List { kind, within, by_change: false });
        let by_change = List { kind, within: None, by_change: true };
        names.chain(lists.chain([by_change]).map(|list| (list.index(), list.place(self)))).collect()
    }
}

impl Entity {
    /// Not saved yet.
    pub fn new(kind: Kind, id: String, now: Time, fields: Value) -> Result<Self> {
        let mut entity = Self { kind, serial: records::next("serial")?, change: 0, fields: Map::new() };
        entity.merge(json!({ "id": id, "createdAt": now }));
        entity.merge(fields);
        Ok(entity)
    }

    pub fn save(mut self, now: Time) -> Result<Self> {
        self.change = records::next("change")?;
        self.set("updatedAt", json!(now));
        records::save(&self).map(|()| self)
    }

    pub fn find(kind: Kind, id_or_name: &str) -> Result<Option<Self>> {
        let name = part(id_or_name.trim());
        let mut found = records::load(&format!("{kind:?}/{name}"))?;
        for field in kind.names() {
            found = found.map_or_else(|| records::find(&format!("{kind:?}-{field}"), &name), |it| Ok(Some(it)))?;
        }
        Ok(found)
    }

    pub fn require(kind: Kind, id_or_name: &str) -> Result<Self> {
        Self::find(kind, id_or_name)?.ok_or_else(|| Error::not_found(format!("{NOT_FOUND}: {kind:?} {id_or_name}")))
    }

    /// Oldest first.
    pub fn all(kind: Kind) -> impl Iterator<Item = Result<Self>> {
        List { kind, within: None, by_change: false }.read(Order::Rising, None)
    }

    /// Those of `kind` whose `field` names this one, oldest first.
    pub fn referrers(&self, kind: Kind, field: &'static str) -> impl Iterator<Item = Result<Self>> + use<> {
        List { kind, within: Some((field, self.id().to_owned())), by_change: false }.read(Order::Rising, None)
    }

    pub fn first(mut all: impl Iterator<Item = Result<Self>>, is_it: impl Fn(&Self) -> bool) -> Result<Option<Self>> {
        all.find(|entity| entity.as_ref().map_or(true, &is_it)).transpose()
    }

    /// The record that a reference names.
    pub fn follow(&self, field: &str) -> Result<Option<Self>> {
        kind_of(field).zip(self.get(field).as_str()).map_or(Ok(None), |(kind, id)| Self::find(kind, id))
    }

    pub fn id(&self) -> &str {
        self.text("id")
    }

    pub fn get(&self, field: &str) -> &Value {
        self.fields.get(field).unwrap_or(&Value::Null)
    }

    pub fn text(&self, field: &str) -> &str {
        self.get(field).as_str().unwrap_or_default()
    }

    /// The one id, or the several, that a reference has.
    pub fn ids<'a>(&'a self, field: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let value = self.get(field);
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
    }

    pub fn set(&mut self, field: &str, value: impl Into<Value>) {
        match value.into() {
            Value::Null => self.fields.shift_remove(field),
            value => self.fields.insert(field.to_owned(), value),
        };
    }

    pub fn merge(&mut self, fields: Value) {
        if let Value::Object(fields) = fields {
            fields.into_iter().for_each(|(name, value)| self.set(&name, value));
        }
    }
}

pub fn kind_of(reference: &str) -> Option<Kind> {
    REFERENCES.iter().find(|(field, _)| *field == reference).map(|(_, kind)| *kind)
}

impl List {
    /// In this order, from the first that comes after `cursor`.
    pub fn read(self, order: Order, cursor: Option<&Entity>) -> Box<dyn Iterator<Item = Result<Entity>>> {
        let all: Box<dyn Iterator<Item = Result<Entity>>> = match cursor {
            Some(cursor) => Box::new(records::after(&self.index(), order, &self.place(cursor))),
            None => Box::new(records::within(&self.index(), order)),
        };
        // The index by change has the whole kind.
        match self.within.filter(|_| self.by_change) {
            Some((field, id)) => {
                Box::new(all.filter(move |it| it.as_ref().map_or(true, |it| it.ids(field).any(|its| its == id))))
            }
            None => all,
        }
    }

    fn index(&self) -> String {
        match &self.within {
            _ if self.by_change => format!("{:?}-by-change", self.kind),
            Some((field, id)) => format!("{:?}-of-{field}-{}", self.kind, part(id)),
            None => self.kind.name(),
        }
    }

    fn place(&self, entity: &Entity) -> String {
        pad(if self.by_change { entity.change } else { entity.serial })
    }
}
