//! What only HTTP has: addresses, headers, sessions and status codes.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;

use serde_json::json;
use ureq::SendBody;

use super::wire::{HttpServer, LAST_WITH_SESSIONS, STATELESS, answer, handshake, send, text};
use super::{INVALID_REQUEST, MAX_MESSAGE_BYTES, PARSE_ERROR, nested_call, ping_of_size, refund_request};
use crate::support::{Client, Project, Reply, assert_says, eventually};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

fn initialize() -> String {
    handshake(LAST_WITH_SESSIONS).0.to_string()
}

fn actor_who_started(project: &Project, run: &str) -> serde_json::Value {
    project.journal().into_iter().find(|entry| entry["run"] == run).unwrap()["actor"].take()
}

#[test]
fn health_answers_and_is_not_journaled() {
    let project = Project::new();
    let server = HttpServer::start(&project, &[]);
    let before = project.journal();
    let response = send("GET", &format!("{}/health", server.url), &[], ());
    assert_eq!(response.status(), 200);
    assert_eq!(answer(response)["status"], "ok");
    assert_eq!(project.journal(), before);
}

#[test]
fn a_wrong_path_says_where_mcp_is() {
    let project = Project::new();
    let server = HttpServer::start(&project, &[]);
    for path in ["/", "/sse"] {
        let response = send("POST", &format!("{}{path}", server.url), &[], initialize());
        assert_eq!(response.status(), 404);
        assert_says(&text(response), &["/mcp"]);
    }
    assert_eq!(send("POST", &format!("{}/mcp/", server.url), &[], initialize()).status(), 200);
}

#[test]
fn host_and_origin_must_name_this_machine_on_every_route() {
    let project = Project::new();
    let server = HttpServer::start(&project, &[]);
    let cases = [
        ("host", "localhost:3001", 200),
        ("host", "LOCALHOST", 200),
        ("host", "[::1]:3001", 200),
        ("origin", "http://localhost:6274", 200),
        ("origin", server.url.as_str(), 200),
        ("host", "site.example", 403),
        ("host", "localhost.site.example", 403),
        ("host", "127.0.0.1.site.example:3001", 403),
        ("origin", "https://site.example", 403),
        ("origin", "http://localhost.site.example", 403),
        ("origin", "null", 403),
        ("origin", "", 403),
    ];
    for (name, value, status) in cases {
        let mcp = send("POST", &format!("{}/mcp", server.url), &[(name, value)], initialize());
        let health = send("GET", &format!("{}/health", server.url), &[(name, value)], ());
        assert_eq!([mcp.status(), health.status()], [status; 2], "{name}: {value}");
    }
}

#[test]
fn an_address_off_loopback_is_refused_before_it_is_bound() {
    let project = Project::new();
    // The port is taken, so an attempt to bind it would fail in other words.
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let cases = [
        (format!("0.0.0.0:{port}"), "not on loopback"),
        (format!("[::]:{port}"), "not on loopback"),
        (format!("127.0.0.1:{port}"), "Choose another port"),
        ("127.0.0.1".into(), "such as 127.0.0.1:3001"),
        ("127.0.0.1:70000".into(), "such as 127.0.0.1:3001"),
    ];
    for (address, why) in cases {
        let output = project.run(&["serve", "--http", &address]);
        assert_eq!((output.code, output.stdout.as_str()), (2, ""));
        assert_says(&output.stderr, &[&address, why]);
    }
    assert!(!project.path(".stagehost/environments/default.db").exists());
}

#[test]
fn a_port_alone_or_a_url_is_an_address_too() {
    let project = Project::new();
    for address in ["0", ":0", "localhost:0", "http://127.0.0.1:0/mcp"] {
        let server = Client::spawn(&mut project.command(&["serve", "--http", address]));
        assert_says(&server.wait_for_stderr("0"), &["Serving MCP at http://127.0.0.1:"]);
    }
}

#[test]
fn the_url_names_the_actor() {
    let project = Project::example();
    let server = HttpServer::start(&project, &[]);
    for revision in [LAST_WITH_SESSIONS, STATELESS] {
        let assistant = server.connect(revision, "?actor=%41ssistant");
        assistant.call("complete-slice", refund_request(revision, 10)).ok();
        assert_eq!(actor_who_started(&project, revision), "assistant");
        assistant.call("register-agent", json!({ "username": "supervisor" })).refused(&["cannot become"]);
        let stranger = server.connect(revision, "?actor=stranger");
        stranger.call("complete-slice", refund_request("other", 10)).refused(&["support"]);
    }
}

#[test]
fn an_actor_in_the_url_that_is_blank_repeated_or_misspelt_never_means_owner() {
    let project = Project::example();
    let server = HttpServer::start(&project, &[]);
    for query in ["actor=", "actor", "actor=a%0Ab", "actor=owner&actor=assistant", "actr=assistant"] {
        let response = send("POST", &format!("{}/mcp?{query}", server.url), &[], initialize());
        assert_eq!(response.status(), 400, "{query}");
        assert_says(&text(response), &["actor"]);
    }
}

#[test]
fn a_server_with_an_actor_serves_no_other() {
    let project = Project::example();
    let server = HttpServer::start(&project, &["--actor", "Assistant"]);
    for other in ["supervisor", "owner"] {
        let response = send("POST", &format!("{}/mcp?actor={other}", server.url), &[], initialize());
        assert_eq!(response.status(), 403);
        assert_says(&text(response), &["only as assistant"]);
    }
    for (run, query) in [("plain", ""), ("named", "?actor=ASSISTANT")] {
        server.connect(STATELESS, query).call("complete-slice", refund_request(run, 10)).ok();
        assert_eq!(actor_who_started(&project, run), "assistant");
    }
}

#[test]
fn a_session_keeps_the_actor_that_it_began_with() {
    let project = Project::example();
    let server = HttpServer::start(&project, &[]);
    for (run, query) in [("dropped", ""), ("changed", "?actor=supervisor")] {
        let session = server.connect(LAST_WITH_SESSIONS, "?actor=assistant");
        let params = json!({ "name": "complete-slice", "arguments": refund_request(run, 10) });
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string();
        let response = send("POST", &format!("{}/mcp{query}", server.url), &[("mcp-session-id", session.id())], call);
        Reply::of(&answer(response)["result"]).ok();
        assert_eq!(actor_who_started(&project, run), "assistant");
    }
}

#[test]
fn a_session_remembers_register_agent_and_a_lone_request_is_told_that_it_would_not() {
    let project = Project::example();
    let server = HttpServer::start(&project, &[]);
    let (registered, other) = (server.connect(LAST_WITH_SESSIONS, ""), server.connect(LAST_WITH_SESSIONS, ""));
    registered.call("register-agent", json!({ "username": "assistant" })).ok();
    for (session, actor) in [(registered, "assistant"), (other, "owner")] {
        session.call("complete-slice", refund_request(actor, 10)).ok();
        assert_eq!(actor_who_started(&project, actor), actor);
    }
    server.connect(STATELESS, "").call("register-agent", json!({ "username": "assistant" })).refused(&["?actor="]);
}

#[test]
fn a_lost_session_is_404_and_a_new_one_carries_on_with_the_run() {
    let project = Project::example();
    let first = HttpServer::start(&project, &[]);
    let (ended, outlived) = (first.connect(LAST_WITH_SESSIONS, ""), first.connect(LAST_WITH_SESSIONS, ""));
    outlived.call("complete-slice", refund_request("r", 900)).ok();
    let assert_lost = |server: &HttpServer, id: &str| {
        let (url, headers) = (format!("{}/mcp", server.url), [("mcp-session-id", id)]);
        assert_eq!(send("POST", &url, &headers, PING).status(), 404);
        assert_eq!(send("GET", &url, &headers, ()).status(), 404);
        assert_eq!(send("DELETE", &url, &headers, ()).status(), 404);
        let run = server.connect(LAST_WITH_SESSIONS, "").call("get-run", json!({ "sessionId": "r" })).ok();
        assert_eq!(run["facts"]["amount"], 900);
    };

    assert!(ended.send("DELETE", &[], ()).status().is_success());
    assert_lost(&first, ended.id());
    drop(first);
    assert_lost(&HttpServer::start(&project, &[]), outlived.id());
}

#[test]
fn a_bad_body_is_400_and_the_session_carries_on() {
    let project = Project::new();
    let server = HttpServer::start(&project, &[]);
    let session = server.connect(LAST_WITH_SESSIONS, "");
    let cases = [
        ("not json".to_owned(), json!(null), PARSE_ERROR, "not JSON"),
        (String::new(), json!(null), PARSE_ERROR, "not JSON"),
        (nested_call(7, 100_000), json!(7), PARSE_ERROR, "levels deep"),
        (format!("[{PING}]"), json!(null), INVALID_REQUEST, "one message at a time"),
        (r#"{"id":8,"method":"ping"}"#.to_owned(), json!(8), INVALID_REQUEST, "JSON-RPC 2.0"),
    ];
    for (body, id, code, why) in cases {
        let response = session.send("POST", &[], body);
        assert_eq!(response.status(), 400);
        let refusal = answer(response);
        assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&id, &json!(code)), "{refusal}");
        assert_says(refusal["error"]["message"].as_str().unwrap(), &[why]);
    }
    Reply::of(&answer(session.send("POST", &[], nested_call(9, 65)))["result"]).refused(&["64 levels"]);
    assert_eq!(answer(session.send("POST", &[], format!("\u{feff}{PING}\r\n")))["result"], json!({}));
}

#[test]
fn a_body_past_the_limit_is_413_and_the_session_carries_on() {
    let project = Project::new();
    let server = HttpServer::start(&project, &[]);
    let session = server.connect(LAST_WITH_SESSIONS, "");
    for bytes in [MAX_MESSAGE_BYTES + 1, 2 * MAX_MESSAGE_BYTES] {
        let body = ping_of_size(1, bytes);
        let chunked = session.send("POST", &[], SendBody::from_reader(&mut body.as_bytes()));
        for response in [chunked, session.send("POST", &[], &body)] {
            assert_eq!(response.status(), 413);
            assert_says(&text(response), &["16 MiB"]);
        }
    }
    assert_eq!(answer(session.send("POST", &[], ping_of_size(2, MAX_MESSAGE_BYTES)))["result"], json!({}));
}

#[test]
fn a_busy_session_keeps_its_latest_answers_and_those_that_it_has_yet_to_give() {
    let project = Project::new();
    let server = HttpServer::start(&project, &[]);
    let session = server.connect(LAST_WITH_SESSIONS, "");
    // A stream's first event has an id and no message.
    let first_event_of = |message: &str| {
        let lines = BufReader::new(session.send("POST", &[], message).into_body().into_reader()).lines();
        let mut lines = lines.map(Result::unwrap);
        (lines.find_map(|line| Some(line.strip_prefix("id: ")?.to_owned())).unwrap(), lines)
    };
    let ping = || {
        let (event, mut rest) = first_event_of(PING);
        assert!(rest.any(|line| line.contains("result")));
        event
    };
    let resumed = |event: &str| text(session.send("GET", &[("last-event-id", event)], ()));
    let wait = json!({ "name": "get-next-event", "arguments": { "timeout": 1 } });
    let wait = json!({ "jsonrpc": "2.0", "id": "wait", "method": "tools/call", "params": wait });
    let (broken_off, _) = first_event_of(&wait.to_string());

    let pings: Vec<_> = (0..20).map(|_| ping()).collect();

    eventually("the oldest answer to be dropped", || resumed(&pings[0]).is_empty().then_some(()));
    assert_says(&resumed(&pings[10]), &["result"]);
    assert_says(&resumed(&broken_off), &[r#""id":"wait""#, "result"]);
}
