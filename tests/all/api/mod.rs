//! Tokens, OAuth, sessions and the admin API.

mod amounts;
mod environments;
mod events;
mod first_token;
mod hosting;
#[cfg(unix)]
mod hosts;
mod inspection;
mod isolation;
mod issuer;
mod journal;
mod limits;
mod oauth;
mod runs;
mod server;
mod sessions;
mod tokens;

use serde_json::{Value, json};

use crate::support::Project;
use server::{Server, User};

/// An order is placed by anyone, and ships once the outside says that it is paid.
fn shop() -> Project {
    let project = Project::new();
    project.slice("order/place", "role: any\nfacts: { item: text }\nthen: placed");
    project.slice(
        "order/ship",
        "given: [placed, paid]\nexternal: { paid: { amount: integer } }\nrole: any\nthen: shipped",
    );
    project
}

fn order(run: &str, item: &str) -> Value {
    json!({ "sessionId": run, "sliceId": "place", "facts": { "item": item } })
}

/// `stagehost token create` with these flags, which are split at spaces.
#[track_caller]
fn token(project: &Project, flags: &str) -> String {
    run(project, &format!("token create {flags}")).trim().to_owned()
}

/// The stdout of a command that succeeds.
#[track_caller]
fn run(project: &Project, words: &str) -> String {
    project.run(&Vec::from_iter(words.split_whitespace())).success().stdout
}

fn add_tenant(project: &Project, name: &str) {
    run(project, &format!("tenant create {name}"));
    run(project, &format!("deploy --tenant {name}"));
}

/// That field of each item of a list.
#[track_caller]
fn each(list: &Value, field: &str) -> Value {
    list.as_array().unwrap_or_else(|| panic!("{list}")).iter().map(|item| item[field].clone()).collect()
}
