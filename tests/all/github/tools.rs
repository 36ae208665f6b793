//! What is particular to tools: who is offered them, their arguments and long results.

use serde_json::{Value, json};

use super::{Hub, assert_has, in_product};
use crate::support::{Project, assert_says};

const VERDICTS: [&str; 4] = ["create_commit_status", "create_check_run", "update_check_run", "complete_workflow_run"];

#[test]
fn only_a_site_admin_writes_a_verdict_and_no_agent_is_offered_the_tools() {
    let hub = Hub::start();
    let (director, sha) = (hub.0.actor("director"), hub.tip("main"));
    let offered = director.tool_names();
    assert!(VERDICTS.iter().all(|tool| !offered.contains(&format!("github_{tool}"))), "{offered:?}");
    let tried = director.try_call("github_create_commit_status", in_product(json!({ "sha": sha, "state": "success" })));
    assert!(tried.is_none_or(|reply| reply.is_error));
    assert_eq!(hub.get("/commits/main/statuses"), json!([]));

    hub.send("qa", "POST /actions/workflows/ci.yml/dispatches", json!({ "ref": "main" })).is(204);
    for (request, body) in [
        (format!("POST /statuses/{sha}"), json!({ "state": "success" })),
        ("POST /check-runs".into(), json!({ "name": "lint", "head_sha": sha })),
        ("PATCH /check-runs/2".into(), json!({ "conclusion": "success" })),
        ("POST /actions/runs/1/complete".into(), json!({ "conclusion": "success" })),
    ] {
        hub.send("lead", &request, body.clone()).is(403);
        assert!(hub.send("director", &request, body).status < 300, "{request}");
    }
}

#[test]
fn a_long_file_is_read_in_parts_and_a_binary_one_as_base64() {
    let hub = Hub::start();
    let long = format!("{}the end", "é".repeat(1_100_000));
    hub.write("main", "long.txt", &long);
    hub.write("main", "logo.bin", "\0\u{1}");
    let read = |arguments| hub.0.server.call("github_get_file_contents", in_product(arguments)).ok();
    assert_says(read(json!({ "path": "long.txt" }))["more"].as_str().unwrap(), &["offset 100000"]);
    let last = read(json!({ "path": "long.txt", "offset": 1_100_000 }));
    assert_eq!((&last["result"]["content"], last.get("more")), (&json!("the end"), None));
    assert_has(&read(json!({ "path": "logo.bin" }))["result"], json!({ "encoding": "base64", "content": "AAE=" }));
}

#[test]
#[ignore = "needs ../shared"]
fn every_name_and_argument_of_mcpsystem_is_accepted() {
    let theirs: Vec<Value> = serde_json::from_slice(&std::fs::read("../shared/tools/github.json").unwrap()).unwrap();
    let ours = Project::from_template("github_default", "").serve(&[]).tools();
    assert_eq!(theirs.len(), 51);
    let items = |list: &Value| list.as_array().cloned().unwrap_or_default();
    for tool in theirs {
        let (name, wanted) = (&tool["name"], &tool["inputSchema"]);
        let schema = &ours.iter().find(|it| it["name"] == *name).unwrap_or_else(|| panic!("no {name}"))["inputSchema"];
        assert!(items(&schema["required"]).iter().all(|it| items(&wanted["required"]).contains(it)), "{name}");
        for (argument, theirs) in wanted["properties"].as_object().unwrap() {
            let ours =
                schema["properties"].get(argument).unwrap_or_else(|| panic!("{name} lacks {argument}")).to_string();
            for word in [items(&theirs["enum"]), items(&theirs["type"]), vec![theirs["type"].clone()]].concat() {
                assert!(!word.is_string() || ours.contains(&word.to_string()), "{name}.{argument} lacks {word}");
            }
        }
    }
}
