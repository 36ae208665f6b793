//! The record tools beyond the core kinds, repository management, and the grants that it rests on.

mod archives;
mod as_caller;
mod bundles;
mod coverage;
mod forges;
mod local_git;
mod migrations;
mod models;
#[cfg(unix)]
mod programs;
mod projections;
mod skills;
mod team;

use serde_json::{Value, json};

use crate::support::{Client, Project, Reply, guest};

fn with_runner(grants: &str) -> Project {
    let project = Project::new();
    project.connector("runner", &guest("runner"), grants);
    project
}

/// A project with records, served to the actor `ada`.
struct Desk {
    client: Client,
    project: Project,
}

impl Desk {
    fn new() -> Self {
        Self::of(Project::new())
    }

    fn of(project: Project) -> Self {
        project.write("context/.gitkeep", "");
        Self { client: project.serve(&["--actor", "ada"]), project }
    }

    /// An object, or the items of a list.
    #[track_caller]
    fn ok(&self, tool: &str, arguments: Value) -> Value {
        let mut result = self.client.request("tools/call", json!({ "name": tool, "arguments": arguments }));
        match result["structuredContent"]["result"].take() {
            Value::Null => Reply::of(&result).ok(),
            items => items,
        }
    }

    #[track_caller]
    fn refused(&self, tool: &str, arguments: Value, why: &str) {
        self.client.call(tool, arguments).refused(&[why]);
    }

    /// Writes a record as a person would.
    fn record(&self, kind: &str, id: &str, spec: Value) {
        self.project.write(&format!("context/by-hand/{id}.md"), record_text(kind, id, &spec));
    }

    /// The types of the events that `ada` has caused for a subject, oldest first.
    fn events(&self, subject: &Value) -> Value {
        let events = self.ok("query_events", json!({ "subject": subject, "actor": "ada" }));
        events.as_array().unwrap().iter().rev().map(|event| event["event_type"].clone()).collect()
    }
}

fn record_text(kind: &str, id: &str, spec: &Value) -> String {
    let fields = spec.as_object().unwrap().iter().map(|(name, value)| format!("  {name}: {value}\n"));
    let head = format!(
        "apiVersion: processkit.projectious.work/v2\nkind: {kind}\nmetadata:\n  id: {id}\n  created: 2020-01-01"
    );
    format!("---\n{head}\nspec:\n{}---\n", String::from_iter(fields))
}

/// One field of each item.
#[track_caller]
fn column(items: &Value, field: &str) -> Value {
    items.as_array().unwrap_or_else(|| panic!("not a list: {items}")).iter().map(|item| item[field].clone()).collect()
}

/// Asserts that `found` has these keys, with these values.
#[track_caller]
fn assert_has(found: &Value, wanted: Value) {
    for (key, value) in wanted.as_object().unwrap() {
        assert_eq!(&found[key], value, "{key} in {found}");
    }
}
