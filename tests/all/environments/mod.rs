//! Environments, their templates and their services.

mod clocks;
mod commands;
mod companies;
mod copies;
mod diffs;
mod freezing;
mod images;
mod imports;
mod migrations;
mod services;
mod ship_a_change;
mod templates;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Output, Project, Reply, assert_says, guest};

/// A template for the test replica.
const BOOKS: &str = r#"[[services]]
instance_id = "ledger"
plugin = "ledger"
seed = { entries = [{ text = "opening" }, { text = "rent" }] }
"#;

/// A project with the test replica, whose `default` starts from `template`, which is also in `company.toml`.
fn with_ledger(template: &str, settings: &str) -> Project {
    let project = Project::from_template(template, settings);
    project.write("connectors/ledger.wasm", guest("ledger"));
    project
}

/// `stagehost env` with these words, which has to succeed.
#[track_caller]
fn env(project: &Project, words: &str) -> Output {
    try_env(project, words).success()
}

fn try_env(project: &Project, words: &str) -> Output {
    project.run(&Vec::from_iter(["env"].into_iter().chain(words.split(' '))))
}

/// Asserts that `stagehost env` exits with `code`, prints no result and says all these parts.
#[track_caller]
fn refused(project: &Project, words: &str, code: i32, parts: &[&str]) {
    let output = try_env(project, words);
    assert_eq!((output.code, &*output.stdout), (code, ""), "{words}: {}", output.stderr);
    assert_says(&output.stderr, parts);
}

#[track_caller]
fn names(project: &Project) -> Vec<String> {
    column(&env(project, "list --json").json(), "name")
}

#[track_caller]
fn column(list: &Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("{list} is no list"));
    items.iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn image(project: &Project, name: &str) -> String {
    env(project, &format!("export {name}")).stdout
}

/// `stagehost call` in that environment.
#[track_caller]
fn call(project: &Project, name: &str, tool: &str, arguments: Value) -> Reply {
    let output = project.run(&["call", "--json", "--env", name, tool, &arguments.to_string()]);
    assert!(output.code < 2, "{output:?}");
    Reply { is_error: output.code == 1, body: output.json(), text: output.stdout }
}

#[track_caller]
fn complete(project: &Project, name: &str, (run, slice): (&str, &str), facts: Value) -> Reply {
    call(project, name, "complete-slice", json!({ "sessionId": run, "sliceId": slice, "facts": facts }))
}

#[track_caller]
fn run_in(project: &Project, name: &str, run: &str) -> Value {
    call(project, name, "get-run", json!({ "sessionId": run })).ok()
}

#[track_caller]
fn add_entry(project: &Project, name: &str, text: &str) -> Value {
    call(project, name, "ledger_add_entry", json!({ "text": text })).result()
}

#[track_caller]
fn entries(project: &Project, name: &str) -> Vec<String> {
    column(&call(project, name, "ledger_list_entries", json!({})).result(), "text")
}

/// A large refund, which waits for a manager for 48 hours.
fn large_refund() -> Value {
    json!({ "order-id": "A-1002", "amount": 300, "reason": "It squeaks" })
}

fn shared(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(path);
    assert!(path.exists(), "{} is missing", path.display());
    path
}
