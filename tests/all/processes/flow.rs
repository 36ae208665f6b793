//! Loops, joins and deadlines.

use serde_json::json;

use super::*;
use crate::support::assert_says;

#[test]
fn a_loop_goes_round_with_the_latest_facts() {
    let project = change_process();
    let (ann, rob) = (serve_as(&project, "ann"), serve_as(&project, "rob"));
    propose(&ann, "r");

    review(&rob, "r", "reject").ok();
    assert_eq!(ann.complete("r", "revise", json!({ "lines": 5 })).ok()["open"], json!(["review"]));
    assert_eq!(ann.settled("r")["facts"]["risk"], "low");
    rob.complete("r", "review", json!({})).refused(&["\"verdict\" is missing"]);
    review(&rob, "r", "approve").ok();

    assert_eq!(events(&ann, "r"), ["proposed", "assessed", "rejected", "revised", "assessed", "approved"]);
}

#[test]
fn an_old_approval_is_never_reused() {
    let project = Project::new();
    project
        .slice("site/begin", "role: any\nthen: edited")
        .slice("site/approve", "given: edited\nrole: any\nthen: approved")
        .slice("site/build", "given: edited\nthen: built")
        .slice("site/publish", "given: [built, approved]\nrole: any\nthen: published")
        .slice("site/edit", "given: published\nrole: any\nthen: edited");
    let client = project.serve(&[]);
    for slice in ["begin", "approve", "publish", "edit"] {
        client.complete("r", slice, json!({})).ok();
    }

    client.complete("r", "publish", json!({})).refused(&["opens again on approved"]);

    assert_eq!(client.complete("r", "approve", json!({})).ok()["open"], json!(["publish"]));
}

#[test]
fn a_join_fires_once_when_its_events_come_together() {
    let project = Project::new();
    project
        .slice("fan/out", "role: any\nthen: [left, right]")
        .slice("fan/all", "given: [left, right]\nthen: both")
        .slice("fan/any", "given: [{any: [left, right]}]\nthen: either");
    let client = project.serve(&[]);

    assert_eq!(client.complete("r", "out", json!({})).ok()["status"], "completed");

    assert_eq!(events(&client, "r"), ["left", "right", "both", "either"]);
}

#[test]
fn a_second_entry_slice_opens_only_if_a_join_needs_it() {
    let project = Project::new();
    project
        .slice("hire/apply", "role: any\nthen: applied")
        .slice("hire/apply-by-post", "role: any\nthen: applied")
        .slice("hire/vouch", "role: any\nthen: vouched")
        .slice("hire/decide", "given: [applied, vouched]\nthen: hired");
    let client = project.serve(&[]);

    assert_eq!(client.complete("r", "apply", json!({})).ok()["open"], json!(["vouch"]));
    client.complete("r", "apply-by-post", json!({})).refused(&["already started"]);
    assert_eq!(client.complete("r", "vouch", json!({})).ok()["status"], "completed");

    // Of two ways to bring the same event, the one that is not taken must not hold the run up.
    assert_eq!(client.complete("s", "vouch", json!({})).ok()["open"], json!(["apply-by-post", "apply"]));
    assert_eq!(client.complete("s", "apply-by-post", json!({})).ok()["status"], "completed");
    client.complete("s", "apply", json!({})).refused(&["already started"]);
    assert_eq!(events(&client, "s"), ["vouched", "applied", "hired"]);
}

#[test]
fn a_join_of_three_entries_can_be_met_in_any_order_and_by_any_alternative() {
    let project = Project::new();
    for (slice, event) in
        [("cash", "paid"), ("card", "paid"), ("mail", "mailed"), ("call", "called"), ("sign", "signed")]
    {
        project.slice(&format!("join/{slice}"), &format!("role: any\nthen: {event}"));
    }
    project.slice("join/admit", "given: [paid, {any: [mailed, called]}, signed]\nthen: admitted");
    let client = project.serve(&[]);

    for order in [["sign", "cash", "call"], ["card", "mail", "sign"], ["call", "sign", "card"]] {
        let run = order.concat();
        let statuses = order.map(|slice| client.complete(&run, slice, json!({})).ok()["status"].take());
        assert_eq!(statuses, ["waiting", "waiting", "completed"]);
        assert_eq!(events(&client, &run)[3..], ["admitted"]);
    }
    assert_eq!(client.call("list-todos", json!({})).ok()["todos"], json!([]));
}

#[test]
fn automation_that_matches_nothing_waits_for_what_is_open_and_then_fails_the_run() {
    let project = Project::new();
    project
        .slice("bid/open", "role: any\nfacts: {offer: integer}\nthen: opened")
        .slice("bid/raise", "given: opened\nrole: any\nfacts: {offer: integer}\nthen: raised")
        .slice("bid/accept", "given: opened\nscenarios: [{when: offer >= 10, then: accepted}]");
    let client = project.serve(&[]);

    for (run, offer, status) in [("enough", 10, "completed"), ("short", 9, "failed")] {
        assert_eq!(client.complete(run, "open", json!({ "offer": 1 })).ok()["status"], "waiting");
        assert_eq!(client.complete(run, "raise", json!({ "offer": offer })).ok()["status"], status);
    }

    assert_says(client.settled("short")["reason"].as_str().unwrap(), &["no scenario of \"accept\"", "offer >= 10"]);
    assert_eq!(events(&client, "short"), ["opened", "raised", "slice-misconfigured"]);
}

#[test]
fn a_loop_with_no_way_out_fails_the_run_and_its_history_is_paged() {
    let project = Project::new();
    project.slice("spin/start", "role: any\nthen: tick").slice("spin/again", "given: tick\nthen: tick");
    let client = project.serve(&[]);

    let reply = client.complete("r", "start", json!({})).ok();
    assert_says(reply["reason"].as_str().unwrap(), &["Give the loop a way out"]);

    let latest = client.call("get-session-events", json!({})).ok();
    assert_eq!((latest["events"].as_array().unwrap().len(), &latest["total"]), (1000, &json!(1002)));
    let earliest = client.call("get-session-events", json!({ "before": latest["nextBefore"] })).ok();
    assert_eq!(column(&earliest["events"], "source"), ["spin/start", "spin/again"]);
    assert!(earliest.get("nextBefore").is_none());
}

fn with_deadline(after: &str) -> Project {
    let project = Project::with_probe("");
    let answer = "given: asked\nrole: any\nthen: answered\nallowed-tools: probe-echo";
    project
        .write("stagehost.toml", "[gate]\ntools = [\"probe-echo\"]")
        .slice("poll/ask", "role: any\nthen: asked")
        .slice("poll/answer", &format!("{answer}\ndeadline: {{after: {after}, then: timed-out}}"))
        .slice("poll/escalate", "given: timed-out\nrole: any\nthen: escalated");
    project
}

#[test]
fn a_deadline_closes_the_opening_with_its_todo_and_its_tools() {
    let project = with_deadline("200ms");
    let client = project.serve(&[]);
    client.complete("r", "ask", json!({})).ok();

    eventually("the deadline", || (client.settled("r")["open"] == json!(["escalate"])).then_some(()));

    client.complete("r", "answer", json!({})).refused(&["has been closed"]);
    client.call("probe-echo", json!({})).refused(&["is gated"]);
    assert_eq!(column(&client.call("list-todos", json!({})).ok()["todos"], "sliceName"), ["escalate"]);
    assert_eq!(events(&client, "r"), ["asked", "timed-out"]);
}

#[test]
fn a_deadline_that_passed_with_no_server_running_fires_once() {
    let project = with_deadline("1ms");
    project.call("complete-slice", json!({ "sessionId": "r", "sliceId": "ask" })).ok();

    let servers = at_once(2, |_| project.serve(&[]));

    servers[0].complete("r", "answer", json!({})).refused(&["\"answer\""]);
    eventually("the deadline", || (servers[1].settled("r")["open"] == json!(["escalate"])).then_some(()));
    assert_eq!(events(&servers[0], "r"), ["asked", "timed-out"]);
}

#[test]
fn completing_in_time_takes_the_deadline_away() {
    let project = with_deadline("1h");
    let client = project.serve(&[]);
    client.complete("r", "ask", json!({})).ok();
    assert!(client.settled("r")["openings"][0]["deadline"].is_string());

    client.call("probe-echo", json!({})).ok();
    assert_eq!(client.complete("r", "answer", json!({})).ok()["status"], "completed");

    assert_eq!(client.settled("r")["openings"], json!([]));
}
