//! What leaves the machine: secrets, requests and their recovery, and child MCP servers.

#[cfg(unix)]
mod activity;
#[cfg(unix)]
mod child_faults;
#[cfg(unix)]
mod child_settings;
mod doubt;
#[cfg(unix)]
mod everything;
mod http_servers;
mod nested_hosts;
mod recovery;
mod retry_after;
#[cfg(unix)]
mod scripted;
mod secrets;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Answer, Client, Mock, Project, eventually};

const SECRET: &str = "s3cr3t/Zq8+vT1xW9=";

/// A process whose automated slice `work` has this one job, and keeps its result as the fact `answer`.
fn with_job(project: &Project, tool: &str, arguments: Value, retries: u32) {
    let job = json!({ "tool": tool, "with": arguments, "as": "answer", "retries": retries });
    project.slice("errand/ask", "role: any\nthen: asked");
    project.slice("errand/work", &format!("given: [asked]\njobs: [{job}]\nthen: worked"));
}

/// Starts the run `r` of that process.
fn ask(client: &Client) {
    client.complete("r", "ask", json!({})).ok();
}

fn run_job(client: &Client) -> Value {
    ask(client);
    client.settled("r")
}

/// Sends a call and does not wait for its reply.
fn send_call(client: &Client, tool: &str, arguments: Value) {
    let params = json!({ "name": tool, "arguments": arguments });
    client.send_line(
        json!({ "jsonrpc": "2.0", "id": "unawaited", "method": "tools/call", "params": params }).to_string(),
    );
}

/// Leaves the request with this number unanswered, and answers each other one with its number.
fn silent_at(number: usize) -> Mock {
    Mock::start(move |request| match request.number == number {
        true => Answer::Silence,
        false => Answer::text(200, format!("answer {}", request.number)),
    })
}

fn in_doubt(project: &Project) -> Vec<Value> {
    serde_json::from_value(project.run(&["run", "list", "--json"]).success().json()["inDoubt"].take()).unwrap()
}

/// The one call in doubt, once there is one, and its `seq`.
fn await_doubt(project: &Project) -> (Value, String) {
    let calls = eventually("a call in doubt", || Some(in_doubt(project)).filter(|calls| !calls.is_empty()));
    assert_eq!(calls.len(), 1, "{calls:?}");
    (calls[0].clone(), calls[0]["seq"].to_string())
}

/// The last entry of the one call of `tool`, once it has ended.
fn await_ending(project: &Project, tool: &str) -> Value {
    let is_the_end =
        |entry: &Value| entry["tool"] == tool && entry["status"] != "sending" && entry["status"] != "answered";
    eventually("the call to end", || project.journal().into_iter().find(is_the_end))
}

fn await_tool(client: &Client, name: &str) {
    eventually(name, || client.tool_names().iter().any(|it| it == name).then_some(()));
}

/// Asserts that `secret` is in no file that the host has written, not in its journal and not in `texts`.
#[track_caller]
fn assert_nowhere(secret: &str, project: &Project, texts: &[&str]) {
    fn look_in(folder: &Path, secret: &str) {
        for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            match std::fs::read(&path) {
                Ok(bytes) => assert!(!String::from_utf8_lossy(&bytes).contains(secret), "{secret} is in {path:?}"),
                Err(_) if path.is_dir() => look_in(&path, secret),
                Err(_) => {}
            }
        }
    }
    look_in(&project.path(".stagehost"), secret);
    for text in texts.iter().chain([&&*json!(project.journal()).to_string()]) {
        assert!(!text.contains(secret), "{secret} is in:\n{text}");
    }
}

/// A port of loopback that refuses connections for as long as the sockets are kept. A port that was merely
/// released could be taken by another test.
fn refusing_port() -> (u16, [std::net::TcpStream; 2]) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (client.local_addr().unwrap().port(), [client, listener.accept().unwrap().0])
}

fn tool(name: &str, reads: bool) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object" }, "annotations": { "readOnlyHint": reads } })
}

fn text_result(text: impl ToString) -> Value {
    json!({ "content": [{ "type": "text", "text": text.to_string() }] })
}
