use serde_json::json;

use super::telemetry::{PRIVATE, small_refund};
use crate::support::{Answer, Client, Mock, Output, Project, assert_says, eventually};
use crate::transports::wire::{answer, send};

/// A trace's id and a span's, whose bytes are letters, so that they can be found in what a collector is sent.
const TRACE: &str = "trace-of-a-test!";
const SPAN: &str = "its-span";

fn traceparent() -> String {
    let hex = |text: &str| text.bytes().map(|byte| format!("{byte:02x}")).collect::<String>();
    format!("00-{}-{}-01", hex(TRACE), hex(SPAN))
}

fn collector() -> Mock {
    Mock::start(|_| Answer::text(200, ""))
}

fn serve(project: &Project, collector: &Mock, flags: &[&str]) -> std::process::Command {
    let mut command = project.command(&[&["serve"], flags].concat());
    command.env("OTEL_EXPORTER_OTLP_ENDPOINT", collector.url("")).env("OTEL_BSP_SCHEDULE_DELAY", "50");
    command
}

/// Waits for a span of the trace with this name. In OTLP a span starts with its trace's id, and its name follows closely.
fn span_named(collector: &Mock, name: &str) -> String {
    eventually(&format!("the span {name}"), || {
        let all: String = collector.received().into_iter().map(|request| request.body).collect();
        let is_it = |span: &&str| span.chars().take(40 + name.len()).collect::<String>().contains(name);
        all.split(TRACE).skip(1).find(is_it).map(str::to_owned)
    })
}

#[test]
fn a_call_on_stdio_and_the_jobs_that_it_sets_off_join_the_callers_trace() {
    let (project, collector) = (Project::example(), collector());
    let client = Client::connect(serve(&project, &collector, &[]).env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=blue"));
    let meta = json!({ "traceparent": traceparent() });
    client.request("tools/call", json!({ "name": "complete-slice", "arguments": small_refund(), "_meta": meta }));
    assert_says(&span_named(&collector, "tools/call"), &[SPAN]);
    assert_says(&span_named(&collector, "tool complete-slice"), &["stagehost.actor", "owner"]);
    assert_says(&span_named(&collector, "job json-write"), &["stagehost.run", "stagehost.slice"]);
    for request in collector.received() {
        assert_eq!((&*request.path, request.header("x-team")), ("/v1/traces", Some("blue")));
        assert!(request.body.contains("service.name") && !request.body.contains(PRIVATE));
    }
}

#[test]
fn a_traceparent_header_is_honoured() {
    let (project, collector) = (Project::new(), collector());
    let server = Client::spawn(&mut serve(&project, &collector, &["--http", "0"]));
    let log = server.wait_for_stderr("/mcp");
    let url = log.split_whitespace().find(|word| word.ends_with("/mcp")).unwrap();
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let call =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "list-todos", "_meta": meta } });
    let parent = traceparent();
    let headers = [
        ("mcp-protocol-version", "2026-07-28"),
        ("mcp-method", "tools/call"),
        ("mcp-name", "list-todos"),
        ("traceparent", &parent),
    ];
    assert!(answer(send("POST", url, &headers, call.to_string()))["result"].is_object());
    assert_says(&span_named(&collector, "POST /mcp"), &[SPAN]);
    assert_says(&span_named(&collector, "tool list-todos"), &["stagehost.transport"]);
}

#[test]
fn a_command_sends_its_spans_before_it_exits_unless_traces_are_off_or_cannot_be_sent() {
    let (project, collector) = (Project::new(), collector());
    let call = |url: &str, more: &[(&str, &str)]| {
        let mut command = project.command(&["call", "list-todos"]);
        Output::of(command.env("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", url).envs(more.iter().copied())).success().stderr
    };
    let url = collector.url("/own");
    assert_eq!(call(&url, &[("OTEL_SDK_DISABLED", "TRUE")]), "");
    assert_eq!(call(&url, &[("OTEL_TRACES_EXPORTER", "none")]), "");
    assert_says(&call(&url, &[("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")]), &["No traces are sent", "http/protobuf"]);
    assert_eq!(collector.received().len(), 0);
    call(&url, &[]);
    assert_says(&collector.wait_for(1)[0].body, &["tool list-todos"]);

    let refusing = Mock::start(|_| Answer::text(401, ""));
    assert_says(&call(&refusing.url(""), &[]), &["does not take traces", "401"]);
}
