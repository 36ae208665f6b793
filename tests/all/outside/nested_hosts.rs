//! A real child server: `stagehost serve` on a second project.

use serde_json::json;

use super::{await_doubt, await_tool, in_doubt, run_job, send_call, silent_at, with_job};
use crate::support::{Client, Project, assert_says};

fn use_the_probe(settings: &str) -> (Project, Client) {
    let project = Project::new();
    project.write("stagehost.toml", format!("[servers.inner]\n{settings}\n"));
    with_job(&project, "inner_probe-count", json!({ "key": "k" }), 0);
    let client = project.serve(&[]);
    assert_eq!(run_job(&client)["facts"]["answer"], json!({ "count": 1 }));
    await_tool(&client, "inner_probe-count");
    assert_eq!(client.call("inner_probe-count", json!({ "key": "k" })).ok(), json!({ "count": 2 }));
    client.call("inner_probe-count-then-fail", json!({ "key": "k" })).refused(&["failed after counting"]);
    (project, client)
}

#[test]
fn a_second_host_serves_jobs_and_agents_over_stdio_and_its_new_tools_appear() {
    let inner = Project::with_probe("");
    let command = inner.command(&[]);
    let cache =
        command.get_envs().find(|(name, _)| *name == "STAGEHOST_CACHE").and_then(|(_, folder)| folder?.to_str());
    let (program, args) = (json!(command.get_program().to_str()), json!(["serve", "--project", inner.path("")]));
    let (_project, client) =
        use_the_probe(&format!("command = {program}\nargs = {args}\nenv.STAGEHOST_CACHE = {}", json!(cache)));
    inner.slice("trip/book", "role: any\nthen: booked");
    await_tool(&client, "inner_trip--book");
}

#[test]
fn a_second_host_serves_over_http_and_its_death_in_mid_write_leaves_the_call_in_doubt() {
    let mock = silent_at(0);
    let inner = Project::with_probe(&mock.grant());
    let serve = |address: &str| {
        let server = Client::spawn(&mut inner.command(&["serve", "--http", address]));
        let log = server.wait_for_stderr("/mcp");
        (server, log.split("http://").nth(1).unwrap().split("/mcp").next().unwrap().to_owned())
    };
    let (server, address) = serve("127.0.0.1:0");
    let (project, client) = use_the_probe(&format!("url = \"http://{address}/mcp\""));
    inner.slice("trip/book", "role: any\nthen: booked");
    await_tool(&client, "inner_trip--book");

    send_call(&client, "inner_probe-post", json!({ "url": mock.url("/") }));
    mock.wait_for(1);
    server.kill();
    assert_says(await_doubt(&project).0["why"].as_str().unwrap(), &["probe-post", "the server has ended"]);
    client.call("inner_probe-count", json!({ "key": "k" })).refused(&["could not be sent"]);

    let _server = serve(&address);
    assert_eq!(client.call("inner_probe-count", json!({ "key": "k" })).ok(), json!({ "count": 3 }));
    assert_eq!((in_doubt(&project).len(), mock.received().len()), (1, 1));
}
