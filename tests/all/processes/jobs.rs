//! Jobs: their order, results, retries and actors.

use serde_json::json;

use super::*;
use crate::support::assert_says;

/// A job that writes outside, and then one that fails until `data/rates.json` exists.
fn post_then_read(mock: &Mock) -> String {
    format!(
        "jobs:
  - {{tool: probe-post, with: {{url: '{}'}}, as: receipt}}
  - {{tool: json-read, with: {{collection: rates, searchField: id, find: eur}}, as: found}}",
        mock.url("/charge")
    )
}

const RATES: &str = r#"[{"id": "eur", "rate": 1.1}]"#;

#[test]
fn jobs_run_in_order_before_scenarios_and_templates_keep_types() {
    let project = Project::with_probe("");
    project.slice(
        "sum/add",
        r#"role: any
facts: {first-part: decimal, note: text}
jobs:
  - {tool: probe-echo, with: {total: "${first_part + 0.2}", line: "Note: ${note}"}, as: one}
  - {tool: probe-echo, with: {nested: ["${one.arguments.total}"]}, as: two}
scenarios:
  - {when: "two.arguments.nested[0] == 0.3", then: exact}
  - then: inexact"#,
    );
    let client = project.serve(&[]);

    let reply = client.complete("r", "add", json!({ "first-part": "0.1", "note": "${1 + 1}" })).ok();

    assert_eq!((&reply["eventsLogged"], &reply["sliceId"]), (&json!(["exact"]), &json!("add")));
    assert_eq!(client.settled("r")["facts"]["one"]["arguments"], json!({ "total": 0.3, "line": "Note: ${1 + 1}" }));
}

#[test]
fn jobs_run_as_whoever_set_them_off_or_as_run_as() {
    let project = Project::with_probe("");
    project
        .write("stagehost.toml", ACTORS)
        .slice("who/ask", "role: any\nthen: asked")
        .slice("who/confirm", "given: asked\nrole: any\nthen: confirmed\njobs: [{tool: probe-echo, as: own}]")
        .slice("who/follow", "given: confirmed\nthen: followed\njobs: [{tool: probe-echo, as: caused}]")
        .slice("who/bot", "given: followed\nrun-as: Max\nthen: done\njobs: [{tool: probe-echo, as: named}]");
    let rob = serve_as(&project, "rob");

    serve_as(&project, "ann").complete("r", "ask", json!({})).ok();
    rob.complete("r", "confirm", json!({})).ok();

    let facts = &rob.settled("r")["facts"];
    assert_eq!(["own", "caused", "named"].map(|fact| facts[fact]["context"]["actor"].clone()), ["rob", "rob", "max"]);
    let jobs = project.journal().into_iter().filter(|entry| entry["tool"] == "probe-echo");
    assert_eq!(column(&jobs.collect(), "actor"), ["rob", "rob", "max"]);
}

#[test]
fn a_retry_repeats_only_the_job_that_failed() {
    let mock = Mock::start(|request| match request.number {
        1 | 2 => Answer::HangUp,
        _ => Answer::text(200, "done"),
    });
    let project = with_mock(&mock);
    let jobs = "jobs:
  - {tool: probe-post, with: {url: '${base}/charge'}}
  - {tool: probe-get, with: {url: '${base}/status'}, retries: 2}";
    project.slice("pay/ask", "role: any\nfacts: {base: text}\nthen: asked");
    project.slice("pay/charge", &format!("given: asked\nthen: charged\n{jobs}"));
    let client = project.serve(&[]);

    client.complete("r", "ask", json!({ "base": mock.url("") })).ok();

    assert_eq!(client.settled("r")["status"], "completed");
    assert_eq!(paths(&mock), ["/charge", "/status", "/status", "/status"]);
    assert_eq!(events(&client, "r"), ["asked", "charged"]);
}

#[test]
fn a_job_that_keeps_failing_fails_the_run_until_an_operator_resumes_it() {
    let mock = willing_mock();
    let project = with_mock(&mock);
    project.slice("pay/ask", "role: any\nthen: asked");
    project.slice("pay/charge", &format!("given: asked\nthen: charged\n{}", post_then_read(&mock)));
    let client = project.serve(&[]);
    client.complete("r", "ask", json!({})).ok();

    let run = client.settled("r");
    assert_eq!(run["status"], "failed");
    assert_says(run["reason"].as_str().unwrap(), &["json-read failed in \"charge\"", "rates"]);
    assert_eq!(history(&client, "r")[1]["payload"]["toolErrors"][0]["tool"], "json-read");
    log_event(&client, "r", "charged", json!({})).refused(&["Only the host"]);

    project.write("data/rates.json", RATES).run(&["run", "retry", "r"]).success();
    assert_eq!(client.settled("r")["facts"]["receipt"]["body"], "done");
    assert_eq!(events(&client, "r"), ["asked", "slice-tool-failed", "charged"]);
    assert_eq!(paths(&mock), ["/charge"]);
}

#[test]
fn an_actor_whose_job_failed_is_refused_and_resumes_at_that_job() {
    let mock = willing_mock();
    let project = with_mock(&mock);
    project.slice("pay/charge", &format!("role: any\nfacts: {{sum: integer}}\nthen: paid\n{}", post_then_read(&mock)));
    project.slice("pay/refund", "given: disputed\nexternal: [disputed]\nthen: refunded");
    let client = project.serve(&[]);

    client.complete("r", "charge", json!({ "sum": 5 })).refused(&["json-read failed"]);
    log_event(&client, "r", "disputed", json!({})).refused(&["once its first slice is completed"]);
    let run = client.settled("r");
    assert_eq!((&run["open"], &run["facts"]), (&json!(["charge"]), &json!({})));

    project.write("data/rates.json", RATES);
    assert_eq!(client.complete("r", "charge", json!({ "sum": "5" })).ok()["status"], "completed");
    assert_eq!(paths(&mock), ["/charge"]);
}

#[test]
fn an_error_scenario_refuses_an_actor_and_fails_an_automated_slice() {
    let project = Project::new();
    project
        .write("data/rates.json", RATES)
        .slice(
            "swap/ask",
            "role: any\nfacts: {currency: text}
jobs: [{tool: json-read, with: {collection: rates, searchField: id, find: '${currency}'}, as: found}]
scenarios: [{when: found.record == null, error: No such currency.}, {then: asked}]",
        )
        .slice("swap/check", "given: asked\nscenarios: [{when: found.rate > 1, error: Too dear.}, {then: swapped}]")
        .slice("swap/apologise", "given: slice-errored\nthen: apologised");
    let client = project.serve(&[]);

    let body = client.complete("r", "ask", json!({ "currency": "xyz" })).refused(&[]);
    assert_eq!(body["errors"], json!(["No such currency."]));
    client.call("get-run", json!({ "sessionId": "r" })).refused(&["no run"]);
    client.complete("r", "ask", json!({ "currency": "eur" })).ok();

    let run = client.settled("r");
    assert_eq!((&run["status"], &run["reason"]), (&json!("failed"), &json!("Too dear.")));
    assert_eq!(events(&client, "r"), ["asked", "slice-errored", "apologised"]);
}

#[test]
fn a_job_that_cannot_be_called_fails_the_run_with_the_reason() {
    let project = Project::new();
    project
        .slice("typo/ask", "role: any\nfacts: {kind: text}\nscenarios: [{when: kind == 'a', then: a}, {then: b}]")
        .slice("typo/tool", "given: a\nthen: done\njobs: [{tool: json-reed}]")
        .slice("typo/fact", "given: b\nthen: done\njobs: [{tool: json-read, with: {find: '${missing}'}}]");
    let client = project.serve(&[]);

    for (kind, reason) in [("a", "Did you mean \"json-read\""), ("b", "missing")] {
        client.complete(kind, "ask", json!({ "kind": kind })).ok();
        let run = client.settled(kind);
        assert_eq!(run["status"], "failed");
        assert_says(run["reason"].as_str().unwrap(), &[reason]);
    }
}
