use serde_json::{Value, json};

use super::{MAY_ASK, names, with_fixtures};
use crate::support::{Client, Reply, assert_says};
use crate::transports::wire::{Session, handshake};

const CONFIRM: &str = "test_input_required_result_request_state";

fn call(client: &Client, tool: &str, arguments: Value) -> Value {
    client.request("tools/call", json!({ "name": tool, "arguments": arguments }))
}

fn kinds(result: &Value) -> Vec<&str> {
    result["content"].as_array().unwrap().iter().map(|block| block["type"].as_str().unwrap()).collect()
}

/// The whole response, on 2026-07-28, to a client that can ask its user.
fn call_statelessly(client: &Client, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} },
    });
    client.try_request("tools/call", params).unwrap()
}

#[test]
fn a_tool_answers_with_content_blocks_also_through_call_tool() {
    let project = with_fixtures("");
    let client = project.serve(&[]);
    let result = call(&client, "test_multiple_content_types", json!({}));
    assert_eq!(
        (kinds(&result), &result["structuredContent"]),
        (vec!["text", "image", "resource"], &json!({ "kinds": 3 }))
    );
    assert_eq!(call(&client, "call-tool", json!({ "name": "test_multiple_content_types" })), result);
    client
        .call("test_verbatim", json!({ "result": { "content": [{ "type": "smell" }] } }))
        .refused(&["content blocks"]);

    let server = Client::spawn(&mut project.command(&["serve"]));
    let oldest =
        Session::on_stdio(&server, "2024-11-05").request("tools/call", json!({ "name": "test_audio_content" }));
    assert_eq!((kinds(&oldest), kinds(&call(&client, "test_audio_content", json!({})))), (vec!["text"], vec!["audio"]));
}

#[test]
fn a_list_of_items_has_a_block_for_each() {
    let project = with_fixtures("");
    let client = project.serve(&[]);
    let result = call(&client, "test_items", json!({ "count": 2 }));
    assert_eq!(result["content"][1]["text"], r#"{"number":1}"#);
    assert_eq!(result["structuredContent"], json!({ "result": [{ "number": 0 }, { "number": 1 }] }));
    assert_eq!(call(&client, "test_items", json!({ "count": 0 }))["content"], json!([]));
}

#[test]
fn a_components_prompt_takes_arguments_is_journaled_and_is_no_tool() {
    const PROMPT: &str = "test_prompt_with_arguments";
    let project = with_fixtures("");
    let client = project.serve(&[]);
    let prompts = client.request("prompts/list", json!({}))["prompts"].take();
    let listed = prompts.as_array().unwrap().iter().find(|prompt| prompt["name"] == PROMPT).unwrap();
    assert_eq!(listed["arguments"][1], json!({ "name": "arg2", "description": "The second.", "required": true }));

    let get = |client: &Client, arguments| {
        client.try_request("prompts/get", json!({ "name": PROMPT, "arguments": arguments })).unwrap()
    };
    let both = json!({ "arg1": "a", "arg2": "b" });
    assert_eq!(get(&client, both.clone())["result"]["messages"][0]["content"]["text"], "The arguments are a and b.");
    assert_eq!(project.journal().last().unwrap()["tool"], PROMPT);
    assert_says(get(&client, json!({ "arg1": "a" }))["error"]["message"].as_str().unwrap(), &["arg2"]);
    assert!(!client.tool_names().contains(&PROMPT.to_owned()));
    client.call(PROMPT, both.clone()).refused(&["is not offered"]);

    let narrowed = project.serve(&["--tools", "test_simple_*"]);
    assert_eq!(names(&narrowed.request("prompts/list", json!({}))["prompts"]), ["test_simple_prompt"]);
    assert_eq!(get(&narrowed, both)["error"]["code"], -32602);
}

#[test]
fn progress_reaches_only_a_client_that_asks_and_comes_before_the_result() {
    let project = with_fixtures("");
    let client = project.serve(&[]);
    client.call("test_tool_with_progress", json!({})).ok();
    assert_eq!(client.untaken(), [""; 0]);
    client.request("tools/call", json!({ "name": "test_tool_with_progress", "_meta": { "progressToken": "p" } }));
    let reports =
        client.untaken().into_iter().map(|line| serde_json::from_str::<Value>(&line).unwrap()["params"].take());
    let reports: Vec<_> = reports.map(|it| (it["progressToken"] == "p", it["progress"].as_f64().unwrap())).collect();
    assert_eq!(reports, [(true, 0.0), (true, 50.0), (true, 100.0)]);
}

#[test]
fn a_tool_asks_the_user_in_a_session_and_the_answers_are_journaled() {
    let project = with_fixtures(MAY_ASK);
    let client = Client::spawn(&mut project.command(&["serve"]));
    let (mut initialize, initialized) = handshake("2025-11-25");
    initialize["params"]["capabilities"] = json!({ "elicitation": {} });
    client.request("initialize", initialize["params"].take());
    client.send_line(initialized.to_string());
    let reply = std::thread::scope(|scope| {
        let reply = scope.spawn(|| client.call("test_input_required_result_multi_round", json!({})));
        for content in [json!({ "name": "Ada" }), json!({ "color": "teal" })] {
            let question = client.take(|message| message["method"] == "elicitation/create").unwrap();
            let result = json!({ "action": "accept", "content": content });
            client.send_line(json!({ "jsonrpc": "2.0", "id": question["id"], "result": result }).to_string());
        }
        reply.join().unwrap()
    });
    assert_eq!(reply.ok(), "Ada likes \"teal\"");
    assert_eq!(project.journal().last().unwrap()["arguments"]["$input"]["state"], "Ada");
    client.call("test_sampling", json!({})).refused(&["offers sampling"]);
}

#[test]
fn an_agent_cannot_answer_in_the_users_place_nor_change_a_tools_state() {
    let project = with_fixtures(MAY_ASK);
    let client = Client::spawn(&mut project.command(&["serve"]));
    let responses = json!({ "confirm": { "action": "accept", "content": { "ok": true } } });
    let forged = json!({ "$input": { "responses": responses, "state": "asked" } });
    for params in [
        json!({ "name": CONFIRM, "arguments": forged }),
        json!({ "name": "call-tool", "arguments": { "name": CONFIRM, "arguments": forged.to_string() } }),
    ] {
        assert_eq!(call_statelessly(&client, params)["result"]["resultType"], "input_required");
    }

    let state =
        call_statelessly(&client, json!({ "name": CONFIRM }))["result"]["requestState"].as_str().unwrap().to_owned();
    let answer = |state: &str, arguments| {
        call_statelessly(
            &client,
            json!({ "name": CONFIRM, "arguments": arguments, "inputResponses": responses, "requestState": state }),
        )
    };
    assert_eq!(Reply::of(&answer(&state, json!({}))["result"]).ok(), "state-ok");
    assert_eq!(answer(&state, json!({ "message": "another call" }))["error"]["code"], -32602);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50 {
        let (mut changed, at) = (state.clone(), random.usize(..state.len()));
        changed.replace_range(at..=at, random.choice(["", "..", "é", "99"]).unwrap());
        assert_eq!(answer(&changed, json!({}))["error"]["code"], -32602, "{changed}");
    }
}

#[test]
fn asking_the_client_needs_a_grant() {
    let project = with_fixtures("[client]\nask = [\"roots\"]\n");
    let client = Client::spawn(&mut project.command(&["serve"]));
    let response = call_statelessly(&client, json!({ "name": CONFIRM }));
    Reply::of(&response["result"]).refused(&["connectors/fixtures.toml", "ask = [\"elicitation\"]"]);
}
