//! No tool goes untested, and none of processkit's is missing.

use std::path::Path;

use serde_json::Value;

use super::Desk;

const SERVERS: &str = "team-manager migration-management context-archiving model-recommender agent-card eval-gate-authoring \
                       security-projections repo-management skill-finder task-router skill-gate";

fn read(path: &str) -> Value {
    serde_json::from_slice(&std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap()).unwrap()
}

#[test]
fn each_listed_tool_is_called_with_success_by_some_test() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/all/records_work")).unwrap();
    let mut tests = String::from_iter(files.map(|file| std::fs::read_to_string(file.unwrap().path()).unwrap()));
    tests.retain(|letter| !letter.is_whitespace());
    let listings = [read("guests/records/tools.json"), read("guests/repo/tools.json")];
    let tools = listings.iter().flat_map(|listing| listing["tools"].as_array().unwrap());
    let tools = Vec::from_iter(tools.filter(|tool| SERVERS.split(' ').any(|server| tool["server"] == server)));
    assert!(tools.len() >= 81, "{}", tools.len());
    let untested = tools.iter().map(|tool| &tool["name"]).filter(|name| !tests.contains(&format!(".ok({name},")));
    assert_eq!(Vec::from_iter(untested), Vec::<&Value>::new());
}

#[test]
#[ignore = "needs ../shared"]
fn all_of_processkits_tools_are_listed_and_take_its_arguments() {
    const LEFT_OUT: [&str; 4] = ["pk-doctor", "release-audit", "runtime-prune", "supply-chain-audit"];
    let (ours, theirs, mut faults) = (Desk::new().client.tools(), read("../shared/tools/processkit.json"), Vec::new());
    let theirs = Vec::from_iter(
        theirs.as_array().unwrap().iter().filter(|tool| LEFT_OUT.iter().all(|it| tool["server"] != *it)),
    );
    assert_eq!(theirs.len(), 165);
    let required = |schema: &Value| schema["required"].as_array().cloned().unwrap_or_default();
    for tool in theirs {
        let (name, wanted) = (&tool["name"], &tool["inputSchema"]);
        let Some(schema) = ours.iter().find(|it| it["name"] == *name).map(|it| &it["inputSchema"]) else {
            faults.push(format!("{name} is not listed"));
            continue;
        };
        let stricter = required(schema).into_iter().filter(|argument| !required(wanted).contains(argument));
        faults.extend(stricter.map(|argument| format!("{name} requires {argument}")));
        for (argument, wanted) in wanted["properties"].as_object().unwrap() {
            let (kind, own) =
                (wanted.get("type").unwrap_or(&wanted["anyOf"][0]["type"]), &schema["properties"][argument]);
            if own.is_null() || own.get("type").is_some_and(|own| own != kind) {
                faults.push(format!("{name} takes {argument} as {own}, not as {kind}"));
            }
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}
