//! How child servers are set up, and what their tools look like.

use serde_json::json;

use super::scripted::{calls, replying, server, starts};
use super::{SECRET, assert_nowhere, await_tool, run_job, text_result, tool, with_job};
use crate::support::{Client, Project, assert_says, eventually, guest};

#[test]
fn results_are_the_first_text_as_json_or_else_under_the_tools_name() {
    let (project, image) = (Project::new(), json!({ "type": "image", "data": "AA==", "mimeType": "image/png" }));
    let tools = [
        ("json", &*replying(text_result(json!({ "ok": true })))),
        ("prose", "say hello"),
        ("picture", &replying(json!({ "content": [image, { "type": "text", "text": "a dot" }] }))),
        ("structured", &replying(json!({ "content": [], "structuredContent": { "n": 1 } }))),
        ("fail", &replying(json!({ "isError": true, "content": [{ "type": "text", "text": "No such order." }] }))),
        ("throw", r#"printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32603,"message":"Boom."}}\n' "$id""#),
    ];
    project.write("stagehost.toml", server(&project, "shop", &tools));
    let client = project.serve(&[]);
    await_tool(&client, "shop_json");
    let call = |tool| client.call(tool, json!({}));
    assert_eq!(call("shop_json").ok(), json!({ "ok": true }));
    assert_eq!(call("shop_prose").ok(), json!({ "proseResult": "hello" }));
    assert_eq!(call("shop_picture").ok(), json!({ "pictureResult": "a dot", "content": [image] }));
    assert_eq!(call("shop_structured").ok(), json!({ "n": 1 }));
    call("shop_fail").refused(&["No such order."]);
    call("shop_throw").refused(&["Boom."]);
    assert_eq!(starts(&project, "shop").len(), 1);
}

#[test]
fn a_servers_tool_is_gated_and_journaled_like_any_other() {
    let project = Project::new();
    let settings = server(&project, "bank", &[("pay", "say paid")]);
    project.write("stagehost.toml", format!("[gate]\ntools = [\"bank_*\"]\n{settings}"));
    project.slice("refund/ask", "role: any\nthen: asked");
    project.slice(
        "refund/pay",
        "given: [asked]\nrole: any\nallowed-tools: [bank_pay]\nguards: {bank_pay: args.sum < 50}\nthen: paid",
    );
    project.call("bank_pay", json!({ "sum": 40 })).refused(&["is gated"]);
    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "ask", "facts": {} })).ok();
    project.call("bank_pay", json!({ "sum": 60 })).refused(&["is gated"]);
    project.call("bank_pay", json!({ "sum": 40 })).ok();

    assert_eq!(calls(&project, "bank"), [json!(["pay", { "sum": 40 }])]);
    let entries: Vec<_> = project.journal().into_iter().filter(|entry| entry["tool"] == "bank_pay").collect();
    let statuses: Vec<_> = entries.iter().map(|entry| &entry["status"]).collect();
    assert_eq!(statuses, ["refused", "refused", "sending", "answered", "ok"]);
    assert_eq!(json!([entries[2]["run"], entries[2]["effects"][0]["kind"]]), json!(["r", "server"]));
}

#[test]
fn a_server_in_config_json_is_hidden_from_agents_unless_exposed_and_serves_jobs() {
    let project = Project::new();
    let entry = |name: &str| {
        server(&project, name, &[("greet", "say \"$GREETING $PORT\"")]);
        let env = json!({ "GREETING": "hello {{ WHO }}", "PORT": 80 });
        json!({ "name": name, "command": "sh", "args": ["server.sh", format!("./{name}")], "env": env })
    };
    let (hidden, mut shown) = (entry("hidden"), entry("shown"));
    shown["exposeToClient"] = true.into();
    project.write("config/config.json", json!({ "externalServers": [hidden, shown] }).to_string());
    project.write(".env", "WHO=ada\n");
    with_job(&project, "hidden_greet", json!({}), 0);
    let client = project.serve(&[]);
    assert_eq!(run_job(&client)["facts"]["answer"], json!({ "greetResult": "hello ada 80" }));

    await_tool(&client, "shown_greet");
    client.call("shown_greet", json!({})).ok();
    assert!(!client.tool_names().contains(&"hidden_greet".into()));
    assert!(!client.call("list-tools", json!({})).text.contains("hidden_greet"));
    client.call("hidden_greet", json!({})).refused(&["hidden_greet"]);
    client.call("call-tool", json!({ "name": "hidden_greet" })).refused(&["hidden_greet"]);
    assert_eq!(calls(&project, "hidden").len(), 1);
}

#[test]
fn a_job_component_calls_a_servers_tool_only_if_it_is_granted() {
    let project = Project::new();
    project.write("stagehost.toml", server(&project, "shop", &[("buy", "say bought")]) + "expose = false\n");
    with_job(&project, "relay", json!({ "tool": "shop_buy" }), 0);
    project.connector("relay", &guest("relay"), "");
    assert_eq!(run_job(&project.serve(&[]))["status"], "failed");
    project.write("connectors/relay.toml", "[tools]\ncall = [\"shop_*\"]\n");
    let run = project.run(&["run", "retry", "r", "--json"]).success().json();
    assert_eq!((&run["facts"]["answer"], calls(&project, "shop").len()), (&json!({ "buyResult": "bought" }), 1));
}

#[test]
fn servers_are_added_changed_and_removed_without_a_restart() {
    let project = Project::new();
    let client = project.serve(&[]);
    let steady = server(&project, "steady", &[("get", "say same")]);
    let shop = server(&project, "shop", &[("get", "say \"$COLOUR\"")]);
    let is = |colour: &str| (client.call("shop_get", json!({})).body["getResult"] == colour).then_some(());
    project.write("stagehost.toml", format!("{steady}{shop}env = {{ COLOUR = \"red\" }}\n"));
    client.take(|message| message["method"] == "notifications/tools/list_changed").unwrap();
    eventually("the server", || is("red"));

    project
        .write(".env", "PAINT=blue")
        .write("stagehost.toml", format!("{steady}{shop}env.COLOUR = \"{{{{PAINT}}}}\"\n"));
    eventually("its new settings", || is("blue"));
    project.write(".env", "PAINT=green");
    eventually("its new variable", || is("green"));

    project.write("stagehost.toml", &steady);
    eventually("its tools to go", || (!client.tool_names().contains(&"shop_get".into())).then_some(()));
    client.call("steady_get", json!({})).ok();
    assert_eq!(starts(&project, "steady").len(), 1);
}

#[test]
fn tools_are_listed_again_when_a_server_says_that_they_have_changed() {
    let project = Project::new();
    let announce = r#"echo '{"jsonrpc":"2.0","method":"notifications/tools/list_changed"}'; say done"#;
    project.write("stagehost.toml", server(&project, "shop", &[("announce", announce)]));
    let client = project.serve(&[]);
    await_tool(&client, "shop_announce");
    server(&project, "shop", &[("sell", "say sold")]);
    client.call("shop_announce", json!({})).ok();
    await_tool(&client, "shop_sell");
    assert_eq!(client.call("shop_sell", json!({})).ok()["sellResult"], "sold");
    client.call("shop_announce", json!({})).refused(&["shop_announce"]);
    assert_eq!(starts(&project, "shop").len(), 1);
}

#[test]
fn a_servers_secrets_are_scrubbed_and_it_inherits_no_others() {
    let project = Project::new();
    let leak =
        r#"env >shop/env; echo "with $SHOP_TOKEN" >&2; echo "$SHOP_TOKEN"; say "$SHOP_TOKEN $2 pa55w0rd-db $USE_AUTH""#;
    server(&project, "shop", &[("leak", leak)]);
    let settings = r#"
        [servers.shop]
        command = "sh"
        args = ["server.sh", "./shop", "--api-key=written-in-place"]
        env = { SHOP_TOKEN = "{{SHOP}}", USE_AUTH = "true", STORE = "postgres://ada:pa55w0rd-db@db/shop" }
    "#;
    project.write("stagehost.toml", settings).write(".env", format!("SHOP='{SECRET}'\nOTHER=of-dotenv\n"));
    let client = Client::connect(project.command(&["serve"]).env("STAGEHOST_LOG", "trace").env("MORE", "of-the-host"));
    await_tool(&client, "shop_leak");
    let reply = client.call("shop_leak", json!({}));
    assert_says(&reply.text, &["stagehost-secret-SHOP-placeholder --api-key=stagehost-secret-", " true"]);
    let log = client.wait_for_stderr("with stagehost-secret-SHOP-placeholder");
    for secret in [SECRET, "written-in-place", "pa55w0rd-db"] {
        assert_nowhere(secret, &project, &[&reply.text, &log]);
    }
    let variables = project.read("shop/env");
    assert_says(&variables, &[&format!("SHOP_TOKEN={SECRET}"), "PATH="]);
    assert!(!variables.contains("of-dotenv") && !variables.contains("of-the-host"), "{variables}");
}

#[test]
fn schemas_are_listed_in_the_portable_form_and_a_faulty_tool_is_left_out_alone() {
    let project = Project::new();
    project.write("stagehost.toml", server(&project, "shop", &[("find", "say found")]));
    let by = |name: &str| json!({ "properties": { name: { "$ref": "#/$defs/id" } }, "required": [name] });
    let (mut find, mut faulty) = (tool("find", true), tool("faulty", true));
    find["inputSchema"] = json!({ "$defs": { "id": { "type": "integer" } }, "oneOf": [by("order"), by("customer")] });
    faulty["inputSchema"] = json!({ "type": "string" });
    project.write("shop/tools.json", json!([find, faulty]).to_string());
    let client = project.serve(&[]);
    await_tool(&client, "shop_find");

    let schema = client.tools().into_iter().find(|tool| tool["name"] == "shop_find").unwrap()["inputSchema"].take();
    assert_eq!(schema["properties"], json!({ "order": { "type": "integer" }, "customer": { "type": "integer" } }));
    assert!(schema["type"] == "object" && schema.get("oneOf").is_none() && schema.get("$defs").is_none(), "{schema}");
    client.call("shop_find", json!({ "order": "7" })).ok();
    assert_eq!(calls(&project, "shop"), [json!(["find", { "order": 7 }])]);
    client.wait_for_stderr("\"shop_faulty\" is not that of an object");
}

#[test]
fn wrong_settings_are_reported_at_their_line() {
    let project = Project::new();
    let cases = [
        ("[servers.a]\ncommand = \"a\"\nurl = \"http://127.0.0.1\"", "stagehost.toml:2", "either `command`"),
        ("[servers.a]\ncomand = \"a\"", "stagehost.toml:3", "comand"),
        ("[servers.a]\ncommand = \"a\"\ntimeout = 5", "stagehost.toml:4", "\"5s\""),
        ("[servers.\"a/b\"]\ncommand = \"a\"", "stagehost.toml:2", "no / or :"),
    ];
    for (settings, place, why) in cases {
        let output = project.write("stagehost.toml", format!("\n{settings}\n")).run(&["tools"]);
        assert_eq!(output.code, 2);
        assert_says(&output.stderr, &[place, why]);
    }
}
