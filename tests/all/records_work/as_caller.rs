//! A connector that calls tools gets no further than its caller.

use serde_json::json;

use super::with_runner;
use crate::support::guest;

#[test]
fn a_connector_calls_what_it_is_granted_as_its_caller_and_nothing_that_needs_a_slice() {
    let project = with_runner("[tools]\nas-caller = [\"probe-echo\", \"probe-count\", \"relay\"]");
    project.connector("probe", &guest("probe"), "").connector("relay", &guest("relay"), "[tools]\ncall = [\"*\"]");
    project.write("stagehost.toml", "[gate]\ntools = [\"probe-count\"]\n[actors.ada]\n");
    let count = json!({ "tool": "probe-count", "arguments": { "key": "n" } });
    project.slice("tally/ask", "role: any\nthen: asked");
    project
        .slice("tally/count", &format!("given: [asked]\njobs: [{{tool: runner-call, with: {count}}}]\nthen: counted"));
    let client = project.serve(&["--actor", "ada"]);
    assert_eq!(client.call("runner-call", json!({ "tool": "probe-echo" })).ok()["context"]["actor"], "ada");
    client.call("runner-call", json!({ "tool": "probe-scan" })).refused(&["as-caller = [\"probe-scan\"]"]);
    client.call("runner-call", count.clone()).refused(&["probe-count is gated"]);
    client.call("runner-call", json!({ "tool": "relay", "arguments": count })).refused(&["for slices alone"]);
    client.complete("r", "ask", json!({})).ok();
    assert_eq!(client.settled("r")["status"], "completed");
}
