//! The body that creates, edits or transitions an issue: `fields`, `update`, `properties` and `historyMetadata`.

use serde_json::Value;
use stagehost_replica_kit::{Args, Result};

use super::values::{not_on_the_screen, with_properties};
use super::{Edit, references};
use crate::model::Issue;
use crate::site::Site;
use crate::{bad_field, bad_request, fields, text};

/// The fields whose values are records of their own.
const BELONGINGS: [&str; 3] = ["comment", "worklog", "issuelinks"];

struct Operation<'a> {
    field: &'a str,
    verb: &'a str,
    value: &'a Value,
}

impl<'a> Edit<'a> {
    /// A new issue with the request's fields. Nothing is written yet.
    pub fn draft(site: &'a Site, request: &Args) -> Result<Self> {
        let operations = operations(request)?;
        let given = |field| operations.iter().find(|it| it.field == field).map_or(&Value::Null, |it| it.value);
        let find = |text: &str| Ok(site.project(text).ok().map(|project| project.key.clone()));
        let project = references::resolve("project", given("project"), &["id", "key"], find)?;
        let project = project.ok_or_else(|| bad_field("project", "Specify a valid project ID or key"))?;
        let mut edit = Self::blank(site, site.project(&project)?);
        edit.set("summary", given("summary"))?;
        edit.set("issuetype", given("issuetype"))?;
        edit.set_status(&edit.issue.status.clone());
        if let Some(transition) = request.get("transition") {
            edit.transition(transition)?;
        }
        edit.apply_to_fields(request)?;
        Ok(edit)
    }

    /// One of the bodies in a bulk request.
    pub fn request_in(element: &Value) -> Result<Args> {
        let request =
            nested("issueUpdates", element, &["fields", "update", "transition", "properties", "historyMetadata"])?;
        match ["fields", "update"].into_iter().find(|name| request.get(name).is_some_and(|it| !it.is_object())) {
            Some(name) => Err(bad_field(name, "The value must be an object.")),
            None => Ok(request),
        }
    }

    /// Stores a draft.
    pub fn create(mut self, request: &Args) -> Result<Issue> {
        self.number()?;
        self.apply_to_belongings(request)?;
        self.save()
    }

    pub fn apply(&mut self, request: &Args) -> Result<()> {
        self.apply_to_fields(request)?;
        self.apply_to_belongings(request)
    }

    fn apply_to_fields(&mut self, request: &Args) -> Result<()> {
        let mut operations = operations(request)?;
        operations.retain(|it| !BELONGINGS.contains(&it.field) && (it.field != "project" || self.before.is_some()));
        // Whether it may have a sprint depends on the type that it ends up with.
        operations.sort_by_key(|operation| operation.field != "issuetype");
        for Operation { field, verb, value } in operations {
            match verb {
                "add" => self.add_label(value)?,
                "remove" => self.remove_label(value)?,
                _ => self.set(field, value)?,
            }
        }
        with_properties(&mut self.issue.properties, request)?;
        if let Some(metadata) = request.get("historyMetadata") {
            text::check_size("historyMetadata", metadata)?;
            self.metadata = Some(metadata.clone());
        }
        self.check_hierarchy()
    }

    fn apply_to_belongings(&mut self, request: &Args) -> Result<()> {
        for Operation { field, verb, value } in operations(request)? {
            let id = || references::id(field, value).map(|id| id.and_then(|id| id.parse().ok()).unwrap_or(0));
            match (field, verb) {
                ("comment", "add") => self.add_nested_comment(value)?,
                ("comment", "edit") => {
                    drop(self.edit_comment(id()?, &nested(field, value, &["id", "body", "visibility"])?)?)
                }
                ("comment", _) => self.remove_comment(id()?)?,
                ("worklog", _) => {
                    self.add_worklog(&nested(field, value, &["timeSpent", "timeSpentSeconds", "started", "comment"])?)?;
                }
                ("issuelinks", _) => self.add_link(&nested(field, value, &["type", "inwardIssue", "outwardIssue"])?)?,
                _ => {}
            }
        }
        Ok(())
    }
}

/// An object that has no names but `known`.
pub(super) fn nested(field: &str, value: &Value, known: &[&str]) -> Result<Args> {
    let wrong = |problem: &str| bad_field(field, format!("{problem} It takes an object with {}.", known.join(", ")));
    let mut given = value.as_object().cloned().ok_or_else(|| wrong("The value is not an object."))?;
    given.retain(|_, value| !value.is_null());
    match given.keys().find(|name| !known.contains(&name.as_str())) {
        Some(name) => Err(wrong(&format!("{name} is not supported."))),
        None => Ok(Args(given)),
    }
}

/// All that `fields` and `update` ask for. Each verb is one that its field has.
fn operations(request: &Args) -> Result<Vec<Operation<'_>>> {
    let entries = |name| request.get(name).and_then(Value::as_object).into_iter().flatten();
    let mut all: Vec<_> = entries("fields").map(|(field, value)| Operation { field, verb: "set", value }).collect();
    for (field, steps) in entries("update") {
        if entries("fields").any(|(other, _)| other == field) {
            return Err(bad_request(format!("Field '{field}' cannot appear in both 'fields' and 'update'.")));
        }
        let wrong =
            || bad_field(field, r#"In 'update', a field takes a list of operations, such as [{"set": VALUE}]."#);
        for step in steps.as_array().ok_or_else(wrong)? {
            let verbs = step.as_object().ok_or_else(wrong)?;
            all.extend(verbs.iter().map(|(verb, value)| Operation { field, verb, value }));
        }
    }
    for Operation { field, verb, .. } in &all {
        let verbs = match fields::ALL.iter().find(|it| it.id == *field) {
            Some(known) if matches!(known.id, "project" | "resolution") => &["set"],
            Some(known) if !known.operations.is_empty() => known.operations,
            _ => return Err(not_on_the_screen(field)),
        };
        if !verbs.contains(verb) {
            let instead = format!("In 'update' it takes: {}.", verbs.join(", "));
            return Err(bad_field(
                field,
                format!("Field '{field}' does not support the operation '{verb}'. {instead}"),
            ));
        }
    }
    Ok(all)
}
