#![cfg(unix)]

use std::process::Command;

use serde_json::{Value, json};

use super::{free_port, serve_at};
use crate::support::{Client, Output, Project, assert_says, eventually};

/// Stops the project's daemon when the test ends, however it does.
struct WithDaemon(Project);

impl WithDaemon {
    fn daemon(&self, arguments: &[&str]) -> Output {
        self.0.run(&[&["daemon", "--json"], arguments].concat())
    }

    fn status(&self) -> Value {
        self.daemon(&["status"]).json()
    }

    fn crash(&self) {
        let pid = self.status()["pid"].as_u64().unwrap().to_string();
        Output::of(Command::new("/bin/sh").args(["-c", "kill -s KILL \"$0\"", &pid])).success();
        eventually("the daemon's end", || (self.daemon(&["status"]).code == 1).then_some(()));
    }
}

impl Drop for WithDaemon {
    fn drop(&mut self) {
        self.daemon(&["stop"]);
    }
}

#[test]
fn a_daemon_starts_once_is_found_and_stops() {
    let project = WithDaemon(Project::example());
    assert_eq!(project.daemon(&["status"]).code, 1);
    let start = || project.daemon(&["start", "--http", "127.0.0.1:0", "--compact"]).success().json();
    let (one, other) = std::thread::scope(|scope| {
        let other = scope.spawn(start);
        (start(), other.join().unwrap())
    });
    assert_eq!((&one, &one), (&other, &project.status()));
    assert_says(&project.daemon(&["start", "--http", "0"]).stderr, &["other settings", "daemon stop"]);

    let client =
        Client::connect(&mut project.0.command(&["proxy", "--wait", "0", "--url", one["url"].as_str().unwrap()]));
    assert_eq!(client.tool_names().len(), 3);
    project.daemon(&["stop"]).success();
    // It was stopped on purpose, so the proxy leaves it so.
    assert!(client.try_request("tools/list", json!({})).unwrap()["error"].is_object());
    assert_eq!(project.status()["running"], false);
}

#[test]
fn a_daemon_that_cannot_start_says_why() {
    let (project, port) = (WithDaemon(Project::example()), free_port());
    let _in_the_way = serve_at(&project.0, port);
    let output = project.daemon(&["start", "--http", &port.to_string()]);
    assert_eq!(output.code, 2);
    assert_says(&output.stderr, &["did not start", "cannot be listened on"]);
    assert_eq!(project.status()["running"], false);
}

#[test]
fn proxies_start_one_daemon_which_outlives_them_and_comes_back_after_a_crash() {
    let (project, port) = (WithDaemon(Project::example()), free_port().to_string());
    let connect = |actor| Client::connect(&mut project.0.command(&["proxy", "--url", &port, "--actor", actor]));
    let (assistant, supervisor) = std::thread::scope(|scope| {
        let supervisor = scope.spawn(|| connect("supervisor"));
        (connect("assistant"), supervisor.join().unwrap())
    });
    assistant.complete("one", "request", json!({ "order-id": "A-1002", "amount": 120, "reason": "Broken" })).ok();
    assistant.settled("one");
    let first = project.status()["pid"].take();
    drop(assistant);
    assert_eq!(project.status()["pid"], first);

    project.crash();
    supervisor.complete("one", "approve", json!({ "verdict": "approve" })).ok();
    assert_ne!(project.status()["pid"].as_u64().unwrap(), first);
}

#[test]
fn a_proxy_for_one_environment_does_not_take_the_server_of_another() {
    let (project, port) = (Project::example(), free_port());
    let _real = serve_at(&project, port);
    let output = project.run(&["proxy", "--url", &port.to_string(), "--env", "rehearsal"]);
    assert_eq!(output.code, 2);
    assert_says(&output.stderr, &["--env", "another port"]);
}
