//! Grants files: what a refusal offers, variables, the tools of a job, and mistakes.

use serde_json::{Value, json};

use super::{offered_grant, once_allowed, with_both, with_foreign};
use crate::support::{Answer, Client, Mock, Project, assert_says, eventually, guest};

#[test]
fn the_lines_that_a_refusal_gives_grant_what_was_refused() {
    let (mock, project) = (Mock::start(|_| Answer::text(200, "hello")), with_both(""));
    project.write("in/a.txt", "text").write("top.txt", "text").write(".env", "REGION=north\nshop.name=corner\n");
    let client = project.serve(&[]);
    let cases = [
        ("probe-get", json!({ "url": mock.url("/a") })),
        ("probe-read-file", json!({ "path": "in/a.txt" })),
        ("probe-write-file", json!({ "path": "out/\"quoted\"/a.txt", "text": "" })),
        ("probe-read-file", json!({ "path": "top.txt" })),
        ("fetch", json!({ "url": mock.url("/a") })),
        ("config", json!({ "name": "REGION" })),
        ("config", json!({ "name": "shop.name" })),
    ];
    for (tool, arguments) in cases {
        let requests = mock.received().len();
        let (file, lines) = offered_grant(&client.call(tool, arguments.clone()));
        assert_eq!(mock.received().len(), requests);
        project.write(&file, lines);
        once_allowed(&client, tool, &arguments);
    }
}

#[test]
fn a_grant_pasted_beside_another_of_its_table_says_how_to_mend_that() {
    let before = "[files]\nread = [\"a\"]\n";
    let project = Project::with_probe(before);
    let (file, lines) = offered_grant(&project.call("probe-read-file", json!({ "path": "b/c" })));
    assert_says(&lines, &["read = [\"b\"]  # beside what is there"]);
    project.write(&file, format!("{before}{lines}"));
    assert_says(&project.run(&["tools"]).stderr, &["connectors/probe.toml:3", "join their lists"]);
}

#[test]
fn a_guest_sees_only_the_variables_that_it_is_granted() {
    let project = with_both("[variables]\nREGION = {}\nSHOP = {}\nUNIT = { default = \"kg\" }\nUNSET = {}");
    project.write(".env", "REGION=north\nSHOP=file\nOTHER=private\n");
    let client = Client::connect(project.command(&["serve"]).env("SHOP", "process").env("HOME", "/nowhere"));
    let granted = [("REGION", "north"), ("SHOP", "process"), ("UNIT", "kg")].map(|(name, it)| (name, json!(it)));
    for (name, value) in granted.into_iter().chain(["UNSET", "OTHER", "HOME", "PATH"].map(|it| (it, Value::Null))) {
        assert_eq!(client.call("probe-variable", json!({ "name": name })).ok()["value"], value, "{name}");
        assert_eq!(client.call("variable", json!({ "name": name })).ok(), value, "{name}");
        assert_eq!(client.call("config", json!({ "name": name })).body["ok"], value, "{name}");
    }
    for tool in ["probe-require", "config"] {
        client.call(tool, json!({ "name": "OTHER" })).refused(&["may not read", "[variables]\nOTHER = {}"]);
    }
}

#[test]
fn a_variable_that_sounds_secret_is_offered_as_a_secret() {
    let (project, arguments) = (with_foreign(""), json!({ "name": "SHOP_TOKEN" }));
    project.write(".env", "SHOP_TOKEN=made-up-token\n");
    let (file, lines) = offered_grant(&project.call("config", arguments.clone()));
    let seen = project.write(&file, lines).call("config", arguments).ok();
    assert!(seen["ok"].is_string() && !seen.to_string().contains("made-up-token"), "{seen}");
}

/// A project whose slice `ask` has the job `relay` call the tool that its facts name.
fn with_relay(grants: &str) -> Project {
    let project = Project::with_probe("");
    let job = "{ tool: relay, with: { tool: '${tool}', arguments: '${arguments}' }, as: answer }";
    let keys = format!("role: any\nfacts: {{ tool: text, arguments: {{ type: object }} }}\njobs: [{job}]\nthen: asked");
    project.connector("relay", &guest("relay"), grants).slice("errand/ask", &keys);
    project
}

#[test]
fn a_job_calls_only_the_tools_that_it_is_granted() {
    let project = with_relay("");
    let client = project.serve(&[]);
    let ask = |run: &str, tool: &str| client.complete(run, "ask", json!({ "tool": tool, "arguments": { "key": "a" } }));
    let (file, lines) = offered_grant(&ask("1", "probe-count"));
    assert_eq!((&*file, &*lines), ("connectors/relay.toml", "[tools]\ncall = [\"probe-count\"]\n"));
    project.write(&file, lines);
    eventually("the grant", || (!ask("2", "probe-count").is_error).then_some(()));
    assert_eq!(client.settled("2")["facts"]["answer"], json!({ "count": 1 }));
    ask("3", "probe-count-then-fail").refused(&["relay may not call probe-count-then-fail"]);
    client.call("relay", json!({ "tool": "probe-count" })).refused(&["relay"]);
}

#[test]
fn a_connector_calls_no_tools_and_a_job_does_not_call_without_end() {
    let project = with_relay("[tools]\ncall = [\"*\"]");
    project.write("connectors/probe.toml", "[tools]\ncall = [\"*\"]");
    let client = project.serve(&[]);
    client.call("probe-call", json!({ "tool": "probe-echo" })).refused(&["only a job may call tools"]);
    let nested =
        (0..5).fold(json!({ "tool": "probe-echo" }), |inner, _| json!({ "tool": "relay", "arguments": inner }));
    client.complete("1", "ask", nested).refused(&["only 4 deep"]);
}

#[test]
fn a_jobs_time_limit_covers_the_tools_that_it_calls() {
    let project = with_relay("[tools]\ncall = [\"probe-*\"]\n[limits]\ntime = \"1s\"");
    let facts = json!({ "tool": "probe-sleep", "arguments": { "ms": 600_000 } });
    project.serve(&[]).complete("1", "ask", facts).refused(&["time limit of 1s"]);
}

#[test]
fn a_mistake_in_a_grants_file_is_named_by_its_line_and_nothing_is_served() {
    let mistakes = [
        ("[http]\nalow = []", "alow"),
        ("[http]\nallow = [\"api.example.com\"]", "\"https://api.example.com\""),
        ("[files]\ndeny = [\"data/*.key\"]", "no *"),
        ("[files]\nread = [\"~/notes\"]", "no ~"),
        ("[limits]\nmemory = 64", "\"64MiB\""),
        ("[limits]\ntime = \"2h\"", "from 1ms to 1h"),
    ];
    let project = Project::new();
    for (number, (grants, _)) in mistakes.iter().enumerate() {
        project.connector(&format!("c{number}"), &super::assembled::returning(1, &["answer"]), grants);
    }
    let output = project.run(&["tools"]).success();
    for (number, (_, fix)) in mistakes.iter().enumerate() {
        let line = output.stderr.lines().find(|line| line.contains(&format!("connectors/c{number}.toml:2")));
        assert_says(line.unwrap_or(&output.stderr), &[fix, ".toml:2"]);
    }
    assert!(!output.stdout.contains("answer\n") && project.call("answer", json!({})).is_error);
}

#[test]
fn grants_without_their_component_and_a_second_grants_file_are_reported() {
    let project = Project::with_probe("");
    project.write("connectors/porbe.toml", "").write("connectors/gone.policy.yaml", "");
    project.write("connectors/probe.policy.yaml", "");
    let said = ["no porbe.wasm", "no gone.wasm", "ignored, since there is connectors/probe.toml"];
    assert_says(&project.run(&["tools"]).success().stderr, &said);
}

#[test]
fn a_built_in_keeps_its_added_grants_while_their_file_is_broken() {
    let (mock, project) = (Mock::start(|_| Answer::text(200, "hello")), Project::new());
    let (client, arguments) = (project.serve(&[]), json!({ "url": mock.url("/") }));
    let (file, lines) = offered_grant(&client.call("http-get", arguments.clone()));
    project.write(&file, lines);
    once_allowed(&client, "http-get", &arguments);
    project.write(&file, "[http]\nallow = [");
    client.wait_for_stderr("connectors/http-request.toml:2");
    client.call("http-get", arguments).ok();
}
