//! What one call to a component may ask of the host.

use serde_json::{Value, json};

use super::{assert_fails, sparse, with_glutton};
use crate::sandbox::assembled;
use crate::support::{Answer, Client, Mock, Output, Project, assert_says};

/// A client that can be asked for its roots.
pub fn willing_client(project: &Project) -> Client {
    let client = Client::spawn(&mut project.command(&["serve"]));
    let (about, capabilities) = (json!({ "name": "tests", "version": "1" }), json!({ "roots": {} }));
    client.request(
        "initialize",
        json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": about }),
    );
    client.send_line(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }).to_string());
    client
}

#[test]
fn the_store_refuses_a_long_key_a_large_document_and_a_long_scan() {
    let project = with_glutton("");
    let client = project.serve(&[]);
    client.call("put", json!({ "of": "k".repeat(1_024) })).ok();
    client.call("put", json!({ "of": "k".repeat(1_025) })).refused(&["1024 bytes"]);
    client.call("put", json!({ "of": "k", "bytes": (16 << 20) + 1 })).refused(&["16 MiB"]);
    client.call("scan", json!({ "count": 10_000 })).ok();
    client.call("scan", json!({ "count": 10_001 })).refused(&["10000 documents"]);
}

#[test]
fn a_call_that_asks_the_host_too_often_or_holds_too_much_is_stopped() {
    let project = with_glutton("limits.time = '5m'");
    let client = project.serve(&[]);
    client.call("get", json!({ "of": "missing", "count": 100_001 })).refused(&["100000 effects"]);
    // A timer takes two handles.
    client.call("hold", json!({ "count": 4_900 })).ok();
    client.call("hold", json!({ "count": 5_001 })).refused(&["resource table"]);
}

#[test]
fn a_large_file_or_a_long_path_is_neither_read_nor_written() {
    let project = with_glutton("files.write = ['data']");
    sparse(&project, "data/large.json", (16 << 20) + 1);
    let client = project.serve(&[]);
    client.call("json-paginated-read", json!({ "collection": "large" })).refused(&["16 MiB"]);
    client.call("write", json!({ "of": "data/new", "bytes": (16 << 20) + 1 })).refused(&["16 MiB"]);
    let write = |path: String| client.call("write", json!({ "of": format!("data/{path}") }));
    write("n".repeat(201)).refused(&["1024 bytes", "200 in each name"]);
    write(vec!["n".repeat(200); 6].join("/")).refused(&["1024 bytes"]);
    assert_eq!(std::fs::read_dir(project.path("data")).unwrap().count(), 1);
}

#[test]
fn a_request_or_a_program_with_too_much_in_it_is_not_started() {
    let mock = Mock::start(|_| Answer::text(200, ""));
    let project = with_glutton(&format!("{}[programs]\nrun = ['true *']", mock.grant()));
    let (client, long) = (project.serve(&[]), "x".repeat(64 << 10));
    client.call("send", json!({ "of": mock.url("/"), "count": 1, "bytes": (32 << 20) + 1 })).refused(&["32 MiB"]);
    client.call("send", json!({ "of": mock.url(&format!("/{long}")), "count": 1 })).refused(&["64 KiB"]);
    assert!(mock.received().is_empty());
    client.call("run", json!({ "of": long, "count": 1 })).refused(&["64 KiB of arguments"]);
    client.call("run", json!({ "of": "a", "count": 1, "bytes": (16 << 20) + 1 })).refused(&["16 MiB of input"]);
}

#[test]
fn a_tool_asks_up_to_16_questions_in_up_to_10_rounds() {
    let project = with_glutton("client.ask = ['roots']");
    let client = willing_client(&project);
    client.call("ask", json!({ "count": 17 })).refused(&["1 to 16"]);
    std::thread::scope(|threads| {
        let asking = threads.spawn(|| client.call("ask", json!({ "count": 1 })));
        for _ in 0..10 {
            let question = client.take(|message| message["method"] == "roots/list").unwrap();
            client.send_line(json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "roots": [] } }).to_string());
        }
        asking.join().unwrap().refused(&["after 10 rounds"]);
    });
}

#[test]
fn a_report_of_progress_is_cut_to_a_thousand_characters() {
    let project = with_glutton("");
    let client = project.serve(&[]);
    let call = json!({ "name": "report", "arguments": { "bytes": 2_000 }, "_meta": { "progressToken": 1 } });
    client.request("tools/call", call);
    let report: Value = client.take(|message| message["method"] == "notifications/progress").unwrap();
    assert_eq!(report["params"]["message"], "x".repeat(1_000));
}

#[test]
fn a_component_with_a_vast_table_does_not_run() {
    let project = Project::new();
    project.connector("small", &assembled::with_a_table(100_000, &["small"]), "");
    project.connector("vast", &assembled::with_a_table(100_001, &["vast"]), "");
    project.call("small", json!({})).ok();
    assert_fails(&project, &["call", "vast"], &["table"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_tenants_component_is_not_compiled_with_more_memory_than_the_host_allows() {
    let project = Project::with_probe("");
    project.run(&["tenant", "create", "acme"]).success();
    let mut deploy = project.command(&["deploy", "--tenant", "acme"]);
    let output =
        Output::of(deploy.env("STAGEHOST_CACHE", project.path("cache")).env("STAGEHOST_COMPILE_MEMORY", "1MiB"));
    assert_says(&output.stderr, &["cannot be compiled within", "1MiB of memory"]);
}
