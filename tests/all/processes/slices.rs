//! Slices as tools and as prompts.

use serde_json::json;

use super::*;
use crate::support::assert_says;

fn slice_tools(client: &Client) -> Vec<String> {
    client.tool_names().into_iter().filter(|name| name.contains("--")).collect()
}

fn prompt(client: &Client, name: &str) -> Value {
    client.try_request("prompts/get", json!({ "name": name })).unwrap()
}

#[test]
fn an_actor_is_offered_the_interface_slices_of_its_roles() {
    let project = change_process();
    let rob = serve_as(&project, "rob");

    assert_eq!(slice_tools(&rob), ["change--review"]);
    assert_eq!(column(&rob.request("prompts/list", json!({}))["prompts"], "name"), ["change--review"]);
    let message = &prompt(&rob, "change--review")["result"]["messages"][0];
    assert_eq!((&message["role"], &message["content"]["text"]), (&json!("user"), &json!("Do the review step.")));

    rob.call("change--merge", json!({})).refused(&["not offered"]);
    rob.call("call-tool", json!({ "name": "change--merge" })).refused(&["not offered"]);
    rob.call("get-slice", json!({ "sliceId": "merge" })).refused(&["role \"author\""]);
    assert_says(prompt(&rob, "change--merge")["error"]["message"].as_str().unwrap(), &["role \"author\""]);
}

#[test]
fn a_slices_tool_gives_its_instructions_and_changes_nothing() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));

    let brief = ann.call("change--propose", json!({ "title": "T", "lines": 1 })).text;
    assert_says(&brief, &["Do the propose step.", "a new sessionId", "- lines: {\"type\":\"integer\"}"]);
    propose(&ann, "r");

    let brief = rob.call("change--review", json!({ "sessionId": "r" })).text;
    assert_says(&brief, &["The review step.", "\"risk\": \"high\"", "the sessionId \"r\"", "- risk (optional)"]);
    assert_says(&ann.call("change--merge", json!({})).text, &["It is not open now", "\"review\" is open"]);
    let event = history(&ann, "r").pop();
    assert_says(&rob.call("handle-latest-event", json!({ "event": event })).text, &["Do the review step."]);
    assert!(!ann.call("handle-latest-event", json!({})).text.contains("Do the review step."));
    assert_eq!(ann.call("events-dump", json!({})).ok()["totalEvents"], 2);
}

#[test]
fn an_ordinary_agent_skill_is_a_prompt_and_no_tool() {
    let project = Project::new();
    project.write("skills/tone/SKILL.md", "---\nname: tone\ndescription: How we write.\nlicense: MIT\n---\nBe brief.");
    let client = project.serve(&[]);

    let listed = client.request("prompts/list", json!({}));
    assert_eq!(listed["prompts"], json!([{ "name": "tone", "description": "How we write." }]));
    assert_eq!(prompt(&client, "tone")["result"]["messages"][0]["content"]["text"], "Be brief.");
    assert!(!client.tool_names().iter().any(|name| name.contains("tone")));
}

#[test]
fn long_and_foreign_names_are_fitted_to_clients_and_still_work() {
    let project = Project::new();
    let long = "a-step-whose-name-is-much-longer-than-any-client-would-take";
    for name in [format!("Rückgabe v1.2/{long}-1"), format!("Rückgabe v1.2/{long}-2")] {
        project.slice(&name, "role: any\nthen: done");
    }
    let client = project.serve(&[]);

    let names = column(&client.request("prompts/list", json!({}))["prompts"], "name");
    assert_eq!(names.len(), 2);
    for (name, number) in names.iter().zip(1..) {
        let is_plain = name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
        assert!(is_plain && format!("mcp__stagehost__{name}").len() <= 64, "{name}");
        assert_says(&client.call(name, json!({})).text, &[&format!("Do the {long}-{number} step.")]);
        assert_eq!(client.complete(name, name, json!({})).ok()["sliceName"], format!("{long}-{number}"));
    }
}

#[test]
fn a_large_process_lists_only_its_start_and_every_slice_stays_in_reach() {
    let project = Project::new();
    project.slice("long/start", "role: any\nthen: done-0");
    for step in 1..=60 {
        project.slice(&format!("long/step-{step}"), &format!("given: done-{}\nrole: any\nthen: done-{step}", step - 1));
    }
    let client = project.serve(&[]);

    assert_eq!(slice_tools(&client), ["long--start"]);
    assert_says(&client.call("get-slice", json!({ "sliceId": "step-60" })).text, &["Do the step-60 step."]);
}
