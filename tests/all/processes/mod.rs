//! The process engine and the host's own tools, as an agent meets them.

mod actors;
mod bad_input;
mod data;
mod delivery;
mod flow;
mod forgery;
mod gated_tools;
mod jobs;
mod order;
mod outcome_models;
mod races;
mod slices;
mod test_sessions;
mod todos;
mod versions;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use crate::support::{Answer, Client, Mock, Project, Reply, eventually};

const ACTORS: &str = r#"
[actors]
ann = { roles = ["author"] }
rob = { roles = ["reviewer"] }
ria = { roles = ["reviewer"] }
max = { roles = ["author", "reviewer"] }
"#;

/// propose -> assess (automated) -> review -> merge, with a loop from review through revise back to assess.
fn change_process() -> Project {
    let project = Project::new();
    project
        .write("stagehost.toml", ACTORS)
        .slice("change/propose", "role: author\nfacts: {title: text, lines: integer}\nthen: proposed")
        .slice(
            "change/assess",
            "given: [{any: [proposed, revised]}]
scenarios:
  - {when: lines > 100, then: assessed, set: {risk: high}}
  - {then: assessed, set: {risk: low}}",
        )
        .slice(
            "change/review",
            "given: assessed
role: reviewer
not-by: [propose, revise]
facts:
  verdict: {enum: [approve, reject]}
  risk: {type: text, optional: true}
scenarios:
  - {when: verdict == 'approve', then: approved}
  - then: rejected",
        )
        .slice("change/revise", "given: rejected\nrole: author\nfacts: {lines: integer}\nthen: revised")
        .slice("change/merge", "given: approved\nrole: author\nthen: merged");
    project
}

/// A project whose probe may reach `mock`, and may wait for it as long as a test does.
fn with_mock(mock: &Mock) -> Project {
    Project::with_probe(&format!("{}[limits]\ntime = \"120s\"\n", mock.grant()))
}

fn willing_mock() -> Mock {
    Mock::start(|_| Answer::text(200, "done"))
}

/// A server that answers only once the function has been called.
fn held_mock() -> (Mock, impl Fn()) {
    let is_released = Arc::new(AtomicBool::new(false));
    let seen = is_released.clone();
    let mock = Mock::start(move |_| {
        eventually("the release", || seen.load(Ordering::SeqCst).then(|| Answer::text(200, "done")))
    });
    (mock, move || is_released.store(true, Ordering::SeqCst))
}

fn paths(mock: &Mock) -> Vec<String> {
    mock.received().into_iter().map(|request| request.path).collect()
}

fn serve_as(project: &Project, actor: &str) -> Client {
    project.serve(&["--actor", actor])
}

#[track_caller]
fn propose(client: &Client, run: &str) -> Value {
    client.complete(run, "propose", json!({ "title": "Fix the typo", "lines": 500 })).ok()
}

#[track_caller]
fn review(client: &Client, run: &str, verdict: &str) -> Reply {
    client.complete(run, "review", json!({ "verdict": verdict }))
}

#[track_caller]
fn log_event(client: &Client, run: &str, event: &str, payload: Value) -> Reply {
    client.call("log-event-to-bus", json!({ "sessionId": run, "type": event, "payload": payload }))
}

#[track_caller]
fn history(client: &Client, run: &str) -> Vec<Value> {
    serde_json::from_value(client.call("get-session-events", json!({ "sessionId": run })).ok()["events"].take())
        .unwrap()
}

/// The types of a run's events, oldest first.
#[track_caller]
fn events(client: &Client, run: &str) -> Vec<String> {
    column(&json!(history(client, run)), "type")
}

/// One text field of each object in a list.
#[track_caller]
fn column(list: &Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("{list} is no list"));
    items.iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}

/// Each refusal in the journal as `ACTOR TOOL`, having checked that it published nothing.
#[track_caller]
fn refusals(project: &Project) -> Vec<String> {
    let refused = project.journal().into_iter().filter(|entry| entry["status"] == "refused");
    refused
        .inspect(|entry| assert!(entry.get("events").is_none(), "{entry}"))
        .map(|entry| format!("{} {}", entry["actor"].as_str().unwrap(), entry["tool"].as_str().unwrap()))
        .collect()
}

/// Makes `count` calls at the same moment, each on a thread of its own.
fn at_once<T: Send>(count: usize, call: impl Fn(usize) -> T + Sync) -> Vec<T> {
    let (start, call) = (&std::sync::Barrier::new(count), &call);
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..count).map(|index| scope.spawn(move || (start.wait(), call(index)).1)).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}
