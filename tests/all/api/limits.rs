//! Requests that are too large or too slow, and a server that is told to stop.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::json;

use super::{Server, add_tenant, shop, token};
use crate::support::{PATIENCE, assert_says, eventually};

pub(super) fn connect(server: &Server, sent: &str) -> TcpStream {
    let mut stream = TcpStream::connect(&server.address).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(sent.as_bytes()).unwrap();
    stream
}

/// What the server sends before it closes the connection.
pub(super) fn until_closed(mut stream: TcpStream) -> String {
    let mut bytes = Vec::new();
    let outcome = stream.read_to_end(&mut bytes).map_err(|error| error.kind());
    assert!(matches!(outcome, Ok(_) | Err(std::io::ErrorKind::ConnectionReset)), "it was not closed: {outcome:?}");
    String::from_utf8_lossy(&bytes).into_owned()
}

pub(super) fn head(line: &str, more: &str) -> String {
    format!("{line} HTTP/1.1\r\nHost: localhost\r\n{more}\r\n")
}

#[test]
fn headers_and_bodies_that_trickle_are_cut_off_but_an_idle_connection_and_a_wait_are_not() {
    let project = shop();
    let server = Server::start(&project, "--request-timeout 1");
    let idle = connect(&server, &head("GET /health", ""));
    let waiting = connect(&server, &head("GET /api/environments/default/log?after=99&wait=3", "Connection: close\r\n"));
    let (silent, long) = (connect(&server, ""), "Content-Length: 100000\r\n");
    let stalled =
        ["POST /mcp", "POST /api/environments", "POST /services/x/y"].map(|it| connect(&server, &head(it, long)));
    let second_head = format!("{}GET /health HTTP/1.1\r\nX-Slow: ", head("GET /health", ""));
    let trickles = ["GET /health HTTP/1.1\r\nX-Slow: ", &second_head, &head("POST /mcp", long)].map(|sent| {
        let mut stream = connect(&server, sent);
        std::thread::spawn(move || {
            (0..PATIENCE.as_millis() / 100)
                .any(|_| (std::thread::sleep(Duration::from_millis(100)), stream.write(b"x")).1.is_err())
        })
    });
    assert_eq!(until_closed(silent), "");
    stalled.into_iter().for_each(|stream| assert_says(&until_closed(stream), &["408", "too slowly"]));
    assert_eq!(trickles.map(|trickle| trickle.join().unwrap()), [true; 3]);
    assert_says(&until_closed(waiting), &["200 OK", "entries"]);
    (&idle).write_all(head("GET /ready", "Connection: close\r\n").as_bytes()).unwrap();
    assert_says(&until_closed(idle), &["\"ok\"", "\"ready\""]);
}

#[test]
fn headers_and_bodies_past_their_limits_are_refused() {
    let project = shop();
    let server = Server::start(&project, "");
    let padding = format!("X-Padding: {}\r\n", "x".repeat(64 << 10));
    assert_says(&until_closed(connect(&server, &head("GET /health", &padding))), &["431"]);
    for (line, limit) in [("POST /api/environments", "16 MiB"), ("POST /api/environments/a/import", "256 MiB")] {
        let announced = connect(&server, &head(line, "Content-Length: 9000000000\r\n"));
        assert_says(&until_closed(announced), &["413", limit]);
    }
    server.anyone().send_text("POST /api/environments", &" ".repeat((16 << 20) + 1)).is(413);
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": padding, "version": "1" } });
    server
        .anyone()
        .send("POST /mcp", json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params }))
        .is(413);
}

#[test]
fn a_request_that_is_refused_before_its_body_has_come_keeps_its_connection_or_says_that_it_does_not() {
    let project = shop();
    token(&project, "--operator");
    let server = Server::start(&project, "");
    let mut late = connect(&server, &head("POST /mcp", "Content-Length: 2\r\n"));
    // Time for a server that does not wait for the body to have answered.
    std::thread::sleep(Duration::from_millis(200));
    drop(late.write_all(format!("{{}}{}", head("GET /ready", "Connection: close\r\n")).as_bytes()));
    let answers = until_closed(late);
    let (refusal, next) = answers.split_once("HTTP/1.1 200").unwrap_or((&answers, ""));
    assert!(refusal.contains("401") && refusal.contains("connection: close") == next.is_empty(), "{answers}");
    for more in
        ["Content-Length: 2\r\n", "Content-Length: 2\r\nExpect: 100-continue\r\n", "Content-Length: 9000000\r\n"]
    {
        assert_says(&until_closed(connect(&server, &head("POST /mcp", more))), &["401", "connection: close"]);
    }
}

#[test]
fn a_tenant_sends_one_deployment_at_a_time() {
    let project = shop();
    add_tenant(&project, "acme");
    let (secret, server) =
        (token(&project, "--tenant acme --tenant-admin"), Server::start(&project, "--request-timeout 120"));
    let (line, admin) = ("POST /api/tenants/acme/deployments", server.user(&secret));
    let more = format!("Authorization: Bearer {secret}\r\nContent-Length: 9\r\nExpect: 100-continue\r\n");
    let mut first = connect(&server, &head(line, &more));
    first.read_exact(&mut [0; "HTTP/1.1 100".len()]).unwrap();
    assert_eq!(admin.ask(line).is(429)["details"]["quota"], "deployments-at-once");
    drop(first);
    eventually("the next one's turn", || (admin.ask(line).status == 400).then_some(()));
}

#[test]
fn a_tenant_with_too_many_streams_open_holds_up_no_other_and_is_served_once_it_closes_one() {
    let project = shop();
    ["busy", "quiet"].iter().for_each(|name| add_tenant(&project, name));
    let tokens = ["busy", "quiet"].map(|name| token(&project, &format!("--tenant {name} --actor clerk")));
    let server = Server::start(&project, "--max-open-requests 2");
    let [busy, quiet] = tokens.map(|token| server.user(&token));
    let mut streams =
        Vec::from([busy.in_a_session(), busy.in_a_session()].map(|session| session.begin("GET /mcp", "")));
    let refusal = busy.ask("GET /api/me");
    assert_eq!((refusal.status, refusal.header("retry-after"), quiet.status_on_mcp()), (429, "1", 200));
    streams.pop();
    eventually("room for a request", || (busy.status_on_mcp() == 200).then_some(()));
}

#[test]
#[cfg(unix)]
fn a_server_that_is_told_to_stop_is_not_ready_ends_its_streams_and_finishes_its_requests() {
    let project = shop();
    let mut server = Server::start(&project, "--request-timeout 120 --drain-timeout 120");
    let stream = server.anyone().in_a_session().begin("GET /mcp", "");
    let body = r#"{"name":"late"}"#;
    let more = format!("Content-Length: {}\r\nExpect: 100-continue\r\n", body.len());
    let mut under_way = connect(&server, &head("POST /api/environments", &more));
    under_way.read_exact(&mut [0; "HTTP/1.1 100".len()]).unwrap();

    let mut kill = std::process::Command::new("sh");
    assert!(kill.args(["-c", &format!("kill -TERM {}", server.process.id())]).status().unwrap().success());
    super::server::assert_ends(stream);
    for line in ["GET /ready", "GET /api/environments", "POST /mcp"] {
        let refusal = server.anyone().ask(line);
        assert_eq!((refusal.status, refusal.header("retry-after")), (503, "1"));
    }
    server.anyone().ask("GET /health").is(200);
    under_way.write_all(body.as_bytes()).unwrap();
    assert_says(&until_closed(under_way), &["201 Created", "late"]);
    assert_eq!(eventually("the exit", || server.process.try_wait().unwrap()).code(), Some(0));
}
