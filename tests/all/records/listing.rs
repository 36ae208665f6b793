use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::{Desk, bare_project, files_under};

/// The tools that belong to one of processkit's servers.
fn record_tools() -> Vec<Value> {
    let listings = files_under(&Path::new(env!("CARGO_MANIFEST_DIR")).join("guests"));
    let listings = listings.iter().filter(|file| file.ends_with("tools.json")).map(|file| std::fs::read(file).unwrap());
    let tools = listings.map(|listing| serde_json::from_slice::<Value>(&listing).unwrap()["tools"].take());
    tools.flat_map(|tools| tools.as_array().unwrap().clone()).filter(|tool| tool["server"].is_string()).collect()
}

#[test]
fn some_test_calls_each_tool() {
    let tests = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/all");
    let sources = ["records", "records_work"].map(|module| files_under(&tests.join(module))).concat();
    let sources: String = sources.iter().filter_map(|file| std::fs::read_to_string(file).ok()).collect();
    let names: Vec<_> = record_tools().iter().map(|tool| tool["name"].to_string()).collect();
    let untested: Vec<_> = names.iter().filter(|name| !sources.contains(*name)).collect();
    assert!(names.len() > 80 && untested.is_empty(), "{untested:?}");
}

#[test]
fn a_server_can_be_selected_and_a_list_is_one_block_an_item() {
    let project = bare_project();
    let client = project.serve(&["--tools", "event-log"]);
    let listed = client.tool_names();
    assert_eq!(["recent_events", "create_workitem"].map(|name| listed.contains(&name.to_owned())), [true, false]);
    for _ in 0..2 {
        client.call("log_event", json!({ "event_type": "milestone", "summary": "s", "actor": "a" })).ok();
    }
    let result = client.request("tools/call", json!({ "name": "recent_events" }));
    assert_eq!(
        [&result["content"], &result["structuredContent"]["result"]].map(|it| it.as_array().unwrap().len()),
        [2, 2]
    );
}

#[test]
#[ignore = "needs ../shared"]
fn each_of_processkits_tools_is_there_and_takes_its_arguments() {
    let theirs = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/tools/processkit.json")).unwrap();
    let (theirs, ours) =
        (serde_json::from_slice::<Vec<Value>>(&theirs).unwrap(), Desk::of(bare_project()).client.tools());
    let left_out = ["pk-doctor", "release-audit", "runtime-prune", "supply-chain-audit"];
    let theirs: Vec<_> = theirs.iter().filter(|tool| !left_out.contains(&tool["server"].as_str().unwrap())).collect();
    let required = |schema: &Value| {
        schema["required"].as_array().into_iter().flatten().map(Value::to_string).collect::<BTreeSet<_>>()
    };
    let mut faults = Vec::new();
    for tool in &theirs {
        let (name, wanted) = (&tool["name"], &tool["inputSchema"]);
        let Some(found) = ours.iter().find(|it| it["name"] == *name).map(|it| &it["inputSchema"]) else {
            faults.push(format!("{name} is missing"));
            continue;
        };
        faults.extend((required(found) != required(wanted)).then(|| format!("{name} requires other arguments")));
        for (argument, schema) in wanted["properties"].as_object().unwrap() {
            let kind = schema.pointer("/anyOf/0/type").unwrap_or(&schema["type"]);
            faults.extend((found["properties"][argument]["type"] != *kind).then(|| format!("{name}: {argument}")));
        }
    }
    assert_eq!((theirs.len(), faults), (165, Vec::new()));
}
