use serde_json::{Value, json};

use crate::support::{Project, assert_says, eventually};
use crate::transports::wire::{HttpServer, STATELESS, Session, send, text};

pub(super) const PRIVATE: &str = "a-private-remark";

/// A small refund, which its jobs pay with no approval.
pub(super) fn small_refund() -> Value {
    json!({ "sessionId": "one", "sliceId": "request", "facts": { "order-id": "A-1002", "amount": 20, "reason": PRIVATE } })
}

fn work(session: &Session<'_>) {
    session.call("complete-slice", small_refund()).ok();
    eventually("the jobs", || (session.call("get-run", json!({})).ok()["status"] != "running").then_some(()));
    session.call(PRIVATE, json!({})).refused(&["is not offered"]);
}

#[test]
fn metrics_count_calls_jobs_refusals_and_requests_and_quote_no_caller() {
    let project = Project::example();
    let server = HttpServer::start(&project, &[]);
    work(&server.connect(STATELESS, ""));
    assert_eq!(send("TRACE", &format!("{}/{PRIVATE}", server.url), &[], ()).status(), 404);
    let metrics = eventually("the last job's count", || {
        Some(text(send("GET", &format!("{}/metrics", server.url), &[], ()))).filter(|it| it.contains("in_flight 0"))
    });
    assert_says(
        &metrics,
        &[
            r#"stagehost_calls_total{kind="tool",transport="http",tool="complete-slice",outcome="ok"} 1"#,
            r#"stagehost_calls_total{kind="tool",transport="http",tool="(unknown)",outcome="error"} 1"#,
            r#"stagehost_calls_total{kind="job",transport="local",tool="json-write",outcome="ok"}"#,
            r#"stagehost_journal_entries_total{origin="caller",status="refused"} 1"#,
            r#"stagehost_http_requests_total{method="other",route="other",status="404"} 1"#,
            r#"stagehost_call_duration_seconds_bucket{le="+Inf",kind="tool",transport="http"}"#,
        ],
    );
    assert!(!metrics.contains(PRIVATE), "{metrics}");
}

#[test]
fn as_json_every_line_of_the_log_is_an_object_and_each_call_has_one() {
    let project = Project::example();
    project.write("connectors/cut.wasm", b"\0asm");
    let server = HttpServer::start(&project, &["--log-format", "JSON"]);
    work(&server.connect(STATELESS, "?actor=assistant"));
    let log = server.process.wait_for_stderr(r#""outcome":"error""#);
    let lines: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).expect(line)).collect();
    assert!(lines.iter().all(|line| line["timestamp"].is_string() && line["level"].is_string()));
    let fields = |tool: &str| {
        let line = lines.iter().find(|line| line["tool"] == tool).unwrap();
        ["kind", "transport", "env", "actor", "run", "outcome"].map(|key| line[key].as_str().unwrap())
    };
    assert_eq!(fields("complete-slice"), ["tool", "http", "default", "assistant", "one", "ok"]);
    assert_eq!(fields("json-read"), ["job", "local", "default", "assistant", "one", "ok"]);
    assert_says(&log, &["connectors/cut.wasm", r#""route":"/mcp""#]);
    assert!(!log.contains(PRIVATE), "{log}");

    let failed = project.run(&["tools", "--log-format", "json", "--project", "nowhere"]);
    assert_eq!(serde_json::from_str::<Value>(&failed.stderr).unwrap()["level"], "ERROR");
}

#[test]
fn a_request_to_a_replica_is_counted_under_its_operation() {
    let project = Project::new();
    project.write("stagehost.toml", "template = \"github_default\"\n");
    let server = HttpServer::start(&project, &[]);
    let get = |path: &str| text(send("GET", &format!("{}{path}", server.url), &[], ()));
    get("/services/github/repos/acme/product");
    get(&format!("/services/github/{PRIVATE}"));
    let metrics = get("/metrics");
    assert_says(&metrics, &[r#"{kind="service",transport="http",tool="github_get_repository",outcome="ok"} 1"#]);
    assert!(!metrics.contains(PRIVATE), "{metrics}");
}
