use serde_json::json;

use super::{listing, names};
use crate::support::{Project, assert_says};

fn with_two_servers() -> Project {
    let project = Project::example();
    listing(&project, "office", &[("work-items", "open_item"), ("work-items", "close_item"), ("decisions", "decide")]);
    project
}

fn selected(project: &Project, patterns: &[&str]) -> Vec<String> {
    let flags: Vec<_> = patterns.iter().flat_map(|pattern| ["--tools", pattern]).collect();
    let tools = project.run(&[&["tools", "--json"], &flags[..]].concat()).success().json();
    names(&tools).into_iter().map(str::to_owned).collect()
}

#[test]
fn tools_are_selected_by_glob_server_component_or_process() {
    let project = with_two_servers();
    assert_eq!(selected(&project, &["Work-Items"]), ["close_item", "open_item"]);
    assert_eq!(selected(&project, &["office"]), ["close_item", "decide", "open_item"]);
    assert_eq!(selected(&project, &["decisions, open_*", "get-run"]), ["get-run", "decide", "open_item"]);
    assert_eq!(selected(&project, &["server:work-*"]), ["close_item", "open_item"]);
    assert_eq!(selected(&project, &["refund"]), ["refund--approve", "refund--notify", "refund--request"]);
}

#[test]
fn a_pattern_for_tools_lets_in_no_whole_server() {
    let project = with_two_servers();
    assert_eq!(selected(&project, &["http-request"]), ["http-request"]);
    assert_eq!(selected(&project, &["server:http-request"]), ["http-get", "http-request"]);
    let output = project.run(&["tools", "--tools", "work-*"]).success();
    assert_eq!(output.stdout, "");
    assert_says(&output.stderr, &["--tools \"work-*\" selects no tool"]);
}

#[test]
fn the_record_tools_are_selected_by_processkits_servers() {
    let project = Project::new();
    project.write("context/README.md", "");
    let tools = selected(&project, &["workitem-management"]);
    assert!(tools.contains(&"create_workitem".to_owned()) && !tools.contains(&"log_event".to_owned()), "{tools:?}");
}

#[test]
fn compact_mode_lists_three_tools_that_find_describe_and_call_the_rest() {
    let project = Project::example();
    let client = project.serve(&["--compact", "--actor", "assistant"]);
    assert_eq!(client.tool_names(), ["search-tools", "describe-tool", "call-tool"]);

    let found = client.call("search-tools", json!({ "query": "Complete a slice" })).ok();
    assert_eq!(found["tools"][0]["name"], "complete-slice");
    let described = client.call("describe-tool", json!({ "name": "complete-slice" })).ok();
    assert_eq!(described["inputSchema"]["required"], json!(["sliceId", "sessionId"]));

    let complete = |slice, facts| {
        let arguments = json!({ "sessionId": "one", "sliceId": slice, "facts": facts });
        client.call("call-tool", json!({ "name": "complete-slice", "arguments": arguments }))
    };
    complete("request", json!({ "order-id": "A-1002", "amount": 120, "reason": "Broken" })).ok();
    assert_eq!(client.settled("one")["open"], json!(["approve"]));
    assert!(complete("approve", json!({ "verdict": "approve" })).is_error);
}

#[test]
fn a_search_pages_and_narrows_to_a_server() {
    let project = with_two_servers();
    let client = project.serve(&["--compact"]);
    let search = |arguments| client.call("search-tools", arguments);
    assert_eq!(search(json!({})).ok()["servers"]["work-items"], 2);
    let first = search(json!({ "server": "work-items", "limit": "1" })).ok();
    let second = search(json!({ "server": "work-items", "limit": 1, "skip": first["nextSkip"] })).ok();
    assert_eq!([names(&first["tools"]), names(&second["tools"])], [["close_item"], ["open_item"]]);
    assert_eq!((&second["total"], second.get("nextSkip")), (&json!(2), None));
    assert_eq!(names(&search(json!({ "query": "close items" })).ok()["tools"])[0], "close_item");
    assert_eq!(search(json!({ "query": "zzz" })).ok()["total"], 0);
    search(json!({ "server": "nowhere" })).refused(&["nowhere", "work-items"]);
}

#[test]
fn what_is_not_selected_cannot_be_found_or_called_in_compact_mode() {
    let project = with_two_servers();
    let client = project.serve(&["--compact", "--tools", "decisions"]);
    let found = client.call("search-tools", json!({})).ok();
    assert_eq!(names(&found["tools"]), ["search-tools", "describe-tool", "call-tool", "decide"]);
    for hidden in ["open_item", "json-write", "start-workflow", "refund--request", "gateway_health"] {
        let nested = json!({ "name": "call-tool", "arguments": { "name": hidden } });
        client.call(hidden, json!({})).refused(&["is not offered"]);
        client.call("describe-tool", json!({ "name": hidden })).refused(&["is not offered"]);
        client.call("call-tool", nested).refused(&["is not offered", "search-tools"]);
    }
}

#[test]
fn the_gateways_list_says_where_each_tool_comes_from() {
    let project = with_two_servers();
    listing(&project, "other", &[("minutes", "decide")]);
    let client = project.serve(&["--tools", "office,other,json-read,processkit-gateway,aggregate-mcp"]);
    let list = client.call("list_gateway_tools", json!({})).ok();
    assert_eq!((&list["count"], &list["source_server_count"]), (&json!(5), &json!(4)));
    let row = |name: &str| list["tools"].as_array().unwrap().iter().find(|row| row["name"] == name).unwrap();
    let told = |name, keys: &[&str]| keys.iter().map(|key| row(name)[key].clone()).collect::<Vec<_>>();
    let keys = ["source_skill", "source_tool", "source_server_path", "permission_class", "collision_status"];
    assert_eq!(told("json-read", &keys), ["json", "json-read", "built-in:json", "read-only", "unique"]);
    assert_eq!(told("decide", &keys), ["decisions", "decide", "connectors/office.wasm", "guarded-write", "primary"]);
    assert_eq!(told("other_decide", &["source_tool", "collision_status"]), ["decide", "namespaced_duplicate"]);
    assert_eq!(row("other_decide")["collision_sources"], json!(["decisions", "minutes"]));
    assert_eq!(client.call("list_aggregate_tools", json!({})).ok(), list);
}
