//! The host is killed between an outside request and its result.

use serde_json::{Value, json};

use super::{ask, await_doubt, await_ending, in_doubt, send_call, silent_at, with_job};
use crate::support::{Client, Mock, Project, assert_says, eventually, guest};

/// Kills the server once the mock has had this many requests, and starts another.
fn crash(project: &Project, client: Client, mock: &Mock, requests: usize) -> Client {
    mock.wait_for(requests);
    client.kill();
    project.serve(&[])
}

fn crashed_call(tool: &str, mock: &Mock, times: u32, requests: usize) -> (Project, Client) {
    let project = Project::with_probe(&mock.grant());
    let client = project.serve(&["--actor", "ada"]);
    send_call(&client, tool, json!({ "url": mock.url("/pay"), "body": "40", "times": times }));
    let client = crash(&project, client, mock, requests);
    (project, client)
}

fn crashed_job(tool: &str, mock: &Mock) -> (Project, Client) {
    let project = Project::with_probe(&mock.grant());
    with_job(&project, tool, json!({ "url": mock.url("/pay") }), 3);
    let client = project.serve(&[]);
    ask(&client);
    let client = crash(&project, client, mock, 1);
    (project, client)
}

fn statuses(project: &Project, tool: &str) -> Value {
    project.journal().iter().filter(|entry| entry["tool"] == tool).map(|entry| entry["status"].clone()).collect()
}

#[test]
fn an_agents_write_is_seen_once_and_is_in_doubt_until_resolved() {
    let mock = silent_at(0);
    let (project, client) = crashed_call("probe-post", &mock, 1, 1);
    let (call, seq) = await_doubt(&project);
    assert_eq!(json!([call["actor"], call["tool"], call["arguments"]["body"]]), json!(["ada", "probe-post", "40"]));
    assert_says(&project.run(&["run", "list"]).stdout, &[&format!("in doubt: seq {seq}"), &mock.url("/pay")]);

    client.kill();
    project.call("probe-echo", json!({})).ok();
    assert_eq!(in_doubt(&project), [call]);
    project.run(&["run", "resolve", &seq]).success();
    assert_eq!((in_doubt(&project).len(), mock.received().len()), (0, 1));
    assert_eq!(statuses(&project, "probe-post"), json!(["sending", "in-doubt"]));
    assert_eq!(project.run(&["run", "retry", &seq]).code, 1);
    assert_eq!(mock.received().len(), 1);
}

#[test]
fn a_retry_sends_only_the_request_that_had_no_answer_and_those_after_it() {
    let mock = silent_at(2);
    let (project, _client) = crashed_call("probe-post", &mock, 4, 3);
    let (_, seq) = await_doubt(&project);
    assert_eq!(mock.received().len(), 3);
    let ending = project.run(&["run", "retry", &seq, "--json"]).success().json();
    assert_eq!(ending["result"]["body"], "answer 4");
    assert_eq!((in_doubt(&project).len(), mock.received().len()), (0, 5));
}

#[test]
fn reads_and_idempotent_writes_resume_by_themselves_with_their_recorded_answers() {
    for tool in ["probe-get", "probe-put"] {
        let mock = silent_at(2);
        let (project, _client) = crashed_call(tool, &mock, 3, 3);
        assert_eq!(await_ending(&project, tool)["result"]["body"], "answer 3");
        assert_eq!((in_doubt(&project).len(), mock.received().len()), (0, 4));
    }
}

#[test]
fn a_jobs_write_holds_its_run_in_spite_of_retries_until_an_operator_gives_its_result() {
    let mock = silent_at(0);
    let (project, client) = crashed_job("probe-post", &mock);
    assert_eq!(await_doubt(&project).0["run"], "r");
    assert_eq!(client.settled("r")["status"], "waiting");
    project.run(&["run", "resolve", "r", "--result", r#"{"receipt": 7}"#]).success();
    let run = client.settled("r");
    assert_eq!(json!([run["status"], run["facts"]["answer"]]), json!(["completed", { "receipt": 7 }]));
    assert_eq!(mock.received().len(), 1);
}

#[test]
fn a_jobs_write_is_sent_again_when_an_operator_retries_it() {
    let mock = silent_at(0);
    let (project, client) = crashed_job("probe-post", &mock);
    project.run(&["run", "retry", &await_doubt(&project).1]).success();
    assert_eq!(client.settled("r")["facts"]["answer"]["body"], "answer 1");
    assert_eq!(mock.received().len(), 2);
}

#[test]
fn a_jobs_read_is_simply_retried() {
    let mock = silent_at(0);
    let (_project, client) = crashed_job("probe-get", &mock);
    assert_eq!(client.settled("r")["facts"]["answer"]["body"], "answer 1");
}

#[test]
fn over_wasi_http_the_method_decides_whether_a_request_is_repeated() {
    let (written, read, project) = (silent_at(0), silent_at(0), Project::new());
    project.connector(
        "foreign",
        &guest("foreign"),
        &format!("[http]\nallow = {}", json!([written.url(""), read.url("")])),
    );
    with_job(&project, "fetch", json!({ "url": read.url("/") }), 0);
    let client = project.serve(&[]);
    ask(&client);
    send_call(&client, "fetch", json!({ "url": written.url("/"), "method": "POST" }));
    read.wait_for(1);
    let client = crash(&project, client, &written, 1);
    assert_says(&client.settled("r")["facts"].to_string(), &["200 answer 1"]);
    assert_eq!(await_doubt(&project).0["arguments"]["method"], "POST");
    assert_eq!(written.received().len(), 1);
}

#[test]
fn a_write_by_wasi_filesystem_is_made_once_and_is_in_doubt() {
    let project = Project::new();
    project.connector("foreign", &guest("foreign"), "[files]\nwrite = [\"out\"]\n[limits]\ntime = \"1h\"\n");
    project.write("out/ledger", "");
    let client = project.serve(&[]);
    send_call(&client, "write-file", json!({ "path": "out/ledger", "text": "paid;", "sleep-ms": 3_000_000 }));
    eventually("the write", || (project.read("out/ledger") == "paid;").then_some(()));
    client.kill();
    let _client = project.serve(&[]);
    let (call, seq) = await_doubt(&project);
    assert_says(call["why"].as_str().unwrap(), &["its writes in out"]);
    project.run(&["run", "resolve", &seq]).success();
    assert_eq!((in_doubt(&project).len(), &*project.read("out/ledger")), (0, "paid;"));
}

#[test]
fn a_write_whose_grant_is_withdrawn_before_the_restart_is_still_in_doubt() {
    let mock = silent_at(0);
    let project = Project::with_probe(&mock.grant());
    let client = project.serve(&[]);
    send_call(&client, "probe-post", json!({ "url": mock.url("/") }));
    mock.wait_for(1);
    client.kill();
    project.write("connectors/probe.toml", "");
    let _client = project.serve(&[]);
    assert_eq!(await_doubt(&project).0["tool"], "probe-post");
    assert_eq!(mock.received().len(), 1);
}
