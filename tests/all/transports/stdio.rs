//! What only stdio has: lines, a shared stdout, and an end.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::wire::{LAST_WITH_SESSIONS, Session, handshake};
use super::{INVALID_REQUEST, MAX_MESSAGE_BYTES, PARSE_ERROR, nested_call, ping_of_size, refund_request};
use crate::support::{Client, Output, Project, Reply, assert_says, eventually};

fn call(id: u32, tool: &str, arguments: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": { "name": tool, "arguments": arguments } })
}

/// A server that has been sent the handshake and then `messages`.
fn start(project: &Project, flags: &[&str], messages: &[Value]) -> Child {
    let mut command = project.command(&[&["serve"], flags].concat());
    command.env("STAGEHOST_LOG", "trace").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut server = command.spawn().unwrap();
    let (initialize, initialized) = handshake(LAST_WITH_SESSIONS);
    for message in [initialize, initialized].iter().chain(messages) {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    assert!(server.try_wait().unwrap().is_none());
    server
}

/// Closes stdin, and gives every line of stdout, and stderr, once the server has exited cleanly.
fn hang_up(server: Child) -> (Vec<Value>, String) {
    let output = server.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(0), "{stderr}");
    (stdout.lines().map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("{line}"))).collect(), stderr)
}

fn reply_to(id: u32, messages: &[Value]) -> Reply {
    Reply::of(&messages.iter().find(|it| it["id"] == id).unwrap_or_else(|| panic!("no {id}: {messages:?}"))["result"])
}

#[track_caller]
fn assert_refused(server: &Client, line: impl AsRef<[u8]>, id: Value, code: i64, why: &str) {
    server.send_line(line);
    let refusal = server.take(|message| message.get("method").is_none()).unwrap();
    assert_eq!((refusal.get("id"), &refusal["error"]["code"]), (Some(&id), &json!(code)), "{refusal}");
    assert_says(refusal["error"]["message"].as_str().unwrap(), &[why]);
}

#[test]
fn stdout_carries_only_json_rpc_whatever_is_logged_or_printed() {
    let project = Project::with_probe("");
    project.write("skills/stray.md", "Notes").slice("broken/step", "role: [");
    let calls = [call(1, "probe-print", json!({})), call(2, "probe-trap", json!({}))];
    let (messages, stderr) = hang_up(start(&project, &["--http", "127.0.0.1:0", "--stdio"], &calls));
    assert!(messages.iter().all(|message| message["jsonrpc"] == "2.0"), "{messages:?}");
    assert_eq!(reply_to(1, &messages).ok()["printed"], true);
    assert!(reply_to(2, &messages).is_error);
    assert_says(&stderr, &["probe on stdout", "probe on stderr", "probe in the log", "broken/step/SKILL.md"]);
}

#[test]
fn a_bad_line_gets_an_error_and_the_session_carries_on() {
    let project = Project::new();
    let server = Client::spawn(&mut project.command(&["serve"]));
    let send_bad_lines = || {
        let cases: [(&[u8], Value, i64, &str); 9] = [
            (b"not json", json!(null), PARSE_ERROR, "not JSON"),
            (b"\xff\xfe{\0", json!(null), PARSE_ERROR, "not JSON"),
            (br#"{"jsonrpc":"2.0","id":"cut","method":"pi"#, json!("cut"), PARSE_ERROR, "not JSON"),
            (br#"{"id":"old","method":"ping"}"#, json!("old"), INVALID_REQUEST, "JSON-RPC 2.0"),
            (br#"{"jsonrpc":"2.0","method":"ping","id":true}"#, json!(null), INVALID_REQUEST, "JSON-RPC 2.0"),
            (br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#, json!(null), INVALID_REQUEST, "JSON-RPC 2.0"),
            (br#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, json!(null), INVALID_REQUEST, "one message at a time"),
            (b"{}", json!(null), INVALID_REQUEST, "JSON-RPC 2.0"),
            (b"42", json!(null), INVALID_REQUEST, "JSON-RPC 2.0"),
        ];
        cases.into_iter().for_each(|(line, id, code, why)| assert_refused(&server, line, id, code, why));
    };
    send_bad_lines();
    let session = Session::on_stdio(&server, LAST_WITH_SESSIONS);
    send_bad_lines();
    session.call("start-workflow", json!({})).ok();
}

#[test]
fn a_bom_and_crlf_are_read_past() {
    let server = Project::new().serve(&[]);
    server.send_line("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":\"marked\",\"method\":\"ping\"}\r");
    assert_eq!(server.take(|message| message["id"] == "marked").unwrap()["result"], json!({}));
}

#[test]
fn blank_lines_bad_notifications_and_stray_responses_get_no_answer() {
    let project = Project::new();
    let server = Client::spawn(&mut project.command(&["serve"]));
    let lines = [
        "",
        " \t\r",
        r#"{"jsonrpc":"2.0","method":"notifications/unheard-of"}"#,
        r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":7}"#,
        r#"{"jsonrpc":"2.0","id":99,"result":{}}"#,
        r#"{"jsonrpc":"2.0","id":99,"error":{"code":1,"message":"No."}}"#,
    ];
    lines.iter().for_each(|line| server.send_line(line));
    let session = Session::on_stdio(&server, LAST_WITH_SESSIONS);
    lines.iter().for_each(|line| server.send_line(line));
    session.call("start-workflow", json!({})).ok();
    assert_eq!(server.untaken(), [""; 0]);
}

#[test]
fn an_unknown_method_or_wrong_parameters_get_an_error_with_the_requests_id() {
    let project = Project::new();
    let server = project.serve(&[]);
    assert_eq!(server.try_request("tools/unheard-of", json!({})).unwrap()["error"]["code"], -32601);
    for params in [json!({}), json!({ "name": 7 }), json!({ "name": "get-run", "arguments": [1] })] {
        assert_eq!(server.try_request("tools/call", params).unwrap()["error"]["code"], -32602);
    }
}

#[test]
fn a_message_past_the_size_limit_is_refused_by_its_id_and_the_session_carries_on() {
    let project = Project::new();
    let server = project.serve(&[]);
    assert_refused(&server, ping_of_size(71, MAX_MESSAGE_BYTES + 1), json!(71), INVALID_REQUEST, "16 MiB");
    for bytes in [MAX_MESSAGE_BYTES - 50, 3 * MAX_MESSAGE_BYTES] {
        let padding = "x".repeat(bytes);
        let id_last = format!(r#"{{"method":"ping","params":{{"id":1,"pad":"{padding}"}},"jsonrpc":"2.0","id":72}}"#);
        assert_refused(&server, id_last, json!(72), INVALID_REQUEST, "16 MiB");
    }
    server.send_line(ping_of_size(73, MAX_MESSAGE_BYTES) + "\r");
    assert_eq!(server.take(|message| message["id"] == 73).unwrap()["result"], json!({}));
    assert_eq!(server.untaken(), [""; 0]);
}

#[test]
fn nesting_past_the_limit_is_refused_by_its_id_and_the_session_carries_on() {
    let project = Project::new();
    let server = project.serve(&[]);
    let reply_at = |depth| {
        server.send_line(nested_call(70, depth));
        Reply::of(&server.take(|message| message["id"] == 70).unwrap()["result"])
    };
    for depth in [126, 1_000_000] {
        assert_refused(&server, nested_call(70, depth), json!(70), PARSE_ERROR, "levels deep");
    }
    for depth in [65, 125] {
        reply_at(depth).refused(&["64 levels"]);
    }
    reply_at(64).ok();
    assert_eq!(project.journal().last().unwrap()["status"], "ok");
}

#[test]
fn a_wait_holds_up_no_other_request_and_takes_no_event_once_it_is_cancelled() {
    let project = Project::example();
    let server = project.serve(&[]);
    server.send_line(call(70, "get-next-event", json!({ "sessionId": "r" })).to_string());
    server.request("ping", json!({}));
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 70 } });
    server.send_line(cancel.to_string());
    server.call("complete-slice", refund_request("r", 900)).ok();
    server.settled("r");
    let next = server.call("get-next-event", json!({ "sessionId": "r", "timeout": 0 })).ok();
    assert_eq!(next["event"]["type"], "approval-needed");
}

#[test]
fn the_server_exits_quietly_when_stdin_is_closed_from_the_start() {
    let output = Output::of(Project::example().command(&["serve"]).stdin(Stdio::null())).success();
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), ("", ""));
}

#[test]
fn all_that_was_sent_before_stdin_closed_is_answered() {
    let project = Project::with_probe("[limits]\ntime = \"60s\"");
    let mut calls: Vec<_> = (1..=100).map(|id| call(id, "probe-count", json!({ "key": "calls" }))).collect();
    // Longer than rmcp by itself waits for the last answers.
    calls.push(call(101, "probe-sleep", json!({ "ms": 5_500 })));
    let (messages, _) = hang_up(start(&project, &[], &calls));
    let mut counts: Vec<_> = (1..=100).map(|id| reply_to(id, &messages).ok()["count"].as_u64().unwrap()).collect();
    counts.sort_unstable();
    assert_eq!(counts, Vec::from_iter(1..=100));
    assert_eq!(reply_to(101, &messages).ok()["slept"], 5_500);
}

#[test]
fn a_burst_of_slow_calls_is_answered_in_full() {
    const CALLS: u32 = 700;
    let project = Project::with_probe("[limits]\ntime = \"60s\"");
    let server = project.serve(&[]);
    // The first ones fill the sandbox, so that the rest pile up behind them.
    let sleep = |id| call(id, "probe-sleep", json!({ "ms": if id < 100 { 2_500 } else { 1 } }));
    (0..CALLS).for_each(|id| server.send_line(sleep(id).to_string()));
    for id in 0..CALLS {
        Reply::of(&server.take(|message| message["id"] == id).unwrap()["result"]).ok();
    }
}

#[test]
fn closing_stdin_ends_a_wait_for_events() {
    let project = Project::example();
    let (messages, _) = hang_up(start(&project, &[], &[call(1, "get-next-event", json!({ "sessionId": "r" }))]));
    let answer = messages.iter().find(|message| message["id"] == 1).unwrap();
    assert_says(answer["error"]["message"].as_str().unwrap(), &["stopped waiting"]);
}

#[test]
fn the_server_exits_cleanly_when_its_client_has_gone_mid_call() {
    let project = Project::example();
    let mut server = start(&project, &[], &[]);
    BufReader::new(server.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    writeln!(server.stdin.as_ref().unwrap(), "{}", call(1, "complete-slice", refund_request("r", 900))).unwrap();
    hang_up(server);
    assert_eq!(project.call("get-run", json!({ "sessionId": "r" })).ok()["facts"]["amount"], 900);
}

#[cfg(unix)]
#[test]
fn a_signal_to_stop_is_a_clean_exit_though_stdin_is_open() {
    let project = Project::new();
    for signal in ["TERM", "INT"] {
        let mut server = start(&project, &[], &[]);
        BufReader::new(server.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        Output::of(std::process::Command::new("sh").args(["-c", &format!("kill -{signal} {}", server.id())])).success();
        assert_eq!(eventually("the server to exit", || server.try_wait().unwrap()).code(), Some(0));
    }
}
