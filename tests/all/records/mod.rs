//! The record tools, on the files in `context/`.

mod bad_input;
mod following;
mod gated;
mod kinds;
mod listing;
mod people;
mod samples;
mod searching;
mod settings;
mod workitems;
mod writers;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Client, Project, Reply};

/// A project with records, and a server in it.
struct Desk {
    client: Client,
    project: Project,
}

/// With an empty `context/`, so with the default schemas, flat folders and short ids.
fn bare_project() -> Project {
    let project = Project::new();
    std::fs::create_dir(project.path("context")).unwrap();
    project
}

/// A record's file, where `spec` is YAML on one line.
fn file(kind: &str, id: &str, spec: &str) -> String {
    let metadata = format!("metadata:\n  id: {id}\n  created: 2026-04-09");
    format!("---\napiVersion: processkit.projectious.work/v2\nkind: {kind}\n{metadata}\nspec: {spec}\n---\n")
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

/// One field of each item of a list.
fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}

/// Asserts that `found` has these fields, among others.
#[track_caller]
fn assert_has(found: &Value, fields: Value) {
    for (field, value) in fields.as_object().unwrap() {
        assert_eq!(found.get(field), Some(value), "{field} of {found}");
    }
}

/// The result of a call that has to succeed. A list comes as one block an item, so it is taken from beside them.
#[track_caller]
fn succeed(client: &Client, tool: &str, arguments: Value) -> Value {
    let mut result = client.request("tools/call", json!({ "name": tool, "arguments": arguments }));
    result.pointer_mut("/structuredContent/result").map(Value::take).unwrap_or_else(|| Reply::of(&result).ok())
}

impl Desk {
    /// As `init --records` makes it.
    fn new() -> Self {
        let project = Project::new();
        project.run(&["init", "--records"]).success();
        Self::of(project)
    }

    fn of(project: Project) -> Self {
        Self { client: project.serve(&[]), project }
    }

    #[track_caller]
    fn ok(&self, tool: &str, arguments: Value) -> Value {
        succeed(&self.client, tool, arguments)
    }

    /// The id of the record that the call creates.
    #[track_caller]
    fn id(&self, tool: &str, arguments: Value) -> String {
        self.ok(tool, arguments)["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn workitem(&self, title: &str) -> String {
        self.id("create_workitem", json!({ "title": title }))
    }

    #[track_caller]
    fn ids(&self, tool: &str, arguments: Value) -> Vec<String> {
        column(&self.ok(tool, arguments), "id").into_iter().map(str::to_owned).collect()
    }

    #[track_caller]
    fn spec(&self, id: &str) -> Value {
        self.ok("get_entity", json!({ "id": id }))["spec"].take()
    }

    /// The types of a record's log entries, oldest first.
    #[track_caller]
    fn history(&self, id: &str) -> Vec<String> {
        let events = self.ok("query_events", json!({ "subject": id }));
        column(&events, "event_type").into_iter().rev().map(str::to_owned).collect()
    }

    #[track_caller]
    fn refused(&self, tool: &str, arguments: Value, parts: &[&str]) -> Value {
        self.client.call(tool, arguments).refused(parts)
    }

    fn put(&self, kind: &str, id: &str, spec: &str) {
        self.project.write(&format!("context/by-hand/{id}.md"), file(kind, id, spec));
    }
}
