use serde_json::{Value, json};

use super::names;
use crate::support::{Project, assert_says, eventually};
use crate::transports::wire::{HttpServer, STATELESS};

/// So that only one component is started.
const FEW: [&str; 2] = ["--tools", "json,gateway_health"];

fn faults(health: &Value) -> Vec<(&str, &str)> {
    let checks = health["checks"].as_array().unwrap().iter();
    checks.filter_map(|check| Some((check["name"].as_str()?, check["error"].as_str()?))).collect()
}

#[test]
fn health_names_the_transport_and_the_address_that_are_in_use() {
    let project = Project::example();
    let server = HttpServer::start(&project, &FEW);
    let health = server.connect(STATELESS, "").call("gateway_health", json!({})).ok();
    assert_eq!((&health["ok"], &health["tool_count"]), (&json!(true), &json!(5)));
    assert_eq!(health["endpoint"], format!("{}/mcp", server.url));
    assert_eq!(health["runtime"]["transport"], "streamable-http");
    assert_eq!(names(&health["checks"]), ["database", "project", "component json"]);

    let health = project.serve(&FEW).call("gateway_health", json!({})).ok();
    assert_eq!((&health["runtime"]["transport"], &health["endpoint"]), (&json!("stdio"), &Value::Null));
}

#[test]
fn health_fails_while_a_file_is_broken_or_a_child_server_does_not_start() {
    let project = Project::example();
    let settings = project.read("stagehost.toml");
    project.write("connectors/cut.wasm", b"\0asm");
    project.write("stagehost.toml", format!("{settings}\n[servers.gone]\ncommand = \"no-such-program\"\n"));
    let client = project.serve(&FEW);
    let health = client.call("gateway_health", json!({})).refused(&[]);
    let [("project", file), ("server gone", server)] = faults(&health)[..] else { panic!("{health}") };
    assert_says(&format!("{file} {server}"), &["connectors/cut.wasm", "no-such-program"]);

    std::fs::remove_file(project.path("connectors/cut.wasm")).unwrap();
    project.write("stagehost.toml", settings);
    eventually("health", || (!client.call("gateway_health", json!({})).is_error).then_some(()));
}

#[test]
fn health_fails_when_the_database_takes_no_writes() {
    let project = Project::example();
    let client = project.serve(&FEW);
    let database = rusqlite::Connection::open(project.path(".stagehost/environments/default.db")).unwrap();
    database.busy_timeout(crate::support::PATIENCE).unwrap();
    database
        .execute_batch("CREATE TRIGGER full BEFORE INSERT ON journal BEGIN SELECT RAISE(FAIL, 'no room'); END")
        .unwrap();
    let health = client.call("gateway_health", json!({})).refused(&[]);
    let [("database", why)] = faults(&health)[..] else { panic!("{health}") };
    assert_says(why, &["no room"]);
}
