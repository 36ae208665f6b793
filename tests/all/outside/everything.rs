//! The MCP project's reference server, from npm.

use std::process::Command;

use serde_json::json;

use super::{SECRET, assert_nowhere, await_tool, run_job, with_job};
use crate::support::{Client, Project, assert_says};

const PROGRAM: &str = "mcp-server-everything";

/// The server has no setting for its address, and would listen on all of them.
const ON_LOOPBACK: &str = "
    const { Server } = require('node:net'), { listen } = Server.prototype;
    Server.prototype.listen = function () {
        return listen.call(this, 0, '127.0.0.1', () => console.error(`at http://127.0.0.1:${this.address().port}/mcp`));
    };";

fn use_from_a_slice(project: &Project, settings: &str) -> Client {
    project.write("stagehost.toml", format!("[servers.all]\n{settings}\n"));
    with_job(project, "all_get-sum", json!({ "a": 2, "b": "${20 * 2}" }), 0);
    let client = project.serve(&[]);
    let run = run_job(&client);
    assert_eq!(run["facts"]["answer"], json!({ "get-sumResult": "The sum of 2 and 40 is 42." }), "{run}");
    await_tool(&client, "all_echo");
    assert_eq!(client.call("all_echo", json!({ "message": "ü \"x\"" })).ok()["echoResult"], "Echo: ü \"x\"");
    assert!(client.call("all_get-structured-content", json!({ "location": "Chicago" })).ok()["humidity"].is_number());
    assert_eq!(client.call("all_get-tiny-image", json!({})).ok()["content"][0]["type"], "image");
    client.call("all_get-sum", json!({ "a": 1 })).refused(&["b"]);
    client
}

#[test]
#[ignore = "needs mcp-server-everything"]
fn the_reference_server_is_used_from_a_slice_over_stdio() {
    let project = Project::new();
    project.write(".env", format!("TOKEN='{SECRET}'\nOTHER=not-for-it\n"));
    let client = use_from_a_slice(&project, &format!("command = \"{PROGRAM}\"\nenv.TOKEN = \"{{{{TOKEN}}}}\""));
    let variables = client.call("all_get-env", json!({})).text;
    assert_says(&variables, &["stagehost-secret-TOKEN-placeholder"]);
    [SECRET, "not-for-it"].iter().for_each(|secret| assert_nowhere(secret, &project, &[&variables]));
}

#[test]
#[ignore = "needs mcp-server-everything"]
fn the_reference_server_is_used_from_a_slice_over_http() {
    let project = Project::new();
    project.write("loopback.cjs", ON_LOOPBACK);
    let options = format!("--require {}", json!(project.path("loopback.cjs")));
    let server = Client::spawn(Command::new(PROGRAM).arg("streamableHttp").env("NODE_OPTIONS", options));
    let log = server.wait_for_stderr("at http://127.0.0.1:");
    let url = log.lines().find_map(|line| line.strip_prefix("at ")).unwrap();
    use_from_a_slice(&project, &format!("url = \"{url}\""));
}
