//! The fields of an issue, and a request's choice among them.

use serde_json::{Value, json};
use stagehost_replica_kit::{Args, Result};

use crate::bad_request;

pub const POINTS: &str = "customfield_10016";
pub const RANK: &str = "customfield_10019";
pub const SPRINT: &str = "customfield_10020";

pub struct Field {
    pub id: &'static str,
    pub name: &'static str,
    /// `[user]` is an array of users.
    kind: &'static str,
    /// What JQL calls it.
    clauses: &'static [&'static str],
    /// What `update` may do to it.
    pub operations: &'static [&'static str],
}

const fn field(id: &'static str, name: &'static str, kind: &'static str, clauses: &'static [&'static str]) -> Field {
    Field { id, name, kind, clauses, operations: &[] }
}

pub const ALL: &[Field] = &[
    field("summary", "Summary", "string", &["summary"]).allowing(&["set"]),
    field("description", "Description", "string", &["description"]).allowing(&["set"]),
    field("project", "Project", "project", &["project"]),
    field("issuetype", "Issue Type", "issuetype", &["issuetype", "type"]).allowing(&["set"]),
    field("status", "Status", "status", &["status"]),
    field("priority", "Priority", "priority", &["priority"]).allowing(&["set"]),
    field("resolution", "Resolution", "resolution", &["resolution"]),
    field("assignee", "Assignee", "user", &["assignee"]).allowing(&["set"]),
    field("reporter", "Reporter", "user", &["reporter"]).allowing(&["set"]),
    field("creator", "Creator", "user", &["creator"]),
    field("labels", "Labels", "[string]", &["labels"]).allowing(&["add", "set", "remove"]),
    field("parent", "Parent", "issuelink", &["parent"]).allowing(&["set"]),
    field("subtasks", "Sub-tasks", "[issuelinks]", &[]),
    field("issuelinks", "Linked Issues", "[issuelinks]", &[]).allowing(&["add"]),
    field("watches", "Watchers", "watches", &[]),
    field("duedate", "Due date", "date", &["due", "duedate"]).allowing(&["set"]),
    field("created", "Created", "datetime", &["created", "createdDate"]),
    field("updated", "Updated", "datetime", &["updated", "updatedDate"]),
    field("resolutiondate", "Resolved", "datetime", &["resolutiondate", "resolved"]),
    field("timespent", "Time Spent", "number", &[]),
    field(POINTS, "Story point estimate", "number", &["cf[10016]", "Story point estimate"]).allowing(&["set"]),
    field(RANK, "Rank", "any", &["cf[10019]", "Rank"]),
    field(SPRINT, "Sprint", "[json]", &["cf[10020]", "Sprint"]).allowing(&["set"]),
    field("comment", "Comment", "comments-page", &["comment"]).allowing(&["add", "edit", "remove"]),
    field("worklog", "Log Work", "[worklog]", &[]).allowing(&["add"]),
];

impl Field {
    const fn allowing(self, operations: &'static [&'static str]) -> Self {
        Self { operations, ..self }
    }

    fn is_navigable(&self) -> bool {
        !matches!(self.id, "comment" | "worklog")
    }

    pub fn schema(&self) -> Value {
        let mut schema = match self.kind.strip_prefix('[') {
            Some(items) => json!({ "type": "array", "items": items.trim_end_matches(']') }),
            None => json!({ "type": self.kind }),
        };
        let (plugin, id) = match self.id {
            POINTS => ("jsw-story-points", 10_016),
            RANK => ("gh-lexo-rank", 10_019),
            SPRINT => ("gh-sprint", 10_020),
            system => {
                schema["system"] = system.into();
                return schema;
            }
        };
        schema["custom"] = format!("com.pyxis.greenhopper.jira:{plugin}").into();
        schema["customId"] = id.into();
        schema
    }

    pub fn describe(&self) -> Value {
        json!({
            "id": self.id,
            "key": self.id,
            "name": self.name,
            "custom": self.id.starts_with("customfield_"),
            "orderable": !self.operations.is_empty(),
            "navigable": self.is_navigable(),
            "searchable": !self.clauses.is_empty(),
            "clauseNames": self.clauses,
            "schema": self.schema(),
        })
    }
}

/// What a request wants to see of each issue.
pub struct Selection {
    pub fields: Vec<&'static Field>,
    pub expansions: Vec<String>,
    pub properties: Vec<String>,
}

impl Selection {
    /// `usual` stands in for `fields` if that names nothing to include.
    pub fn of(args: &Args, usual: &str) -> Result<Self> {
        let names = list(args, "fields");
        let (left_out, mut included): (Vec<&str>, Vec<&str>) = names.iter().partition(|name| name.starts_with('-'));
        if included.is_empty() {
            included.push(if left_out.is_empty() || usual == "*all" { usual } else { "*navigable" });
        }
        let covers = |name: &str, field: &Field| {
            name == "*all" || (name == "*navigable" && field.is_navigable()) || field.id.eq_ignore_ascii_case(name)
        };
        for name in names.iter().map(|name| name.trim_start_matches('-')) {
            if !matches!(name, "id" | "key" | "self" | "*none") && !ALL.iter().any(|field| covers(name, field)) {
                let known = ALL.iter().map(|field| field.id).collect::<Vec<_>>().join(", ");
                return Err(bad_request(format!("Field '{name}' does not exist. The fields are {known}.")));
            }
        }
        let is_wanted = |field: &&Field| {
            included.iter().any(|name| covers(name, field)) && !left_out.iter().any(|name| covers(&name[1..], field))
        };
        Ok(Self {
            fields: ALL.iter().filter(is_wanted).collect(),
            expansions: expansions(args, &["changelog", "editmeta", "names", "schema", "transitions"])?,
            properties: list(args, "properties").into_iter().map(str::to_owned).collect(),
        })
    }

    pub fn expands(&self, name: &str) -> bool {
        self.expansions.iter().any(|expansion| expansion == name)
    }

    /// Adds `names` and `schema` to a reply, if they were asked for.
    pub fn explain(&self, reply: &mut Value) {
        if self.expands("names") {
            reply["names"] = self.fields.iter().map(|field| (field.id, field.name)).collect();
        }
        if self.expands("schema") {
            reply["schema"] = self.fields.iter().map(|field| (field.id, field.schema())).collect();
        }
    }
}

/// What `expand` names, all of which has to be `known`.
pub fn expansions(args: &Args, known: &[&str]) -> Result<Vec<String>> {
    let check = |name: &str| match known.contains(&name) {
        true => Ok(name.to_owned()),
        false => Err(bad_request(format!("expand={name} is not supported here. It takes {}.", known.join(", ")))),
    };
    list(args, "expand").into_iter().map(check).collect()
}

/// Jira takes a list as an array, with commas, or both at once.
pub fn list<'a>(args: &'a Args, name: &str) -> Vec<&'a str> {
    let parts = args.texts(name).unwrap_or_default().into_iter().flat_map(|item| item.split(','));
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}
