//! How long the host waits for work, for its client and for its database.

use std::process::Stdio;
use std::time::Duration;

use serde_json::{Value, json};

use super::lasting;
use crate::limits::calls::willing_client;
use crate::limits::{assert_fails, with_glutton};
use crate::support::{Answer, Mock, Project, assert_says};

#[test]
#[ignore = "takes a minute"]
fn a_wait_for_an_event_ends_after_a_minute() {
    let project = Project::new();
    project.slice("shop/open", "role: any\nthen: opened").slice("shop/close", "given: opened\nrole: any");
    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "open" })).ok();
    let arguments = json!({ "sessionId": "r", "after": 1_000, "timeout": 500 });
    let client = project.serve(&[]);
    assert_says(&lasting(60, || client.call("get-next-event", arguments)).text, &["\"event\":null"]);
}

#[test]
#[ignore = "takes a minute"]
fn a_command_waits_a_minute_for_automation() {
    let (project, server) = (Project::new(), Mock::start(|_| Answer::text(429, "busy").header("retry-after", "4")));
    project.write("connectors/http-request.toml", format!("limits.time = '3s'\n{}", server.grant()));
    let job = json!({ "tool": "http-get", "with": { "url": server.url("/") }, "retries": 20 });
    project.slice("shop/start", "role: any\nthen: started").slice("shop/ask", &format!("given: started\njobs: {job}"));
    let output = lasting(55, || project.run(&["call", "complete-slice", r#"{"sessionId": "r", "sliceId": "start"}"#]));
    assert_says(&output.success().stderr, &["still"]);
}

#[test]
#[ignore = "takes ten minutes"]
fn a_question_that_the_client_leaves_open_fails_its_call() {
    let project = with_glutton("client.ask = ['roots']");
    let (client, call) = (willing_client(&project), json!({ "name": "ask", "arguments": { "count": 1 } }));
    client.send_line(json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": call }).to_string());
    let is_answered = || client.untaken().iter().any(|line| line.contains("\"isError\":true"));
    let pause = |_: &i32| (std::thread::sleep(Duration::from_secs(1)), is_answered()).1;
    assert!(lasting(600, || (0..900).find(pause)).is_some());
}

#[test]
#[ignore = "takes a minute"]
fn a_child_server_has_45_seconds_to_start() {
    let (project, server) = (Project::new(), Mock::start(|_| Answer::Silence));
    project.write("stagehost.toml", format!("servers.mute.url = '{}'", server.url("/mcp")));
    lasting(45, || project.serve(&[]).wait_for_stderr("did not answer within 45s"));
}

#[test]
#[ignore = "takes half a minute"]
fn a_write_gives_up_on_a_database_that_another_process_keeps_locked() {
    let project = Project::new().on_sqlite();
    project.slice("shop/open", "role: any\nthen: opened");
    let (client, database) = (project.serve(&[]), project.path(".stagehost/environments/default.db"));
    let other = rusqlite::Connection::open(database).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    lasting(30, || client.complete("r", "open", Value::Null)).refused(&["locked"]);
}

#[cfg(unix)]
#[test]
#[ignore = "needs PostgreSQL, and takes ten seconds"]
fn a_caller_gives_up_when_all_connections_to_postgres_stay_busy() {
    use stagehost_store::{Database, Key, Postgres, Sort};
    let server = crate::databases::server::Server::start();
    let database = Postgres::connect(&server.url("pool_size=1")).unwrap();
    let store = database.open_or_make(&Key::new(None, Sort::Environment, "one")).unwrap();
    // A thread that has a connection may always take another, so each holder is a thread of its own.
    fn hold(store: &dyn stagehost_store::Store, holders: usize) -> Result<(), String> {
        let view = store.read().and_then(|view| view.head().map(|_| view)).map_err(|error| error.to_string())?;
        let next = || std::thread::scope(|threads| threads.spawn(|| hold(store, holders - 1)).join().unwrap());
        (if holders > 1 { next() } else { Ok(()) }, view).0
    }
    assert_eq!(hold(&*store, 2), Ok(()));
    assert_says(&lasting(10, || hold(&*store, 3)).unwrap_err(), &["connections to it are busy"]);
}

#[test]
#[ignore = "takes ten minutes"]
fn a_job_outlasts_24_outages_and_an_actors_slice_3() {
    let (project, model) = (Project::new(), Mock::start(|_| Answer::text(503, "down")));
    project.write(".env", format!("OPENROUTER_BASE_URL={}\nOPENROUTER_MODEL=small", model.url("")));
    let rule = json!({ "whenBusinessRule": "It is rude.", "then": [{ "name": "held" }] });
    let mut automated = rule.clone();
    automated["given"] = json!([{ "name": "asked" }]);
    let slices = json!([
        { "name": "judge", "interface": {}, "command": {}, "scenarios": [rule] },
        { "name": "ask", "interface": {}, "command": {}, "outcomes": [{ "name": "asked" }] },
        { "name": "screen", "scenarios": [automated] },
    ]);
    let client = project.write("skills/shop/shop.json", json!({ "slices": slices }).to_string()).serve(&[]);
    client.complete("a", "judge", json!({})).refused(&["503"]);
    assert_eq!(model.received().len(), 4);
    client.complete("b", "ask", json!({})).ok();
    (1..=25).for_each(|tries| drop(model.wait_for(4 + tries)));
    assert_eq!((client.settled("b")["status"].as_str(), model.received().len()), (Some("failed"), 29));
}

#[test]
#[ignore = "takes two minutes"]
fn a_server_whose_stdin_has_closed_gives_up_on_a_slow_call() {
    let project = Project::with_probe("limits.time = '10m'");
    let about =
        json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "a", "version": "1" } });
    let sleep = json!({ "name": "probe-sleep", "arguments": { "ms": 500_000 } });
    let line = |(id, method, params)| {
        json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }).to_string() + "\n"
    };
    project.write("input", [(1, "initialize", about), (2, "tools/call", sleep)].map(line).concat());
    let input = Stdio::from(std::fs::File::open(project.path("input")).unwrap());
    let output = lasting(120, || crate::support::Output::of(project.command(&["serve"]).stdin(input)));
    assert!(!output.stdout.contains("slept"), "{output:?}");
}

#[cfg(unix)]
#[test]
#[ignore = "takes two minutes"]
fn daemon_stop_waits_two_minutes_for_a_daemon_that_does_not_end() {
    let project = Project::new();
    let pid = project.run(&["daemon", "start", "--http", "127.0.0.1:0", "--json"]).success().json()["pid"].to_string();
    let signal =
        |name: &str| std::process::Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap();
    signal("STOP");
    let stopping = std::panic::catch_unwind(|| lasting(120, || assert_fails(&project, &["daemon", "stop"], &["120"])));
    signal("KILL");
    stopping.unwrap();
}
