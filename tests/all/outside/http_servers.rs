//! Child servers over streamable HTTP that misbehave.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use super::{SECRET, assert_nowhere, await_tool, in_doubt, refusing_port, text_result, tool};
use crate::support::{Answer, Client, Mock, Project, Received, assert_says};

/// Has the tools `get` and `buy`. `on_call` gets the number of each call, and may answer in place of "done".
fn mcp(on_call: impl Fn(usize) -> Option<Answer> + Send + Sync + 'static) -> Mock {
    let calls = AtomicUsize::new(0);
    Mock::start(move |request| {
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let reply = |result| Answer::json(200, json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }));
        match message["method"].as_str() {
            Some("initialize") => {
                let about = json!({ "name": "mock", "version": "1" });
                reply(json!({ "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": about }))
                    .header("mcp-session-id", &format!("session-{}", request.number))
            }
            Some("tools/list") => reply(json!({ "tools": [tool("get", true), tool("buy", false)] })),
            Some("tools/call") => on_call(calls.fetch_add(1, Ordering::Relaxed)).unwrap_or_else(|| {
                reply(text_result(format!("done{}", request.header("authorization").unwrap_or_default())))
            }),
            Some(_) => Answer::text(202, ""),
            None => Answer::text(405, ""),
        }
    })
}

fn calls(mock: &Mock) -> Vec<Received> {
    mock.received().into_iter().filter(|request| request.body.contains("tools/call")).collect()
}

fn serving(url: &str, more: &str) -> (Project, Client) {
    let project = Project::new();
    project.write("stagehost.toml", format!("[servers.shop]\nurl = \"{url}\"\n{more}"));
    project.write(".env", format!("TOKEN='{SECRET}'\nKEY=key-in-the-url\n"));
    let client = Client::connect(project.command(&["serve"]).env("STAGEHOST_LOG", "trace"));
    (project, client)
}

fn connected(mock: &Mock) -> (Project, Client) {
    let (project, client) = serving(&mock.url("/mcp"), "");
    await_tool(&client, "shop_buy");
    (project, client)
}

#[test]
fn secrets_in_headers_and_in_the_url_reach_the_server_and_nothing_else() {
    let mock = mcp(|number| (number == 1).then_some(Answer::HangUp));
    let url = mock.url("/mcp?key={{KEY}}&token=written-in-place");
    let (project, client) = serving(&url, "headers.Authorization = \"Bearer {{TOKEN}}\"\n");
    await_tool(&client, "shop_buy");
    let (echoed, lost) = (client.call("shop_buy", json!({})), client.call("shop_buy", json!({})));
    assert_eq!(calls(&mock)[0].header("authorization"), Some(&*format!("Bearer {SECRET}")));
    assert_eq!(calls(&mock)[0].path, "/mcp?key=key-in-the-url&token=written-in-place");
    assert_eq!(echoed.body["buyResult"], "doneBearer stagehost-secret-TOKEN-placeholder");
    let listed = project.run(&["connector", "list", "--json"]).success();
    for secret in [SECRET, "key-in-the-url", "written-in-place"] {
        assert_nowhere(secret, &project, &[&lost.text, &listed.stdout, &listed.stderr, &client.stderr()]);
    }
}

#[test]
fn a_server_that_is_down_or_turns_the_host_away_is_a_warning_without_its_secrets() {
    let ((port, _sockets), mock) = (refusing_port(), Mock::start(|_| Answer::text(401, format!("bad {SECRET}"))));
    for (url, why) in [(format!("http://127.0.0.1:{port}"), "refused"), (mock.url(""), "401")] {
        let (project, client) = serving(&format!("{url}/?key={{{{KEY}}}}"), "headers.X-Key = \"{{TOKEN}}\"\n");
        let log = client.wait_for_stderr("the server shop did not start");
        assert_says(&log, &[why]);
        client.call("start-workflow", json!({})).ok();
        [SECRET, "key-in-the-url"].iter().for_each(|secret| assert_nowhere(secret, &project, &[&log]));
    }
}

#[test]
fn a_write_without_a_proper_answer_is_in_doubt_and_a_read_is_retried() {
    let faults: [fn() -> Answer; 4] = [
        || Answer::HangUp,
        || Answer::text(502, "Bad gateway"),
        || Answer::text(200, ": nothing more\n\n").header("content-type", "text/event-stream"),
        || Answer::text(200, "<html>").header("content-type", "text/html"),
    ];
    let mock = mcp(move |number| (number % 3 < 2).then(faults[number / 3]));
    let (project, client) = connected(&mock);
    for round in 1..=faults.len() {
        client.call("shop_buy", json!({})).refused(&["in doubt"]);
        assert_eq!(client.call("shop_get", json!({})).ok()["getResult"], "done");
        assert_eq!((calls(&mock).len(), in_doubt(&project).len()), (3 * round, round));
    }
}

#[test]
fn a_write_whose_session_is_forgotten_while_it_runs_is_in_doubt() {
    let start = "id: 1\nretry: 10\ndata: \n\n";
    let inner = mcp(move |_| Some(Answer::text(200, start).header("content-type", "text/event-stream")));
    let (url, agent) = (inner.url("/"), ureq::Agent::config_builder().proxy(None).build().new_agent());
    // In front of it, so that the request to resume the stream finds the session gone.
    let mock = Mock::start(move |request| {
        if request.method != "POST" {
            return Answer::text(if request.header("last-event-id").is_some() { 404 } else { 405 }, "");
        }
        let mut answer = agent.post(&url).send(&request.body).unwrap();
        let kept = ["content-type", "mcp-session-id"].into_iter();
        let headers =
            kept.filter_map(|it| Some((it.into(), answer.headers().get(it)?.to_str().ok()?.into()))).collect();
        Answer::Http(answer.status().as_u16(), headers, answer.body_mut().read_to_vec().unwrap())
    });
    let (_project, client) = connected(&mock);
    client.call("shop_buy", json!({})).refused(&["in doubt"]);
    assert_eq!(calls(&mock).len(), 1);
}

#[test]
fn a_write_that_finds_its_session_forgotten_is_sent_in_a_new_one() {
    let mock = mcp(|number| (number == 0).then(|| Answer::text(404, "")));
    let (_project, client) = connected(&mock);
    assert_eq!(client.call("shop_buy", json!({})).ok()["buyResult"], "done");
    let calls = calls(&mock);
    assert_ne!(calls[0].header("mcp-session-id"), calls[1].header("mcp-session-id"));
}

#[test]
fn a_server_that_asks_for_a_wait_gets_it() {
    let mock = mcp(|number| (number == 0).then(|| Answer::text(429, "").header("retry-after", "1")));
    let (_project, client) = connected(&mock);
    assert_eq!(client.call("shop_buy", json!({})).ok()["buyResult"], "done");
    assert!(calls(&mock)[1].at - calls(&mock)[0].at >= Duration::from_secs(1));
}

#[test]
fn a_redirect_is_not_followed() {
    let elsewhere = mcp(|_| None);
    let location = elsewhere.url("/mcp");
    let mock = Mock::start(move |_| Answer::text(307, "").header("location", &location));
    let (_project, client) = serving(&mock.url("/mcp"), "headers.X-Key = \"{{TOKEN}}\"\n");
    assert_says(&client.wait_for_stderr("the server shop did not start"), &["307"]);
    assert_eq!(elsewhere.received().len(), 0);
}

#[test]
fn this_machine_is_reached_without_the_proxy_and_without_any_certificates() {
    let (mock, proxy) = (mcp(|_| None), Mock::start(|_| Answer::HangUp));
    let project = Project::with_probe(&mock.grant());
    project.write("stagehost.toml", format!("[servers.shop]\nurl = \"{}\"\n", mock.url("/mcp"))).write("none.pem", "");
    let variables = [("HTTP_PROXY", proxy.url("")), ("SSL_CERT_FILE", "none.pem".into())];
    let client = Client::connect(project.command(&["serve"]).envs(variables));
    await_tool(&client, "shop_buy");
    client.call("shop_buy", json!({})).ok();
    assert_eq!(client.call("probe-get", json!({ "url": mock.url("/") })).ok()["status"], 405);
    assert_eq!(proxy.received().len(), 0);
}
