//! Faults that have been reported against other MCP servers, gateways and Wasm hosts.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::assembled::{listing, returning};
use super::{listed, once_allowed, with_both, with_foreign};
use crate::support::{Answer, Client, Mock, Project, assert_says, guest};

/// The names of the tools that `project` has beyond those of an empty one, once the whole list has been checked.
fn own_tools(client: &Client) -> Vec<String> {
    let (tools, usual) = (client.tools(), Project::new().serve(&[]).tool_names());
    let names: Vec<String> = tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect();
    assert_eq!(names.iter().collect::<BTreeSet<_>>().len(), names.len(), "{names:?}");
    for (name, tool) in names.iter().zip(&tools) {
        assert!(!name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it)), "{name}");
        assert!(format!("mcp__stagehost__{name}").len() <= 60 && !format!("_{name}_").contains("__"), "{name}");
        let root = &tool["inputSchema"];
        assert!(root["type"] == "object" && ["oneOf", "anyOf", "allOf"].iter().all(|it| root[it].is_null()), "{tool}");
        [root, &tool["outputSchema"]].into_iter().for_each(assert_plain);
    }
    names.into_iter().filter(|name| !usual.contains(name)).collect()
}

fn assert_plain(schema: &Value) {
    assert!(schema["$ref"].is_null() && schema["$defs"].is_null() && !schema["type"].is_array(), "{schema}");
    assert!(schema["type"] != "array" || schema["items"].is_object(), "{schema}");
    schema.as_array().into_iter().flatten().for_each(assert_plain);
    schema.as_object().into_iter().flat_map(|keys| keys.values()).for_each(assert_plain);
}

fn with_tools(connector: &str, names: &[&str], schema: Value) -> Project {
    let project = Project::new();
    let tools = names.iter().map(|name| json!({ "name": name, "inputSchema": schema, "effect": "read" }));
    project.write(&format!("connectors/{connector}.wasm"), listing(tools.collect()));
    project
}

#[track_caller]
fn assert_all_can_be_called(project: &Project, count: usize) {
    let client = project.serve(&[]);
    let names = own_tools(&client);
    assert_eq!(names.len(), count, "{names:?}\n{}", client.stderr());
    names.iter().for_each(|name| drop(client.call(name, json!({})).ok()));
}

#[test]
fn names_have_only_the_characters_that_clients_accept() {
    let project = with_tools("odd", &["größe ändern", "日本語", "a.b/c"], json!({}));
    project.write("connectors/time.wasm", returning(1, &["local:demo/time@1.0.0#now"]));
    assert_all_can_be_called(project.slice("Rückgabe v1.2/ask", "role: any\nthen: asked"), 5);
}

#[test]
fn long_names_fit_behind_a_servers_name_and_stay_distinct() {
    let (project, names) = (Project::new(), ["a", "b"].map(|end| format!("{}{end}", "t".repeat(39))));
    for (number, end) in [(1, "a"), (2, "b"), (3, "c")] {
        let file = format!("connectors/{}{end}.wasm", "c".repeat(39));
        project.write(&file, returning(number, &[&names[0], &names[1]]));
    }
    assert_all_can_be_called(&project, 6);
}

#[test]
fn no_name_has_a_double_underscore() {
    let project = with_tools("a_", &["a--b", "_b", "b", "c__d", "[method]x.y", "get-run"], json!({}));
    assert_all_can_be_called(project.slice("a_/_b", "role: any\nthen: asked"), 7);
}

#[test]
fn either_or_inputs_are_one_object_at_the_root() {
    let by = |name: &str| json!({ "type": "object", "properties": { name: { "type": "string" } }, "required": [name] });
    let project = with_tools("either", &["find"], json!({ "oneOf": [by("id"), by("url")] }));
    let client = project.serve(&[]);
    assert_eq!(own_tools(&client), ["find"]);
    let properties = json!({ "id": { "type": "string" }, "url": { "type": "string" } });
    assert_eq!(listed(&client, "find")["inputSchema"]["properties"], properties);
    assert_eq!(client.call("find", json!({ "url": "a" })).ok(), json!({ "url": "a" }));
}

#[test]
fn every_array_has_items() {
    let lists = json!({ "any": { "type": "array" }, "deep": { "type": "array", "items": { "type": "array" } } });
    let project = with_tools("lists", &["keep"], json!({ "type": "object", "properties": lists }));
    project.slice("errand/ask", "role: any\nfacts: { things: { type: array } }\nthen: asked");
    let client = project.connector("foreign", &guest("foreign"), "").serve(&[]);
    let names = own_tools(&client);
    assert!(["keep", "local_demo_shapes_1_0_0_pair"].iter().all(|it| names.contains(&(*it).into())), "{names:?}");
}

#[test]
fn no_reference_or_list_of_types_is_listed() {
    let (point, at) = (json!({ "type": "object", "required": ["x"] }), json!({ "$ref": "#/$defs/point" }));
    let properties = json!({ "from": at, "to": at, "via": { "type": ["array", "null"], "items": at } });
    let project = with_tools("routes", &["route"], json!({ "$defs": { "point": point }, "properties": properties }));
    let client = project.connector("foreign", &guest("foreign"), "").connector("probe", &guest("probe"), "").serve(&[]);
    assert!(own_tools(&client).contains(&"local_demo_shapes_1_0_0_reverse".to_owned()));
    assert_eq!(listed(&client, "route")["inputSchema"]["properties"]["to"], point);
}

#[test]
fn two_hundred_slices_do_not_make_too_many_tools() {
    let project = Project::new();
    for number in 0..100 {
        project.slice(&format!("p{number}/ask"), &format!("role: any\nthen: asked-{number}"));
        project.slice(&format!("p{number}/check"), &format!("role: any\ngiven: [asked-{number}]\nthen: done-{number}"));
    }
    let client = project.serve(&[]);
    assert!(!own_tools(&client).is_empty() && client.tools().len() <= 80, "{}", client.tools().len());
    for slice in ["p99--ask", "p99--check"] {
        client.complete("1", slice, json!({})).ok();
    }
    assert_eq!(project.serve(&["--tools", "complete-*"]).tool_names(), ["complete-slice"]);
}

#[test]
fn a_client_that_lists_once_finishes_a_later_process_and_reaches_a_later_connector() {
    let project = Project::new();
    let client = project.serve(&[]);
    let known = client.tool_names();
    assert!(["complete-slice", "get-run", "list-tools", "call-tool"].iter().all(|it| known.contains(&(*it).into())));
    project
        .slice("errand/ask", "role: any\nthen: asked")
        .slice("errand/check", "role: any\ngiven: [asked]\nthen: done");
    project.write("connectors/late.wasm", returning(7, &["latecomer"]));
    assert_eq!(once_allowed(&client, "call-tool", &json!({ "name": "latecomer" })), 7);
    assert_eq!(client.call("list-tools", json!({ "contains": "latecomer" })).ok()["tools"][0]["name"], "latecomer");
    for slice in ["ask", "check"] {
        client.complete("1", slice, json!({})).ok();
    }
    assert_eq!(client.settled("1")["status"], "completed");
}

#[test]
fn numbers_sent_as_text_work_and_text_stays_text() {
    let properties = json!({ "number": { "type": "integer" }, "code": { "type": "string" } });
    let project = with_tools("numbers", &["keep"], json!({ "type": "object", "properties": properties }));
    let client = project.connector("foreign", &guest("foreign"), "").serve(&[]);
    let kept = client.call("keep", json!({ "number": "12", "code": "007" })).ok();
    assert_eq!(kept, json!({ "number": 12, "code": "007" }));
    client.call("keep", json!({ "number": "12x" })).refused(&["\"number\""]);
    assert_eq!(client.call("add", json!({ "a": "12", "b": "1" })).ok(), 13);
    client.call("add", json!({ "a": 1, "b": "12x" })).refused(&["\"b\""]);
    assert_eq!(client.call("local_demo_shapes_1_0_0_pair", json!({ "p": ["007", "12"] })).ok(), json!([12, "007"]));
}

#[test]
fn an_output_schema_comes_with_structured_content_and_only_then() {
    let project = with_both("");
    let client = project.serve(&[]);
    for (tool, has_schema) in [("greet", true), ("variable", true), ("nothing", false), ("probe-echo", false)] {
        let result = client.request("tools/call", json!({ "name": tool, "arguments": { "name": "a" } }));
        assert_eq!(listed(&client, tool).get("outputSchema").is_some(), has_schema, "{tool}");
        assert_eq!(result["structuredContent"].get("result").is_some(), has_schema, "{result}");
    }
}

#[test]
fn a_tool_that_is_not_offered_cannot_be_called_by_any_name_or_route() {
    let mock = Mock::start(|_| Answer::text(200, "hello"));
    let long = "a-function-whose-name-is-much-too-long-for-any-client";
    let project = with_both(&mock.grant());
    project.connector("relay", &guest("relay"), "[tools]\ncall = [\"*\"]");
    project.write("stagehost.toml", format!("[gate]\ntools = [\"probe-post\", \"{long}\"]"));
    let client = project.serve(&["--tools", "call-tool", "--tools", "probe-p*", "--tools", "relay", "--tools", "a-*"]);
    let request = json!({ "url": mock.url("/") });
    let relayed = json!({ "tool": "probe-put", "arguments": request });
    for (tool, arguments) in [("probe-post", &request), ("fetch", &request), ("relay", &relayed), (long, &request)] {
        client.call(tool, arguments.clone()).refused(&[]);
        client.call("call-tool", json!({ "name": tool, "arguments": arguments })).refused(&[]);
    }
    assert!(mock.received().is_empty());
    client.call("call-tool", json!({ "name": "probe-put", "arguments": request })).ok();
}

#[test]
fn one_broken_connector_does_not_take_down_the_rest() {
    let project = with_foreign("");
    project.write("connectors/cut.wasm", &guest("probe")[..10_000]);
    let client = project.serve(&[]);
    assert_eq!(client.call("greet", json!({ "name": "Ada" })).ok(), "Hello, Ada");
    assert_says(&client.wait_for_stderr("not a whole WebAssembly component"), &["connectors/cut.wasm"]);
}

#[test]
fn a_redirect_does_not_leave_the_allow_list() {
    let other = Mock::start(|_| Answer::text(200, "reached"));
    let location = other.url("/");
    let granted = Mock::start(move |_| Answer::text(302, "").header("location", &location));
    let project = with_both(&granted.grant());
    let client = project.write("connectors/http-request.toml", granted.grant()).serve(&[]);
    let request = json!({ "url": granted.url("/") });
    assert_eq!(client.call("probe-get", request.clone()).ok()["status"], 302);
    assert_eq!(client.call("fetch", request.clone()).ok()["ok"], "302 ");
    client.call("http-get", request).refused(&["may not reach", &other.url("")]);
    assert!(other.received().is_empty());
}

#[test]
fn a_deadline_ends_a_guest_that_waits() {
    let silent = Mock::start(|_| Answer::Silence);
    let project = with_both(&format!("{}[limits]\ntime = \"1s\"", silent.grant()));
    // Far longer than the client's patience, so only the limit can end any of these.
    let (client, sleep, wait) = (project.serve(&[]), json!({ "ms": 600_000 }), json!({ "url": silent.url("/") }));
    let calls =
        [("probe-sleep", &sleep), ("local_demo_time_1_0_0_wait", &sleep), ("probe-get", &wait), ("fetch", &wait)];
    for (tool, arguments) in calls {
        client.call(tool, arguments.clone()).refused(&["time limit of 1s"]);
    }
}

#[test]
fn a_skill_file_reads_the_same_with_a_byte_order_mark_or_crlf() {
    let plain = "---\nname: ask\ndescription: Asks for a refund.\nrole: any\nthen: asked\n---\nAsk.\n\nWait.\n";
    let seen = [plain.to_owned(), format!("\u{feff}{plain}"), plain.replace('\n', "\r\n")].map(|text| {
        let project = Project::new();
        let client = project.write("skills/errand/ask/SKILL.md", text).serve(&[]);
        let (prompts, by_command) = (client.request("prompts/list", json!({})), project.run(&["tools"]).success());
        let prompt = client.request("prompts/get", json!({ "name": prompts["prompts"][0]["name"] }));
        assert_says(&by_command.stdout, &["errand--ask"]);
        assert_says(&prompts.to_string(), &["Asks for a refund."]);
        project.call("complete-slice", json!({ "sessionId": "1", "sliceId": "ask", "facts": {} })).ok();
        (client.tools(), prompts, prompt, by_command.stdout, by_command.stderr)
    });
    assert!(seen[0] == seen[1] && seen[0] == seen[2], "{seen:#?}");
}
