use std::process::Stdio;

use serde_json::{Value, json};

use super::{free_port, serve_at, with_fixtures};
use crate::support::{Answer, Client, Mock, Output, Project, Received, assert_says};
use crate::transports::wire::{HttpServer, LAST_WITH_SESSIONS, REVISIONS, STATELESS, Session, handshake};

fn proxy(project: &Project, url: &str, flags: &[&str]) -> Client {
    Client::spawn(&mut project.command(&[&["proxy", "--no-start", "--url", url], flags].concat()))
}

/// A server with sessions, which leaves `tools/call` to `on_call`.
fn scripted(on_call: impl Fn(&Received) -> Answer + Send + Sync + 'static) -> Mock {
    Mock::start(move |request| {
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        match message["method"].as_str() {
            Some("initialize") => {
                let result = json!({ "protocolVersion": LAST_WITH_SESSIONS, "capabilities": {} });
                Answer::json(200, json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }))
                    .header("mcp-session-id", &format!("session-{}", request.number))
            }
            Some("tools/call") => on_call(request),
            Some(_) => Answer::text(202, ""),
            None => Answer::text(405, ""),
        }
    })
}

fn calls(server: &Mock) -> Vec<Received> {
    server.received().into_iter().filter(|request| request.body.contains("tools/call")).collect()
}

fn error_of_a_call(client: &Client) -> Value {
    client.try_request("tools/call", json!({ "name": "pay" })).unwrap()["error"].take()
}

#[test]
fn every_revision_passes_through_with_its_notifications() {
    let project = Project::example();
    let server = HttpServer::start(&project, &[]);
    for (number, revision) in REVISIONS.into_iter().enumerate() {
        let client = proxy(&project, &server.url, &["--actor", "assistant"]);
        let session = Session::on_stdio(&client, revision);
        let mut notices = session.listen();
        assert_eq!(session.call("start-workflow", json!({})).ok()["starts"].as_array().unwrap().len(), 1, "{revision}");
        assert_eq!(project.journal().last().unwrap()["actor"], "assistant");
        session.call("Größe ", json!({})).refused(&["is not offered"]);

        project.write(&format!("skills/note-{number}/SKILL.md"), "---\ndescription: A note.\n---\nRead it.\n");
        while !session.names_of("prompts").contains(&format!("note-{number}")) {
            notices.next().unwrap();
        }
    }
}

#[test]
fn progress_passes_through_and_a_bad_line_does_not_end_the_proxy() {
    let project = with_fixtures("");
    let server = HttpServer::start(&project, &[]);
    let client = proxy(&project, &server.url, &[]);
    client.send_line("not json");
    assert_eq!(client.take(|_| true).unwrap()["error"]["code"], -32700);
    let params = json!({ "name": "test_tool_with_progress", "_meta": { "progressToken": 7 } });
    Session::on_stdio(&client, LAST_WITH_SESSIONS).request("tools/call", params);
    assert_eq!(client.untaken().iter().filter(|line| line.contains("notifications/progress")).count(), 3);
}

#[test]
fn an_argument_that_a_tool_wants_in_a_header_is_put_there() {
    let project = with_fixtures("");
    let server = HttpServer::start(&project, &[]);
    let client = proxy(&project, &server.url, &[]);
    let session = Session::on_stdio(&client, STATELESS);
    let regions = ["north", " Zürich\r\nx: y", "=?base64?eA==?=", ""];
    for region in regions {
        assert_eq!(session.call("test_mirrored_argument", json!({ "region": region })).ok(), region);
    }
    assert_eq!(project.journal().iter().filter(|it| it["tool"] == "test_mirrored_argument").count(), regions.len());
}

#[test]
fn after_a_restart_the_client_carries_on_and_is_told_to_list_again() {
    let (project, port) = (Project::example(), free_port());
    let server = serve_at(&project, port);
    let clients = [(); 2].map(|()| proxy(&project, &port.to_string(), &["--wait", "120"]));
    let sessions = [Session::on_stdio(&clients[0], LAST_WITH_SESSIONS), Session::on_stdio(&clients[1], STATELESS)];
    let notices = sessions.each_ref().map(Session::listen);
    sessions[0].call("list-todos", json!({})).ok();
    server.kill();
    std::thread::scope(|scope| {
        let waiting = sessions.each_ref().map(|session| scope.spawn(|| session.call("start-workflow", json!({})).ok()));
        clients.iter().for_each(|client| drop(client.wait_for_stderr("cannot be reached")));
        let _server = serve_at(&project, port);
        waiting.into_iter().for_each(|call| drop(call.join().unwrap()));
        for mut notices in notices {
            assert!(notices.any(|method| method == "notifications/tools/list_changed"));
        }
    });
    assert_eq!(project.journal().iter().filter(|entry| entry["tool"] == "start-workflow").count(), 2);
}

#[test]
fn a_new_session_is_as_narrow_as_the_lost_one_and_a_test_stays_a_test() {
    let (project, port) = (Project::example(), free_port());
    let server = serve_at(&project, port);
    let client = proxy(&project, &port.to_string(), &["--wait", "120"]);
    let session = Session::on_stdio(&client, LAST_WITH_SESSIONS);
    let arguments = json!({ "username": "assistant", "testMode": true });
    session.call("call-tool", json!({ "name": "register-agent", "arguments": arguments })).ok();
    server.kill();
    let _server = serve_at(&project, port);
    session.call("start-workflow", json!({})).ok();
    session.call("register-agent", json!({ "username": "supervisor" })).refused(&["This connection is assistant"]);
    assert!(project.journal().iter().all(|entry| entry["tool"] != "start-workflow"));
}

#[test]
fn a_call_that_may_have_arrived_is_never_sent_again() {
    let cut_off = || Answer::text(200, "data:\n\n").header("content-type", "text/event-stream");
    let answers: [fn() -> Answer; 3] = [|| Answer::HangUp, || Answer::text(502, "Bad gateway"), cut_off];
    for answer in answers {
        let server = scripted(move |_| answer());
        let client = proxy(&Project::new(), &server.url("/mcp"), &[]);
        Session::on_stdio(&client, LAST_WITH_SESSIONS);
        let error = error_of_a_call(&client);
        assert_says(error["message"].as_str().unwrap(), &["may have taken effect", "not sent again"]);
        assert_eq!((&error["data"]["mayHaveArrived"], calls(&server).len()), (&json!(true), 1));
    }
}

#[test]
fn a_call_that_met_a_lost_session_is_sent_in_a_new_one_with_the_token() {
    let server = scripted(|request| match request.header("mcp-session-id") {
        Some("session-0") => Answer::text(404, ""),
        _ => Answer::json(
            200,
            json!({ "jsonrpc": "2.0", "id": 2, "result": { "content": [{ "type": "text", "text": "paid" }] } }),
        ),
    });
    let project = Project::new();
    let client =
        Client::connect(project.command(&["proxy", "--url", &server.url("")]).env("STAGEHOST_TOKEN", " made-up\n"));
    assert_eq!(client.call("pay", json!({})).ok(), "paid");
    assert_eq!(calls(&server).len(), 2);
    assert!(
        server.received().iter().all(|it| it.path == "/mcp" && it.header("authorization") == Some("Bearer made-up"))
    );
}

#[test]
fn a_token_decides_who_the_proxys_client_is() {
    let project = Project::example();
    let token = project.run(&["token", "create", "--actor", "supervisor"]).success().stdout;
    let server = HttpServer::start(&project, &[]);
    for revision in [LAST_WITH_SESSIONS, STATELESS] {
        let client = proxy(&project, &server.url, &["--token", &token]);
        Session::on_stdio(&client, revision).call("start-workflow", json!({})).ok();
        assert_eq!(project.journal().last().unwrap()["actor"], "supervisor");
    }
    assert_says(error_of_a_call(&proxy(&project, &server.url, &[]))["message"].as_str().unwrap(), &["401"]);
}

#[test]
fn a_refusal_or_a_missing_server_is_an_error_that_says_what_to_do() {
    let project = Project::new();
    let server = scripted(|_| Answer::text(401, "The token has expired."));
    let client = proxy(&project, &server.url("/mcp"), &["--token", "made-up"]);
    Session::on_stdio(&client, LAST_WITH_SESSIONS);
    assert_says(error_of_a_call(&client)["message"].as_str().unwrap(), &["401", "STAGEHOST_TOKEN", "has expired"]);
    assert!(!client.stderr().contains("made-up"));

    // The folder is no project, so no daemon is started.
    let client = Client::spawn(&mut project.command(&["proxy", "--wait", "0", "--url", &free_port().to_string()]));
    let error = error_of_a_call(&client);
    assert_says(error["message"].as_str().unwrap(), &["was not sent", "stagehost daemon start"]);
    assert_eq!((&error["data"]["mayHaveArrived"], project.path(".stagehost").exists()), (&json!(false), false));
    assert_eq!(project.run(&["proxy", "--url", "ftp://localhost"]).code, 2);
}

#[test]
fn at_the_end_of_its_input_the_proxy_answers_what_it_has_read_and_ends_the_session() {
    let server = scripted(|_| Answer::json(200, json!({ "jsonrpc": "2.0", "id": 1, "result": { "content": [] } })));
    let (project, (initialize, initialized)) = (Project::new(), handshake(LAST_WITH_SESSIONS));
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "pay" } });
    project.write("input", format!("\u{feff}{initialize}\r\n{initialized}\r\n{call}"));
    let input = Stdio::from(std::fs::File::open(project.path("input")).unwrap());
    let output = Output::of(project.command(&["proxy", "--url", &server.url("/mcp")]).stdin(input)).success();
    assert_eq!(output.stdout.lines().count(), 2);
    assert!(server.received().iter().any(|request| request.method == "DELETE"));
}
